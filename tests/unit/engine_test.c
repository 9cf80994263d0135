#include "engine/engine.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "dsp/wide.h"
#include "tests/unit/made_sample.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RATE = 48000, N_FRAMES = RATE / 2 };

/* Shows what the engine hands an effect: each event is an impulse as high as its quality. */
static void impulse_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *out)
{
	(void)state;
	(void)noise;
	for (int i = 0; i < BLOCK_FRAMES; i++)
		out[i] = block->count[i] * block->quality[i] * block->param[0];
}

static const struct effect_kind impulse = { .name = "impulse", .render = impulse_render };
static float master[2][N_FRAMES], stems[2][2][N_FRAMES];

static struct engine *engine_in_key(const struct effect_kind *kind, float level, struct musical_key key)
{
	struct engine *engine = engine_init(calloc(1, engine_size()), RATE);
	struct channel_setting setting = {
		.kind = kind, .gain = 1, .key = key, .param = { level }, .sample = made_sample()
	};

	for (size_t i = 0; i < kind->n_params; i++)
		setting.param[i] = kind->params[i].initial;
	engine_set_effect(engine, 0, &setting);
	engine_set_effect(engine, 1, &setting);
	return engine;
}

static struct engine *engine_with(const struct effect_kind *kind, float level)
{
	return engine_in_key(kind, level, (struct musical_key){ 0 });
}

static void add(struct engine *engine, int64_t frame, int64_t n_frames, uint64_t count, uint8_t voice)
{
	const struct cue cue = {
		.start_ns = frame * NS_PER_S / RATE,
		.span_ns = (uint32_t)(n_frames * NS_PER_S / RATE),
		.count = count,
		.quality = 0.5F,
		.sound.effect = voice % 2,
		.voice = voice,
	};

	assert_int_equal(engine_add_cue(engine, &cue), 0);
}

static void render_and_free(struct engine *engine, size_t period)
{
	for (size_t at = 0; at < N_FRAMES; at += period) {
		const struct mixer_outputs outputs = {
			.master = { master[0] + at, master[1] + at },
			.stem = { { stems[0][0] + at, stems[0][1] + at },
			          { stems[1][0] + at, stems[1][1] + at } },
		};

		engine_render(engine, MIN(period, N_FRAMES - at), &outputs);
	}
	free(engine);
}

static double events_between(int from, int to, float level)
{
	double sum = 0;

	for (int i = from; i < to; i++)
		sum += stems[0][0][i + ENGINE_LATENCY_FRAMES];
	return sum / (0.5 * level);
}

static void a_tick_sounds_on_its_own_frame_and_no_other(void **state)
{
	struct engine *engine = engine_with(&impulse, 1);
	int n_sounding = 0;

	(void)state;
	for (int frame = 1000; frame < 20000; frame += 331)
		add(engine, frame, 0, 1, 0);
	render_and_free(engine, 256);
	for (int frame = 0; frame < N_FRAMES - ENGINE_LATENCY_FRAMES; frame++) {
		const bool is_due = frame >= 1000 && frame < 20000 && (frame - 1000) % 331 == 0;

		assert_float_equal(master[0][frame + ENGINE_LATENCY_FRAMES], (is_due ? 0.5 : 0), 1e-4);
		n_sounding += is_due;
	}
	assert_int_equal(n_sounding, 58);
}

static void steady_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *out)
{
	(void)state;
	(void)block;
	(void)noise;
	for (int i = 0; i < BLOCK_FRAMES; i++)
		out[i] = lanes_of(0.5F);
}

static void a_voice_glides_to_a_new_place_at_constant_power(void **state)
{
	static const struct effect_kind steady = { .name = "steady", .render = steady_render };
	struct engine *engine = engine_init(calloc(1, engine_size()), RATE);

	(void)state;
	engine_set_effect(engine, 0, &(struct channel_setting){ .kind = &steady, .gain = 1, .pan = 0.5F });
	engine_add_cue(engine, &(struct cue){ .count = 1, .sound.place = -80 });
	engine_add_cue(engine, &(struct cue){ .start_ns = NS_PER_S / 4, .count = 1, .sound.place = 80 });
	render_and_free(engine, 256);
	assert_true(master[0][RATE / 5] > 6 * master[1][RATE / 5]);
	assert_true(master[1][N_FRAMES - 1] > 6 * master[0][N_FRAMES - 1]);
	for (int i = RATE / 5; i < N_FRAMES; i++) {
		assert_float_equal(master[1][i], master[1][i - 1], 0.002);
		assert_float_equal(hypotf(master[0][i], master[1][i]), 0.5, 0.005);
	}
}

