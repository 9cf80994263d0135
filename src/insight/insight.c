#include "insight/insight.h"

#include "base/macros.h"
#include "base/random.h"
#include "insight/hindsight.h"
#include "insight/watch_list.h"
#include "wire/detail.h"
#include "wire/liveness.h"

#include <stdlib.h>

/* What starts this soon after the listening, or after its source, was no change of course. */
#define SETTLING_NS (3 * NS_PER_S)
#define ARRIVING_NS (2 * NS_PER_S)
#define FUSED_FOR_NS (30 * NS_PER_S)
/* Every cog of a fleet is looked at this often, in case it has fallen silent. */
#define SWEEP_NS (2 * NS_PER_S)
#define SILENT_NS (3 * NS_PER_S)
#define SILENT_MAX_NS (60 * NS_PER_S)
/* By then every change has ended, so a longer silence in a file is passed over. */
#define DEAD_NS (1500 * NS_PER_S)

enum {
	SOURCE_PLACES = 32768,
	HINTS = 16384,
	NOTICES_NAMED_MAX = 24, /* of one type at a time; more are a crowd */
};

_Static_assert((int)INSIGHT_SERIES_MAX == WATCH_LIST_MAX && (int)INSIGHT_CHANGES_MAX == CHANGE_LOG_MAX,
               "one limit");

struct source {
	struct slot_table_entry entry;
	int64_t since_ns, goodbye_ns;
};

/* Its own times, and its series', count from its start. */
struct insight {
	struct watch_list list; /* first, so that the list leads back to it */
	int64_t start_ns, last_event_ns, end_bin;
	struct cogs *cogs;
	struct slot_table sources;
	struct blind_spots blind_spots;
	struct change_log log;
	size_t sweep_place;
	bool has_crowds;
	uint16_t hint[HINTS]; /* to each cog's series, by its index */
};

static void note_limit(struct watch_list *list, enum blind_spot limit, int64_t now_ns)
{
	struct insight *insight = (struct insight *)list;

	blind_spots_note(&insight->blind_spots, limit, insight->start_ns + now_ns);
}

struct insight *insight_new(struct cogs *cogs, int64_t start_ns, uint64_t seed)
{
	struct insight *insight = calloc(1, sizeof(*insight));

	if (!insight || !slot_table_init(&insight->sources, SOURCE_PLACES, sizeof(struct source))) {
		free(insight);
		return NULL;
	}
	insight->start_ns = start_ns;
	insight->cogs = cogs;
	insight->list.seed = seed;
	insight->list.log = &insight->log;
	insight->list.note_limit = note_limit;
	change_log_init(&insight->log);
	return insight;
}

void insight_free(struct insight *insight)
{
	if (!insight)
		return;
	watch_list_release(&insight->list);
	change_log_release(&insight->log);
	slot_table_release(&insight->sources);
	free(insight);
}

static struct series_name name_of(const struct cog *cog)
{
	return (struct series_name){ cog->type, cog->source, cog->member.type_key, cog->member.source_key };
}

/* No source hashes to this but by a chance in 2^64. */
static uint64_t crowd_key(const struct insight *insight)
{
	return random_mix(~insight->list.seed);
}

static int64_t resumed_ns(const struct insight *insight)
{
	return insight->blind_spots.has_happened[BLIND_GAP]
	               ? insight->blind_spots.gap.to_ns - insight->start_ns
	               : 0;
}

static OUT_OF_LINE struct series *watch_cog(struct insight *insight, const struct cog *cog, bool is_urgent,
                                            int64_t ns)
{
	const struct series_name name = name_of(cog);
	const int64_t age_ns = insight->start_ns + ns - cog->first_event_ns;
	const double rate = (double)cog->count * NS_PER_S / (double)MAX(age_ns, NS_PER_S);
	struct series *series = watch_list_add(&insight->list, &name, is_urgent ? INFINITY : rate, ns);
	const struct source *source = slot_table_find(&insight->sources, name.source_key);
	const int64_t since_ns = MAX(source ? source->since_ns : ns, resumed_ns(insight));

	if (!series)
		return NULL;
	if (age_ns > BIN_NS || !cog_is_tracked(cog) ||
	    (ns - since_ns < ARRIVING_NS && since_ns < resumed_ns(insight) + SETTLING_NS))
		series_begin(series, SERIES_FOUND, ns, ns);
	else if (ns - since_ns < ARRIVING_NS)
		series_begin(series, SERIES_ARRIVED, ns, ns);
	else
		series_begin(series, SERIES_STARTED, since_ns, ns);
	return series;
}

