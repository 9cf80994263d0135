/* What a summarising relay tells of one type in its share of a fleet: how many sources it stands for, and how
 * their rates and qualities are spread. It travels in an optional field of a batch of totals. */
#pragma once

#include "wire/batch.h"

/* A source whose name ends in this is the sum of many. Recordings keep that much. */
#define SHARE_SOURCE_SUFFIX "/earshot-totals"
#define SHARE_RATE_MIN 1e-6F
#define SHARE_RATE_MAX 1e12F

enum {
	SHARE_POINTS = 20,
	SHARE_FIELD_SIZE = WIRE_FIELD_HEAD_SIZE + 2 + 2 * SHARE_POINTS * 4,
};

/* Each point is the middle of an equal part of the sources, so shares merge by weighing their points. */
struct share {
	uint16_t n_sources;
	float rate[SHARE_POINTS], quality[SHARE_POINTS];
};

bool share_is_source(struct text source);

/* Writes SHARE_FIELD_SIZE bytes, which may follow a finished batch. */
void share_encode(const struct share *share, uint8_t *out);

/* Gives the share, clamped, and the type that it is about, which is that of the first run. False if the batch
 * has no share that can be read. Call it before taking the batch's runs. */
bool share_decode(struct share *share, struct text *type, const struct wire_batch *batch);
