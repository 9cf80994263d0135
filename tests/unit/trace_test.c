#include "base/macros.h"
#include "probes/trace/calls.h"
#include "probes/trace/note.h"
#include "probes/trace/reading.h"
#include "tests/unit/unit.h"
#include "wire/quality.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static void levels_follow_the_shared_scale_of_durations(void **state)
{
	(void)state;
	for (uint64_t ns = 0; ns < UINT64_MAX / 2; ns += ns / 50 + 1)
		assert_true(fabsf(reading_quality(trace_level(ns)) - quality_of_duration((double)ns / 1e9)) <
		            0.001f);
}

static void calls_are_sorted_by_their_whole_name(void **state)
{
	struct trace_rule rules[TRACE_CALLS_MAX];

	(void)state;
	calls_fill_rules(rules);
	assert_int_equal(rules[SYS_read].type, TRACE_FS_READ);
	assert_int_equal(rules[SYS_readlinkat].type, TRACE_FS_META);
	assert_int_equal(rules[SYS_readahead].type, TRACE_OTHER);
	assert_int_equal(rules[SYS_sync].object, TRACE_NOTHING);
	assert_string_equal(calls_name(SYS_openat), "openat");
	assert_null(calls_name(TRACE_CALLS_MAX));
}

static void a_note_says_which_call_on_what_and_how_long(void **state)
{
	struct trace_peak peak = { .call = SYS_fsync, .duration_ns = 12000000, .pid = 7, .program = "db" };
	char note[NOTE_SIZE];

	(void)state;
	peak.target = (struct trace_target){ TRACE_FILE, .file = { 2, true, { "wal", "var" } } };
	assert_string_equal(note_write(note, &peak), "fsync /var/wal, 12 ms, db[7]");
	peak.target = (struct trace_target){ TRACE_SOCKET, .socket = { AF_INET6, 1, 0x0101, { [15] = 1 } } };
	peak.call = SYS_connect;
	peak.error = ECONNREFUSED;
	peak.duration_ns = 999900;
	assert_string_equal(note_write(note, &peak), "connect [::1]:257: Connection refused, 1 ms, db[7]");
}

static void a_long_path_leaves_room_for_the_figure(void **state)
{
	struct trace_peak peak = { .call = SYS_read, .duration_ns = 1500, .pid = 7, .program = "db" };
	char note[NOTE_SIZE];

	(void)state;
	memset(&peak.target, 'x', sizeof(peak.target));
	peak.target.kind = TRACE_FILE;
	assert_non_null(strstr(note_write(note, &peak), "read .../xx"));
	assert_non_null(strstr(note, "x, 1.5 us, db[7]"));
	peak.target.kind = TRACE_PATH;
	assert_non_null(strstr(note_write(note, &peak), "x..., 1.5 us, db[7]"));
}

static void a_detail_has_no_ephemeral_port(void **state)
{
	static const struct {
		enum trace_type type;
		uint16_t own_port, peer_port;
		const char *detail;
	} cases[] = {
		{ TRACE_NET_CONNECT, 40000, 50051, "10.0.0.7:50051" },
		{ TRACE_BLOCKED, 40000, 5432, "10.0.0.7:5432" },
		{ TRACE_BLOCKED, 80, 40000, "port 80" },
		{ TRACE_BLOCKED, 50051, 40000, "10.0.0.7" },
		{ TRACE_BLOCKED, 40000, 0, "socket" },
	};
	char detail[NOTE_SIZE];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct trace_target target = {
			TRACE_SOCKET,
			.socket = { AF_INET, cases[i].own_port, htons(cases[i].peer_port), { 10, 0, 0, 7 } }
		};

		assert_string_equal(
			note_write_detail(detail, cases[i].type, &(struct trace_tick){ 0 }, &target),
			cases[i].detail);
	}
}

static void add_events(struct trace_totals *totals, unsigned n)
{
	for (; n; n--, totals->count++) {
		totals->ticks[totals->count % TRACE_TICKS].time_ns = (__u32)totals->count;
		totals->level_sum += 3000;
	}
}

static void a_reading_is_timed_unless_its_ticks_overflowed(void **state)
{
	static struct trace_totals totals;
	struct reading reading;
	uint64_t taken_sum = 0;

	(void)state;
	add_events(&totals, 2 * TRACE_TICKS - 1);
	totals.peak.number = 5;
	reading_init(&reading);
	reading_add(&reading, &totals, NULL, &taken_sum);
	assert_int_equal(reading.count, 2 * TRACE_TICKS - 1);
	assert_int_equal(reading.peak.number, 5);
	assert_false(reading.is_timed);

	add_events(&totals, 3);
	reading_init(&reading);
	reading_add(&reading, &totals, NULL, &taken_sum);
	assert_int_equal(reading.count, 3);
	assert_int_equal(reading.level_sum, 9000);
	assert_int_equal(reading.peak.number, 0);
	assert_true(reading.is_timed);
	assert_int_equal(reading.ticks[2].time_ns, 2 * TRACE_TICKS + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(levels_follow_the_shared_scale_of_durations),
		cmocka_unit_test(calls_are_sorted_by_their_whole_name),
		cmocka_unit_test(a_note_says_which_call_on_what_and_how_long),
		cmocka_unit_test(a_long_path_leaves_room_for_the_figure),
		cmocka_unit_test(a_detail_has_no_ephemeral_port),
		cmocka_unit_test(a_reading_is_timed_unless_its_ticks_overflowed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
