#include "probes/preload/spans.h"

#include "lib/collector.h"
#include "probes/preload/event_buffer.h"
#include "probes/preload/named_calls.h"
#include "wire/detail.h"

#include <inttypes.h>
#include <math.h>
#include <stdalign.h>
#include <strings.h>

static const char *const types[N_KINDS] = {
	[MEM_ALLOC] = "mem.alloc",     [MEM_FREE] = "mem.free", [LOCK_WAIT] = "lock.wait",
	[FS_READ] = "fs.read",         [FS_WRITE] = "fs.write", [FS_OPEN] = "fs.open",
	[FS_SYNC] = "fs.sync",         [NET_RX] = "net.rx",     [NET_TX] = "net.tx",
	[NET_CONNECT] = "net.connect",
};

/* A peak on its way to the event that it belongs to, which may be in the next drain. */
struct peak {
	float quality; /* negative if there is none */
	bool is_old, is_timed;
	char note[WIRE_TEXT_MAX + 1];
};

/* The named calls of one span that have the same kind and detail. */
struct named_run {
	alignas(struct run_builder) char builder[sizeof(struct run_builder)];
	char detail[DETAIL_MAX];
};

static struct event_buffer_contents taken[N_KINDS];
static struct peak peaks[N_KINDS];
static struct run_builder *builders[N_KINDS];

unsigned spans_kinds_in(const char *list)
{
	unsigned kinds = 0;

	while (list && *list) {
		const size_t length = strcspn(list, ", ");

		for (unsigned kind = 0; kind < N_KINDS; kind++)
			if (length == strlen(types[kind]) && !strncasecmp(list, types[kind], length))
				kinds |= 1U << kind;
		list += MAX(length, 1);
	}
	return kinds;
}

void spans_init(void)
{
	static alignas(struct run_builder) char memory[N_KINDS][sizeof(struct run_builder)];
	static struct timed_tick ticks[N_KINDS][RUN_BUILDER_TICKS_MAX];

	for (size_t kind = 0; kind < N_KINDS; kind++) {
		builders[kind] = (struct run_builder *)memory[kind];
		run_builder_init(builders[kind], text_of(types[kind]), ticks[kind]);
		builders[kind]->unit = event_buffer_holds_sizes((enum kind)kind) ? UNIT_SIZE : UNIT_DURATION;
		peaks[kind].quality = -1;
	}
}

/* In whole numbers, which the program's locale does not change. */
static void write_note(char note[WIRE_TEXT_MAX + 1], enum kind kind, const struct event_buffer_peak *peak)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	uint64_t figure = peak->figure;
	size_t unit = 0;

	if (event_buffer_holds_sizes(kind)) {
		snprintf(note, WIRE_TEXT_MAX + 1, "%" PRIu64 " byte%s", figure, figure == 1 ? "" : "s");
		return;
	}
	for (; figure >= 10000 && unit < COUNT_OF(units) - 1; unit++)
		figure = (figure + 500) / 1000;
	snprintf(note, WIRE_TEXT_MAX + 1, "%s%s%" PRIu64 " %s", peak->subject, *peak->subject ? ", " : "",
	         figure, units[unit]);
}

static void renew_peak(enum kind kind)
{
	const struct event_buffer_peak *latest = &taken[kind].peak;
	const float quality = event_buffer_quality(kind, latest->figure);
	struct peak *peak = &peaks[kind];

	if (peak->is_old || peak->is_timed)
		peak->quality = -1;
	peak->is_old = true;
	if (latest->figure && quality >= peak->quality) {
		peak->quality = quality;
		peak->is_old = false;
		write_note(peak->note, kind, latest);
	}
}

static void gather_ticks(enum kind kind, int64_t end_ns, uint64_t *random)
{
	struct event_buffer_contents *contents = &taken[kind];
	struct peak *peak = &peaks[kind];
	size_t n_left = 0;

	for (size_t i = 0; i < contents->n_ticks; i++) {
		const struct timed_tick tick = contents->ticks[i];

		if (tick.time_ns >= end_ns)
			contents->ticks[n_left++] = tick;
		else
			run_builder_tick(builders[kind], tick,
			                 text_of(tick.quality == peak->quality ? peak->note : ""), random);
	}
	contents->n_ticks = n_left;
}

