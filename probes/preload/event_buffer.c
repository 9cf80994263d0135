#include "probes/preload/event_buffer.h"

#include "lib/collector.h"
#include "wire/quality.h"

#include <errno.h>
#include <stdalign.h>

/* A tick is one word, microseconds above steps, and so is a counter, its count above its sum of steps. Each
 * is thus written whole or not at all. */
enum { STEP_BITS = 12, SUM_BITS = 38, N_SHARDS = 32, CACHE_LINE = 64, SMALL_SIZES = 1024 };

struct event_buffer {
	alignas(CACHE_LINE) _Atomic uint64_t peak_figure;
	_Atomic uint32_t n_claimed;     /* from EVENT_BUFFER_TICKS_MAX up, events are only counted */
	_Atomic uint32_t n_ever_used;   /* spares the collector the rest of the ticks */
	atomic_bool is_being_described; /* guards described; nobody waits for it */
	struct event_buffer_peak described;
	_Atomic uint64_t ticks[EVENT_BUFFER_TICKS_MAX]; /* 0 where free */
};

/* Threads take shards in turn, so that busy ones seldom share a cache line. */
struct shard {
	alignas(CACHE_LINE) _Atomic uint64_t counters[N_KINDS];
};

_Atomic unsigned event_buffer_omitted = ~0U;
THREAD_LOCAL bool event_buffer_is_own_work;

static struct event_buffer buffers[N_KINDS];
static struct shard shards[N_SHARDS];
static _Atomic unsigned n_shards_taken;
static THREAD_LOCAL struct shard *own_shard;

static unsigned steps_of(enum kind kind, uint64_t figure)
{
	const float quality = event_buffer_holds_sizes(kind) ? quality_of_size((double)figure)
	                                                     : quality_of_duration((double)figure / NS_PER_S);

	return (unsigned)(quality * 2 * EVENT_BUFFER_STEPS + 1) / 2;
}

/* A logarithm costs as much as a malloc(). */
static unsigned steps_of_size(size_t size)
{
	static _Atomic uint16_t known[SMALL_SIZES];
	unsigned steps = size < SMALL_SIZES ? known[size] : 0;

	if (steps)
		return steps;
	steps = steps_of(MEM_ALLOC, size);
	if (size < SMALL_SIZES)
		known[size] = (uint16_t)steps;
	return steps;
}

float event_buffer_quality(enum kind kind, uint64_t figure)
{
	return (float)steps_of(kind, figure) / EVENT_BUFFER_STEPS;
}

static void raise_peak(struct event_buffer *buffer, uint64_t figure)
{
	uint64_t peak = buffer->peak_figure;

	while (figure > peak && !atomic_compare_exchange_weak(&buffer->peak_figure, &peak, figure))
		continue;
}

__attribute__((noinline)) static bool put_tick(struct event_buffer *buffer, unsigned steps, int64_t time_ns)
{
	const uint64_t tick =
		(uint64_t)((time_ns ? time_ns : clock_now_ns()) / NS_PER_US) << STEP_BITS | steps;

	for (uint32_t at; (at = buffer->n_claimed++) < EVENT_BUFFER_TICKS_MAX;) {
		uint32_t n_used = buffer->n_ever_used;
		uint64_t vacant = 0;

		while (n_used <= at && !atomic_compare_exchange_weak(&buffer->n_ever_used, &n_used, at + 1))
			continue;
		if (atomic_compare_exchange_strong(&buffer->ticks[at], &vacant, tick))
			return true;
	}
	return false;
}

/* With a time of 0, the clock is read if it is needed. */
static inline void put(enum kind kind, unsigned steps, int64_t time_ns)
{
	if (buffers[kind].n_claimed >= EVENT_BUFFER_TICKS_MAX || !put_tick(&buffers[kind], steps, time_ns)) {
		if (!own_shard)
			own_shard = &shards[n_shards_taken++ % N_SHARDS];
		own_shard->counters[kind] += UINT64_C(1) << SUM_BITS | steps;
	}
	collector_notify();
}

