#include "lib/batcher.h"

#include "base/random.h"
#include "base/seed.h"
#include "wire/detail.h"
#include "wire/detail_set.h"
#include "wire/encoder.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

/* Past this many types and details, all are forgotten, so that ever new names cannot use up memory. */
enum { BUILDERS_KEPT_MAX = 16384 };

struct details {
	struct detail_set set;
	uint64_t n_spans; /* the batcher's, when the set was last used */
	struct run_builder *builders[DETAILS_MAX + 1];
};

struct type {
	struct text name;            /* first, so that a type can be compared as its name */
	struct run_builder *builder; /* for events without a detail. It holds the budget. */
	struct details *details;     /* or NULL */
};

struct span {
	int64_t start_ns, end_ns;
};

void batcher_copy_source(char out[WIRE_TEXT_MAX + 1], const char *source)
{
	const struct text kept = text_shorten(text_of(source), WIRE_TEXT_MAX);

	*(char *)mempcpy(out, kept.bytes, kept.length) = '\0';
}

char *batcher_default_source(char source[WIRE_TEXT_MAX + 1], const char *program)
{
	char host[HOST_NAME_MAX + 1] = "";
	char whole[2 * WIRE_TEXT_MAX];

	gethostname(host, sizeof(host) - 1);
	snprintf(whole, sizeof(whole), "%s/%s", host, program ? program : program_invocation_short_name);
	batcher_copy_source(source, whole);
	return source;
}

void batcher_init(struct batcher *batcher, struct outlet *outlet, const char *source)
{
	const uint64_t sender = seed_new();

	*batcher = (struct batcher){ .outlet = outlet, .sender = sender, .random = sender };
	batcher_copy_source(batcher->source, source);
}

static void free_type(void *pointer)
{
	struct type *type = pointer;

	for (size_t i = 0; type->details && i < COUNT_OF(type->details->builders); i++)
		run_builder_free(type->details->builders[i]);
	free(type->details);
	run_builder_free(type->builder);
	free(type);
}

void batcher_clear(struct batcher *batcher)
{
	tdestroy(batcher->types, free_type);
	batcher->types = NULL;
	batcher->n_builders = 0;
	batcher->first = batcher->last = NULL;
}

static struct type *add_type(struct batcher *batcher, struct text name)
{
	struct type *type = calloc(1, sizeof(*type));

	if (!type)
		return NULL;
	type->builder = run_builder_new(name, text_of(""));
	if (type->builder)
		type->name = type->builder->type;
	if (!type->builder || !tsearch(type, &batcher->types, text_compare)) {
		free_type(type);
		return NULL;
	}
	batcher->n_builders++;
	return type;
}

/* Without memory, the events keep their type and lose their detail. */
static struct run_builder *builder_for_detail(struct batcher *batcher, struct type *type, struct text detail,
                                              uint64_t count)
{
	char folded[DETAIL_MAX];

	if (!type->details && !(type->details = calloc(1, sizeof(*type->details))))
		return type->builder;
	if (type->details->n_spans != batcher->n_spans)
		detail_set_release(&type->details->set);
	type->details->n_spans = batcher->n_spans;
	detail = detail_fold(detail, folded);

	const size_t index = detail_set_add(&type->details->set, detail, count);
	struct run_builder **builder = &type->details->builders[index];

	if (index == DETAIL_OTHER_INDEX)
		detail = text_of(DETAIL_OTHER);
	if (*builder && ((*builder)->sum.count || text_equal((*builder)->detail, detail)))
		return *builder;
	batcher->n_builders += !*builder;
	run_builder_free(*builder);
	*builder = run_builder_new(type->name, detail);
	if (!*builder)
		return type->builder;
	(*builder)->budget = type->builder->budget;
	return *builder;
}

static void list(struct batcher *batcher, struct run_builder *builder)
{
	*(batcher->last ? &batcher->last->next : &batcher->first) = builder;
	batcher->last = builder;
}

