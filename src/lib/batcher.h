/* One sender: gathers a span's events by type and detail, keeps to the tick budget, and cuts them into
 * datagrams. It reads no clock, and belongs to one thread at a time. */
#pragma once

#include "lib/outlet.h"
#include "lib/run_builder.h"
#include "wire/events.h"

/* Of a probe that is a program of its own. */
#define BATCHER_SPAN_NS (5 * NS_PER_MS)
/* Early enough that a late wake-up still leaves no silence of a second. */
#define BATCHER_HEARTBEAT_NS (900 * NS_PER_MS)

struct batcher {
	struct outlet *outlet;
	uint64_t sender, random;
	uint32_t sequence;
	char source[WIRE_TEXT_MAX + 1];
	int64_t latest_ns;    /* the end of the latest span sent */
	int64_t heartbeat_ns; /* when the next is due */
	void *types;          /* a tsearch() tree */
	size_t n_builders;
	uint64_t n_spans;                 /* sent */
	struct run_builder *first, *last; /* those that have events */
};

/* Shortens the source to its limit. */
void batcher_copy_source(char out[WIRE_TEXT_MAX + 1], const char *source);

/* Fills source with HOST/PROGRAM, and returns it. A NULL program means this one. */
char *batcher_default_source(char source[WIRE_TEXT_MAX + 1], const char *program);

/* Takes a new random sender id. Borrows the outlet. */
void batcher_init(struct batcher *batcher, struct outlet *outlet, const char *source);

/* Frees its memory, and sends nothing. */
void batcher_clear(struct batcher *batcher);

/* These add to the next span. Events with an empty type, or no memory for a new one, are left out.
 * A detail's ids are folded. The busiest DETAILS_MAX of a type keep their names, and the rest are "other". */
void batcher_event(struct batcher *batcher, const struct single_event *event);
void batcher_tick(struct batcher *batcher, struct text type, int64_t time_ns, float quality,
                  struct text note);
void batcher_count(struct batcher *batcher, const struct events *events); /* ignores its source and times */

/* The same for events that all have a time and no note. It takes their names, unit and count. */
void batcher_ticks(struct batcher *batcher, const struct events *events, const struct timed_tick *ticks);

/* For a caller that may not allocate, and so fills builders of its own: adds one to the next span, unless
 * it is empty. Once for each span. */
void batcher_include(struct batcher *batcher, struct run_builder *builder);

/* Sends what was added, if anything, as a span of under 2^32 ns. A tick outside it moves to its edge. */
void batcher_send(struct batcher *batcher, int64_t start_ns, int64_t end_ns);

/* Sends a heartbeat if one is due. */
void batcher_keep_alive(struct batcher *batcher, int64_t now_ns);

void batcher_say_goodbye(struct batcher *batcher, int64_t now_ns);
