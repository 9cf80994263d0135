#include "probes/cpu/hot.h"

#include "base/clock.h"
#include "base/macros.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* The past fades over this much CPU time. By the clock it takes no less, and at most IDLE_STRETCH times that.
 */
#define MEMORY_NS (400 * NS_PER_MS)
enum { IDLE_STRETCH = 10 };

/* The gaps between these keep the chance of sampling from making names come and go. */
#define SHARE_TO_ENTER 0.10
#define SHARE_TO_STAY 0.04
#define LEAD_TO_DISPLACE 1.5
enum { SAMPLES_TO_ENTER = 6 };

static void charge(struct spot *spot, int64_t cpu_ns)
{
	spot->recent_ns += (double)cpu_ns;
	spot->span_ns += cpu_ns;
}

void hot_add_nameless(struct hot *hot, int64_t cpu_ns)
{
	charge(&hot->all, cpu_ns);
}

static struct spot *spot_for(struct hot *hot, const char *name)
{
	struct spot *coldest = NULL;

	for (struct spot *spot = hot->spots; spot < hot->spots + HOT_CANDIDATES; spot++) {
		if (!strcmp(spot->name, name))
			return spot;
		if (!spot->is_hot && (!coldest || spot->recent_ns < coldest->recent_ns))
			coldest = spot;
	}
	assert(coldest);
	*coldest = (struct spot){ 0 };
	snprintf(coldest->name, sizeof(coldest->name), "%s", name);
	return coldest;
}

void hot_add_sample(struct hot *hot, const char *name, const char *note)
{
	charge(&hot->all, hot->period_ns);
	if (!*name)
		return;

	struct spot *spot = spot_for(hot, name);

	snprintf(spot->note, sizeof(spot->note), "%s", note);
	charge(spot, hot->period_ns);
}

double hot_share(const struct hot *hot, const struct spot *spot)
{
	return hot->all.recent_ns > 0 ? MIN(spot->recent_ns / hot->all.recent_ns, 1) : 0;
}

static void admit(struct hot *hot, struct spot *newcomer)
{
	struct spot *weakest = NULL;
	size_t n_hot = 0;

	for (struct spot *spot = hot->spots; spot < hot->spots + HOT_CANDIDATES; spot++) {
		n_hot += spot->is_hot;
		if (spot->is_hot && (!weakest || spot->recent_ns < weakest->recent_ns))
			weakest = spot;
	}
	if (weakest && n_hot == HOT_MAX) {
		if (newcomer->recent_ns < LEAD_TO_DISPLACE * weakest->recent_ns)
			return;
		weakest->is_hot = false;
	}
	newcomer->is_hot = true;
}

void hot_choose(struct hot *hot)
{
	for (struct spot *spot = hot->spots; spot < hot->spots + HOT_CANDIDATES; spot++)
		spot->is_hot = spot->is_hot && hot_share(hot, spot) >= SHARE_TO_STAY;
	for (struct spot *spot = hot->spots; spot < hot->spots + HOT_CANDIDATES; spot++)
		if (!spot->is_hot && hot_share(hot, spot) >= SHARE_TO_ENTER &&
		    spot->recent_ns >= (double)(SAMPLES_TO_ENTER * hot->period_ns))
			admit(hot, spot);
}

static void fade(struct spot *spot, double factor)
{
	spot->recent_ns = spot->recent_ns > 1 ? spot->recent_ns * factor : 0;
	spot->span_ns = 0;
}

void hot_next_span(struct hot *hot, int64_t span_ns)
{
	const int64_t elapsed_ns = CLAMP(hot->all.span_ns, span_ns / IDLE_STRETCH, span_ns);
	const double factor = exp(-(double)elapsed_ns / MEMORY_NS);

	fade(&hot->all, factor);
	for (size_t i = 0; i < HOT_CANDIDATES; i++)
		fade(&hot->spots[i], factor);
}
