/* Stated limits, from both sides. The figures are spelled out, so that a changed constant shows here. */
#include "base/random.h"
#include "fleet/cogs.h"
#include "osc/bundle.h"
#include "patch/file/preset_file.h"
#include "tests/unit/live_path.h"
#include "tests/unit/observe.h"
#include "tests/unit/unit.h"

#include <endian.h>
#include <errno.h>

enum { N_COGS = 131072 };

static struct problem problem;

static int decode_with(size_t source, size_t type, size_t note, uint32_t span_ns, uint32_t offset_ns)
{
	static const char name[256];
	uint8_t bytes[1024] = "EAR1";
	struct wire_batch batch;
	uint8_t *at = bincode_write_text(bytes + 16, (struct text){ name, source });

	at = bincode_write_u64(bincode_write_u32(at + 8, span_ns), 1);
	at = bincode_write_u64(bincode_write_text(at, (struct text){ name, type }), 1);
	at = bincode_write_u64(bincode_write_text(at + 8, (struct text){ name, note }), 1);
	at = bincode_write_u32(at, offset_ns) + 4;
	return wire_batch_decode(&batch, bytes, (size_t)(at - bytes));
}

static void a_source_a_type_and_a_note_have_255_bytes_each(void **state)
{
	(void)state;
	assert_int_equal(decode_with(255, 255, 255, 1, 0), 0);
	assert_int_equal(decode_with(256, 1, 0, 1, 0), -EBADMSG);
	assert_int_equal(decode_with(0, 256, 0, 1, 0), -EBADMSG);
	assert_int_equal(decode_with(0, 1, 256, 1, 0), -EBADMSG);
	assert_int_equal(decode_with(0, 1, 0, 1, 0), 0);
	assert_int_equal(decode_with(0, 0, 0, 1, 0), -EBADMSG);
}

static void a_tick_may_be_in_the_last_nanosecond_of_its_span(void **state)
{
	(void)state;
	assert_int_equal(decode_with(1, 1, 0, UINT32_MAX, UINT32_MAX - 1), 0);
	assert_int_equal(decode_with(1, 1, 0, UINT32_MAX, UINT32_MAX), -EBADMSG);
}

static struct text name_of(int number)
{
	static char name[16];

	snprintf(name, sizeof(name), "%d", number);
	return text_of(name);
}

static bool hear(struct cogs *cogs, int number, int64_t now_ns)
{
	return cog_is_tracked(observe_one(cogs, text_of("type"), name_of(number), now_ns));
}

static bool is_tracked(const struct cogs *cogs, int number)
{
	return cogs_find(cogs, text_of("type"), name_of(number)) != NULL;
}

static void cogs_seen_once_make_way_first_and_then_the_longest_idle(void **state)
{
	enum { ONCE = 1000, IDLEST = 2000 };
	struct cogs *cogs = cogs_new(1);

	(void)state;
	for (int i = 0; i < N_COGS; i++)
		assert_true(hear(cogs, i, 0));
	assert_true(hear(cogs, IDLEST, 1));
	for (int i = 0; i < N_COGS; i++) {
		assert_true(is_tracked(cogs, i));
		assert_true(i == ONCE || i == IDLEST || hear(cogs, i, 2));
	}
	assert_true(hear(cogs, N_COGS, 60 * NS_PER_S) && hear(cogs, N_COGS, 61 * NS_PER_S));
	assert_true(!is_tracked(cogs, ONCE) && is_tracked(cogs, IDLEST));
	assert_true(hear(cogs, N_COGS + 1, 62 * NS_PER_S));
	assert_false(is_tracked(cogs, IDLEST));
	assert_int_equal(cogs_length(cogs), N_COGS);
	cogs_free(cogs);
}

static void a_hint_does_not_lead_to_the_cog_that_took_the_place(void **state)
{
	struct cogs *cogs = cogs_new(1);
	const struct events events = { .type = text_of("hinted"), .source = text_of(""), .count = 1 };
	struct observation observation = { .ticks = tick_group_of(&events) };
	struct cog_hint hint = { 0 };

	(void)state;
	cogs_fill_observation(cogs, &observation, &hint, 0);
	cogs_fill_observation(cogs, &observation, &hint, 0);
	assert_int_equal(observation.cog->count, 2);
	for (int i = 0; i < N_COGS; i++)
		assert_true(hear(cogs, i, 60 * NS_PER_S));
	assert_null(cogs_find(cogs, events.type, events.source));
	cogs_fill_observation(cogs, &observation, &hint, 120 * NS_PER_S);
	assert_true(text_equal(observation.cog->type, events.type));
	assert_int_equal(observation.cog->count, 1);
	cogs_free(cogs);
}

static void a_new_program_gets_all_its_cogs_in_a_full_table(void **state)
{
	enum { N_NEW = 100 };
	static const int64_t arrivals_ns[] = { 2 * NS_PER_S, 60 * NS_PER_S };

	(void)state;
	for (size_t arrival = 0; arrival < COUNT_OF(arrivals_ns); arrival++) {
		struct cogs *cogs = cogs_new(1);

		for (int i = 0; i < 2 * N_COGS; i++)
			hear(cogs, i % N_COGS, i / N_COGS);
		for (int i = 0; i < 3 * N_NEW; i++)
			assert_true(hear(cogs, N_COGS + i % N_NEW, arrivals_ns[arrival] + i));
		for (int i = 0; i < N_NEW; i++)
			assert_int_equal(cogs_find(cogs, text_of("type"), name_of(N_COGS + i))->count, 3);
		cogs_free(cogs);
	}
}

