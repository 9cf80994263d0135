#include "patch/route/router.h"

#include "base/clock.h"
#include "fleet/name.h"
#include "patch/preset/preset_map.h"
#include "tests/unit/observe.h"
#include "tests/unit/unit.h"

static struct {
	struct preset *preset;
	struct cogs *cogs;
	struct router *router;
	struct cue last;
	uint64_t n_cues, n_events;
	float peak;
} rig;

static void keep_cue(void *context, const struct cue *cue)
{
	(void)context;
	rig.last = *cue;
	rig.n_cues++;
	rig.n_events += cue->count;
	rig.peak = MAX(rig.peak, cue->quality);
}

static int set_up(void **state)
{
	(void)state;
	memset(&rig, 0, sizeof(rig));
	rig.preset = preset_new();
	rig.cogs = cogs_new(1);
	rig.router = router_new(rig.preset, &(struct router_output){ .sink = keep_cue });
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	router_free(rig.router);
	cogs_free(rig.cogs);
	preset_free(rig.preset);
	return 0;
}

static uint64_t play_quality(int type, int source, int64_t now_ns, float quality)
{
	char names[2][16];

	snprintf(names[0], sizeof(names[0]), "type.%d", type);
	snprintf(names[1], sizeof(names[1]), "host-%d", source);

	const struct events events = { text_of(names[0]), text_of(names[1]), .start_ns = now_ns,
		                       .count = 1,        .mean = quality,   .peak = quality };

	return observe(rig.cogs, rig.router, NULL, &events, now_ns);
}

/* Returns the voice. */
static unsigned play(int type, int source, int64_t now_ns)
{
	play_quality(type, source, now_ns, 0.5F);
	router_flush(rig.router);
	return rig.last.voice;
}

static void map(const char *pattern, const char *target)
{
	struct problem problem;

	assert_int_equal(preset_map(rig.preset, text_of(pattern), text_of(target), &problem), 0);
	router_remap(rig.router);
}

static void cogs_have_their_own_voices_until_those_run_out(void **state)
{
	(void)state;
	for (int round = 0; round < 2; round++)
		for (int type = 0; type < COG_VOICES; type++)
			assert_int_equal(play(type, 0, round), type);
	assert_int_equal(play(7, 1, 2), 7);
	assert_int_equal(play(1000, 0, 2), COG_VOICES);
	assert_int_equal(rig.n_events, 2 * COG_VOICES + 2);
	assert_in_range(play(1001, 0, 10 * NS_PER_S), 0, COG_VOICES - 1);
}

static void many_sources_of_one_type_leave_room_for_another(void **state)
{
	(void)state;
	for (int round = 0; round < 2; round++)
		for (int source = 0; source < 500; source++)
			play(0, source, round);

	const unsigned voice = play(1, 0, 2);

	assert_in_range(voice, 0, COG_VOICES - 1);
	for (int source = 0; source < 500; source++)
		assert_int_not_equal(play(0, source, 3), voice);
}

static void many_types_of_one_source_leave_voices_for_another(void **state)
{
	(void)state;
	for (int round = 0; round < 2; round++)
		for (int type = 0; type < 500; type++)
			play(type, 0, round);
	play(1000, 1, 2);

	const unsigned voice = play(1000, 1, 3);

	assert_in_range(voice, 0, COG_VOICES - 1);
	for (int64_t second = 1; second < 3; second++)
		for (int type = 0; type < 500; type++)
			assert_int_not_equal(play(type, 0, 4 + second * NS_PER_S), voice);
	assert_int_equal(play(1000, 1, 3 * NS_PER_S), voice);
}

static void endless_new_names_leave_an_ordinary_cog_its_count_and_voice(void **state)
{
	(void)state;
	play(0, 0, 0);

	const unsigned voice = play(0, 0, 1);

	for (int type = 1; type < COGS_MAX + 1000; type++)
		play(type, 0, type);
	assert_int_equal(cogs_length(rig.cogs), COGS_MAX);
	assert_int_equal(play(0, 0, NS_PER_MS), voice);
	assert_int_equal(cogs_at(rig.cogs, 0)->count, 3);
	assert_int_equal(rig.n_events, COGS_MAX + 1002);
}

static void a_flood_becomes_few_cues_with_its_count_and_peak(void **state)
{
	(void)state;
	for (int i = 0; i < 1000000; i++) {
		play_quality(0, 0, i * NS_PER_US, i == 765432 ? 0.9F : 0.1F);
		if (i % 2000 == 1999)
			router_flush(rig.router);
	}
	assert_int_equal(rig.n_events, 1000000);
	assert_in_range(rig.n_cues, 20000, 60000);
	assert_true(rig.peak == 0.9F);
}

