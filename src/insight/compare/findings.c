#include "insight/compare/findings.h"

#include "base/macros.h"
#include "insight/watch_list.h"

/* A step of under 5% in quality, or 10% in rate, is not worth a line. */
#define QUALITY_DOUBLINGS_MIN 0.07
#define RATE_DOUBLINGS_MIN 0.137
/* Parts that have less of the events than this say nothing of the mix. */
#define MIX_SHARE_MIN 0.5
#define MILLISECOND_QUALITY 0.43F

struct service {
	const struct setting *setting;
	const struct pair *whole, *sources, *end; /* the details lie between the first two */
	findings_output *output;
	void *context;
};

void findings_name_service(struct change *change, const struct pair *service)
{
	const struct tally *latest = pair_latest(service);
	const struct tally *earliest = service->before ? service->before : latest;
	const struct text program = text_shorten(latest->name, WIRE_TEXT_MAX - 2);

	if (latest->n_sources == 1 && earliest->n_sources == 1 &&
	    text_equal(latest->sources->name, earliest->sources->name)) {
		kept_text_set(&change->source, latest->sources->name);
		return;
	}
	kept_text_set(&change->source, text_of(program.length ? CHANGE_ALL_SOURCES "/" : CHANGE_ALL_SOURCES));
	change->source.length += text_copy(change->source.bytes + change->source.length, program).length;
}

/* culprit is NULL, or the one source that it comes from. */
static struct finding finding_of(const struct service *service, const struct pair *pair,
                                 const struct pair *culprit)
{
	const struct tally *tally = pair_latest(pair);
	struct finding finding = { .pair = pair, .change = { .unit = pair_unit(pair), .repeats = 1 } };

	kept_text_set(&finding.change.type, tally->type);
	finding.change.note = tally->note;
	if (tally->kind == TALLY_SOURCE || culprit)
		kept_text_set(&finding.change.source, pair_latest(culprit ? culprit : pair)->name);
	else
		findings_name_service(&finding.change, service->whole);
	if (tally->kind == TALLY_DETAIL) {
		kept_text_set(&finding.change.detail, tally->name);
		finding.change.share = tally->count / tally->service->count;
	}
	return finding;
}

static bool is_named_detail(const struct pair *pair)
{
	return !text_equal(pair_latest(pair)->name, text_of(WATCH_LIST_OTHER));
}

/* Whether the run would have kept a tally of it. */
static bool could_be_seen(const struct service *service, const struct pair *pair)
{
	const struct summary *summary = pair->before ? service->setting->after : service->setting->before;
	const struct tally *whole = pair->before ? service->whole->after : service->whole->before;

	if (!whole)
		return !summary->lacks_services;
	/* An older probe sends no details at all. */
	return !whole->lacks_parts && (pair_latest(pair)->kind != TALLY_DETAIL || whole->details);
}

static struct difference rate_difference(const struct service *service, const struct pair *pair)
{
	const struct setting *setting = service->setting;
	const double growth = setting->after->seconds / setting->before->seconds;
	const double whole = pair->after ? INFINITY : -INFINITY;
	const struct difference none = { 0, 0 };

	if (!pair_is_whole(pair)) {
		const bool is_new_trouble =
			pair->after && change_type_class(pair->after->type) == TYPE_TROUBLE;

		return could_be_seen(service, pair) &&
		                       !chance_explains_absence(pair_latest(pair),
		                                                pair->after ? 1 / growth : growth,
		                                                is_new_trouble, setting->z)
		               ? (struct difference){ whole, whole }
		               : none;
	}

	struct difference rate = chance_of_count(pair->before, pair->after, growth, setting->z);

	if (setting->is_fixed_job) {
		const struct difference count = chance_of_count(pair->before, pair->after, 1, setting->z);

		if (count.sure * rate.sure <= 0)
			return none;
		rate = fabs(count.seen) < fabs(rate.seen) ? count : rate;
	}
	return rate.sure != 0 && fabs(rate.seen) >= RATE_DOUBLINGS_MIN ? rate : none;
}

