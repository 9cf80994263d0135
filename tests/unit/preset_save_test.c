#include "patch/file/preset_save.h"

#include "base/clock.h"
#include "base/random.h"
#include "patch/file/preset_file.h"
#include "patch/preset/bindings_edit.h"
#include "patch/preset/preset_keys.h"
#include "patch/preset/preset_map.h"
#include "patch/preset/preset_merge.h"
#include "patch/preset/tuning.h"
#include "patch/route/player.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define PICK(seed, ...)                                                                                      \
	((const char *[]){ __VA_ARGS__ })[random_below(seed, COUNT_OF(((const char *[]){ __VA_ARGS__ })))]

static struct problem problem;

static struct preset *parse(const char *text)
{
	struct preset *preset;

	if (preset_parse(&preset, text_of(text), "saved.ini", &problem))
		fail_msg("%s in:\n%s", problem.text, text);
	return preset;
}

static struct preset *saved_and_loaded(const struct preset *preset)
{
	char *text;

	if (preset_format(&text, preset, &problem))
		fail_msg("%s", problem.text);

	struct preset *loaded = parse(text);

	free(text);
	return loaded;
}

static struct preset_effect *effect_named(struct preset *preset, const char *name)
{
	const int index = preset_find_effect(preset, text_of(name), &problem);

	assert_true(index >= 0);
	return &preset->effect[index];
}

static const char *effect_of(const struct preset *preset, const char *type)
{
	return preset_effect_name(preset, preset_mapping(preset, text_of(type), text_of("host")).effect);
}

static void assert_same_effect(const struct preset_effect *a, const struct preset_effect *b)
{
	assert_ptr_equal(a->kind, b->kind);
	assert_string_equal(a->name, b->name);
	assert_true(a->db == b->db && a->pan == b->pan && a->mute == b->mute && a->solo == b->solo);
	assert_true(a->width == b->width);
	assert_memory_equal(a->param, b->param, sizeof(a->param));
	assert_string_equal(a->route[0], b->route[0]);
	assert_string_equal(a->route[1], b->route[1]);
}

static void assert_same_mapping(const struct mapping *a, const struct mapping *b)
{
	assert_true(a->effect == b->effect && a->ratio == b->ratio && a->db == b->db && a->pitch == b->pitch);
	assert_memory_equal(&a->note, &b->note, sizeof(a->note));
	assert_memory_equal(&a->channel, &b->channel, sizeof(a->channel));
	assert_memory_equal(&a->cc, &b->cc, sizeof(a->cc));
}

static void assert_same(const struct preset *a, const struct preset *b)
{
	assert_true(a->master.db == b->master.db && a->master.habituate == b->master.habituate);
	assert_true(a->master.tuned == b->master.tuned);
	assert_true(a->master.db == b->master.db && a->master.spread == b->master.spread);
	assert_true(a->master.mute == b->master.mute && a->master.root == b->master.root &&
	            a->master.scale == b->master.scale);
	for (int i = 0; i < EFFECTS_MAX; i++)
		assert_same_effect(&a->effect[i], &b->effect[i]);
	assert_int_equal(a->bindings.length, b->bindings.length);
	assert_memory_equal(a->bindings.binding, b->bindings.binding,
	                    a->bindings.length * sizeof(struct binding));
	assert_int_equal(a->rules.length, b->rules.length);
	for (size_t i = 0; i < a->rules.length; i++) {
		assert_string_equal(a->rules.rule[i].pattern, b->rules.rule[i].pattern);
		assert_same_mapping(&a->rules.rule[i].mapping, &b->rules.rule[i].mapping);
	}
	for (int i = 0; i < STRIPS_MAX; i++) {
		assert_string_equal(a->strip[i].pin.pattern, b->strip[i].pin.pattern);
		assert_true(a->strip[i].mute == b->strip[i].mute && a->strip[i].solo == b->strip[i].solo);
	}
}

static float between(uint64_t *seed, float min, float max)
{
	return random_below(seed, 8) ? (float)(min + random_unit(seed) * ((double)max - min)) : max;
}

