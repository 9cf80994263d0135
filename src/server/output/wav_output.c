#include "server/output/wav_output.h"

#include "score/wav.h"
#include "server/play/process.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { WAV_OUTPUT_RATE = 48000, PERIOD_FRAMES = WAV_OUTPUT_RATE / 100 };
#define PERIOD_NS (NS_PER_S / 100)

/* Periods in a row find the engine in the processor's caches, and share one wake-up. */
enum { PERIODS_PER_BURST = 5 };

struct wav_output {
	struct output base;
	struct live_engine *live;
	struct wav *wav;
	int periods_per_wake;
	pthread_t thread;
	atomic_bool is_stopping;
	atomic_int error;
	struct problem problem;
};

static bool is_done(const struct wav_output *output)
{
	return output->is_stopping && (!output->wav || live_engine_is_idle(output->live));
}

/* The engine is told when a period was due, so a slow disk costs no events while the ring lasts. */
static void *play(void *context)
{
	struct wav_output *output = context;
	float audio[2][PERIOD_FRAMES];
	float speaker_audio[SPEAKERS_MAX][PERIOD_FRAMES];
	struct mixer_outputs outputs = { .master = { audio[0], audio[1] } };
	const float *written[SPEAKERS_MAX] = { audio[0], audio[1] };
	int64_t due_ns = clock_now_ns(), wake_ns = due_ns;

	for (unsigned i = 0; i < output->live->n_speakers; i++)
		written[i] = outputs.speaker[i] = speaker_audio[i];
	do {
		due_ns += PERIOD_NS;
		if (due_ns > wake_ns && !output->is_stopping) {
			wake_ns = due_ns + (output->periods_per_wake - 1) * PERIOD_NS;
			clock_sleep_until(wake_ns);
		}

		const int64_t began_ns = clock_now_ns();

		process_period(output->live, due_ns, PERIOD_FRAMES, &outputs);
		output->live->busy_ns += clock_now_ns() - began_ns;
		if (output->wav)
			output->error = wav_write(output->wav, written, 0, PERIOD_FRAMES, &output->problem);
		else if (began_ns - due_ns > LATE_MAX_NS)
			due_ns = began_ns; /* with no file to fill, time that was lost is not made up */
	} while (!output->error && (due_ns < wake_ns || !is_done(output)));
	return NULL;
}

static bool tend(struct output *base, const struct preset *preset)
{
	(void)preset;
	return !((struct wav_output *)base)->error;
}

static int stop(struct output *base, struct problem *problem)
{
	struct wav_output *output = (struct wav_output *)base;

	output->is_stopping = true;
	pthread_join(output->thread, NULL);

	int error = output->wav ? wav_close(output->wav, problem) : 0;

	if (output->error) {
		error = output->error;
		*problem = output->problem;
	}
	free(output);
	return error;
}

int wav_output_start(struct output **out, struct live_engine *live, const struct preset *preset,
                     const char *path, bool may_lag, struct problem *problem)
{
	struct wav_output *output = calloc(1, sizeof(*output));

	if (!output)
		return problem_set(problem, -ENOMEM, "out of memory");

	int error =
		path ? wav_open(&output->wav, path, WAV_OUTPUT_RATE, MAX(live->n_speakers, 2), problem) : 0;

	if (error)
		goto fail;
	output->base = (struct output){ .how = "into", .name = path, .stop = stop, .tend = tend };
	output->live = live;
	output->periods_per_wake = may_lag ? PERIODS_PER_BURST : 1;
	live_engine_open(live, preset, WAV_OUTPUT_RATE);
	error = -pthread_create(&output->thread, NULL, play, output);
	if (!error) {
		*out = &output->base;
		return 0;
	}
	if (output->wav)
		wav_close(output->wav, problem);
	problem_set(problem, error, "cannot start a thread: %s", strerror(-error));
fail:
	free(output);
	return error;
}
