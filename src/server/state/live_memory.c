#include "server/state/live_memory.h"

#include "base/seed.h"
#include "patch/file/preset_save.h"

#include <errno.h>
#include <stdlib.h>

#define MIX_INTERVAL_NS NS_PER_S
/* No further step is begun after this long, so that OSC is answered. */
#define TENDING_NS (5 * NS_PER_MS)
#define READER_PATIENCE_NS (10 * NS_PER_S)

static void remember_mix(struct live_memory *live, struct server_state *state, int64_t now_ns)
{
	struct problem problem;
	char *mix;

	if ((live->mix && live->n_preset_edits == state->n_preset_edits) ||
	    preset_format(&mix, state->preset, &problem))
		return;
	live->n_preset_edits = state->n_preset_edits;
	if (!live->mix || strcmp(mix, live->mix) != 0)
		memory_add_mix(state->memory, now_ns, text_of(mix), text_of(state->host));
	live->next_mix_ns = live->mix ? now_ns + MIX_INTERVAL_NS : 0;
	free(live->mix);
	live->mix = mix;
}

int live_memory_start(struct live_memory *live, struct server_state *state, size_t size_max,
                      struct problem *problem)
{
	if (!size_max)
		return 0;
	state->memory = memory_new(size_max, state->started_ns, seed_new());
	if (!state->memory)
		return problem_set(problem, -ENOMEM, "out of memory");
	live_memory_tend(live, state, clock_now_ns());
	return 0;
}

void live_memory_close(struct memory_reader *reader)
{
	memory_snapshot_free(reader->snapshot);
	reader->snapshot = NULL;
}

void live_memory_stop(struct live_memory *live)
{
	for (size_t i = 0; i < LIVE_MEMORY_READERS_MAX; i++)
		live_memory_close(&live->reader[i]);
	free(live->mix);
	live->mix = NULL;
}

static void collect(struct server_state *state, int64_t now_ns, bool takes_all)
{
	server_state_lock(state);
	memory_collect(state->memory, now_ns, takes_all);
	server_state_unlock(state);
}

void live_memory_tend(struct live_memory *live, struct server_state *state, int64_t now_ns)
{
	if (!state->memory)
		return;
	memory_set_clock(state->memory, now_ns, now_ns + clock_wall_offset_ns());
	if (now_ns >= live->next_mix_ns)
		remember_mix(live, state, now_ns);
	collect(state, now_ns, false);
	while (memory_tend(state->memory, now_ns) && clock_now_ns() - now_ns < TENDING_NS)
		continue;
	for (size_t i = 0; i < LIVE_MEMORY_READERS_MAX; i++)
		if (now_ns - live->reader[i].heard_ns > READER_PATIENCE_NS)
			live_memory_close(&live->reader[i]);
}

int live_memory_check(const struct server_state *state, struct problem *problem)
{
	if (!state->memory)
		return problem_set(problem, -ENOENT,
		                   "this server remembers nothing, as it was started with --memory 0");
	return 0;
}

void live_memory_flush(struct live_memory *live, struct server_state *state, int64_t now_ns)
{
	remember_mix(live, state, now_ns);
	collect(state, now_ns, true);
}

int live_memory_open(struct live_memory *live, struct server_state *state, const struct endpoint *endpoint,
                     int32_t id, int64_t length_ns, const struct memory_reader **out, struct problem *problem)
{
	const int64_t now_ns = clock_now_ns();
	struct memory_reader *vacant = NULL;

	if (live_memory_check(state, problem))
		return -ENOENT;
	for (struct memory_reader *reader = live->reader; reader < live->reader + LIVE_MEMORY_READERS_MAX;
	     reader++) {
		if (!reader->snapshot) {
			vacant = reader;
		} else if (reader->id == id && endpoint_same_host(&reader->endpoint, endpoint)) {
			*out = reader;
			return 0;
		}
	}
	if (!vacant)
		return problem_set(problem, -EBUSY,
		                   "%d others are reading the memory; try again in ten seconds",
		                   LIVE_MEMORY_READERS_MAX);
	live_memory_flush(live, state, now_ns);
	*vacant = (struct memory_reader){ memory_snapshot_new(state->memory, now_ns, length_ns), *endpoint,
		                          id, seed_new() >> 1, now_ns };
	*out = vacant;
	return vacant->snapshot ? 0 : problem_set(problem, -ENOMEM, "out of memory");
}

struct memory_reader *live_memory_find(struct live_memory *live, const struct endpoint *endpoint,
                                       uint64_t token)
{
	for (struct memory_reader *reader = live->reader; reader < live->reader + LIVE_MEMORY_READERS_MAX;
	     reader++) {
		if (reader->snapshot && reader->token == token &&
		    endpoint_same_host(&reader->endpoint, endpoint)) {
			reader->heard_ns = clock_now_ns();
			return reader;
		}
	}
	return NULL;
}
