#include "insight/services/links.h"

#include "base/macros.h"

/* Where either end could explain a link, it is more often the callee, in whose queue requests wait. */
#define CALLER_WEIGHT 0.7

struct suspect {
	struct text service;
	struct service_link *slowest;
	size_t n_links, n_slower;
	double doublings, weight;
};

static bool touches(const struct service_link *link, struct text service)
{
	return !link->is_explained &&
	       (text_equal(link->caller, service) || text_equal(link->callee, service));
}

static struct suspect suspect_of(struct service_link *links, size_t length, struct text service)
{
	struct suspect suspect = { .service = service };
	bool is_called = false;

	for (struct service_link *link = links; link < links + length; link++) {
		if (!touches(link, service))
			continue;
		suspect.n_links++;
		if (link->doublings <= 0)
			continue;
		suspect.n_slower++;
		suspect.doublings += link->doublings;
		is_called |= text_equal(link->callee, service);
		if (!suspect.slowest || link->doublings > suspect.slowest->doublings)
			suspect.slowest = link;
	}

	const double share = (double)suspect.n_slower / (double)MAX(suspect.n_links, 1);

	suspect.weight = suspect.doublings * share * share * (is_called ? 1 : CALLER_WEIGHT);
	return suspect;
}

struct change *links_explain_next(struct service_link *links, size_t length, double *doublings)
{
	struct suspect best = { 0 };

	for (const struct service_link *link = links; link < links + length; link++) {
		for (int end = 0; end < 2 && !link->is_explained && link->doublings > 0; end++) {
			const struct text service = end ? link->caller : link->callee;
			const struct suspect suspect =
				suspect_of(links, service.length ? length : 0, service);

			best = suspect.weight > best.weight ? suspect : best;
		}
	}
	if (!best.slowest)
		return NULL;
	for (struct service_link *link = links; link < links + length; link++)
		link->is_explained |= link->doublings > 0 && touches(link, best.service);

	struct change *change = best.slowest->change;

	*doublings = best.doublings / (double)best.n_links;
	if (text_equal(best.service, best.slowest->callee) && best.n_slower == 1)
		return change;
	if (!text_equal(best.service, best.slowest->callee)) {
		char source[WIRE_TEXT_MAX] = CHANGE_ALL_SOURCES "/";
		const size_t n = strlen(source);

		kept_text_set(
			&change->source,
			(struct text){ source, n + text_copy(source + n,
		                                             text_shorten(best.service, WIRE_TEXT_MAX - n))
		                                               .length });
	}
	change->n_links = (uint32_t)best.n_slower;
	change->detail.length = 0;
	return change;
}
