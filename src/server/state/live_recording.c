#include "server/state/live_recording.h"

#include "base/report.h"
#include "patch/file/preset_save.h"

#include <stdlib.h>

#define LOOK_INTERVAL_NS (40 * NS_PER_MS)
/* Mixes take a megabyte a second at most, so that a flood of edits cannot crowd out the events. */
#define MIX_BYTE_NS 1000
#define MIX_CREDIT_NS (NS_PER_S / 4)

static void add_mix(struct server_state *state, const char *mix, int64_t now_ns)
{
	char *marked = NULL;

	if (state->unrecorded_fade_s > 0 &&
	    asprintf(&marked, PRESET_FADE_MARK "%g\n%s", state->unrecorded_fade_s, mix) < 0)
		marked = NULL;
	server_state_lock(state);
	recorder_add_mix(state->recorder, now_ns, text_of(marked ? marked : mix));
	server_state_unlock(state);
	free(marked);
}

/* An edit may have been refused, or have set the value that was there, so the text decides. */
static void record_mix(struct live_recording *recording, struct server_state *state, int64_t now_ns)
{
	struct problem problem;
	char *mix;

	if ((recording->mix && recording->n_preset_edits == state->n_preset_edits) ||
	    preset_format(&mix, state->preset, &problem))
		return;
	recording->n_preset_edits = state->n_preset_edits;
	recording->paid_until_ns =
		MAX(recording->paid_until_ns, now_ns - MIX_CREDIT_NS) + (int64_t)strlen(mix) * MIX_BYTE_NS;
	if (!recording->mix || strcmp(mix, recording->mix) != 0)
		add_mix(state, mix, now_ns);
	state->unrecorded_fade_s = 0;
	free(recording->mix);
	recording->mix = mix;
}

int live_recording_start(struct live_recording *recording, struct server_state *state, const char *path,
                         bool may_replace, struct problem *problem)
{
	const int64_t now_ns = clock_now_ns();
	const int error = recorder_open(&state->recorder, path, may_replace, now_ns, problem);

	if (error)
		return error;
	recorder_set_clock(state->recorder, now_ns, now_ns + clock_wall_offset_ns());
	recorder_add_edit(state->recorder, now_ns, text_of(state->host));
	record_mix(recording, state, now_ns);
	return 0;
}

void live_recording_tend(struct live_recording *recording, struct server_state *state, int64_t now_ns)
{
	struct problem problem;

	if (state->recorder && now_ns >= recording->paid_until_ns)
		record_mix(recording, state, now_ns);
	if (!state->recorder || now_ns < recording->next_ns)
		return;
	recording->next_ns = now_ns + LOOK_INTERVAL_NS;
	server_state_lock(state);
	recorder_set_clock(state->recorder, now_ns, now_ns + clock_wall_offset_ns());
	recorder_advance(state->recorder, now_ns);
	server_state_unlock(state);
	if (!recording->has_warned && recorder_check(state->recorder, &problem)) {
		report("%s; the sound goes on", problem.text);
		recording->has_warned = true;
	}
}

int live_recording_stop(struct live_recording *recording, struct server_state *state, struct problem *problem)
{
	if (state->recorder)
		record_mix(recording, state, clock_now_ns());

	const int error = recorder_close(state->recorder, problem);

	state->recorder = NULL;
	free(recording->mix);
	recording->mix = NULL;
	return error;
}
