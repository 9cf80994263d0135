#include "insight/surprises.h"

#include "base/macros.h"
#include "wire/liveness.h"

/* What starts this soon after the listening, or after its source, was no change of course. */
#define SETTLING_NS (3 * NS_PER_S)
#define ARRIVING_NS (2 * NS_PER_S)
/* A program that comes or goes is one surprise, and a mild one. */
#define SOURCE_WEIGHT 0.5
#define FIRST_EVENT_WEIGHT 3.0
/* A loss is above the stop of any cog, which it explains. A cog that has just become odd is above all. */
#define LOST_WEIGHT 10.0
#define NEWLY_ODD_WEIGHT 11.0
#define ODD_DOUBLINGS_MAX 6.0
/* Half a minute costs a surprise this share of its weight. */
#define FADING 0.25

enum { LAST_BINS = 6 };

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
	int64_t origin_ns, now_ns, goodbye_ns, resumed_ns;
};

/* With the note of the highest peak between those times. */
static void offer(const struct examination *exam, struct surprise *surprise, int64_t from_ns, int64_t to_ns)
{
	kept_text_set(&surprise->type, exam->cog->type);
	kept_text_set(&surprise->source, exam->cog->source);
	kept_text_set(&surprise->note, history_note(&exam->cog->history, from_ns, to_ns));
	rank(exam->surprises, surprise);
}