static bool is_peak_a_tick(enum kind kind)
{
	for (size_t i = 0; i < taken[kind].n_ticks; i++)
		if (taken[kind].ticks[i].quality == peaks[kind].quality)
			return true;
	return false;
}

/* One span's share of what was counted. The first takes the peak, unless a tick has it. */
static void gather_counted(enum kind kind, uint64_t n_spans)
{
	struct event_buffer_contents *contents = &taken[kind];

	if (!contents->n_counted)
		return;

	const uint64_t share = (contents->n_counted + n_spans - 1) / n_spans;
	const double mean = contents->counted_sum / (double)contents->n_counted;
	struct peak *peak = &peaks[kind];
	const bool is_all_at_peak = fabs(peak->quality - mean) < 0.5 / EVENT_BUFFER_STEPS;
	const bool has_peak = is_all_at_peak || (!peak->is_timed && peak->quality > mean);

	run_builder_count(builders[kind], share, (float)mean, has_peak ? peak->quality : 0,
	                  text_of(has_peak ? peak->note : ""));
	if (has_peak && !peak->is_timed)
		peak->quality = -1;
	contents->n_counted -= share;
	contents->counted_sum -= mean * (double)share;
}

static struct run_builder *builder_of_detail(enum kind kind, struct text detail, size_t *n_runs)
{
	static struct named_run runs[NAMED_CALLS_MAX];
	static struct timed_tick ticks[NAMED_CALLS_MAX][RUN_BUILDER_TICKS_MAX];
	struct run_builder *builder;

	for (size_t i = 0; i < *n_runs; i++) {
		builder = (struct run_builder *)runs[i].builder;
		if (builder->budget == builders[kind]->budget && text_equal(builder->detail, detail))
			return builder;
	}
	builder = (struct run_builder *)runs[*n_runs].builder;
	run_builder_init(builder, builders[kind]->type, ticks[*n_runs]);
	builder->unit = builders[kind]->unit;
	builder->budget = builders[kind]->budget;
	builder->detail = text_copy(runs[(*n_runs)++].detail, detail);
	return builder;
}

static void gather_named(struct batcher *batcher, int64_t end_ns)
{
	char note[WIRE_TEXT_MAX + 1], detail[DETAIL_MAX];
	struct named_call call;
	size_t n_runs = 0;

	for (size_t index = 0; named_calls_take(&index, end_ns, &call);) {
		struct run_builder *builder = builder_of_detail(
			call.kind, detail_fold(text_of(call.description.subject), detail), &n_runs);
		const bool is_first = !builder->sum.count;

		write_note(note, call.kind, &call.description);
		run_builder_tick(
			builder,
			(struct timed_tick){ call.time_ns,
		                             event_buffer_quality(call.kind, call.description.figure) },
			text_of(note), &batcher->random);
		if (is_first)
			batcher_include(batcher, builder);
	}
}

void spans_send(struct batcher *batcher, int64_t from_ns, int64_t until_ns, int64_t elapsed_ns)
{
	const int64_t span_ns = collector_span_ns;
	const int64_t n_due = (until_ns - from_ns + span_ns - 1) / span_ns;
	int64_t n_spans = MIN(n_due, COLLECTOR_BACKLOG_NS / span_ns);

	for (enum kind kind = 0; kind < N_KINDS; kind++) {
		event_buffer_take(kind, until_ns, elapsed_ns, &taken[kind]);
		renew_peak(kind);
		peaks[kind].is_timed = is_peak_a_tick(kind);
	}
	for (from_ns += (n_due - n_spans) * span_ns; n_spans > 0; n_spans--, from_ns += span_ns) {
		const int64_t end_ns = MIN(from_ns + span_ns, until_ns);

		for (enum kind kind = 0; kind < N_KINDS; kind++) {
			gather_ticks(kind, end_ns, &batcher->random);
			gather_counted(kind, (uint64_t)n_spans);
			batcher_include(batcher, builders[kind]);
		}
		gather_named(batcher, end_ns);
		batcher_send(batcher, from_ns, end_ns);
	}
}
