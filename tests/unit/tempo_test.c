#include "engine/engine.h"

#include "base/clock.h"
#include "base/random.h"
#include "engine/midi_schedule.h"
#include "patch/preset/mix.h"
#include "server/play/midi_clock.h"
#include "server/play/transport.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RATE = 48000, N_FRAMES = 2 * RATE, QUARTER = RATE / 2, PERIOD = 100 };

#define assert_near(value, wanted, tolerance)                                                                \
	assert_true(fabs((double)(value) - (double)(wanted)) <= (tolerance))

/* Each event is an impulse of 1. */
static void impulse_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *out)
{
	(void)state, (void)noise;
	for (int i = 0; i < BLOCK_FRAMES; i++)
		out[i] = block->count[i] * block->param[0];
}

static void constant_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *out)
{
	(void)state, (void)noise;
	for (int i = 0; i < BLOCK_FRAMES; i++)
		out[i] = lanes_of(block->param[0]);
}

static const struct effect_kind impulse = { .name = "impulse", .render = impulse_render };
static const struct effect_kind constant = { .name = "constant", .render = constant_render };
static const struct channel_setting steady = { .kind = &constant, .gain = 1, .param = { 1 } };
static float master[2][N_FRAMES + ENGINE_LATENCY_FRAMES], stem[2][N_FRAMES + ENGINE_LATENCY_FRAMES];
static const float *const heard = stem[0] + ENGINE_LATENCY_FRAMES;

static struct channel_setting on_grid(enum grid division, float swing)
{
	return (struct channel_setting){
		.kind = &impulse, .gain = 1, .param = { 1 }, .grid = { (int)division, swing }
	};
}

static struct engine *engine_with(struct channel_setting setting)
{
	struct engine *engine = engine_init(calloc(1, engine_size()), RATE);

	engine_set_effect(engine, 0, &setting);
	return engine;
}

static void add(struct engine *engine, int64_t frame, int64_t n_frames, uint64_t count)
{
	assert_int_equal(
		engine_add_cue(engine, &(struct cue){ .start_ns = frame * NS_PER_S / RATE,
	                                              .span_ns = (uint32_t)(n_frames * NS_PER_S / RATE),
	                                              .count = count,
	                                              .quality = 0.5F }),
		0);
}

static void change(struct engine *engine, struct channel_setting setting, int64_t frame, float fade_s)
{
	const struct engine_change change = { .setting = setting, .frame = frame, .fade_s = fade_s };

	assert_int_equal(engine_add_change(engine, &change), 0);
}

/* Returns whether it had fallen idle. */
static bool render_and_free(struct engine *engine)
{
	for (size_t at = 0; at < COUNT_OF(stem[0]); at += PERIOD)
		engine_render(engine, MIN(PERIOD, COUNT_OF(stem[0]) - at),
		              &(struct mixer_outputs){ .master = { master[0] + at, master[1] + at },
		                                       .stem = { { stem[0] + at, stem[1] + at } } });

	const bool is_idle = engine_is_idle(engine);

	free(engine);
	return is_idle;
}

static long events_at(int frame)
{
	return lroundf(heard[frame]);
}

static long all_events(void)
{
	long sum = 0;

	for (int frame = 0; frame < N_FRAMES; frame++)
		sum += events_at(frame);
	return sum;
}

static void events_wait_for_the_next_line_and_none_is_invented(void **fixture)
{
	struct engine *engine = engine_with(on_grid(GRID_16, 0));

	(void)fixture;
	add(engine, 1, 0, 1);
	add(engine, 5999, 0, 2);
	add(engine, 6000, 0, 4);
	add(engine, 6001, 0, 8);
	assert_true(render_and_free(engine));
	assert_int_equal(events_at(6000), 7);
	assert_int_equal(events_at(12000), 8);
	assert_int_equal(all_events(), 15);
}