static void a_run_sounds_its_count_within_its_span(void **state)
{
	(void)state;
	for (uint64_t count = 1; count <= 100000; count *= 10) {
		struct engine *engine = engine_with(&impulse, 0.01F);
		const double tolerance = count <= CUE_EXACT_COUNT_MAX ? 0.01 : 4 * sqrt((double)count);

		add(engine, 3200, 9600, count, 0);
		render_and_free(engine, 1024);
		assert_float_equal(events_between(3200, 12800, 0.01F), count, tolerance);
		assert_true(events_between(0, 3200, 1) == 0 && events_between(12801, 20000, 1) == 0);
	}
}

static void add_a_storm(struct engine *engine)
{
	uint64_t seed = 1;

	for (int i = 0; i < 3000; i++)
		add(engine, random_below(&seed, 20000), i % 3 ? 0 : 240,
		    i % 3 ? 1 : 1 + random_below(&seed, 200), (uint8_t)random_below(&seed, 11));
}

static struct engine *engine_with_room(void)
{
	struct engine *engine = engine_with(&impulse, 1);
	const struct channel_setting wet = { .kind = &impulse, .gain = 1, .send = 1, .param = { 1 } };

	engine_set_effect(engine, 0, &wet);
	engine_set_effect(engine, STEM_ROOM, &(struct channel_setting){ .gain = 1, .param = { 0.2F } });
	return engine;
}

static void the_room_and_the_ring_do_not_depend_on_the_period(void **state)
{
	static float heard[2][3][N_FRAMES];
	const size_t periods[] = { 1024, 7 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(periods); i++) {
		struct engine *engine = engine_with_room();

		engine_set_speakers(engine, 4);
		add(engine, 100, 0, 1, 0);
		for (size_t at = 0; at < N_FRAMES; at += periods[i])
			engine_render(engine, MIN(periods[i], N_FRAMES - at),
			              &(struct mixer_outputs){
					      .master = { master[0], master[1] },
					      .stem[STEM_ROOM] = { heard[i][0] + at, heard[i][1] + at },
					      .speaker[3] = heard[i][2] + at });
		assert_true(heard[i][0][RATE / 10] != 0 && heard[i][2][RATE / 10] != 0);
		free(engine);
	}
	assert_memory_equal(heard[0], heard[1], sizeof(heard[0]));
}

static void a_muted_room_loses_its_tail_and_comes_to_rest(void **state)
{
	struct engine *engine = engine_with_room();
	const struct mixer_outputs outputs = { .master = { master[0], master[1] } };
	struct channel_setting room = { .gain = 1, .param = { ROOM_DECAY_MAX_S } };

	(void)state;
	engine_set_effect(engine, STEM_ROOM, &room);
	add(engine, 0, 0, 1, 0);
	engine_render(engine, N_FRAMES, &outputs);
	assert_false(engine_is_idle(engine));
	room.gain = 0;
	engine_set_effect(engine, STEM_ROOM, &room);
	engine_render(engine, N_FRAMES, &outputs);
	assert_true(master[0][RATE / 100] != 0 && engine_is_idle(engine));
	room.gain = 1;
	engine_set_effect(engine, STEM_ROOM, &room);
	add(engine, 2 * N_FRAMES, 0, 1, 0);
	engine_render(engine, N_FRAMES, &outputs);
	for (int i = 0; i < RATE / 50; i++)
		assert_true(master[1][i] == 0);
	free(engine);
}

static void audio_does_not_depend_on_the_period(void **state)
{
	static float expected[2][N_FRAMES];
	const size_t periods[] = { 8192, 1, 48, 441, 1024 };

	(void)state;
	for (const struct effect_kind *const *kind = effect_kinds; *kind; kind++) {
		for (size_t i = 0; i < COUNT_OF(periods); i++) {
			struct engine *engine = engine_with(*kind, 0);

			add_a_storm(engine);
			render_and_free(engine, periods[i]);
			if (!i)
				memcpy(expected, master, sizeof(expected));
			assert_memory_equal(master, expected, sizeof(expected));
		}
		assert_true(master[0][10000] != 0);
	}
}