static void add(const struct examination *exam, enum change change, const struct finding *finding, int64_t ns,
                bool is_of_source)
{
	const double age = (double)(exam->now_ns - ns) / SURPRISES_SPAN_NS;
	struct surprise surprise = {
		.ns = exam->origin_ns + ns,
		.change = change,
		.is_of_source = is_of_source,
		.before = finding->before,
		.after = finding->after,
		.weight = (is_of_source ? SOURCE_WEIGHT : finding->weight) * (1 - FADING * age),
	};

	offer(exam, &surprise, ns, change == STOPPED ? ns : ns + finding->n_bins * BIN_NS);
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

/* Each notice is news, however many came before. */
static void add_notice(const struct examination *exam)
{
	const struct watched *cog = exam->cog;
	const bool is_loss = text_equal(cog->type, text_of(LIVENESS_LOST_TYPE));
	struct finding finding = { .weight = is_loss ? LOST_WEIGHT + cog->is_crowd : FIRST_EVENT_WEIGHT };

	for (int64_t bin = (cog->last_ns - NS_PER_S) / BIN_NS + 1; bin <= cog->history.newest_bin; bin++)
		finding.after += history_bin(&cog->history, bin).count;
	if (exam->now_ns - cog->last_ns < SURPRISES_SPAN_NS)
		add(exam, STARTED, &finding, MIN(cog->last_ns, exam->now_ns), false);
}

/* Returns how it differs from its peers, or N_CHANGES. That stays a surprise for as long as it lasts. */
static enum change add_oddity(const struct examination *exam)
{
	static const enum change changes[] = {
		[ODD_FASTER] = FASTER,   [ODD_SLOWER] = SLOWER,  [ODD_HEAVIER] = HEAVIER,
		[ODD_LIGHTER] = LIGHTER, [ODD_SILENT] = STOPPED,
	};
	const struct watched *cog = exam->cog;
	const struct odd *odd = &cog->odd;
	const double age = (double)MAX(exam->now_ns - odd->last_ns, 0) / SURPRISES_SPAN_NS;
	const bool is_new = exam->now_ns - odd->since_ns < SURPRISES_SPAN_NS;

	if (!odd->oddity || age >= 1)
		return N_CHANGES;

	struct surprise surprise = {
		.ns = exam->origin_ns + MIN(odd->since_ns, exam->now_ns),
		.change = changes[odd->oddity],
		.before = odd->usual,
		.after = odd->own,
		.n_peers = cog->n_peers,
		.odd_until_ns = exam->origin_ns + odd->last_ns,
		.weight = (MIN(odd->doublings, ODD_DOUBLINGS_MAX) + (is_new ? NEWLY_ODD_WEIGHT : 0)) *
		          (1 - age),
	};

	offer(exam, &surprise, odd->since_ns, odd->last_ns);
	return surprise.change;
}

static bool has_left(const struct examination *exam)
{
	return exam->goodbye_ns && exam->cog->last_ns <= exam->goodbye_ns + BIN_NS &&
	       exam->now_ns > exam->goodbye_ns + 2 * BIN_NS;
}

/* A program that ran for a moment has only started. */
static void add_departure(const struct examination *exam, const struct bin *bins, int n_bins)
{
	struct finding finding = { 0 };

	for (int i = 1; n_bins >= LAST_BINS && i <= LAST_BINS; i++)
		finding.before += bins[n_bins - i].count / (LAST_BINS * BIN_S);
	if (finding.before > 0 && exam->now_ns - exam->goodbye_ns < SURPRISES_SPAN_NS)
		add(exam, STOPPED, &finding, exam->goodbye_ns, true);
}

/* What the cog's own past shows, but for one kind of change that is told already. */
static void add_changes(const struct examination *exam, enum change told)
{
	const struct watched *cog = exam->cog;
	const bool came_with_source = cog->first_ns - cog->source_since_ns < ARRIVING_NS;
	const int64_t end = (has_left(exam) ? exam->goodbye_ns - BIN_NS : exam->now_ns) / BIN_NS;
	/* A crowd takes a moment to gather. */
	const int64_t known_ns = came_with_source || cog->is_late
	                                 ? cog->first_ns + (cog->is_crowd ? ARRIVING_NS : 0)
	                                 : cog->source_since_ns;
	const int64_t start = MAX(MAX(known_ns, exam->resumed_ns) / BIN_NS + 1,
	                          MAX(cog->history.newest_bin + 1, end) - HISTORY_BINS);
	const int64_t recent_ns = exam->now_ns - SURPRISES_SPAN_NS;
	const int n_bins = (int)MAX(end - start, 0);
	struct bin bins[HISTORY_BINS];
	struct finding found[N_CHANGES];

	for (int i = 0; i < n_bins; i++)
		bins[i] = history_bin(&cog->history, start + i);
	changes_find(bins, n_bins, (int)MAX((recent_ns + BIN_NS - 1) / BIN_NS - start, 0), found);
	for (enum change change = 0; change < N_CHANGES; change++)
		if (found[change].weight > 0 && change != told)
			add(exam, change, &found[change], (start + found[change].bin) * BIN_NS, false);
	if (has_left(exam))
		add_departure(exam, bins, n_bins);
	if (cog->first_ns < recent_ns || found[STARTED].weight > 0 || cog->is_late)
		return;
	if (came_with_source ? cog->source_since_ns > SETTLING_NS
	                     : cog->first_ns - cog->source_since_ns > SURPRISES_SPAN_NS)
		add_first_events(exam, came_with_source);
}

void surprises_examine(struct surprises *surprises, const struct insight *insight, const struct watched *cog,
                       int64_t now_ns)
{
	const struct examination exam = { surprises,
		                          cog,
		                          insight_start_ns(insight),
		                          now_ns - insight_start_ns(insight),
		                          insight_goodbye_ns(insight, cog),
		                          insight_resumed_ns(insight) };

	if (cog->last_ns < exam.now_ns - 2 * SURPRISES_SPAN_NS)
		return;
	if (cog->is_notice) {
		add_notice(&exam);
		return;
	}

	const enum change told = add_oddity(&exam);
	const int64_t lately_ns = MIN(cog->last_ns, exam.now_ns) - SURPRISES_SPAN_NS;

	if (cog->first_ns <= exam.now_ns && !insight_is_in_crowd(insight, cog, lately_ns))
		add_changes(&exam, told);
}