static void a_dense_run_is_gathered_on_every_grid(void **fixture)
{
	static const int steps[N_GRIDS] = { 0, 24000, 16000, 12000, 8000, 6000, 4000, 3000, 2000 };

	(void)fixture;
	for (enum grid grid = GRID_4; grid < N_GRIDS; grid++) {
		struct engine *engine = engine_with(on_grid(grid, 0));

		add(engine, 0, RATE, 20000);
		assert_true(render_and_free(engine));
		for (int frame = 1; frame < N_FRAMES; frame++) {
			const bool is_due = frame % steps[grid] == 0 && frame <= RATE;

			assert_near(events_at(frame), is_due ? 20000.0 * steps[grid] / RATE : 0, is_due);
		}
	}
}

static void lines_swing_and_start_again_with_each_bar(void **fixture)
{
	const struct beat_clock seven_eight = { .quarters_per_bar = 3.5 };

	(void)fixture;
	assert_near(beat_clock_next_line(&seven_eight, (struct grid_setting){ GRID_4, 0 }, 3.1 / 3.5), 1, 0);
	assert_near(beat_clock_next_line(&seven_eight, (struct grid_setting){ GRID_8, 1 }, 0.01), 0.75 / 3.5,
	            1e-6);
	assert_near(beat_clock_next_line(&seven_eight, (struct grid_setting){ GRID_8T, 1 }, 0.01),
	            1 / 3.0 / 3.5, 1e-6);
}

static void a_new_tempo_moves_events_that_already_wait(void **fixture)
{
	struct engine *engine = engine_with(on_grid(GRID_4, 0));
	const struct engine_change slower = { CHANGE_OF_TEMPO, .tempo = { SYNC_INTERNAL, 60, 4 },
		                              .frame = 12005 };

	(void)fixture;
	add(engine, 10, 0, 1);
	engine_add_change(engine, &slower);
	render_and_free(engine);
	assert_int_equal(events_at(12005 + 2 * (QUARTER - 12005)), 1);
}

static void taking_the_grid_away_frees_what_waits(void **fixture)
{
	struct engine *engine = engine_with(on_grid(GRID_4, 0));

	(void)fixture;
	add(engine, 10, 0, 3);
	add(engine, 5001, 0, 1);
	change(engine, on_grid(GRID_OFF, 0), 3200, 0);
	render_and_free(engine);
	assert_int_equal(events_at(3200), 3);
	assert_int_equal(events_at(5001), 1);
	assert_int_equal(all_events(), 4);
}

static int first_change(void)
{
	int frame = 1;

	while (frame < N_FRAMES && heard[frame] == heard[0])
		frame++;
	return frame;
}

static void a_level_or_a_pan_starts_to_move_on_its_frame(void **fixture)
{
	(void)fixture;
	for (int frame = 1000; frame < 1000 + BLOCK_FRAMES; frame += 3) {
		struct engine *engine = engine_with(steady);
		struct channel_setting moved = steady;

		*(frame % 2 ? &moved.gain : &moved.pan) = 0.5F;
		add(engine, 0, 0, 1);
		change(engine, moved, frame, 0);
		render_and_free(engine);
		assert_int_equal(first_change(), frame);
	}
}

static float parameter_after_change_on(int frame)
{
	struct engine *engine = engine_with(steady);
	struct channel_setting moved = steady;

	moved.param[0] = 0;
	add(engine, 0, 0, 1);
	change(engine, moved, frame, 0);
	render_and_free(engine);
	return heard[2000];
}

static void a_parameter_glides_from_its_frame(void **fixture)
{
	(void)fixture;
	for (int frame = 1001; frame < 1040; frame += 7) {
		const float ratio = parameter_after_change_on(frame) / parameter_after_change_on(1000);

		assert_near(logf(ratio) * EFFECT_PARAM_GLIDE_S * RATE, frame - 1000, 1);
	}
}

static void a_fade_takes_its_time_and_outlasts_other_moves(void **fixture)
{
	struct engine *engine = engine_with(steady);
	struct channel_setting quiet = steady;

	(void)fixture;
	add(engine, 0, 0, 1);
	quiet.gain = 0;
	change(engine, quiet, 1, 1.5F);
	quiet.param[0] = 2;
	change(engine, quiet, RATE / 2, 0);
	render_and_free(engine);
	assert_near(heard[RATE / 2 - 1], 2 / 3.0, 0.02);
	assert_near(heard[RATE], 2 * 1 / 3.0, 0.02);
	assert_near(heard[N_FRAMES - 1], 0, 0);
}