void event_buffer_put_size(enum kind kind, size_t size)
{
	raise_peak(&buffers[kind], size);
	put(kind, steps_of_size(size), 0);
}

void event_buffer_put_call(enum kind kind, int64_t began_ns, event_buffer_describer *describe,
                           const void *what)
{
	struct event_buffer *buffer = &buffers[kind];
	const int64_t now_ns = clock_now_ns();
	const uint64_t duration_ns = (uint64_t)MAX(now_ns - began_ns, 1);

	/* Described first, or the collector could take the peak without its subject. */
	if (duration_ns > buffer->peak_figure && !atomic_exchange(&buffer->is_being_described, true)) {
		const int saved_errno = errno;

		buffer->described.figure = duration_ns;
		describe(buffer->described.subject, what, duration_ns);
		buffer->is_being_described = false;
		errno = saved_errno;
	}
	raise_peak(buffer, duration_ns);
	put(kind, duration_ns > NS_PER_US ? steps_of(kind, duration_ns) : 0, now_ns);
}

static struct timed_tick unpack(uint64_t tick)
{
	return (struct timed_tick){ (int64_t)(tick >> STEP_BITS) * NS_PER_US,
		                    (float)(tick % (1 << STEP_BITS)) / EVENT_BUFFER_STEPS };
}

static void take_peak(struct event_buffer *buffer, struct event_buffer_peak *peak)
{
	peak->figure = buffer->peak_figure ? atomic_exchange(&buffer->peak_figure, 0) : 0;
	peak->subject[0] = '\0';
	if (!peak->figure || atomic_exchange(&buffer->is_being_described, true))
		return;
	if (buffer->described.figure == peak->figure)
		*peak = buffer->described;
	buffer->is_being_described = false;
}

void event_buffer_take(enum kind kind, int64_t until_ns, int64_t elapsed_ns,
                       struct event_buffer_contents *contents)
{
	struct event_buffer *buffer = &buffers[kind];

	contents->n_ticks = 0;
	contents->n_counted = 0;
	contents->counted_sum = 0;
	for (uint32_t i = 0; i < buffer->n_ever_used; i++)
		if (buffer->ticks[i] && unpack(buffer->ticks[i]).time_ns < until_ns)
			contents->ticks[contents->n_ticks++] = unpack(atomic_exchange(&buffer->ticks[i], 0));
	for (size_t i = 0; i < N_SHARDS; i++) {
		const uint64_t counter =
			shards[i].counters[kind] ? atomic_exchange(&shards[i].counters[kind], 0) : 0;

		contents->n_counted += counter >> SUM_BITS;
		contents->counted_sum += (double)(counter % (UINT64_C(1) << SUM_BITS)) / EVENT_BUFFER_STEPS;
	}
	/* Last, as it was put first: no event is taken before its peak. */
	take_peak(buffer, &contents->peak);
	if (buffer->n_claimed && contents->n_counted <= (uint64_t)(elapsed_ns / TICK_COST_NS))
		buffer->n_claimed = 0;
}

int64_t event_buffer_first_event_ns(void)
{
	int64_t first_ns = COLLECTOR_NO_EVENT;

	for (const struct event_buffer *buffer = buffers; buffer < buffers + N_KINDS; buffer++)
		for (uint32_t i = 0; i < buffer->n_ever_used; i++)
			if (buffer->ticks[i])
				first_ns = MIN(first_ns, unpack(buffer->ticks[i]).time_ns);
	for (size_t i = 0; i < N_SHARDS && first_ns == COLLECTOR_NO_EVENT; i++)
		for (size_t kind = 0; kind < N_KINDS; kind++)
			if (shards[i].counters[kind])
				first_ns = 0;
	return first_ns;
}

void event_buffer_forget_all(void)
{
	memset(shards, 0, sizeof(shards));
	for (struct event_buffer *buffer = buffers; buffer < buffers + N_KINDS; buffer++)
		if (buffer->n_ever_used || buffer->peak_figure)
			memset(buffer, 0, sizeof(*buffer));
}
