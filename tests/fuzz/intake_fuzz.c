/* Any datagrams, in any listener's format, leave the counts in balance and the audio under its ceiling. */
#include "tests/unit/live_path.h"

#include <assert.h>
#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { PERIOD = 96 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct server_state *state;
	static int64_t now_ns = 1000 * NS_PER_S;
	float audio[2][PERIOD];

	if (!state)
		state = live_path_new();
	state->counters = (struct counters){ 0 };
	state->live->n_played = state->live->n_dropped = 0;
	for (enum format format = 0; format < N_FORMATS; format++)
		live_path_receive(state, format, data, size, now_ns);
	intake_flush_all(live_path_intake, now_ns);
	do {
		process_period(state->live, now_ns, PERIOD,
		               &(struct mixer_outputs){ .master = { audio[0], audio[1] } });
		now_ns += PERIOD * NS_PER_S / LIVE_PATH_RATE;
		for (int i = 0; i < PERIOD; i++)
			assert(fabsf(audio[0][i]) < 0.9F && fabsf(audio[1][i]) < 0.9F);
	} while (ring_length(&state->live->cues));

	const struct counters counters = server_state_counters(state);

	assert(counters.of[COUNT_RECEIVED] ==
	       saturating_add(counters.of[COUNT_PLAYED], counters.of[COUNT_DROPPED]));
	return 0;
}