static struct channel_setting steady_in(const struct preset *preset)
{
	struct channel_setting setting = mix_channel(preset, 0);

	setting.kind = &constant;
	setting.param[0] = 1;
	return setting;
}

static void muting_the_master_silences_what_is_fading_out(void **fixture)
{
	struct preset *preset = preset_new();
	struct engine *engine = engine_with(steady_in(preset));

	(void)fixture;
	add(engine, 0, 0, 1);
	preset->effect[0].mute = true;
	change(engine, steady_in(preset), 1, 30);
	preset->master.mute = true;
	change(engine, steady_in(preset), RATE / 2, 0);
	preset_free(preset);
	render_and_free(engine);
	assert_true(heard[RATE / 2 - 1] > 0.5F);
	assert_near(heard[RATE], 0, 0);
}

/* A recording brings it in one mix with the fade, whereas a live server has made it beforehand. */
static void a_new_effect_takes_no_part_in_a_fade(void **fixture)
{
	struct engine *engine = engine_with((struct channel_setting){ 0 });

	(void)fixture;
	change(engine, steady, 1, 30);
	add(engine, RATE / 4, 0, 1);
	render_and_free(engine);
	assert_near(heard[RATE / 2], 1, 0.01);
}

struct notes {
	int n;
	unsigned frame[4], velocity[4];
};

static bool note_down(void *context, unsigned offset, const uint8_t message[MIDI_MESSAGE_SIZE])
{
	struct notes *notes = context;

	if (message[0] == MIDI_NOTE_ON && notes->n < 4) {
		notes->frame[notes->n] = offset;
		notes->velocity[notes->n++] = message[2];
	}
	return true;
}

static void a_key_sounds_once_on_a_line_at_its_loudest(void **fixture)
{
	static const struct grid_lines lines = { 1 << 3,
		                                 3,
		                                 { { 500, 1 << 3 }, { 700, 1 }, { 900, 1 << 3 } } };
	static struct midi_schedule schedule = { .sample_rate = RATE, .lines = &lines };
	struct notes notes = { 0 };

	(void)fixture;
	midi_schedule_add(&schedule, &(struct midi_note){ 0, 0, 60, 90, 3 }, 510);
	midi_schedule_add(&schedule, &(struct midi_note){ 0, 1, 60, 20, 3 }, 520);
	midi_schedule_add(&schedule, &(struct midi_note){ 0, 2, 61, 50, 4 }, 530);
	midi_schedule_play(&schedule, &(struct midi_period){ 0, 1024, note_down, &notes });
	assert_int_equal(notes.n, 2);
	assert_true(notes.frame[0] == 530 && notes.velocity[0] == 50);
	assert_true(notes.frame[1] == 900 && notes.velocity[1] == 90);
}

static void send(struct midi_clock *midi, struct beat_clock *clock, double frame, const char *bytes)
{
	midi_clock_take(midi, llround(frame), (const uint8_t *)bytes, strlen(bytes), RATE);
	midi_clock_steer(midi, clock, 4, llround(frame), 0);
}

/* Pulses 1 ms either way, as over USB. */
static void midi_clock_is_smoothed_and_follows_a_new_tempo(void **fixture)
{
	struct beat_clock clock = { .bars_per_frame = 1e-5, .quarters_per_bar = 4 };
	struct midi_clock midi = { 0 };
	double frame = 5000, square_sum = 0;
	uint64_t seed = 1;

	(void)fixture;
	send(&midi, &clock, 0, "\xFA");
	for (int pulse = 0; pulse < 2000; pulse++) {
		send(&midi, &clock, frame + 96 * (random_unit(&seed) - 0.5), "\xF8");
		frame += pulse < 1000 ? 1000 : 800;

		const double error = beat_clock_frame_at(&clock, (pulse + 1) / 96.0) - frame;

		if (pulse % 1000 >= 24)
			assert_near(error, 0, 40);
		if (pulse % 1000 >= 500)
			square_sum += error * error;
	}
	/* A quarter of the pulses' own. */
	assert_true(sqrt(square_sum / 1000) < 96 / sqrt(12) / 4);
}

