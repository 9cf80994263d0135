/* The batch format, and its decoder. Everything decoded borrows from the datagram. */
#pragma once

#include "wire/bincode.h"
#include "wire/events.h"

#define WIRE_MAGIC "EAR1"

enum {
	WIRE_MAGIC_SIZE = 4,
	WIRE_TICK_SIZE = 8,
	WIRE_FIELD_HEAD_SIZE = 2, /* an optional field's tag and length */
	WIRE_TAG_GOODBYE = 1,
	WIRE_TAG_LABEL = 2,  /* one run's unit and detail */
	WIRE_TAG_STACKS = 3, /* a piece of a stack pack */
	WIRE_TAG_PATH = 4,   /* the relays that the events have come through */
	WIRE_PATH_MAX = 8,
	WIRE_TAG_SHARE = 5,  /* the sources behind a relay's totals */
	WIRE_TAG_RESENT = 6, /* how many milliseconds ago the batch was first sent */
	WIRE_RESENT_SIZE = WIRE_FIELD_HEAD_SIZE + 2,
	WIRE_LABEL_FIXED_SIZE = 3,   /* the run's index and the unit */
	WIRE_GOODBYE_FOR_SOURCE = 1, /* the byte that a goodbye may hold */
	WIRE_TEXT_MAX = 255,         /* type, source and note */
	WIRE_DATAGRAM_MAX = 65507,
	WIRE_DATAGRAM_REMOTE_MAX = 1232, /* what a probe sends off loopback */
	WIRE_TICKS_PER_S_MAX = 20000,    /* per type */
};

struct wire_tick {
	uint32_t offset_ns; /* less than the span, or 0 */
	float quality;
};

struct wire_run {
	struct text type;
	uint64_t count; /* every event in the span, ticks included */
	float mean, peak;
	struct text note;
	size_t n_ticks;
	const uint8_t *ticks; /* encoded: read them with wire_run_tick() */
	enum unit unit;
	struct text detail;
};

/* The relays' random ids, the nearest first. */
struct wire_path {
	size_t length;
	uint64_t relay[WIRE_PATH_MAX];
};

struct wire_batch {
	uint64_t sender;
	uint32_t sequence;
	struct text source;
	uint64_t start_ns;
	uint32_t span_ns;
	bool goodbye;
	bool is_for_source; /* the goodbye also stands for the source's senders that have gone without one */
	/* Set by the decoder only. */
	int64_t resent_after_ns;      /* or 0 if this is its first time */
	uint64_t n_events;            /* saturates */
	size_t n_parts;               /* runs and ticks */
	struct bincode_reader runs;   /* those that wire_batch_next_run() has yet to give */
	struct bincode_reader fields; /* the optional ones, from the first that may label those runs */
	size_t n_runs_given;
};

/* Whether the datagram claims to be a batch. Any other is plain. */
bool wire_is_batch(const uint8_t *datagram, size_t size);

/* Checks the whole datagram. Returns 0 or -EBADMSG. */
int wire_batch_decode(struct wire_batch *batch, const uint8_t *datagram, size_t size);

/* Gives each run in turn, with its qualities clamped. To go through them twice, copy the batch. */
bool wire_batch_next_run(struct wire_batch *batch, struct wire_run *run);

/* The value of the first whole field with that tag. Call it before taking the batch's runs. */
bool wire_batch_find_field(const struct wire_batch *batch, uint8_t tag, struct bincode_reader *value);

struct wire_tick wire_run_tick(const struct wire_run *run, size_t index);

/* Call it before taking any run. Empty for a batch that comes straight from a probe. */
void wire_batch_path(const struct wire_batch *batch, struct wire_path *path);

/* Joins the pieces of the stack pack that a batch without runs may have. Returns its size, or 0. */
size_t wire_batch_stacks(const struct wire_batch *batch, char out[WIRE_DATAGRAM_MAX]);