void batcher_include(struct batcher *batcher, struct run_builder *builder)
{
	if (builder->sum.count)
		list(batcher, builder);
}

/* Lists the builder among those that have events, so the caller must add them. */
static struct run_builder *builder_for(struct batcher *batcher, struct text name, struct text detail,
                                       enum unit unit, uint64_t count)
{
	name = text_shorten(name, WIRE_TEXT_MAX);
	if (!name.length || !count)
		return NULL;

	struct type **known = tfind(&name, &batcher->types, text_compare);
	struct type *type = known ? *known : add_type(batcher, name);

	if (!type)
		return NULL;

	struct run_builder *builder =
		detail.length ? builder_for_detail(batcher, type, detail, count) : type->builder;

	if (!builder->sum.count)
		list(batcher, builder);
	if (!builder->sum.count || unit)
		builder->unit = unit;
	return builder;
}

void batcher_event(struct batcher *batcher, const struct single_event *event)
{
	struct run_builder *builder = builder_for(batcher, event->type, event->detail, event->unit, 1);

	if (builder)
		run_builder_tick(builder, (struct timed_tick){ event->time_ns, event->quality }, event->note,
		                 &batcher->random);
}

void batcher_tick(struct batcher *batcher, struct text type, int64_t time_ns, float quality, struct text note)
{
	batcher_event(batcher, &(struct single_event){
				       .type = type, .note = note, .time_ns = time_ns, .quality = quality });
}

void batcher_count(struct batcher *batcher, const struct events *events)
{
	struct run_builder *builder =
		builder_for(batcher, events->type, events->detail, events->unit, events->count);

	if (builder)
		run_builder_count(builder, events->count, events->mean, events->peak, events->note);
}

void batcher_ticks(struct batcher *batcher, const struct events *events, const struct timed_tick *ticks)
{
	struct run_builder *builder =
		builder_for(batcher, events->type, events->detail, events->unit, events->count);

	for (size_t i = 0; builder && i < events->count; i++)
		run_builder_tick(builder, ticks[i], text_of(""), &batcher->random);
}

static void begin_datagram(struct batcher *batcher, struct wire_encoder *encoder, struct span span,
                           bool goodbye)
{
	const struct wire_batch batch = {
		.sender = batcher->sender,
		.sequence = batcher->sequence,
		.source = text_of(batcher->source),
		.start_ns = (uint64_t)span.start_ns,
		.span_ns = (uint32_t)(span.end_ns - span.start_ns),
		.goodbye = goodbye,
	};

	wire_encoder_init(encoder, batcher->outlet->datagram, batcher->outlet->capacity, &batch);
}

static void send_datagram(struct batcher *batcher, struct wire_encoder *encoder)
{
	outlet_send(batcher->outlet, wire_encoder_finish(encoder));
	batcher->sequence++;
}

static void add_run(struct wire_encoder *encoder, struct span span, const struct wire_run *run,
                    const struct timed_tick *ticks)
{
	const int64_t last_offset_ns = MAX(span.end_ns - span.start_ns - 1, 0);
	struct wire_tick placed[RUN_BUILDER_TICKS_MAX];

	for (size_t i = 0; i < run->n_ticks; i++) {
		placed[i].offset_ns = (uint32_t)CLAMP(ticks[i].time_ns - span.start_ns, 0, last_offset_ns);
		placed[i].quality = ticks[i].quality;
	}
	wire_encoder_add(encoder, run, placed);
}

/* The part of a run, all of whose events are ticks, that those ticks make up. */
static struct wire_run part_of(struct wire_run run, const struct timed_tick *ticks, size_t n_ticks)
{
	struct run_sum sum = { 0 };

	for (size_t i = 0; i < n_ticks; i++)
		run_sum_add(&sum, 1, ticks[i].quality, ticks[i].quality);
	if (sum.peak < run.peak)
		run.note.length = 0;
	run.count = run.n_ticks = n_ticks;
	run.mean = run_sum_mean(&sum);
	run.peak = sum.peak;
	return run;
}

