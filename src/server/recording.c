#include "server/recording.h"

#include "base/report.h"
#include "patch/preset_save.h"

#include <stdlib.h>

#define LOOK_INTERVAL_NS (40 * NS_PER_MS)

/* Comparing the whole state catches a change however it was made. */
static void record_mix(struct recording *recording, struct desk *desk, int64_t now_ns)
{
	struct problem problem;
	char *mix;

	if (preset_format(&mix, desk->preset, &problem))
		return;
	if (!recording->mix || strcmp(mix, recording->mix) != 0) {
		desk_lock(desk);
		recorder_add_mix(desk->recorder, now_ns, text_of(mix));
		desk_unlock(desk);
	}
	free(recording->mix);
	recording->mix = mix;
}

int recording_start(struct recording *recording, struct desk *desk, const char *path, bool may_replace,
                    struct problem *problem)
{
	const int64_t now_ns = clock_now_ns();
	const int error = recorder_open(&desk->recorder, path, may_replace, now_ns, problem);

	if (!error)
		record_mix(recording, desk, now_ns);
	return error;
}

void recording_tend(struct recording *recording, struct desk *desk, int64_t now_ns)
{
	struct problem problem;

	if (!desk->recorder || now_ns < recording->next_ns)
		return;
	recording->next_ns = now_ns + LOOK_INTERVAL_NS;
	record_mix(recording, desk, now_ns);
	desk_lock(desk);
	recorder_advance(desk->recorder, now_ns);
	desk_unlock(desk);
	if (!recording->has_warned && recorder_check(desk->recorder, &problem)) {
		report("%s; the sound goes on", problem.text);
		recording->has_warned = true;
	}
}

int recording_stop(struct recording *recording, struct desk *desk, struct problem *problem)
{
	const int error = recorder_close(desk->recorder, problem);

	desk->recorder = NULL;
	free(recording->mix);
	recording->mix = NULL;
	return error;
}
