#include "insight/surprises.h"

#include "base/macros.h"
#include "wire/liveness.h"

/* What starts this soon after the listening, or after its source, was no change of course. */
#define SETTLING_NS (3 * NS_PER_S)
#define ARRIVING_NS (2 * NS_PER_S)
/* A program that comes or goes is one surprise, and a mild one. */
#define SOURCE_WEIGHT 0.5
#define FIRST_EVENT_WEIGHT 3.0
/* Above the stop of any cog, which it explains. */
#define LOST_WEIGHT 10.0
/* Half a minute costs a surprise this share of its weight. */
#define FADING 0.25

enum { LAST_BINS = 6 };

static void keep(struct kept_text *kept, struct text text)
{
	kept->length = text.length;
	memcpy(kept->bytes, text.bytes, text.length);
}

static void remove_at(struct surprises *surprises, size_t index)
{
	surprises->length--;
	memmove(&surprises->surprise[index], &surprises->surprise[index + 1],
	        (surprises->length - index) * sizeof(struct surprise));
}

/* Of a source's coming and going, the later is kept, for its busiest cog. */
static bool wins_for_source(struct surprises *surprises, const struct surprise *new)
{
	for (size_t i = 0; i < surprises->length; i++) {
		const struct surprise *old = &surprises->surprise[i];

		if (!old->is_of_source || !text_equal(kept_text(&old->source), kept_text(&new->source)))
			continue;
		if (old->change != new->change ? old->change == STOPPED
		                               : old->before + old->after >= new->before + new->after)
			return false;
		remove_at(surprises, i);
		break;
	}
	return true;
}

static void rank(struct surprises *surprises, const struct surprise *new)
{
	if (new->is_of_source && !wins_for_source(surprises, new))
		return;
	if (surprises->length == SURPRISES_MAX &&
	    new->weight <= surprises->surprise[SURPRISES_MAX - 1].weight)
		return;

	size_t at = MIN(surprises->length, SURPRISES_MAX - 1);

	surprises->length = at + 1;
	for (; at && surprises->surprise[at - 1].weight < new->weight; at--)
		surprises->surprise[at] = surprises->surprise[at - 1];
	surprises->surprise[at] = *new;
}

/* Times here count from the insight's start. */
struct examination {
	struct surprises *surprises;
	const struct watched *cog;
	int64_t origin_ns, now_ns;
};

static void add(const struct examination *exam, enum change change, const struct finding *finding, int64_t ns,
                bool is_of_source)
{
	const struct history *history = &exam->cog->history;
	const double age = (double)(exam->now_ns - ns) / SURPRISES_SPAN_NS;
	struct surprise surprise = {
		.ns = exam->origin_ns + ns,
		.change = change,
		.is_of_source = is_of_source,
		.before = finding->before,
		.after = finding->after,
		.weight = (is_of_source ? SOURCE_WEIGHT : finding->weight) * (1 - FADING * age),
	};

	keep(&surprise.type, exam->cog->type);
	keep(&surprise.source, exam->cog->source);
	keep(&surprise.note,
	     history_note(history, ns, change == STOPPED ? ns : ns + finding->n_bins * BIN_NS));
	rank(exam->surprises, &surprise);
}

/* A start that has too few events, or too little before it, to be a change of rate. */
static void add_first_events(const struct examination *exam, bool is_of_source)
{
	const struct watched *cog = exam->cog;
	const int64_t busy_ns = MAX(cog->last_ns - cog->first_ns, NS_PER_S);
	struct finding finding = { .weight = FIRST_EVENT_WEIGHT, .n_bins = (int)(busy_ns / BIN_NS) };

	for (int64_t bin = cog->first_ns / BIN_NS; bin <= cog->history.newest_bin; bin++)
		finding.after += history_bin(&cog->history, bin).count * NS_PER_S / (double)busy_ns;
	add(exam, STARTED, &finding, cog->first_ns, is_of_source);
}

static bool has_left(const struct watched *cog, int64_t now_ns)
{
	return cog->goodbye_ns && cog->last_ns <= cog->goodbye_ns + BIN_NS &&
	       now_ns > cog->goodbye_ns + 2 * BIN_NS;
}

/* A program that ran for a moment has only started. */
static void add_departure(const struct examination *exam, const struct bin *bins, int n_bins)
{
	struct finding finding = { 0 };

	for (int i = 1; n_bins >= LAST_BINS && i <= LAST_BINS; i++)
		finding.before += bins[n_bins - i].count / (LAST_BINS * BIN_S);
	if (finding.before > 0 && exam->now_ns - exam->cog->goodbye_ns < SURPRISES_SPAN_NS)
		add(exam, STOPPED, &finding, exam->cog->goodbye_ns, true);
}

/* That a source is lost, or back, is news each time, however young the source. */
static void add_latest_news(const struct examination *exam)
{
	const bool is_lost = text_equal(exam->cog->type, text_of(LIVENESS_LOST_TYPE));
	const struct finding finding = { .weight = is_lost ? LOST_WEIGHT : FIRST_EVENT_WEIGHT, .after = 1 };

	if (exam->now_ns - exam->cog->last_ns < SURPRISES_SPAN_NS)
		add(exam, STARTED, &finding, MIN(exam->cog->last_ns, exam->now_ns), false);
}

void surprises_examine(struct surprises *surprises, const struct insight *insight, const struct watched *cog,
                       int64_t now_ns)
{
	const struct examination exam = { surprises, cog, insight_start_ns(insight),
		                          now_ns - insight_start_ns(insight) };
	const bool came_with_source = cog->first_ns - cog->source_since_ns < ARRIVING_NS;
	const int64_t end = (has_left(cog, exam.now_ns) ? cog->goodbye_ns - BIN_NS : exam.now_ns) / BIN_NS;
	const int64_t known_from = (came_with_source ? cog->first_ns : cog->source_since_ns) / BIN_NS + 1;
	const int64_t start = MAX(known_from, MAX(cog->history.newest_bin + 1, end) - HISTORY_BINS);
	const int64_t recent_ns = exam.now_ns - SURPRISES_SPAN_NS;
	const int n_bins = (int)MAX(end - start, 0);
	struct bin bins[HISTORY_BINS];
	struct finding found[N_CHANGES];

	if (cog->last_ns < recent_ns - SURPRISES_SPAN_NS || cog->first_ns > exam.now_ns)
		return;
	if (liveness_is_news(cog->type)) {
		add_latest_news(&exam);
		return;
	}
	for (int i = 0; i < n_bins; i++)
		bins[i] = history_bin(&cog->history, start + i);
	changes_find(bins, n_bins, (int)MAX((recent_ns + BIN_NS - 1) / BIN_NS - start, 0), found);
	for (enum change change = 0; change < N_CHANGES; change++)
		if (found[change].weight > 0)
			add(&exam, change, &found[change], (start + found[change].bin) * BIN_NS, false);
	if (has_left(cog, exam.now_ns))
		add_departure(&exam, bins, n_bins);
	if (cog->first_ns < recent_ns || found[STARTED].weight > 0)
		return;
	if (came_with_source ? cog->source_since_ns > SETTLING_NS
	                     : cog->first_ns - cog->source_since_ns > SURPRISES_SPAN_NS)
		add_first_events(&exam, came_with_source);
}