/* Made of what an INI file treats specially. Some are no patterns, and are refused. */
static struct text awkward_pattern(uint64_t *seed, char room[64])
{
	char *end = room;

	for (uint32_t n = 1 + random_below(seed, 4); n; n--)
		end = stpcpy(end, PICK(seed, "*", "fs.", "\"", "'", " ", "#", ";", "[a-z]", "@", "\u00a0",
		                       "\ufeff", "\xff", "?"));
	return text_of(room);
}

static void move_controls(struct preset_effect *effect, uint64_t *seed)
{
	effect->db = between(seed, -30, PRESET_DB_MAX);
	effect->pan = between(seed, 0, 1);
	effect->width = between(seed, 0, 1);
	effect->mute = !random_below(seed, 6);
	effect->solo = !random_below(seed, 30);
	for (size_t i = 0; i < effect->kind->n_params; i++)
		effect->param[i] = between(seed, effect->kind->params[i].min, effect->kind->params[i].max);
	for (int side = 0; side < 2; side++)
		snprintf(effect->route[side], sizeof(effect->route[side]), "%s",
		         PICK(seed, "", "daw:in 1", "My \"DAW\" #2:a=b ", "'it's':Bus ;1"));
}

static void add_rule(struct preset *preset, uint64_t *seed)
{
	const int effect = (int)random_below(seed, 12);
	char pattern[64], target[256];

	snprintf(target, sizeof(target), "%s ratio=%.9g db=%.9g pitch=%.9g %s",
	         preset->effect[effect].kind ? preset->effect[effect].name : "none", between(seed, 2, 3),
	         between(seed, -12, 12), between(seed, -24, 24),
	         PICK(seed, "", "note=0", "note=60 channel=16", "cc=0"));
	if (preset_map(preset, awkward_pattern(seed, pattern), text_of(target), &problem))
		assert_non_null(strstr(problem.text, "the pattern"));
}

static void add_binding(struct preset *preset, uint64_t *seed)
{
	const uint8_t kind = (uint8_t)random_below(seed, N_BINDING_KINDS);
	const struct binding_source source = { kind, (uint8_t)random_below(seed, 16),
		                               kind == BINDING_BEND ? 0 : (uint8_t)random_below(seed, 120) };
	const char *address =
		PICK(seed, "/master/gain", "/preset/load/a ;b", "/map/[a-z]=*/wood", "/it's #1 ");

	assert_int_equal(bindings_set(&preset->bindings, source, text_of(address), &problem), 0);
}

/* As an evening of playing leaves it, with holes among the slots and built-in names on other kinds. */
static struct preset *random_preset(uint64_t seed)
{
	struct preset *preset = preset_new();
	char pattern[64];

	preset->master.db = between(&seed, -20, 0);
	preset->master.mute = !random_below(&seed, 10);
	preset->master.root = (int)random_below(&seed, 12);
	preset->master.scale = (int)random_below(&seed, 7);
	preset->master.habituate = between(&seed, 0, 60);
	preset->master.tuned = random_below(&seed, 2);
	preset->master.spread = between(&seed, 0, 1);
	for (int i = 0; i < 6; i++) {
		preset_effect_assign(&preset->effect[random_below(&seed, 12)], NULL);
		preset_add_effect(preset, text_of(PICK(&seed, "wood", "Geiger", "slow", "sample", "b-2")),
		                  text_of(PICK(&seed, "wood", "geiger", "bell")), &problem);
	}
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind)
			move_controls(&preset->effect[i], &seed);
	for (int i = 0; i < 20; i++)
		add_rule(preset, &seed);
	for (uint32_t n = random_below(&seed, 40); n; n--)
		add_binding(preset, &seed);
	for (struct strip *strip = preset->strip; strip < preset->strip + STRIPS_MAX; strip++) {
		if (!rule_init(&strip->pin, awkward_pattern(&seed, pattern), &problem)) {
			strip->mute = !random_below(&seed, 20);
			strip->solo = !random_below(&seed, 100);
		}
	}
	return preset;
}

