#include "patch/file/preset_file.h"

#include "base/random.h"
#include "tests/unit/unit.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char night[] = "[master]\ndb = -6.5\n"
			    "[map]\n* = whistle\ndb.query@eu-* = slow\n[lm]og.debug = none\n"
			    "[effect slow]\npitch = 330\nkind = bagpipes\npan = 0.75\nmute = yes\n";

static struct problem problem;

static struct preset *parse(struct text text)
{
	struct preset *preset;

	if (preset_parse(&preset, text, "night.ini", &problem))
		fail_msg("%s in:\n%.*s", problem.text, (int)text.length, text.bytes);
	return preset;
}

static const char *refusal(struct text text)
{
	struct preset *preset;

	assert_true(preset_parse(&preset, text, "night.ini", &problem) < 0);
	assert_null(preset);
	return problem.text;
}

static void assert_starts_with(const char *text, const char *start)
{
	if (strncmp(text, start, strlen(start)) != 0)
		fail_msg("\"%s\" should start with \"%s\"", text, start);
}

static int effect_of(const struct preset *preset, const char *type, const char *source)
{
	return preset_mapping(preset, text_of(type), text_of(source)).effect;
}

static void assert_reads_as_night(struct text text)
{
	struct preset *preset = parse(text);
	const int slow = preset_find_effect(preset, text_of("slow"), &problem);

	assert_true(slow >= 0);
	assert_true(preset->master.db == -6.5F);
	assert_string_equal(preset->effect[slow].kind->name, "bagpipes");
	assert_true(preset->effect[slow].pan == 0.75F);
	assert_true(preset->effect[slow].param[0] == 330);
	assert_true(preset->effect[slow].mute);
	assert_int_equal(preset->rules.length, 3);
	assert_int_equal(effect_of(preset, "db.query", "eu-1/api"), slow);
	assert_string_equal(preset->effect[effect_of(preset, "db.query", "us-1/api")].name, "whistle");
	assert_int_equal(effect_of(preset, "log.debug", "a"), EFFECT_NONE);
	preset_free(preset);
}

static void order_of_sections_and_keys_does_not_matter(void **state)
{
	(void)state;
	assert_reads_as_night(text_of(night));
}

static void empty_preset_plays_everything_on_the_first_effect(void **state)
{
	struct preset *preset = parse(text_of("; nothing yet\n"));

	(void)state;
	assert_string_equal(preset->effect[effect_of(preset, "fs.read", "a")].name, "geiger");
	preset_free(preset);
}

static void values_may_have_units_quotes_and_comments(void **state)
{
	(void)state;
	assert_reads_as_night(
		text_of("[ master ] ; quiet\ndb=-6,5dB\n[effect \"slow\"]\nkind = 'bagpipes'\n"
	                "pitch\u00a0= 330\u00a0Hz # low\npan = .75\nmute = On\n[map]\n\"*\" = whistle\n"
	                "db.query@eu-* = slow\n[lm]og.debug = none"));
}

static void utf16_reads_with_or_without_its_mark(void **state)
{
	(void)state;
	for (int is_big = 0; is_big < 2; is_big++) {
		char wide[2 * sizeof(night)] = "";

		memcpy(wide, is_big ? "\xfe\xff" : "\xff\xfe", 3);
		for (size_t i = 0; night[i]; i++)
			wide[2 + 2 * i + (size_t)is_big] = night[i];
		assert_reads_as_night((struct text){ wide, sizeof(wide) });
		assert_reads_as_night((struct text){ wide + 2, sizeof(wide) - 2 });
	}
}

#define PICK(seed, ...)                                                                                      \
	((const char *[]){ __VA_ARGS__ })[random_below(seed, COUNT_OF(((const char *[]){ __VA_ARGS__ })))]

/* Writes night as someone else might have saved it. Returns how many lines that took. */
static unsigned respell(FILE *out, uint64_t *seed, const char *newline)
{
	unsigned n_lines = 1;

	fprintf(out, "%s%s%s", PICK(seed, "", "\ufeff"),
	        PICK(seed, "", "Night mix", "=== Night mix ===", "[draft] Night mix", "; a = b"), newline);
	for (const char *at = night; *at; at++) {
		if (*at == '\n') {
			fprintf(out, "%s%s%s%s%s", PICK(seed, "", " ", "\t; why", " # a = b"), newline,
			        PICK(seed, " ", "\t", "# [map]"), newline, PICK(seed, "", "  ", "\t"));
			n_lines += 2;
		} else if (*at == ' ') {
			fputs(PICK(seed, " ", "\t", "   "), out);
		} else if (*at == '.' && isdigit(at[1])) {
			fputs(PICK(seed, ".", ","), out);
		} else {
			fputc(random_below(seed, 2) ? toupper(*at) : *at, out);
		}
	}
	return n_lines;
}