/* A type that is new to sources long known has started, as a cog would have. Any other takes a moment to
 * gather. */
static OUT_OF_LINE struct series *watch_crowd(struct insight *insight, const struct cog *cog, int64_t ns)
{
	const struct series_name name = { cog->type, text_of(CHANGE_ALL_SOURCES), cog->member.type_key,
		                          crowd_key(insight) };
	const struct peers *peers = fleet_peers(cogs_fleet(insight->cogs), name.type_key);
	const struct source *source = slot_table_find(&insight->sources, cog->member.source_key);
	struct series *crowd = watch_list_add(&insight->list, &name, INFINITY, ns);

	if (!crowd)
		return NULL;
	crowd->is_crowd = insight->has_crowds = true;
	if (peers && source && insight->start_ns + ns - peers->entry.first_ns < ARRIVING_NS &&
	    ns - source->since_ns > 2 * ARRIVING_NS)
		series_begin(crowd, SERIES_STARTED, MAX(source->since_ns, resumed_ns(insight)), ns);
	else
		series_begin(crowd, SERIES_FOUND, ns + ARRIVING_NS, ns);
	return crowd;
}

static OUT_OF_LINE struct series *watch_detail(struct insight *insight, struct series *cog, struct text name,
                                               int64_t ns)
{
	char folded[DETAIL_MAX];
	const struct text names[] = { detail_fold(name, folded), text_of(WATCH_LIST_OTHER) };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct series *detail = watch_list_find_detail(&insight->list, cog, names[i]);

		if (detail)
			return detail;
		detail = watch_list_add_detail(&insight->list, cog, names[i], ns);
		if (!detail)
			continue;
		/* Once a cog has had too many, a new one may have been among the others. */
		if (cog->detail_replaced_ns || ns - cog->subject.known_ns < ARRIVING_NS)
			series_begin(detail, SERIES_FOUND, MAX(ns, cog->subject.known_ns), ns);
		else
			series_begin(detail, SERIES_STARTED, MAX(cog->subject.known_ns, cog->resumed_ns), ns);
		return detail;
	}
	return NULL;
}

static inline void feed(struct insight *insight, struct series *series, const struct tick_group *ticks,
                        bool has_details, int64_t ns)
{
	const struct text name = ticks->whole->detail;
	struct series *detail =
		name.length && has_details ? watch_list_find_detail(&insight->list, series, name) : NULL;

	if (!detail && name.length && has_details)
		detail = watch_detail(insight, series, name, ns);
	if (detail) {
		/* What is usual for one of its details is no outlier for the cog. */
		series->top = MAX(series->top, detail->top);
		series_add(detail, ticks, -insight->start_ns);
	}
	series_add(series, ticks, -insight->start_ns);
}

static void hear_source(struct insight *insight, uint64_t key, int64_t ns)
{
	struct source *source = slot_table_find(&insight->sources, key);

	if (source)
		source->entry.last_ns = MAX(source->entry.last_ns, ns);
	else
		source = slot_table_claim(&insight->sources, key, ns);
	if (source && source->entry.first_ns == ns)
		source->since_ns = ns;
}