static void a_new_rule_applies_to_a_cog_that_is_playing(void **state)
{
	(void)state;
	play(1, 0, 0);
	map("TYPE.1@host-*", "whistle");
	play(1, 0, 1);
	assert_string_equal(preset_effect_name(rig.preset, rig.last.sound.effect), "whistle");
	map("*.1", "none");
	assert_int_equal(play_quality(1, 0, 2, 0.5F), 1);
	assert_int_equal(rig.n_events, 2);
}

static void a_ratio_gears_down_and_keeps_an_outlier(void **state)
{
	uint64_t n_silent = 0;

	(void)state;
	map("*", "geiger ratio=100");
	for (int i = 0; i < 1000; i++)
		n_silent += play_quality(0, 0, i * NS_PER_MS, i == 550 ? 1 : (float)(i % 2) * 0.4F);
	assert_int_equal(rig.n_events, 10);
	assert_int_equal(n_silent, 990);
	assert_float_equal(rig.last.quality, 0.2, 1e-3);
	assert_true(rig.peak == 1);

	const struct events run = { text_of("run"), .span_ns = 1000, .count = UINT64_C(100) << 50 };

	assert_int_equal(observe(rig.cogs, rig.router, NULL, &run, NS_PER_S), UINT64_C(99) << 50);
}

static void a_rules_keys_read_as_people_type_them(void **state)
{
	const char *const good[] = { "geiger db=-1.5 pitch=7", " Geiger,  DB = -1,5 dB, pitch= +7 ",
		                     "geiger\tpitch=7 semitones\tdb=-1.5" };
	const char *const bad[] = { "geiger ratio=0", "geiger pitch=25", "geiger db=",    "geiger =1",
		                    "geiger db",      "ratio=2",         "geiger gain=1", "=",
		                    "geiger db=nan",  "geiger db=1=2" };
	struct problem problem;

	(void)state;
	play(0, 0, 0);

	const int own_cents = rig.last.sound.cents;

	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_true(preset_map(rig.preset, text_of("*"), text_of(bad[i]), &problem) < 0);
	assert_int_equal(rig.preset->rules.length, 0);
	for (size_t i = 0; i < COUNT_OF(good); i++) {
		map("*", good[i]);
		play(0, 0, 1);
		assert_int_equal(rig.last.sound.millibels, -150);
		assert_int_equal(rig.last.sound.cents, own_cents + 700);
	}
}

static void a_cogs_rate_follows_it_and_ends_at_zero(void **state)
{
	(void)state;
	for (int i = 0; i < 1000; i++)
		play(0, 0, i * 4 * NS_PER_MS);

	const struct cog *cog = cogs_at(rig.cogs, 0);

	assert_float_equal(cog_rate(cog, 4 * NS_PER_S), 250, 1);
	assert_true(cog_rate(cog, 7 * NS_PER_S) == 0);
}

static void names_that_differ_in_any_one_byte_are_different_cogs(void **state)
{
	struct cogs *cogs = cogs_new(0);
	size_t n_names = 0;

	(void)state;
	for (uint64_t round = 1; round <= 2; round++) {
		for (size_t length = 1; length <= 40; length++) {
			for (size_t at = 0; at <= length; at++) {
				char bytes[41] = "";
				const struct text name = { bytes, length };

				bytes[at] = 'x';
				assert_int_equal(observe_one(cogs, name, text_of(""), 0)->count, round);
				assert_int_equal(observe_one(cogs, text_of(""), name, 0)->count, round);
				assert_int_equal(name_equal(name, (struct text){ (char[41]){ 0 }, length }),
				                 at == length);
				n_names += round == 1 ? 2 : 0;
				assert_int_equal(cogs_find(cogs, text_of("x"), text_of(""))->index, 0);
			}
		}
	}
	assert_int_equal(cogs_length(cogs), n_names);
	cogs_free(cogs);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(cogs_have_their_own_voices_until_those_run_out),
		CASE(many_sources_of_one_type_leave_room_for_another),
		CASE(many_types_of_one_source_leave_voices_for_another),
		CASE(endless_new_names_leave_an_ordinary_cog_its_count_and_voice),
		CASE(a_flood_becomes_few_cues_with_its_count_and_peak),
		CASE(a_new_rule_applies_to_a_cog_that_is_playing),
		CASE(a_ratio_gears_down_and_keeps_an_outlier),
		CASE(a_rules_keys_read_as_people_type_them),
		CASE(names_that_differ_in_any_one_byte_are_different_cogs),
		CASE(a_cogs_rate_follows_it_and_ends_at_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