static void any_spelling_reads_alike_and_keeps_its_line_numbers(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < 300; round++) {
		char text[2048], where[32];
		uint64_t seed = round;
		FILE *out = fmemopen(text, sizeof(text), "w");
		const unsigned n_lines = respell(out, &seed, PICK(&seed, "\n", "\r\n", "\r"));

		fflush(out);
		assert_reads_as_night(text_of(text));
		fputs("pan = left", out);
		fclose(out);
		snprintf(where, sizeof(where), "night.ini:%u: pan", n_lines + 1);
		assert_starts_with(refusal(text_of(text)), where);
	}
}

static void mistake_is_named_with_its_file_and_line(void **state)
{
	static const char *const cases[][2] = {
		{ "[effect slow]\nkind = bel", "2: unknown kind \"bel\"; known: geiger, " },
		{ "[map]\n\n* = gieger", "3: unknown effect \"gieger\"; known: geiger, " },
		{ "[effect slow]\npan = 1", "1: a new effect needs \"kind = KIND\"" },
		{ "[effect geiger]\nkind = whistle", "2: this effect's kind is already geiger" },
		{ "[effect geiger]\npann = 1", "2: unknown key \"pann\"; known: kind, db, pan" },
		{ "[effect geiger]\npan = 1.1", "2: pan must be a number from 0 to 1, not \"1.1\"" },
		{ "[effect geiger]\ndecay = 1 ms", "2: decay must be a number from" },
		{ "[effect]", "1: an effect needs a name" },
		{ "[effect out]", "1: the effect name \"out\" is reserved" },
		{ "[effect a/b]", "1: the effect name \"a/b\" must" },
		{ "[master]\ndb = nan", "2: db must be a number" },
		{ "[master]\ndb =", "2: db must be a number" },
		{ "[master]\nmute = maybe", "2: mute must be yes or no" },
		{ "[maps]", "1: unknown section \"maps\"" },
		{ "[map\n* = geiger", "1: expected [SECTION]" },
		{ "[map]\nfs.read geiger", "2: expected KEY = VALUE" },
		{ "[map]\n= geiger", "2: expected KEY = VALUE" },
		{ "[map]\nfs.[a = geiger", "2: the pattern \"fs.[a\" has a [ without a ]" },
		{ "* = geiger\n[map]", "1: \"* = geiger\" comes before any section" },
		{ "time,type\n0,fs.read\n", "2: the file ends without any section" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_starts_with(refusal(text_of(cases[i][0])), "night.ini:");
		assert_starts_with(problem.text + strlen("night.ini:"), cases[i][1]);
	}
	assert_starts_with(refusal((struct text){ "[map]\n\0", 7 }), "night.ini:2: this is not text");
}

static void limits_are_named(void **state)
{
	static char text[PRESET_SIZE_MAX + 1];
	size_t length = 0;

	(void)state;
	memset(text, '\n', sizeof(text));
	preset_free(parse((struct text){ text, PRESET_SIZE_MAX }));
	assert_non_null(strstr(refusal((struct text){ text, sizeof(text) }), "limit of 1 MiB"));
	for (int i = 0; i < EFFECTS_MAX; i++)
		length += (size_t)sprintf(text + length, "[effect e%d]\nkind = geiger\n", i);
	assert_non_null(strstr(refusal(text_of(text)), "too many effects: the limit is 64"));
}

static void users_preset_is_found_by_name_before_the_installed_one(void **state)
{
	char home[] = "/tmp/earshot-preset-XXXXXX";
	struct preset *preset;

	(void)state;
	assert_non_null(mkdtemp(home));
	assert_false(setenv("XDG_CONFIG_HOME", home, 1) || chdir(home) || mkdir("earshot", 0700) ||
	             mkdir("earshot/presets", 0700));

	FILE *file = fopen("earshot/presets/default.ini", "we");

	assert_non_null(file);
	fputs(night, file);
	fclose(file);
	assert_int_equal(preset_load(&preset, NULL, &problem), 0);
	assert_true(preset->master.db == -6.5F);
	preset_free(preset);
	assert_int_equal(preset_load(&preset, "nigth", &problem), -ENOENT);
	assert_starts_with(problem.text, "unknown preset \"nigth\"; known: default");
	assert_int_equal(preset_load(&preset, "./earshot", &problem), -EISDIR);
	assert_false(remove("earshot/presets/default.ini") || remove("earshot/presets") ||
	             remove("earshot") || chdir("/") || remove(home));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(order_of_sections_and_keys_does_not_matter),
		cmocka_unit_test(empty_preset_plays_everything_on_the_first_effect),
		cmocka_unit_test(values_may_have_units_quotes_and_comments),
		cmocka_unit_test(utf16_reads_with_or_without_its_mark),
		cmocka_unit_test(any_spelling_reads_alike_and_keeps_its_line_numbers),
		cmocka_unit_test(mistake_is_named_with_its_file_and_line),
		cmocka_unit_test(limits_are_named),
		cmocka_unit_test(users_preset_is_found_by_name_before_the_installed_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
