/* Samples that are replaced while they play. Under a sanitizer, these also show that none is freed early or
 * left behind. */
#include "patch/preset/mix.h"
#include "tests/unit/live_path.h"
#include "tests/unit/made_sample.h"
#include "tests/unit/unit.h"

#include <sched.h>

enum { PERIOD = 480, SLOT = EFFECTS_MAX - 1, N_SWAPS = 12 };

static struct live_engine *live;
static int64_t now_ns;
static float audio[2][PERIOD];

static int set_up(void **state)
{
	(void)state;
	live = live_engine_new();
	now_ns = 1000 * NS_PER_S;
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	live_engine_free(live);
	return 0;
}

static struct preset *preset_with_note(float hz)
{
	struct preset *preset = preset_new();
	const int index =
		preset_declare_effect(preset, text_of("mine"), text_of("sample"), &(struct problem){ 0 });

	preset->effect[index].sample = made_sample_new(hz);
	preset_effect_assign(&preset->effect[SLOT], &preset->effect[index]);
	preset_effect_assign(&preset->effect[index], NULL);
	return preset;
}

/* These two leave the live engine as the only holder. */
static void open_with(struct preset *preset, unsigned rate)
{
	live_engine_open(live, preset, rate);
	preset_free(preset);
}

static void swap_to(struct preset *preset)
{
	assert_true(live_engine_follow(live, preset));
	preset_free(preset);
}

static void play_period(uint64_t n_events)
{
	const int64_t period_ns = PERIOD * NS_PER_S / live->sample_rate;
	struct cue cue = { .start_ns = now_ns + period_ns,
		           .count = n_events,
		           .span_ns = (uint32_t)period_ns,
		           .quality = 1,
		           .sound.effect = SLOT };

	if (n_events)
		live_engine_add_cue(live, &cue);
	process_period(live, now_ns, PERIOD, &(struct mixer_outputs){ .master = { audio[0], audio[1] } });
	now_ns += period_ns;
}

struct measures {
	float peak, sharpest, last[2];
};

static void measure(struct measures *measures, int n_periods)
{
	measures->peak = measures->sharpest = 0;
	for (; n_periods; n_periods--) {
		play_period(0);
		for (int i = 0; i < PERIOD; i++) {
			const float corner = audio[0][i] - 2 * measures->last[0] + measures->last[1];

			measures->peak = MAX(measures->peak, fabsf(audio[0][i]));
			measures->sharpest = MAX(measures->sharpest, fabsf(corner));
			measures->last[1] = measures->last[0];
			measures->last[0] = audio[0][i];
		}
	}
}

static void a_replaced_sample_fades_out_and_is_handed_back(void **state)
{
	(void)state;
	for (int is_removed = 0; is_removed < 2; is_removed++) {
		struct preset *next = is_removed ? preset_new() : preset_with_note(500);
		struct measures measures = { 0 };

		open_with(preset_with_note(100), LIVE_PATH_RATE);
		play_period(1);
		measure(&measures, 4);
		measure(&measures, 1);

		const struct measures before = measures;

		assert_true(live_engine_follow(live, next));
		measure(&measures, 1);
		assert_true(measures.peak > before.peak / 4 && before.peak > 0.02F);
		assert_true(measures.sharpest <= before.sharpest);
		live_engine_follow(live, next);
		assert_int_equal(live->refs.n_held, 2 - is_removed);
		measure(&measures, 3);
		assert_true(measures.sharpest <= before.sharpest);
		measure(&measures, 1);
		assert_true(measures.peak == 0);
		swap_to(next);
		assert_int_equal(live->refs.n_held, 1 - is_removed);
		play_period(1);
		measure(&measures, 4);
		assert_int_equal(measures.peak > 0.02F, !is_removed);
	}
}

static void a_stalled_callback_holds_changes_back_and_loses_none(void **state)
{
	struct preset *preset = preset_with_note(200);
	int n_sent = 0;

	(void)state;
	live_engine_open(live, preset, LIVE_PATH_RATE);
	do
		preset->effect[SLOT].db = (float)-++n_sent / 10;
	while (live_engine_follow(live, preset));
	assert_int_equal(n_sent, SAMPLE_REFS_MAX);
	play_period(1);
	assert_true(live_engine_follow(live, preset));
	assert_true(live->sent[SLOT].gain == mix_channel(preset, SLOT).gain);
	assert_int_equal(live->refs.n_held, 2);
	preset_free(preset);
}

static void reopening_ends_every_earlier_reference(void **state)
{
	struct measures measures = { 0 };

	(void)state;
	open_with(preset_with_note(200), LIVE_PATH_RATE);
	play_period(1);
	measure(&measures, 3);
	swap_to(preset_with_note(300));
	play_period(1);
	swap_to(preset_with_note(400));
	live_engine_close(live);
	swap_to(preset_with_note(500));
	open_with(preset_with_note(600), 96000);
	assert_int_equal(live->refs.n_held, 1);
	play_period(1);
	measure(&measures, 6);
	assert_true(measures.peak > 0.02F);
}

static void *play_on(void *is_done)
{
	for (uint64_t i = 0; !*(atomic_bool *)is_done; i++, sched_yield())
		play_period(i % 64 < 32 ? i % 2 : 100);
	return NULL;
}

static void presets_come_and_go_under_a_running_callback(void **state)
{
	atomic_bool is_done = false;
	pthread_t callback;

	(void)state;
	open_with(preset_with_note(100), LIVE_PATH_RATE);
	pthread_create(&callback, NULL, play_on, &is_done);
	for (int i = 1; i <= N_SWAPS; i++) {
		struct preset *preset = i % 4 == 2 ? preset_new() : preset_with_note(100 * (float)i);
		const size_t n_needed = preset->effect[SLOT].sample != NULL;

		do
			sched_yield();
		while (!live_engine_follow(live, preset) || live->refs.n_held > n_needed);
		preset_free(preset);
	}
	is_done = true;
	pthread_join(callback, NULL);
	assert_int_equal(live->refs.n_held, 1);
	assert_true(live->n_played > 0);
}

static void no_effect_is_added_without_its_file(void **state)
{
	struct preset *preset = preset_new();
	struct problem problem;

	(void)state;
	assert_true(preset_add_effect(preset, text_of("mine"), text_of("sample"), &problem) < 0);
	assert_non_null(strstr(problem.text, "file = PATH"));
	assert_true(preset_find_effect(preset, text_of("mine"), &problem) < 0);
	preset_free(preset);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_replaced_sample_fades_out_and_is_handed_back),
		CASE(a_stalled_callback_holds_changes_back_and_loses_none),
		CASE(reopening_ends_every_earlier_reference),
		CASE(presets_come_and_go_under_a_running_callback),
		CASE(no_effect_is_added_without_its_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