static void any_state_comes_back_exactly(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 200; seed++) {
		struct preset *preset = random_preset(seed), *loaded = saved_and_loaded(preset), *merged;

		assert_same(preset, loaded);
		assert_int_equal(preset_merge(&merged, preset, loaded, &problem), 0);
		assert_same(preset, merged);
		preset_free(merged);
		preset_free(loaded);
		preset_free(preset);
	}
}

static void bad_bindings_are_refused_with_their_line(void **state)
{
	static const char *const cases[][2] = {
		{ "knob 7 = /master/gain", "no MIDI message" },
		{ "cc = /master/gain", "no MIDI message" },
		{ "bend 3 = /master/gain", "no MIDI message" },
		{ "cc 7 channel 1 2 = /a", "no MIDI message" },
		{ "note 128 = /a", "0 to 127" },
		{ "cc 7 channel 0 = /a", "1 to 16" },
		{ "cc 7 channel 17 = /a", "1 to 16" },
		{ "cc 7 = gain", "no OSC address" },
	};
	struct preset *preset;
	char text[16 * BINDINGS_MAX * 2] = "", *end = stpcpy(text, "[midi]\n");

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		stpcpy(end, cases[i][0]);
		assert_true(preset_parse(&preset, text_of(text), "a.ini", &problem) < 0);
		assert_true(strstr(problem.text, "a.ini:2:") && strstr(problem.text, cases[i][1]));
	}
	for (int i = 0; i <= BINDINGS_MAX; i++)
		end += sprintf(end, "note %d channel %d = /a\n", i % 128, 1 + i / 128);
	assert_int_equal(preset_parse(&preset, text_of(text), "a.ini", &problem), -ENOSPC);
	assert_non_null(strstr(problem.text, "a.ini:258:"));
}

struct heard {
	uint64_t hash;
	float peak;
};

static int hear(void *context, const struct player_chunk *chunk)
{
	struct heard *heard = context;

	for (int side = 0; side < 2; side++)
		heard->hash = random_hash(heard->hash, (const char *)chunk->master[side],
		                          chunk->n_frames * sizeof(float));
	for (size_t i = 0; i < chunk->n_frames; i++)
		heard->peak = fmaxf(heard->peak, fabsf(chunk->master[0][i]));
	return 0;
}

/* Frees the preset. */
static struct heard render(struct preset *preset)
{
	static const char *const types[] = { "fs.read", "a", "x#", "db.query", "b'" };
	struct heard heard = { 0 };
	struct player *player = player_new(preset, 48000, false, hear, &heard);

	for (int i = 0; i < 50; i++) {
		const struct events events = { .type = text_of(types[i % 5]),
			                       .source = text_of("host"),
			                       .start_ns = i * NS_PER_MS,
			                       .count = 1,
			                       .mean = 0.7F,
			                       .peak = 0.7F };

		assert_int_equal(player_add(player, &events), 0);
	}
	assert_int_equal(player_finish_at(player, 4800), 0);
	player_free(player);
	preset_free(preset);
	return heard;
}

static void what_was_saved_renders_the_same_bytes(void **state)
{
	int n_audible = 0;

	(void)state;
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct preset *preset = random_preset(seed);
		const struct heard again = render(saved_and_loaded(preset)), first = render(preset);

		assert_int_equal(first.hash, again.hash);
		n_audible += first.peak > 1e-3F;
	}
	assert_true(n_audible >= 5);
}