void insight_add(struct insight *insight, const struct observation *observation)
{
	const struct cog *cog = observation->cog;

	if (!cog)
		return;

	const struct verdict *verdict = &observation->verdict;
	const int64_t ns = MAX(observation->ticks.whole->start_ns - insight->start_ns, 0);
	struct series *series = watch_list_find_again(&insight->list, &insight->hint[cog->index % HINTS],
	                                              cog->member.type_key, cog->member.source_key);
	const bool is_notice = series ? series->is_notice : liveness_is_news(cog->type);
	const bool is_in_crowd = is_notice ? verdict->n_sources > NOTICES_NAMED_MAX : verdict->is_fused;

	insight->last_event_ns = MAX(insight->last_event_ns, ns);
	if (!cog_is_tracked(cog))
		note_limit(&insight->list, BLIND_COGS, ns);
	if (!is_notice)
		hear_source(insight, cog->member.source_key, ns);
	if (!series && (verdict->odd || !is_in_crowd))
		series = watch_cog(insight, cog, verdict->odd || is_notice, ns);
	if (series) {
		series->fused_until_ns = is_in_crowd ? ns + FUSED_FOR_NS : series->fused_until_ns;
		feed(insight, series, &observation->ticks, !is_in_crowd && !is_notice, ns);
	}
	if (series && verdict->odd && !is_notice)
		series_note_oddity(series, verdict->odd, verdict->n_sources - 1, -insight->start_ns);
	if (!is_in_crowd)
		return;
	series = watch_list_find(&insight->list, cog->member.type_key, crowd_key(insight));
	if (!series)
		series = watch_crowd(insight, cog, ns);
	if (series && verdict->odd && verdict->odd->oddity == ODD_HEAVIER)
		series_excuse_peak(series, observation->ticks.whole->peak,
		                   verdict->odd->since_ns - insight->start_ns - NS_PER_S);
	if (series)
		feed(insight, series, &observation->ticks, !is_notice, ns);
}

void insight_goodbye(struct insight *insight, struct text source, int64_t ns)
{
	struct source *known =
		slot_table_find(&insight->sources, random_hash(0, source.bytes, source.length));

	if (known)
		known->goodbye_ns = MAX(ns - insight->start_ns, 1);
}

/* Other senders of the same name may go on after one has said goodbye. */
static bool has_left(const struct source *source)
{
	return source && source->goodbye_ns && source->entry.last_ns <= source->goodbye_ns + BIN_NS;
}

/* A source that is silent altogether is for the server's notices to tell of. */
static void check_silence(struct insight *insight, const struct cog *silent, int64_t now_ns)
{
	const struct series *crowd =
		watch_list_find(&insight->list, silent->member.type_key, crowd_key(insight));
	const struct source *source = slot_table_find(&insight->sources, silent->member.source_key);

	if (!crowd || crowd->is_notice || !source ||
	    insight->start_ns + source->goodbye_ns >= silent->last_event_ns)
		return;

	const struct verdict verdict =
		cogs_observe_silence(insight->cogs, silent->index, insight->start_ns + source->entry.last_ns);

	if (!verdict.odd)
		return;

	struct series *series =
		watch_list_find(&insight->list, silent->member.type_key, silent->member.source_key);

	if (!series)
		series = watch_cog(insight, silent, true, now_ns);
	if (series) {
		series->fused_until_ns = now_ns + FUSED_FOR_NS;
		series_note_oddity(series, verdict.odd, verdict.n_sources - 1, -insight->start_ns);
	}
}

static void sweep_fleet(struct insight *insight, int64_t now_ns)
{
	const size_t n_cogs = cogs_length(insight->cogs);

	for (size_t n = n_cogs / (SWEEP_NS / BIN_NS) + 1; n; n--) {
		const struct cog *cog = cogs_at(insight->cogs, insight->sweep_place++ % n_cogs);
		const int64_t idle_ns = insight->start_ns + now_ns - cog->last_event_ns;

		if (cog->last_event_ns > cog->first_event_ns && idle_ns > SILENT_NS &&
		    idle_ns < SILENT_MAX_NS)
			check_silence(insight, cog, now_ns);
	}
}

static void advance_series(struct insight *insight, struct series *series)
{
	const int64_t now_ns = insight->end_bin * BIN_NS;
	struct source *source = series->last_ns < now_ns && !series->has_left
	                                ? slot_table_find(&insight->sources, series->source_key)
	                                : NULL;

	if (has_left(source) && now_ns > source->goodbye_ns && !series->is_notice)
		series_leave(series, source->goodbye_ns);
	/* A crowd speaks for the details of its members too. */
	if (series->cog)
		series->fused_until_ns = series->cog->fused_until_ns;
	series_advance(series, insight->end_bin);
	if (insight->end_bin % BINS_PER_S == 0)
		hindsight_review(series, now_ns);
}

static void skip_to(struct insight *insight, int64_t bin)
{
	insight->end_bin = bin;
	for (size_t i = 0; i < insight->list.length; i++)
		series_skip_to(insight->list.series[i], bin);
}