static void midi_clock_stops_moves_and_continues(void **fixture)
{
	struct beat_clock clock = { .bars_per_frame = 1 / 96000.0, .quarters_per_bar = 4 };
	struct midi_clock midi = { 0 };

	(void)fixture;
	for (int pulse = 0; pulse < 10; pulse++)
		send(&midi, &clock, 1000 * pulse, "\xF8");
	send(&midi, &clock, 9500, "\xFC");
	send(&midi, &clock, 10000, "\xF8");
	send(&midi, &clock, 11000, "\xF8");
	assert_near(beat_clock_bars_at(&clock, 11000), 11 / 96.0, 1e-6);
	send(&midi, &clock, 11500, "\xFB");
	send(&midi, &clock, 12000, "\xF8");
	assert_near(beat_clock_bars_at(&clock, 12000), 10 / 96.0, 1e-6);
	send(&midi, &clock, 12500, "\xF2\x08\x01");
	send(&midi, &clock, 13000, "\xF8");
	assert_near(beat_clock_bars_at(&clock, 13000), 136 / 16.0, 1e-6);
	send(&midi, &clock, 13500, "\xFA");
	send(&midi, &clock, 14000, "\xF8");
	assert_near(beat_clock_bars_at(&clock, 14000), 0, 1e-6);
}

static void any_midi_leaves_a_playable_clock(void **fixture)
{
	static const uint8_t statuses[] = {
		0xF8, 0xF8, 0xF8, 0xF8, 0xF8, 0xF8, 0xF2, 0xFA, 0xFB, 0xFC, 0x90
	};
	struct beat_clock clock = { .bars_per_frame = 1e-5, .quarters_per_bar = 4 };
	struct midi_clock midi = { 0 };
	uint64_t seed = 2;
	int64_t frame = 0;

	(void)fixture;
	for (int i = 0; i < 200000; i++) {
		const uint8_t bytes[] = { statuses[random_below(&seed, sizeof(statuses))],
			                  (uint8_t)random_next(&seed), (uint8_t)random_next(&seed) };

		frame += random_below(&seed, 1U << random_below(&seed, 17));
		midi_clock_take(&midi, frame, bytes, random_below(&seed, 4), RATE);
		midi_clock_steer(&midi, &clock, 4, frame, 0);
		assert_true(isfinite(clock.bars) && isfinite(clock.frame));
		assert_in_range(lround(clock.bars_per_frame * 4 * 60 * RATE), 5, 1000);
	}
}

static void a_transport_that_is_slow_to_start_holds_the_grid_for_a_second(void **fixture)
{
	const struct tempo_setting tempo = { SYNC_TRANSPORT, 120, 4 };
	struct transport transport = { .report.state = TRANSPORT_STARTING };
	struct beat_clock clock = { .bars_per_frame = 1e-5, .quarters_per_bar = 4 };

	(void)fixture;
	for (int frame = 0; frame < 2 * RATE; frame += PERIOD) {
		transport_steer(&transport, &clock, &tempo, frame, PERIOD, RATE);
		assert_int_equal(clock.is_waiting, frame < RATE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_wait_for_the_next_line_and_none_is_invented),
		cmocka_unit_test(a_dense_run_is_gathered_on_every_grid),
		cmocka_unit_test(lines_swing_and_start_again_with_each_bar),
		cmocka_unit_test(a_new_tempo_moves_events_that_already_wait),
		cmocka_unit_test(taking_the_grid_away_frees_what_waits),
		cmocka_unit_test(a_level_or_a_pan_starts_to_move_on_its_frame),
		cmocka_unit_test(a_parameter_glides_from_its_frame),
		cmocka_unit_test(a_fade_takes_its_time_and_outlasts_other_moves),
		cmocka_unit_test(muting_the_master_silences_what_is_fading_out),
		cmocka_unit_test(a_new_effect_takes_no_part_in_a_fade),
		cmocka_unit_test(a_key_sounds_once_on_a_line_at_its_loudest),
		cmocka_unit_test(midi_clock_is_smoothed_and_follows_a_new_tempo),
		cmocka_unit_test(midi_clock_stops_moves_and_continues),
		cmocka_unit_test(any_midi_leaves_a_playable_clock),
		cmocka_unit_test(a_transport_that_is_slow_to_start_holds_the_grid_for_a_second),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