/* That file is never to be changed. */
static void version_1_still_loads(void **state)
{
	struct preset *preset;

	(void)state;
	assert_int_equal(preset_load(&preset, TEST_DATA_DIR "/preset-version-1.ini", &problem), 0);

	const struct preset_effect *slow = effect_named(preset, "slow");

	assert_true(preset->master.db == -7.25F && preset->master.root == 6 && preset->master.scale == 4);
	assert_true(preset_find_effect(preset, text_of("gear"), &problem) < 0);
	assert_string_equal(slow->kind->name, "bell");
	assert_true(slow->pan == 0.8F && slow->mute && slow->param[0] == 333.33334F);
	assert_string_equal(slow->route[1], "My DAW #2:in 2");
	assert_int_equal(preset->rules.length, 3);
	assert_string_equal(effect_of(preset, "db.query"), "slow");
	assert_true(preset->rules.rule[1].mapping.ratio == 100 && preset->rules.rule[1].mapping.pitch == -7);
	assert_string_equal(preset->strip[2].pin.pattern, "db.*@eu-*");
	assert_true(preset->strip[2].solo);
	/* What came later is off, so that it sounds as it did. */
	assert_true(!preset->master.tuned && preset->master.tail == 0 && preset->master.focus == 0);
	assert_true(slow->send == 0 && slow->width == 0 && !slow->grid.division);
	preset_free(preset);
}

/* Nor is that one. */
static void version_2_still_loads(void **state)
{
	struct preset *preset;

	(void)state;
	assert_int_equal(preset_load(&preset, TEST_DATA_DIR "/preset-version-2.ini", &problem), 0);

	const struct preset_master *master = &preset->master;

	assert_int_equal(tuning_scale_mask(master->scale), 0x4e9);
	assert_true(master->tuned && master->tail == 6 && master->focus == 4 && master->room.decay_s == 1.5F);
	assert_true(master->time.tempo.bpm == 96 && master->time.is_on_bar && master->time.fade_s == 2);
	assert_string_equal(master->route[0][1], "system:playback_8");
	assert_true(effect_named(preset, "slow")->send == 0.25F &&
	            effect_named(preset, "slow")->is_off_master);
	assert_true(effect_named(preset, "rain")->width == 0.5F);
	assert_string_equal(preset_grids[effect_named(preset, "wood")->grid.division], "1/16");
	assert_string_equal(preset->bindings.binding[0].address, "/master/gain");
	preset_free(preset);
}

static void mistakes_in_saved_state_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "[preset]\nversion = 3\n[future]\nwho knows",
		  ":2: this preset has version 3 of the format" },
		{ "[preset]\nversion = 1.5", ":2: version must be a whole number" },
		{ "[cog 17]\npin = a", ":1: N in [cog N] must be a whole number from 1 to 16" },
		{ "[cog 1]\nsolo = yes", ":1: a strip needs \"pin = PATTERN\"" },
		{ "[cog 1]\npin = [a", ":2: the pattern \"[a\" has a [ without" },
		{ "[effect slow]\nkind = none", ":2: \"kind = none\" is for a built-in effect" },
		{ "[effect bell]\nkind = none\n[map]\n* = bell", ":4: unknown effect \"bell\"" },
		{ "[effect bell]\nslot = 64", ":2: slot must be a whole number from 0 to 63" },
		{ "[effect bell]\nroute-left = speakers", ":2: route-left must be a JACK port" },
	};
	struct preset *preset;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(preset_parse(&preset, text_of(cases[i][0]), "a.ini", &problem) < 0);
		if (!strstr(problem.text, cases[i][1]))
			fail_msg("\"%s\" should hold \"%s\"", problem.text, cases[i][1]);
	}
}

static void value_cannot_smuggle_a_line_into_the_file(void **state)
{
	struct preset *preset = preset_new();
	char *text;

	(void)state;
	snprintf(preset->effect[0].route[0], ROUTE_MAX, "a:b\n[effect sample]\nfile = x.wav");
	assert_int_equal(preset_format(&text, preset, &problem), -EINVAL);
	assert_null(text);
	preset_free(preset);
}

