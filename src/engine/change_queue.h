/* Changes to the mix that wait for their block, in the order in which they came. All are [process]. */
#pragma once

#include "engine/channel.h"

#include <stdint.h>

/* A change of tempo has this in place of an effect. */
enum { CHANGE_OF_TEMPO = 255 };

struct engine_change {
	unsigned effect;
	struct channel_setting setting;
	struct tempo_setting tempo;
	int64_t frame; /* the engine's; one that has passed means at once */
	float fade_s;
};

enum { CHANGES_MAX = 512 };

/* Starts as zeros. */
struct change_queue {
	unsigned n_added, n_taken;
	struct engine_change change[CHANGES_MAX];
};

static inline unsigned change_queue_length(const struct change_queue *queue)
{
	return queue->n_added - queue->n_taken;
}

/* Only while there is room. */
static inline void change_queue_add(struct change_queue *queue, const struct engine_change *change)
{
	queue->change[queue->n_added++ % CHANGES_MAX] = *change;
}

/* The first, if it is due before that frame; or NULL. */
static inline const struct engine_change *change_queue_take(struct change_queue *queue, int64_t before)
{
	if (!change_queue_length(queue) || queue->change[queue->n_taken % CHANGES_MAX].frame >= before)
		return NULL;
	return &queue->change[queue->n_taken++ % CHANGES_MAX];
}
