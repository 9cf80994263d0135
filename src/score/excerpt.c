#include "score/excerpt.h"

#include "score/packed.h"
#include "wire/run_split.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/queue.h>

/* What is left of a long run. All pieces are equally long, so these fall due in the order they were made. */
struct remainder {
	STAILQ_ENTRY(remainder) link;
	int64_t span_ns;
	char packed[];
};

struct excerpt {
	excerpt_output *output;
	void *context;
	struct problem *problem;
	uint64_t random;
	STAILQ_HEAD(, remainder) remainders;
};

static int play_run(struct excerpt *excerpt, struct events *run, int64_t span_ns)
{
	if (span_ns <= RUN_SPLIT_PIECE_NS) {
		run->span_ns = (uint32_t)span_ns;
		return run->count ? excerpt->output(excerpt->context, run) : 0;
	}

	const struct events head = run_split_head(run, RUN_SPLIT_PIECE_NS, span_ns, &excerpt->random);
	char packed[PACKED_SIZE_MAX];
	const size_t size = packed_write(packed, run);
	struct remainder *remainder = malloc(sizeof(*remainder) + size);

	if (!remainder)
		return problem_set(excerpt->problem, -ENOMEM, "no memory to slow the events down");
	remainder->span_ns = span_ns - RUN_SPLIT_PIECE_NS;
	memcpy(remainder->packed, packed, size);
	STAILQ_INSERT_TAIL(&excerpt->remainders, remainder, link);
	return head.count ? excerpt->output(excerpt->context, &head) : 0;
}

static int play_remainders(struct excerpt *excerpt, int64_t until_ns)
{
	struct remainder *first;
	int error = 0;

	while (!error && (first = STAILQ_FIRST(&excerpt->remainders)) &&
	       packed_start_ns(first->packed) < until_ns) {
		struct events run;

		STAILQ_REMOVE_HEAD(&excerpt->remainders, link);
		packed_read(first->packed, &run);
		error = play_run(excerpt, &run, first->span_ns);
		free(first);
	}
	return error;
}

static int64_t at_speed(int64_t ns, double speed)
{
	const double far_ns = 0x1p61;

	return speed == 1 ? MIN(ns, (int64_t)far_ns) : llrint(CLAMP((double)ns / speed, -far_ns, far_ns));
}

static int play_events(struct excerpt *excerpt, const struct excerpt_range *range, struct events *events)
{
	int64_t span_ns = at_speed(events->span_ns, range->speed);

	events->start_ns = range->lead_ns + at_speed(events->start_ns - range->from_ns, range->speed);
	if (events->start_ns < 0) {
		const int64_t early_ns = -events->start_ns;

		if (early_ns >= span_ns)
			return 0;
		run_split_head(events, early_ns, span_ns, &excerpt->random);
		span_ns -= early_ns;
	}
	if (!span_ns && events->count && STAILQ_EMPTY(&excerpt->remainders)) {
		events->span_ns = 0;
		return excerpt->output(excerpt->context, events);
	}

	const int error = play_remainders(excerpt, events->start_ns);

	return error ? error : play_run(excerpt, events, span_ns);
}

int excerpt_play(struct score *score, const struct excerpt_range *range, excerpt_output *output,
                 void *context, struct problem *problem)
{
	struct excerpt excerpt = { .output = output, .context = context, .problem = problem };
	struct events events;
	int result;

	STAILQ_INIT(&excerpt.remainders);
	while ((result = score_next(score, &events, problem)) > 0 && events.start_ns < range->to_ns) {
		result = play_events(&excerpt, range, &events);
		if (result)
			break;
	}
	if (result >= 0)
		result = play_remainders(
			&excerpt, range->lead_ns + at_speed(range->to_ns - range->from_ns, range->speed));
	for (struct remainder *left = STAILQ_FIRST(&excerpt.remainders), *next; left; left = next) {
		next = STAILQ_NEXT(left, link);
		free(left);
	}
	return result;
}