/* Cogs of every pace, pitch and place, some even, most of which stop early. */
static void add_a_crowd(struct engine *engine)
{
	uint64_t seed = 1;

	for (int voice = 0; voice < 27; voice++) {
		const uint32_t length_ns = (uint32_t)(voice + 20) * NS_PER_MS * 10;
		const uint32_t n_cues = 1U << voice % 12;

		for (uint32_t i = 0; i < n_cues; i++) {
			const struct cue cue = {
				.start_ns =
					voice % 3 ? random_below(&seed, length_ns) : length_ns / n_cues * i,
				.span_ns = voice % 5 ? 0 : 5 * NS_PER_MS,
				.count = voice % 5 ? 1 : 100,
				.quality = (float)random_unit(&seed),
				.sound = { .cents = (int16_t)(voice * 130 - 1200),
				           .place = (int8_t)(voice * 3) },
				.voice = (uint8_t)voice,
			};

			assert_int_equal(engine_add_cue(engine, &cue), 0);
		}
	}
}

static void compare_twins(struct musical_key key)
{
	static float expected[2][N_FRAMES];

	for (const struct effect_kind *const *kind = effect_kinds; *kind; kind++) {
		const struct effect_kind without_twin = **kind;

		assert_null(wide_twin(&without_twin));
		assert_int_equal(wide_twin(*kind)->state_size, 2 * (*kind)->state_size);
		for (int is_wide = 0; is_wide < 2; is_wide++) {
			struct engine *engine = engine_in_key(is_wide ? *kind : &without_twin, 0, key);

			memcpy(expected, master, sizeof(expected));
			add_a_crowd(engine);
			render_and_free(engine, 256);
		}
		assert_true(master[0][10000] != 0);
		assert_memory_equal(master, expected, sizeof(expected));
	}
}

static void a_wide_twin_makes_the_same_bytes_as_its_kind(void **state)
{
	(void)state;
	if (!wide_twin(effect_kinds[0]))
		skip();
	compare_twins((struct musical_key){ 0 });
	compare_twins((struct musical_key){ .scale = 0x295, .root = 7 });
	compare_twins((struct musical_key){ .scale = 1, .root = 11 });
}

static void stems_add_up_to_the_master(void **state)
{
	struct engine *engine = engine_with(&impulse, 0.01F);

	(void)state;
	add_a_storm(engine);
	render_and_free(engine, 100);
	assert_true(events_between(0, 21000, 0.01F) > 1000);
	for (int i = 0; i < N_FRAMES; i++)
		assert_true(master[0][i] == stems[0][0][i] + stems[1][0][i]);
}

static void any_count_on_every_voice_stays_under_the_ceiling(void **state)
{
	(void)state;
	for (const struct effect_kind *const *kind = effect_kinds; *kind; kind++) {
		struct engine *engine = engine_with(*kind, 0);
		float peak = 0;

		for (int voice = 0; voice < VOICES_MAX; voice++)
			add(engine, voice, voice % 3 ? 4800 : 0, UINT64_C(1) << 63, (uint8_t)voice);
		render_and_free(engine, 512);
		for (int i = 0; i < N_FRAMES; i++) {
			assert_true(isfinite(master[0][i]));
			peak = MAX(peak, fabsf(master[0][i]));
		}
		assert_true(peak > 0.1F && peak <= powf(10, -1 / 20.0F));
	}
}

static void a_full_schedule_refuses(void **state)
{
	struct engine *engine = engine_with(&impulse, 1);

	(void)state;
	while (engine_room(engine))
		add(engine, 10, 0, 1, 0);
	assert_int_equal(engine_add_cue(engine, &(struct cue){ .count = 1 }), -ENOSPC);
	assert_false(engine_is_idle(engine));
	engine_render(engine, N_FRAMES, &(struct mixer_outputs){ .master = { master[0], master[1] } });
	assert_true(engine_is_idle(engine));
	add(engine, 10, 0, 1, 0);
	free(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tick_sounds_on_its_own_frame_and_no_other),
		cmocka_unit_test(a_voice_glides_to_a_new_place_at_constant_power),
		cmocka_unit_test(a_run_sounds_its_count_within_its_span),
		cmocka_unit_test(audio_does_not_depend_on_the_period),
		cmocka_unit_test(the_room_and_the_ring_do_not_depend_on_the_period),
		cmocka_unit_test(a_muted_room_loses_its_tail_and_comes_to_rest),
		cmocka_unit_test(a_wide_twin_makes_the_same_bytes_as_its_kind),
		cmocka_unit_test(stems_add_up_to_the_master),
		cmocka_unit_test(any_count_on_every_voice_stays_under_the_ceiling),
		cmocka_unit_test(a_full_schedule_refuses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
