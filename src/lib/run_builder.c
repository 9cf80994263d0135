#include "lib/run_builder.h"

#include "base/random.h"
#include "wire/quality.h"

#include <stdlib.h>

enum { FIRST_TICKS_CAPACITY = 4, KEPT_TICKS_CAPACITY = 32 };

struct run_builder *run_builder_new(struct text type, struct text detail)
{
	struct run_builder *builder = calloc(1, sizeof(*builder) + type.length + detail.length);
	struct timed_tick *ticks = calloc(FIRST_TICKS_CAPACITY, sizeof(*ticks));

	if (!builder || !ticks) {
		free(builder);
		free(ticks);
		return NULL;
	}
	builder->type = text_copy(builder->names, type);
	builder->detail = text_copy(builder->names + type.length, detail);
	builder->budget = &builder->own_budget;
	builder->own_budget.paid_until_ns = INT64_MIN;
	builder->owns_ticks = true;
	builder->ticks = ticks;
	builder->ticks_capacity = FIRST_TICKS_CAPACITY;
	return builder;
}

void run_builder_init(struct run_builder *builder, struct text type,
                      struct timed_tick ticks[RUN_BUILDER_TICKS_MAX])
{
	*builder = (struct run_builder){ .type = type,
		                         .budget = &builder->own_budget,
		                         .own_budget.paid_until_ns = INT64_MIN,
		                         .ticks = ticks,
		                         .ticks_capacity = RUN_BUILDER_TICKS_MAX };
}

void run_builder_free(struct run_builder *builder)
{
	if (builder)
		free(builder->ticks);
	free(builder);
}

static void set_peak(struct run_builder *builder, int64_t time_ns, bool is_timed, struct text note)
{
	note = text_shorten(note, WIRE_TEXT_MAX);
	if (note.length)
		memcpy(builder->note, note.bytes, note.length);
	builder->note_length = note.length;
	builder->peak_ns = time_ns;
	builder->is_peak_timed = is_timed;
}

static bool resize_ticks(struct run_builder *builder, size_t capacity)
{
	struct timed_tick *ticks = reallocarray(builder->ticks, capacity, sizeof(*ticks));

	if (!ticks)
		return false;
	builder->ticks = ticks;
	builder->ticks_capacity = capacity;
	return true;
}

static bool make_room_for_tick(struct run_builder *builder)
{
	return builder->n_ticks < builder->ticks_capacity ||
	       (builder->n_ticks < RUN_BUILDER_TICKS_MAX &&
	        resize_ticks(builder,
	                     CLAMP(2 * builder->n_ticks, FIRST_TICKS_CAPACITY, RUN_BUILDER_TICKS_MAX)));
}

void run_builder_tick(struct run_builder *builder, struct timed_tick tick, struct text note, uint64_t *random)
{
	tick.quality = quality_clamp(tick.quality);
	if (run_sum_add(&builder->sum, 1, tick.quality, tick.quality)) {
		builder->n_ties = 1;
		set_peak(builder, tick.time_ns, true, note);
	} else if (tick.quality == builder->sum.peak && builder->is_peak_timed &&
	           !random_below(random, ++builder->n_ties)) {
		/* Any of the equals may win: always the first would buzz at the rate of spans. */
		set_peak(builder, tick.time_ns, true, note);
	}
	if (make_room_for_tick(builder))
		builder->ticks[builder->n_ticks++] = tick;
}

void run_builder_count(struct run_builder *builder, uint64_t count, float mean, float peak, struct text note)
{
	mean = quality_clamp(mean);
	peak = peak > mean ? quality_clamp(peak) : mean;
	if (run_sum_add(&builder->sum, count, mean, peak) || peak == builder->sum.peak)
		set_peak(builder, 0, false, note);
}

/* By insertion, since they come nearly in order and qsort() allocates. */
static void sort_by_time(struct timed_tick *ticks, size_t n_ticks)
{
	for (size_t i = 1; i < n_ticks; i++) {
		const struct timed_tick tick = ticks[i];
		size_t at = i;

		for (; at && ticks[at - 1].time_ns > tick.time_ns; at--)
			ticks[at] = ticks[at - 1];
		ticks[at] = tick;
	}
}

void run_builder_keep_only_peak(struct run_builder *builder)
{
	builder->n_ticks = builder->is_peak_timed && builder->ticks_capacity;
	if (builder->n_ticks)
		builder->ticks[0] = (struct timed_tick){ builder->peak_ns, builder->sum.peak };
}

void run_builder_declare(struct run_builder *builder)
{
	builder->budget->n_due = saturating_add(builder->budget->n_due, builder->sum.count);
}

static void charge(struct tick_budget *budget, int64_t end_ns, int64_t span_ns)
{
	const int64_t from_ns = MAX(budget->paid_until_ns, end_ns - span_ns - TICK_SAVINGS_NS);

	budget->covers_span = budget->n_due <= RUN_BUILDER_TICKS_MAX &&
	                      from_ns + (int64_t)budget->n_due * TICK_COST_NS <= end_ns;
	/* Too many take the savings too, or a fast stream would flutter between ticks and none. */
	budget->paid_until_ns =
		budget->covers_span ? from_ns + (int64_t)budget->n_due * TICK_COST_NS : end_ns;
	budget->n_due = 0;
}

void run_builder_settle(struct run_builder *builder, int64_t end_ns, int64_t span_ns)
{
	if (builder->budget->n_due)
		charge(builder->budget, end_ns, span_ns);
	if (builder->budget->covers_span)
		sort_by_time(builder->ticks, builder->n_ticks);
	else
		run_builder_keep_only_peak(builder);
}

struct wire_run run_builder_run(const struct run_builder *builder)
{
	return (struct wire_run){
		.type = builder->type,
		.unit = builder->unit,
		.detail = builder->detail,
		.count = builder->sum.count,
		.mean = run_sum_mean(&builder->sum),
		.peak = builder->sum.peak,
		.note = { builder->note, builder->note_length },
		.n_ticks = builder->n_ticks,
	};
}

void run_builder_empty(struct run_builder *builder)
{
	builder->next = NULL;
	builder->sum = (struct run_sum){ 0 };
	builder->n_ticks = 0;
	/* Or every type would keep the room for its largest burst. A stub left in place would split the heap.
	 */
	if (builder->owns_ticks && builder->ticks_capacity > KEPT_TICKS_CAPACITY) {
		free(builder->ticks);
		builder->ticks = NULL;
		builder->ticks_capacity = 0;
	}
}
