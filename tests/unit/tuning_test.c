#include "patch/preset/tuning.h"

#include "base/macros.h"
#include "patch/route/variety.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

static int note(const char *type)
{
	return tuning_semitones(0, 0, text_of(type));
}

static void a_name_keeps_its_note_for_good(void **state)
{
	(void)state;
	assert_int_equal(note("test.tick"), 0);
	assert_int_equal(note("fs.write"), 4);
	assert_int_equal(note("FS.Write"), 4);
	assert_int_equal(note("net.tx"), 7);
	assert_int_equal(note("actor.message"), -8);
}

static void types_that_share_an_effect_differ_in_every_scale(void **state)
{
	static const char *const families[][6] = {
		{ "fs.read", "fs.write", "fs.open", "fs.sync", "fs.io" },
		{ "net.rx", "net.tx", "net.connect", "net.dns" },
		{ "mem.alloc", "mem.free", "mem.fault" },
		{ "sched.switch", "sched.wait", "io.wait", "lock.wait", "db.query" },
		{ "log.error", "log.warn", "http.5xx", "sys.error" },
		{ "type.2", "type.3", "type.4", "type.5", "type.9" },
	};

	(void)state;
	for (int scale = 0; tuning_scales[scale]; scale++)
		for (size_t family = 0; family < COUNT_OF(families); family++)
			for (const char *const *a = families[family]; *a; a++)
				for (const char *const *b = a + 1; *b; b++)
					assert_int_not_equal(tuning_semitones(0, scale, text_of(*a)),
					                     tuning_semitones(0, scale, text_of(*b)));
}

static void every_note_is_on_the_scale_and_near_the_root(void **state)
{
	/* A bit for each semitone above the root. */
	static const unsigned on_scale[] = { 0x295, 0x4a9, 0xab5, 0x5ad, 0x6ad, 0x555,
		                             0xfff, 0x5ab, 0xad5, 0x6b5, 0x56b, 0x9ad };

	(void)state;
	for (int scale = 0; tuning_scales[scale]; scale++) {
		for (int root = 0; tuning_roots[root]; root++) {
			for (const char *name = "abcdefghijklmnopqrstuvwxyz"; *name; name++) {
				const int semitones = tuning_semitones(root, scale, (struct text){ name, 1 });

				assert_in_range(semitones + 17, 0, 35);
				assert_true(on_scale[scale] >> (semitones - root + 36) % 12 & 1);
			}
		}
	}
}

static void a_scale_of_ones_own_is_read_played_and_written(void **state)
{
	static const char *const refused[] = { "0 13", "0 2.5", "3 x", "0 -2", "99999999999999", "bluez" };
	char text[TUNING_SCALE_TEXT_SIZE];
	struct problem problem;
	unsigned played = 0;
	int scale;

	(void)state;
	assert_int_equal(tuning_parse_scale(text_of("10, 3 5;6\t7 7 12"), &scale, &problem), 0);
	assert_string_equal(tuning_format_scale(scale, text), "0 3 5 6 7 10");
	for (int place = 0; place < TUNING_PLACES; place++)
		played |= 1U << (tuning_semitones_at(0, scale, place) + 24) % 12;
	assert_int_equal(played & ~0x4e9U, 0);
	assert_true(__builtin_popcount(played) >= 5);
	assert_int_equal(tuning_parse_scale(text_of("Aeolian"), &scale, &problem), 0);
	assert_string_equal(tuning_format_scale(scale, text), "minor");
	for (size_t i = 0; i < sizeof(refused) / sizeof(*refused); i++)
		assert_true(tuning_parse_scale(text_of(refused[i]), &scale, &problem) < 0);
	for (unsigned mask = 1; mask < 1 << 12; mask += 2) {
		const char *written = tuning_format_scale(tuning_scale_of_mask(mask), text);

		assert_int_equal(tuning_parse_scale(text_of(written), &scale, &problem), 0);
		assert_int_equal(tuning_scale_mask(scale), mask);
		assert_in_range(tuning_semitones_at(0, scale, TUNING_PLACES - 1) + 12, 24, 35);
	}
}

static void with_variety_a_new_type_leaps_from_the_last_and_keeps_its_sound(void **state)
{
	static struct variety variety;
	struct variety_choice last = variety_choose(&variety, text_of("cpu.f0"));
	char type[32];

	(void)state;
	for (int i = 1; i < 2000; i++) {
		snprintf(type, sizeof(type), "cpu.f%d", i);

		const struct variety_choice next = variety_choose(&variety, text_of(type));

		for (int scale = 0; tuning_scales[scale]; scale++) {
			const int leap = abs(tuning_semitones_at(0, scale, next.place) -
			                     tuning_semitones_at(0, scale, last.place));

			assert_true(leap >= 5 && leap % 12);
		}
		assert_int_not_equal(next.timbre, last.timbre);
		snprintf(type, sizeof(type), "CPU.F%d", i - 1);
		assert_int_equal(variety_choose(&variety, text_of(type)).place, last.place);
		last = next;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_keeps_its_note_for_good),
		cmocka_unit_test(types_that_share_an_effect_differ_in_every_scale),
		cmocka_unit_test(every_note_is_on_the_scale_and_near_the_root),
		cmocka_unit_test(a_scale_of_ones_own_is_read_played_and_written),
		cmocka_unit_test(with_variety_a_new_type_leaps_from_the_last_and_keeps_its_sound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
