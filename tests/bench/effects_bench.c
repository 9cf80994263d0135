/* What each effect kind costs through the engine, as processor time against the time that it plays. */
#include "base/clock.h"
#include "base/random.h"
#include "engine/engine.h"
#include "tests/unit/made_sample.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { RATE = 48000, PERIOD_FRAMES = 240, EVENTS_A_SECOND = 20000, SECONDS = 4, N_TRIES = 3 };

#define PERIOD_NS (NS_PER_S * PERIOD_FRAMES / RATE)
#define LEAST_SPEED_UP 100.0
#define MOST_OF_A_CORE 0.25

/* Each returns 0, or an error if the engine had no room. */
typedef int feeder(struct engine *engine, int64_t start_ns, uint64_t *seed);

static int feed_ticks_of_one_cog(struct engine *engine, int64_t start_ns, uint64_t *seed)
{
	int error = 0;

	for (int i = 0; !error && i < EVENTS_A_SECOND * PERIOD_FRAMES / RATE; i++) {
		const int64_t offset_ns = (int64_t)(random_next(seed) % PERIOD_NS);
		const float quality = (float)random_unit(seed);

		error = engine_add_cue(
			engine,
			&(struct cue){ .start_ns = start_ns + offset_ns, .count = 1, .quality = quality });
	}
	return error;
}

static int feed_runs_of_every_voice(struct engine *engine, int64_t start_ns, uint64_t *seed)
{
	struct cue run = { .start_ns = start_ns,
		           .count = EVENTS_A_SECOND * PERIOD_FRAMES / RATE,
		           .span_ns = PERIOD_NS };
	int error = 0;

	for (; !error && run.voice < COG_VOICES; run.voice++) {
		run.quality = (float)random_unit(seed);
		error = engine_add_cue(engine, &run);
	}
	return error;
}

/* NaN if it could not be played. */
static double share_of_a_core(const struct effect_kind *kind, feeder *feed)
{
	static float audio[2][PERIOD_FRAMES];
	static const struct mixer_outputs outputs = { .master = { audio[0], audio[1] } };
	struct channel_setting setting = { .kind = kind, .gain = 1, .pan = 0.5F, .sample = made_sample() };
	void *memory = calloc(1, engine_size());
	uint64_t seed = 1;
	int error = 0;

	if (!memory)
		return NAN;
	struct engine *engine = engine_init(memory, RATE);

	for (size_t i = 0; i < kind->n_params; i++)
		setting.param[i] = kind->params[i].initial;
	/* In C pentatonic, as the default preset is. */
	setting.key.scale = 0x295;
	engine_set_effect(engine, 0, &setting);

	const int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	/* A period ahead, as the engine renders whole blocks. */
	for (int64_t now_ns = 0; !error && now_ns < SECONDS * NS_PER_S; now_ns += PERIOD_NS) {
		error = feed(engine, now_ns + PERIOD_NS, &seed);
		engine_render(engine, PERIOD_FRAMES, &outputs);
	}
	const int64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;

	free(memory);
	return error ? NAN : (double)spent_ns / (SECONDS * NS_PER_S);
}

static double least_share_of_a_core(const struct effect_kind *kind, feeder *feed)
{
	double least = NAN;

	for (int i = 0; i < N_TRIES; i++)
		least = fmin(least, share_of_a_core(kind, feed));
	return least;
}

int main(void)
{
	int status = EXIT_SUCCESS;

	printf("Every cog at %d events a second. Wanted: one at %.0f times real time, and %d in %.0f%% of a "
	       "core.\n",
	       EVENTS_A_SECOND, LEAST_SPEED_UP, COG_VOICES, 100 * MOST_OF_A_CORE);
	for (size_t i = 0; effect_kinds[i]; i++) {
		const double speed_up = 1 / least_share_of_a_core(effect_kinds[i], feed_ticks_of_one_cog);
		const double share = least_share_of_a_core(effect_kinds[i], feed_runs_of_every_voice);
		const bool is_met = speed_up >= LEAST_SPEED_UP && share <= MOST_OF_A_CORE;

		printf("%-10s %5.0f times %5.1f%%  %s\n", effect_kinds[i]->name, speed_up, 100 * share,
		       is_met ? "ok" : "MISSED");
		if (!is_met)
			status = EXIT_FAILURE;
	}
	return status;
}
