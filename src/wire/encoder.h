/* Writes one batch into the caller's buffer. Names are shortened to their limit. */
#pragma once

#include "wire/batch.h"

/* Enough for the longest source and one run with the longest names and one tick. */
enum { WIRE_ENCODER_CAPACITY_MIN = 1120 };
enum { WIRE_PATH_SIZE_MAX = WIRE_FIELD_HEAD_SIZE + WIRE_PATH_MAX * sizeof(uint64_t) };

struct wire_encoder {
	uint8_t *start, *at;
	uint8_t *end; /* of the room. The labels wait beyond it, back to front, for the last run. */
	size_t labels_size;
	uint8_t *n_runs_at;
	uint64_t n_runs;
	const struct wire_path *path;
	bool goodbye, is_for_source;
};

void wire_encoder_init(struct wire_encoder *encoder, uint8_t *buffer, size_t capacity,
                       const struct wire_batch *batch);

/* Before any run. Borrows the path, which takes up to WIRE_PATH_SIZE_MAX bytes beyond the least capacity. */
void wire_encoder_set_path(struct wire_encoder *encoder, const struct wire_path *path);

/* The bytes left for runs, and the bytes that a run takes. */
size_t wire_encoder_room(const struct wire_encoder *encoder);
size_t wire_run_size(const struct wire_run *run);

/* Takes run->n_ticks from ticks, and ignores run->ticks. Returns 0, or -ENOSPC having written nothing. */
int wire_encoder_add(struct wire_encoder *encoder, const struct wire_run *run, const struct wire_tick *ticks);

/* For a batch without runs: the largest stack pack that fits, and adding one that does. */
size_t wire_encoder_stacks_room(const struct wire_encoder *encoder);
void wire_encoder_add_stacks(struct wire_encoder *encoder, struct text pack);

/* Returns the datagram's size. */
size_t wire_encoder_finish(struct wire_encoder *encoder);