static void tell_rate(const struct service *service, const struct pair *pair, const struct pair *culprit)
{
	const struct difference doublings = rate_difference(service, pair);

	if (doublings.sure == 0)
		return;

	struct finding finding = finding_of(service, pair, culprit);
	struct change *change = &finding.change;

	finding.doublings = doublings;
	change->before.value = pair->before ? pair->before->count / service->setting->before->seconds : 0;
	change->after.value = pair->after ? pair->after->count / service->setting->after->seconds : 0;
	if (pair_is_whole(pair))
		change->kind = doublings.seen > 0 ? FASTER : SLOWER;
	else
		change->kind = pair->after ? STARTED : STOPPED;
	if (change->kind == STARTED)
		change->at_ns = pair->after->first_ns;
	change->end_ns = change->at_ns + 1;
	change->last_at_ns = change->at_ns;
	service->output(service->context, &finding);
}

static bool is_same_source(const struct pair *pair)
{
	return !pair_is_whole(pair) || text_equal(pair->before->name, pair->after->name);
}

/* The source that has nearly all of a service's change of rate, or NULL. */
static const struct pair *rate_culprit(const struct service *service)
{
	const double growth = service->setting->after->seconds / service->setting->before->seconds;
	const struct pair *culprit = NULL;

	for (const struct pair *pair = service->sources; pair < service->end; pair++) {
		const double step = (pair->after ? pair->after->count : 0) -
		                    (pair->before ? pair->before->count * growth : 0);
		const double share =
			step / (service->whole->after->count - service->whole->before->count * growth);

		if (share > 0.8 && culprit)
			return NULL;
		if (share > 0.8)
			culprit = pair;
	}
	return culprit && is_same_source(culprit) ? culprit : NULL;
}

static void find_rates(const struct service *service)
{
	const bool has_changed = rate_difference(service, service->whole).sure != 0;
	const struct pair *culprit = has_changed ? rate_culprit(service) : NULL;

	tell_rate(service, service->whole, culprit);
	for (const struct pair *pair = service->whole + 1; pair < service->sources; pair++)
		if (is_named_detail(pair))
			tell_rate(service, pair, culprit);
	for (const struct pair *pair = service->sources; !has_changed && pair < service->end; pair++)
		if (is_same_source(pair))
			tell_rate(service, pair, NULL);
}

/* In quality; none if it is too small to tell of. */
static struct difference quality_difference(const struct service *service, const struct pair *pair,
                                            enum statistic statistic)
{
	const struct difference none = { 0, 0 };

	if (!pair_is_comparable(pair))
		return none;

	const float low = MIN(pair->before->figure[statistic], pair->after->figure[statistic]);
	const float high = MAX(pair->before->figure[statistic], pair->after->figure[statistic]);

	/* A log that counts whole milliseconds goes from 0 to 1 for next to nothing. */
	if (pair_unit(pair) == UNIT_DURATION && low == 0 && high < MILLISECOND_QUALITY)
		return none;
	return (high - low) * DOUBLINGS_PER_QUALITY < QUALITY_DOUBLINGS_MIN
	               ? none
	               : chance_of_quality(pair->before, pair->after, statistic, service->setting->z);
}

static void add_scaled(struct quantiles *into, const struct tally *tally, double count)
{
	for (int i = 0; i < QUANTILES_BUCKETS; i++) {
		into->bucket[i].weight += (float)(tally->whole.bucket[i].weight * count / tally->count);
		into->bucket[i].sum += (float)(tally->whole.bucket[i].sum * count / tally->count);
	}
}

/* No more of a service's shift than there would be if these parts had kept their shares of its events. */
static struct difference without_mix(struct difference difference, const struct pair *whole,
                                     const struct pair *from, const struct pair *to, enum statistic statistic)
{
	struct quantiles before = { 0 }, after = { 0 };
	double counts[2] = { 0 };

	for (const struct pair *pair = from; pair < to; pair++) {
		if (!pair_is_whole(pair))
			continue;
		add_scaled(&before, pair->before, pair->after->count);
		add_scaled(&after, pair->after, pair->after->count);
		counts[0] += pair->before->count;
		counts[1] += pair->after->count;
	}
	if (MAX(counts[0] / whole->before->count, counts[1] / whole->after->count) < MIX_SHARE_MIN)
		return difference;

	const double share = statistic_share(statistic);
	const double shift =
		(quantiles_at(&after, share) - quantiles_at(&before, share)) * copysign(1, difference.seen);

	if (shift * DOUBLINGS_PER_QUALITY < QUALITY_DOUBLINGS_MIN || shift < fabs(difference.seen) / 4)
		return (struct difference){ 0, 0 };
	return (struct difference){ copysign(MIN(fabs(difference.seen), shift), difference.seen),
		                    copysign(MIN(fabs(difference.sure), shift), difference.seen) };
}