static void loading_keeps_slots_routes_and_pins(void **state)
{
	struct preset *live = parse("[effect old]\nkind = bell\nsolo = yes\n"
	                            "[effect kept]\nkind = bell\nroute-left = daw:1\n[map]\na = old\n"
	                            "[cog 1]\npin = a\nmute = yes\n[cog 2]\npin = b\n[cog 3]\npin = c\n");
	struct preset *loaded =
		parse("[effect KEPT]\nkind = wood\n[effect new]\nkind = rain\n[effect geiger]\nkind = none\n"
	              "[map]\nb = new\n[cog 2]\npin = c\nsolo = yes\n");
	struct preset *merged;

	(void)state;
	assert_int_equal(preset_merge(&merged, live, loaded, &problem), 0);
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (live->effect[i].kind)
			assert_string_equal(merged->effect[i].name, live->effect[i].name);
	assert_string_equal(effect_named(merged, "kept")->kind->name, "wood");
	assert_string_equal(effect_named(merged, "kept")->route[0], "daw:1");
	assert_false(effect_named(merged, "old")->solo);
	assert_string_equal(effect_of(merged, "b"), "new");
	/* The geiger stays for its ports, but must not take what no rule matches. */
	assert_string_equal(effect_of(loaded, "a"), "KEPT");
	assert_string_equal(effect_of(merged, "a"), "kept");
	assert_string_equal(merged->strip[0].pin.pattern, "a");
	assert_true(!merged->strip[0].mute && merged->strip[1].solo && strip_is_free(&merged->strip[2]));
	preset_free(merged);
	preset_free(loaded);
	preset_free(live);
}

static void load_past_the_limit_of_effects_is_refused(void **state)
{
	struct preset *live = preset_new(), *loaded = parse("[effect extra]\nkind = bell"), *merged;
	char name[16];

	(void)state;
	for (int i = 0; i < EFFECTS_MAX; i++) {
		snprintf(name, sizeof(name), "e%d", i);
		preset_add_effect(live, text_of(name), text_of("wood"), &problem);
	}
	assert_int_equal(preset_merge(&merged, live, loaded, &problem), -ENOSPC);
	assert_non_null(strstr(problem.text, "\"extra\": the limit is 64"));
	assert_null(merged);
	preset_free(loaded);
	preset_free(live);
}

static enum unit unit_given(const struct preset *preset, const char *type, enum unit on_wire)
{
	struct events events = { .type = text_of(type), .source = text_of("a"), .unit = on_wire };

	preset_give_unit(preset, &events);
	return events.unit;
}

static void units_are_saved_and_merged_and_yield_to_the_wire(void **state)
{
	struct preset *first = parse("[map]\ndb.* = wood db=-3\ndb.* = Unit = Duration\n"
	                             "db.rows = bell unit=size\ndb.lock = unit=none\n");
	struct preset *loaded = saved_and_loaded(first);
	struct preset *merged;

	(void)state;
	assert_int_equal(preset_merge(&merged, first, loaded, &problem), 0);
	assert_int_equal(unit_given(merged, "db.query", UNIT_NONE), UNIT_DURATION);
	assert_int_equal(unit_given(merged, "db.query", UNIT_SHARE), UNIT_SHARE);
	assert_int_equal(unit_given(merged, "db.rows", UNIT_NONE), UNIT_SIZE);
	assert_int_equal(unit_given(merged, "db.lock", UNIT_NONE), UNIT_NONE);
	assert_true(preset_mapping(merged, text_of("db.query"), text_of("a")).db == -3);
	assert_int_equal(preset_map_option(merged, "a=unit=size db=3", &problem), -EINVAL);
	assert_non_null(strstr(problem.text, "needs an effect"));
	assert_int_equal(preset_map_option(merged, "a=unit=ms", &problem), -EINVAL);
	assert_non_null(strstr(problem.text, "duration"));
	preset_free(first);
	preset_free(loaded);
	preset_free(merged);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_state_comes_back_exactly),
		cmocka_unit_test(bad_bindings_are_refused_with_their_line),
		cmocka_unit_test(what_was_saved_renders_the_same_bytes),
		cmocka_unit_test(version_1_still_loads),
		cmocka_unit_test(version_2_still_loads),
		cmocka_unit_test(mistakes_in_saved_state_are_named),
		cmocka_unit_test(value_cannot_smuggle_a_line_into_the_file),
		cmocka_unit_test(loading_keeps_slots_routes_and_pins),
		cmocka_unit_test(load_past_the_limit_of_effects_is_refused),
		cmocka_unit_test(units_are_saved_and_merged_and_yield_to_the_wire),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