/* Cuts the span into pieces whose ticks fit a datagram each. */
static void send_in_pieces(struct batcher *batcher, const struct run_builder *builder, struct span span,
                           size_t room)
{
	const struct wire_run whole = run_builder_run(builder);
	const size_t most =
		(room - (wire_run_size(&whole) - whole.n_ticks * WIRE_TICK_SIZE)) / WIRE_TICK_SIZE;
	struct span piece = { .end_ns = span.start_ns };

	for (size_t done = 0; done < whole.n_ticks; done += most) {
		const struct timed_tick *ticks = builder->ticks + done;
		const struct wire_run part = part_of(whole, ticks, MIN(most, whole.n_ticks - done));
		const int64_t cut_ns = done + most < whole.n_ticks ? ticks[most].time_ns : span.end_ns;
		struct wire_encoder encoder;

		piece = (struct span){ piece.end_ns, CLAMP(cut_ns, piece.end_ns, span.end_ns) };
		begin_datagram(batcher, &encoder, piece, false);
		add_run(&encoder, piece, &part, ticks);
		send_datagram(batcher, &encoder);
	}
}

/* Adds the builder to the datagram under way, or to as many further ones as it takes. */
static void pack(struct batcher *batcher, struct wire_encoder *encoder, struct run_builder *builder,
                 struct span span)
{
	struct wire_run run = run_builder_run(builder);

	if (wire_run_size(&run) > wire_encoder_room(encoder) && encoder->n_runs) {
		send_datagram(batcher, encoder);
		begin_datagram(batcher, encoder, span, false);
	}
	if (wire_run_size(&run) > wire_encoder_room(encoder)) {
		if (run.count == run.n_ticks) {
			send_in_pieces(batcher, builder, span, wire_encoder_room(encoder));
			begin_datagram(batcher, encoder, span, false);
			return;
		}
		/* There is no telling which piece the events without a time would belong to. */
		run_builder_keep_only_peak(builder);
		run = run_builder_run(builder);
	}
	add_run(encoder, span, &run, builder->ticks);
}

void batcher_send(struct batcher *batcher, int64_t start_ns, int64_t end_ns)
{
	const struct span span = { start_ns, end_ns };
	struct wire_encoder encoder;

	if (!batcher->first)
		return;
	batcher->latest_ns = MAX(batcher->latest_ns, end_ns);
	batcher->heartbeat_ns = MAX(batcher->heartbeat_ns, end_ns + BATCHER_HEARTBEAT_NS);
	begin_datagram(batcher, &encoder, span, false);
	for (struct run_builder *builder = batcher->first; builder; builder = builder->next)
		run_builder_declare(builder);
	while (batcher->first) {
		struct run_builder *builder = batcher->first;

		batcher->first = builder->next;
		run_builder_settle(builder, batcher->latest_ns, end_ns - start_ns);
		pack(batcher, &encoder, builder, span);
		run_builder_empty(builder);
	}
	batcher->last = NULL;
	batcher->n_spans++;
	if (encoder.n_runs)
		send_datagram(batcher, &encoder);
	if (batcher->n_builders > BUILDERS_KEPT_MAX)
		batcher_clear(batcher);
}

static void send_no_runs(struct batcher *batcher, int64_t now_ns, bool goodbye)
{
	struct wire_encoder encoder;

	begin_datagram(batcher, &encoder, (struct span){ now_ns, now_ns }, goodbye);
	send_datagram(batcher, &encoder);
	batcher->heartbeat_ns = now_ns + BATCHER_HEARTBEAT_NS;
}

void batcher_keep_alive(struct batcher *batcher, int64_t now_ns)
{
	if (now_ns >= batcher->heartbeat_ns)
		send_no_runs(batcher, now_ns, false);
}

void batcher_say_goodbye(struct batcher *batcher, int64_t now_ns)
{
	send_no_runs(batcher, now_ns, true);
}
