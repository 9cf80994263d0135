/* Everything goes in spans of 5 ms, long runs in pieces, so that all of it sounds after the same delay. */
#include "cli/replay/replayer.h"

#include "lib/batcher.h"
#include "score/packed.h"
#include "wire/run_split.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

#define DEFAULT_SOURCE "replay"
#define HEARTBEAT_CHECK_NS (NS_PER_S / 10)

struct source {
	struct batcher batcher;
	SLIST_ENTRY(source) among_all, among_busy;
	bool is_busy;
};

/* What is left of a run. */
struct run {
	LIST_ENTRY(run) link;
	struct source *source;
	int64_t end_ns;
	char packed[];
};

struct replayer {
	struct outlet *outlet;
	const volatile sig_atomic_t *is_stopping;
	int64_t origin_ns, span_start_ns, checked_ns;
	uint64_t random;
	void *tree;
	SLIST_HEAD(, source) all, busy;
	LIST_HEAD(, run) runs;
};

struct replayer *replayer_new(struct outlet *outlet, const volatile sig_atomic_t *is_stopping)
{
	struct replayer *replayer = malloc(sizeof(*replayer));

	if (replayer)
		*replayer = (struct replayer){ .outlet = outlet,
			                       .is_stopping = is_stopping,
			                       .origin_ns = clock_now_ns() };
	return replayer;
}

static void keep(void *source)
{
	(void)source;
}

void replayer_free(struct replayer *replayer)
{
	if (!replayer)
		return;
	tdestroy(replayer->tree, keep);
	for (struct run *run = LIST_FIRST(&replayer->runs), *next; run; run = next) {
		next = LIST_NEXT(run, link);
		free(run);
	}
	for (struct source *source = SLIST_FIRST(&replayer->all), *next; source; source = next) {
		next = SLIST_NEXT(source, among_all);
		batcher_say_goodbye(&source->batcher, clock_now_ns());
		batcher_clear(&source->batcher);
		free(source);
	}
	free(replayer);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct source *)a)->batcher.source, ((const struct source *)b)->batcher.source);
}

static struct source *find_source(struct replayer *replayer, struct text name)
{
	struct source key;

	name = name.length ? name : text_of(DEFAULT_SOURCE);
	*(char *)mempcpy(key.batcher.source, name.bytes, name.length) = '\0';

	struct source **found = tfind(&key, &replayer->tree, by_name);
	struct source *source = found ? *found : calloc(1, sizeof(*source));

	if (found || !source)
		return source;
	batcher_init(&source->batcher, replayer->outlet, key.batcher.source);
	SLIST_INSERT_HEAD(&replayer->all, source, among_all);
	return tsearch(source, &replayer->tree, by_name) ? source : NULL;
}

static struct batcher *gather_for(struct replayer *replayer, struct source *source)
{
	if (!source->is_busy)
		SLIST_INSERT_HEAD(&replayer->busy, source, among_busy);
	source->is_busy = true;
	return &source->batcher;
}

static void gather_runs(struct replayer *replayer, int64_t until_ns)
{
	for (struct run *run = LIST_FIRST(&replayer->runs), *next; run; run = next) {
		char rest[PACKED_SIZE_MAX];
		struct events events;

		next = LIST_NEXT(run, link);
		packed_read(run->packed, &events);

		const bool is_last = run->end_ns <= until_ns;
		const struct events head =
			is_last ? events
				: run_split_head(&events, until_ns - events.start_ns,
		                                 run->end_ns - events.start_ns, &replayer->random);

		if (head.count)
			batcher_count(gather_for(replayer, run->source), &head);
		if (is_last) {
			LIST_REMOVE(run, link);
			free(run);
		} else {
			memcpy(run->packed, rest, packed_write(rest, &events));
		}
	}
}

static void send_span(struct replayer *replayer)
{
	const int64_t end_ns = replayer->span_start_ns + BATCHER_SPAN_NS;

	gather_runs(replayer, end_ns);
	clock_sleep_until(replayer->origin_ns + end_ns);
	for (struct source *source; (source = SLIST_FIRST(&replayer->busy)); source->is_busy = false) {
		SLIST_REMOVE_HEAD(&replayer->busy, among_busy);
		batcher_send(&source->batcher, replayer->origin_ns + replayer->span_start_ns,
		             replayer->origin_ns + end_ns);
	}
	replayer->span_start_ns = end_ns;
	if (end_ns - replayer->checked_ns < HEARTBEAT_CHECK_NS)
		return;
	replayer->checked_ns = end_ns;
	for (struct source *source = SLIST_FIRST(&replayer->all); source;
	     source = SLIST_NEXT(source, among_all))
		batcher_keep_alive(&source->batcher, replayer->origin_ns + end_ns);
}

int replayer_wait(struct replayer *replayer, int64_t until_ns)
{
	while (!*replayer->is_stopping && replayer->span_start_ns + BATCHER_SPAN_NS <= until_ns)
		send_span(replayer);
	return *replayer->is_stopping ? -EINTR : 0;
}

int replayer_add(struct replayer *replayer, const struct events *events)
{
	const int error = replayer_wait(replayer, events->start_ns);
	struct source *source = error ? NULL : find_source(replayer, events->source);

	if (!source)
		return error ? error : -ENOMEM;
	if (events->count == 1 && !events->span_ns) {
		const struct single_event event = {
			.type = events->type,
			.detail = events->detail,
			.note = events->note,
			.time_ns = replayer->origin_ns + events->start_ns,
			.quality = MAX(events->mean, events->peak),
			.unit = events->unit,
		};

		batcher_event(gather_for(replayer, source), &event);
		return 0;
	}

	struct run *run = malloc(sizeof(*run) + PACKED_SIZE_MAX);

	if (!run)
		return -ENOMEM;
	*run = (struct run){ .source = source, .end_ns = events->start_ns + events->span_ns };
	packed_write(run->packed, events);
	LIST_INSERT_HEAD(&replayer->runs, run, link);
	return 0;
}