static OUT_OF_LINE void advance_to(struct insight *insight, int64_t end_bin)
{
	const struct gap *gap = &insight->blind_spots.gap;

	while (insight->end_bin < end_bin) {
		const int64_t from_ns = insight->end_bin * BIN_NS;

		if (from_ns < resumed_ns(insight) && insight->start_ns + from_ns + BIN_NS > gap->from_ns) {
			skip_to(insight, MIN(resumed_ns(insight) / BIN_NS + 1, end_bin));
		} else if (!insight->list.length || from_ns - insight->last_event_ns > DEAD_NS) {
			skip_to(insight, end_bin);
		} else {
			insight->end_bin++;
			for (size_t i = 0; i < insight->list.length; i++)
				advance_series(insight, insight->list.series[i]);
			if (insight->has_crowds)
				sweep_fleet(insight, from_ns + BIN_NS);
		}
	}
	if (insight->log.has_forgotten)
		note_limit(&insight->list, BLIND_CHANGES, end_bin * BIN_NS);
	insight->log.has_forgotten = false;
}

void insight_advance(struct insight *insight, int64_t now_ns)
{
	if (now_ns - insight->start_ns >= (insight->end_bin + 1) * BIN_NS)
		advance_to(insight, (now_ns - insight->start_ns) / BIN_NS);
}

struct blind_spots *insight_blind_spots(struct insight *insight)
{
	return &insight->blind_spots;
}

/* Of its cog's events, in the time that shows it best. */
static double share_of(const struct series *detail, const struct change *change)
{
	const int64_t newest = detail->cog->history.newest_bin;
	const int64_t first = change->kind == STARTED ? change->at_ns / BIN_NS : 0;
	const double all = history_totals(&detail->cog->history, first, newest + 1).count;

	if (change->kind == STARTED && all > 0 && first > newest - HISTORY_BINS)
		return history_totals(&detail->history, first, newest + 1).count / all;
	return detail->count / detail->cog->count;
}

struct change *insight_changes(const struct insight *insight, int64_t since_ns, size_t *length)
{
	struct change *changes = malloc((insight->log.length + 1) * sizeof(*changes));

	*length = 0;
	for (const struct record *record = TAILQ_FIRST(&insight->log.records); changes && record;
	     record = TAILQ_NEXT(record, in_log)) {
		/* The subject is the first member of its series. */
		const struct series *series = (const struct series *)record->subject;

		if (record->change.end_ns + insight->start_ns < since_ns || !record_is_news(record))
			continue;

		struct change *change = &changes[(*length)++];
		int64_t *times[] = { &change->at_ns, &change->end_ns, &change->earliest_ns,
			             &change->latest_ns, &change->last_at_ns };

		*change = record->change;
		if (series && series->cog)
			change->share = share_of(series, change);
		if (series && !spread_shows_p99(&series->spread) && !(change->flags & CHANGE_OF_TAIL))
			change->before.p99 = change->after.p99 = 0;
		for (size_t i = 0; i < COUNT_OF(times); i++)
			*times[i] += insight->start_ns;
	}
	return changes;
}

size_t insight_length(const struct insight *insight)
{
	return insight->list.length;
}

bool insight_at(const struct insight *insight, size_t index, struct watched *cog)
{
	const struct series *series = insight->list.series[index];

	*cog = (struct watched){ series->subject.type,
		                 series->subject.source,
		                 series->subject.unit,
		                 series->is_crowd,
		                 insight->start_ns + series->last_ns,
		                 series };
	return !series->cog;
}

struct totals insight_recent(const struct insight *insight, const struct watched *cog, int64_t now_ns,
                             int seconds)
{
	const int64_t end = (now_ns - insight->start_ns) / BIN_NS;

	return history_totals(&cog->series->history, MAX(end - (int64_t)seconds * BINS_PER_S, 0), end);
}

struct text insight_note(const struct insight *insight, const struct watched *cog, int64_t since_ns)
{
	const struct peak_note *note = history_note(&cog->series->history, since_ns - insight->start_ns);

	return note ? (struct text){ note->bytes, note->length } : text_of("");
}

struct figures insight_usual(const struct watched *cog)
{
	const struct spread *spread = &cog->series->spread;
	const struct totals *totals =
		spread->usual_totals.count > 0 ? &spread->usual_totals : &spread->held_totals;
	const struct figures figures = spread_figures(spread, totals_mean(totals));

	return (struct figures){ figures.value, spread_shows_p99(spread) ? figures.p99 : 0 };
}