/* A source's own shift, if it is well beyond that of its typical peer. */
static struct difference source_difference(const struct service *service, const struct pair *pair,
                                           enum statistic statistic)
{
	const struct difference own = quality_difference(service, pair, statistic);
	size_t n_peers = 0, n_alike = 0;

	for (const struct pair *peer = service->sources; own.sure != 0 && peer < service->end; peer++) {
		if (peer == pair || !pair_is_whole(peer))
			continue;
		n_peers++;
		n_alike +=
			(peer->after->figure[statistic] - peer->before->figure[statistic]) / own.seen > 0.5;
	}
	return 2 * n_alike < n_peers ? own : (struct difference){ 0, 0 };
}

static void tell_quality(const struct service *service, const struct pair *pair, const struct pair *culprit,
                         enum statistic statistic, struct difference difference)
{
	if (difference.sure == 0)
		return;

	struct finding finding = finding_of(service, pair, culprit);
	const bool knows_tail = MIN(pair->before->count, pair->after->count) >= P99_EVENTS_MIN;
	const double scale = finding.change.unit == UNIT_SIZE ? 24 : DOUBLINGS_PER_QUALITY;

	finding.doublings = (struct difference){ difference.seen * scale, difference.sure * scale };
	finding.change.kind = difference.seen > 0 ? HEAVIER : LIGHTER;
	finding.change.flags = statistic == STATISTIC_P99 ? CHANGE_OF_TAIL : 0;
	finding.change.before = (struct figures){ pair->before->figure[STATISTIC_MEDIAN],
		                                  knows_tail ? pair->before->figure[STATISTIC_P99] : 0 };
	finding.change.after = (struct figures){ pair->after->figure[STATISTIC_MEDIAN],
		                                 knows_tail ? pair->after->figure[STATISTIC_P99] : 0 };
	service->output(service->context, &finding);
}

/* Returns how many sources stand out, and sets the last. */
static size_t find_odd_sources(const struct service *service, const struct pair **odd)
{
	size_t n_odd = 0;

	for (const struct pair *pair = service->sources; pair < service->end; pair++) {
		bool is_odd = false;

		for (enum statistic statistic = 0; statistic < N_STATISTICS; statistic++) {
			const struct difference difference = source_difference(service, pair, statistic);

			tell_quality(service, pair, NULL, statistic, difference);
			is_odd |= difference.sure != 0;
		}
		n_odd += is_odd;
		*odd = is_odd ? pair : *odd;
	}
	return n_odd;
}

static void find_qualities(const struct service *service)
{
	const struct pair *odd = NULL;
	const size_t n_odd = find_odd_sources(service, &odd);
	size_t n_shifted = 0;

	for (const struct pair *pair = service->sources; pair < service->end; pair++)
		n_shifted += quality_difference(service, pair, STATISTIC_MEDIAN).sure != 0;

	/* Whether the other sources are as they were, so that these explain all. */
	const bool is_theirs = n_odd && n_shifted <= n_odd;

	for (enum statistic statistic = 0; !is_theirs && statistic < N_STATISTICS; statistic++) {
		struct difference difference = quality_difference(service, service->whole, statistic);

		if (difference.sure != 0)
			difference = without_mix(difference, service->whole, service->whole + 1,
			                         service->sources, statistic);
		if (difference.sure != 0)
			difference = without_mix(difference, service->whole, service->sources, service->end,
			                         statistic);
		tell_quality(service, service->whole, NULL, statistic, difference);
	}
	for (const struct pair *pair = service->whole + 1; pair < service->sources; pair++)
		for (enum statistic statistic = 0; is_named_detail(pair) && statistic < N_STATISTICS;
		     statistic++)
			tell_quality(service, pair, is_theirs && n_odd == 1 ? odd : NULL, statistic,
			             quality_difference(service, pair, statistic));
}

void findings_of_service(const struct setting *setting, const struct pair *pairs, size_t length,
                         findings_output *output, void *context)
{
	struct service service = { setting, pairs, pairs + 1, pairs + length, output, context };

	while (service.sources < service.end && pair_latest(service.sources)->kind == TALLY_DETAIL)
		service.sources++;
	find_rates(&service);
	find_qualities(&service);
}