static void keep_cue(void *last, const struct cue *cue)
{
	*(struct cue *)last = *cue;
}

static void play(struct cogs *cogs, struct router *router, const char *type, int source, int64_t now_ns)
{
	observe(cogs, router, NULL,
	        &(struct events){ text_of(type), name_of(source), .start_ns = now_ns, .count = 1 }, now_ns);
	router_flush(router);
}

static void a_newcomer_among_busy_cogs_joins_the_shared_voice_of_its_type(void **state)
{
	struct cue last;
	struct cogs *cogs = cogs_new(1);
	struct preset *preset = preset_new();
	struct router *router =
		router_new(preset, &(struct router_output){ .sink = keep_cue, .context = &last });

	(void)state;
	for (int now_ns = 0; now_ns < 2; now_ns++)
		for (int i = 0; i < N_COGS; i++)
			play(cogs, router, "type", i, now_ns);

	const unsigned shared = last.voice;

	last = (struct cue){ 0 };
	play(cogs, router, "type", N_COGS, NS_PER_S / 2);
	assert_false(is_tracked(cogs, N_COGS));
	assert_int_equal(last.count, 1);
	assert_int_equal(last.voice, shared);
	router_free(router);
	cogs_free(cogs);
	preset_free(preset);
}

static int parse_repeated(const char *head, const char *before, const char *after, int n)
{
	static char text[1 << 16];
	char *at = stpcpy(text, head);
	struct preset *preset;

	for (int i = 0; i < n; i++)
		at += sprintf(at, "%s%d%s", before, i, after);

	const int error = preset_parse(&preset, text_of(text), "many.ini", &problem);

	preset_free(preset);
	return error;
}

static void a_preset_has_64_effects_and_1024_rules(void **state)
{
	(void)state;
	assert_int_equal(parse_repeated("", "[effect e", "]\nkind = bell\n", 56), 0);
	assert_int_not_equal(parse_repeated("", "[effect e", "]\nkind = bell\n", 57), 0);
	assert_non_null(strstr(problem.text, "64"));
	assert_int_equal(parse_repeated("[map]\n", "type.", " = bell\n", 1024), 0);
	assert_int_not_equal(parse_repeated("[map]\n", "type.", " = bell\n", 1025), 0);
	assert_non_null(strstr(problem.text, "1024"));
}

/* Bundles within each other, with the time tag on one of them. */
static int check_nested(size_t depth, size_t tagged, int64_t due_ns, int64_t wall_ns)
{
	const uint64_t seconds = (uint64_t)(due_ns / NS_PER_S) + UINT64_C(2208988800);
	const uint64_t fraction = (((uint64_t)(due_ns % NS_PER_S) << 32) + NS_PER_S - 1) / NS_PER_S;
	const size_t size = 20 * depth - 4;
	uint8_t bytes[256];

	for (size_t level = 0; level < depth; level++) {
		const uint64_t tag = htobe64(level == tagged ? seconds << 32 | fraction : 1);
		const uint32_t inner_size = htobe32((uint32_t)(size - 20 * (level + 1)));

		memcpy(mempcpy(mempcpy(bytes + 20 * level, "#bundle", 8), &tag, 8), &inner_size, 4);
	}
	return osc_bundle_check((struct osc_packet){ bytes, size }, wall_ns, &problem);
}

/* At any date, also after the time tag's seconds wrap in 2036. */
static void any_bundle_may_be_8_deep_and_10_s_ahead_at_any_level(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		const int64_t wall_ns =
			random_below(&seed, UINT32_MAX) * NS_PER_S + random_below(&seed, NS_PER_S);
		const uint32_t depth = 1 + random_below(&seed, 8);
		const uint32_t tagged = random_below(&seed, depth);

		assert_int_equal(check_nested(depth, tagged, wall_ns + 10 * NS_PER_S, wall_ns), 0);
		assert_int_equal(check_nested(depth, tagged, wall_ns + 10 * NS_PER_S + 1, wall_ns), -ERANGE);
		assert_int_equal(check_nested(9, tagged, wall_ns, wall_ns), -E2BIG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_source_a_type_and_a_note_have_255_bytes_each),
		cmocka_unit_test(a_tick_may_be_in_the_last_nanosecond_of_its_span),
		cmocka_unit_test(cogs_seen_once_make_way_first_and_then_the_longest_idle),
		cmocka_unit_test(a_hint_does_not_lead_to_the_cog_that_took_the_place),
		cmocka_unit_test(a_new_program_gets_all_its_cogs_in_a_full_table),
		cmocka_unit_test(a_newcomer_among_busy_cogs_joins_the_shared_voice_of_its_type),
		cmocka_unit_test(a_preset_has_64_effects_and_1024_rules),
		cmocka_unit_test(any_bundle_may_be_8_deep_and_10_s_ahead_at_any_level),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
