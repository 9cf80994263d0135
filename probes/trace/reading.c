#include "probes/trace/reading.h"

#include "base/macros.h"
#include "wire/quality.h"

/* The oldest are left alone, since the kernel writes over them next. */
enum { TARGETS_SPARE = 14 };

void reading_init(struct reading *reading)
{
	reading->count = reading->level_sum = reading->peak.number = reading->peak_level = 0;
	reading->is_timed = true;
}

static uint64_t load(const __u64 *counter)
{
	return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

static void add_peak(struct reading *reading, const struct trace_totals *totals, uint64_t taken)
{
	const uint64_t number = load(&totals->peak.number);
	const struct trace_peak peak = totals->peak;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (number <= taken || number != load(&totals->peak.number))
		return;
	if (!reading->peak.number || peak.duration_ns > reading->peak.duration_ns)
		reading->peak = peak;
	reading->peak_level = MAX(reading->peak_level, trace_level(peak.duration_ns));
}

void reading_add(struct reading *reading, struct trace_totals *totals, const struct trace_targets *targets,
                 uint64_t *taken_sum)
{
	const uint64_t taken = totals->taken;

	if (load(&totals->count) == taken)
		return;
	add_peak(reading, totals, taken);

	const uint64_t count = load(&totals->count), sum = load(&totals->level_sum);

	__atomic_store_n(&totals->taken, count, __ATOMIC_RELEASE);
	reading->is_timed &= reading->count + (count - taken) <= TRACE_TICKS;
	for (uint64_t i = taken; reading->is_timed && i < count; i++) {
		reading->ticks[reading->count + i - taken] = totals->ticks[i % TRACE_TICKS];
		reading->targets[reading->count + i - taken] =
			targets && count - i <= TRACE_TARGETS - TARGETS_SPARE
				? &targets->latest[i % TRACE_TARGETS]
				: NULL;
	}
	/* A burst may have overwritten them as we copied. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	reading->is_timed &= load(&totals->count) - taken < TRACE_TICKS;
	reading->count += count - taken;
	reading->level_sum += sum - *taken_sum;
	*taken_sum = sum;
}

float reading_quality(double level)
{
	return quality_clamp((float)((level - TRACE_LEVEL_MIN) / (TRACE_LEVEL_MAX - TRACE_LEVEL_MIN)));
}
