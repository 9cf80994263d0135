#include "server/intake/presence.h"

#include "tests/unit/live_path.h"
#include "tests/unit/unit.h"

enum { STEP_MS = 50, HEARTBEAT_MS = 900, FOREVER = 1000000 };

static struct presence *presence;
static int now_ms;
static uint64_t n_missed;
static struct {
	int n_lost, n_back, lost_ms, back_ms;
	bool was_deaf;
	char source[WIRE_TEXT_MAX + 1];
} told;

static void note_change(void *context, const struct presence_change *change, int64_t now_ns)
{
	(void)context;
	++*(change->is_back ? &told.n_back : &told.n_lost);
	*(change->is_back ? &told.back_ms : &told.lost_ms) = (int)(now_ns / NS_PER_MS);
	told.was_deaf = change->was_deaf;
	*(char *)mempcpy(told.source, change->source.bytes, change->source.length) = '\0';
}

static int begin(void **fixture)
{
	(void)fixture;
	presence_free(presence);
	presence = presence_new(note_change, NULL, 1);
	memset(&told, 0, sizeof(told));
	now_ms = 0;
	n_missed = 0;
	return 0;
}

static struct wire_batch batch_of(const char *source, uint64_t sender, int sent_ms)
{
	return (struct wire_batch){ .sender = sender,
		                    .sequence = (uint32_t)sent_ms - 1000, /* it wraps */
		                    .source = text_of(source),
		                    .start_ns = (uint64_t)(sent_ms * NS_PER_MS) };
}

static void hear(struct wire_batch batch)
{
	presence_hear(presence, &batch, now_ms * NS_PER_MS, now_ms * NS_PER_MS);
}

static void step(void)
{
	now_ms += STEP_MS;
	while (presence_advance(presence, now_ms * NS_PER_MS, n_missed))
		continue;
}

static void wait_until(int ms)
{
	while (now_ms < ms)
		step();
}

/* A sender of "host/app". Without every_ms it is idle, and sends heartbeats. */
struct life {
	int from_ms, to_ms;
	bool says_goodbye;
	int every_ms;
};

static void live(const struct life *lives, size_t n_lives, int until_ms)
{
	for (; now_ms < until_ms; step()) {
		for (const struct life *life = lives; life < lives + n_lives; life++) {
			struct wire_batch batch = batch_of("host/app", (uint64_t)(life - lives), now_ms);

			if (!life->to_ms || now_ms < life->from_ms || now_ms > life->to_ms)
				continue;
			batch.n_events = life->every_ms > 0;
			batch.goodbye = life->says_goodbye && now_ms == life->to_ms;
			if (batch.goodbye ||
			    !((now_ms - life->from_ms) % (life->every_ms ? life->every_ms : HEARTBEAT_MS)))
				hear(batch);
		}
	}
}

static void the_last_sender_decides(void **fixture)
{
	static const struct {
		const char *name;
		struct life lives[2];
		int n_lost, lost_ms, back_ms;
	} cases[] = {
		{ "killed while idle", { { 0, 9000, false, 0 } }, 1, 12500, 0 },
		{ "killed while busy", { { 0, 5000, false, 50 } }, 1, 8500, 0 },
		{ "a clean exit", { { 0, 5000, true, 50 } }, 0, 0, 0 },
		{ "idle for good", { { 0, FOREVER, false, 0 } }, 0, 0, 0 },
		{ "two heartbeats in three go missing", { { 0, FOREVER, false, 2700 } }, 0, 0, 0 },
		{ "one batch", { { 50, 50, false, 50 } }, 0, 0, 0 },
		{ "a short script", { { 0, 1950, false, 50 } }, 0, 0, 0 },
		{ "just too long for one", { { 0, 2000, false, 50 } }, 1, 5500, 0 },
		{ "two heartbeats", { { 0, 900, false, 0 } }, 1, 4400, 0 },
		{ "a script that calls now and then", { { 0, 20000, false, 5000 } }, 0, 0, 0 },
		{ "one of two dies", { { 0, 1800, false, 0 }, { 0, FOREVER, false, 0 } }, 0, 0, 0 },
		{ "both die", { { 0, 1800, false, 0 }, { 0, 9000, false, 0 } }, 1, 12500, 0 },
		{ "the survivor leaves", { { 0, 1800, false, 0 }, { 0, 9000, true, 0 } }, 0, 0, 0 },
		{ "it leaves soon", { { 0, 1800, false, 0 }, { 0, 3100, true, 0 } }, 0, 0, 0 },
		{ "either may have been last", { { 0, 1800, false, 0 }, { 0, 2500, true, 0 } }, 1, 5300, 0 },
		{ "the survivor dies", { { 0, 1800, true, 0 }, { 0, 9000, false, 0 } }, 1, 12500, 0 },
		{ "a one-off's goodbye", { { 0, 1800, false, 0 }, { 4000, 4000, true, 50 } }, 1, 5300, 0 },
		{ "restarted just in time", { { 0, 1800, false, 0 }, { 5250, FOREVER, false, 0 } }, 0, 0, 0 },
		{ "restarted late", { { 0, 1800, false, 0 }, { 7000, 15000, true, 0 } }, 1, 5300, 7000 },
		{ "it crashes again", { { 0, 1800, false, 0 }, { 7000, 7000, false, 0 } }, 2, 10500, 7000 },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		begin(fixture);
		live(cases[i].lives, COUNT_OF(cases[i].lives), 30000);
		if (told.n_lost != cases[i].n_lost || told.lost_ms != cases[i].lost_ms ||
		    told.n_back != (cases[i].back_ms > 0) || told.back_ms != cases[i].back_ms)
			fail_msg("%s: %d lost at %d ms, %d back at %d ms", cases[i].name, told.n_lost,
			         told.lost_ms, told.n_back, told.back_ms);
		assert_string_equal(told.source, told.n_lost ? "host/app" : "");
	}
}

static void a_goodbye_for_the_source_covers_only_those_that_went_before(void **fixture)
{
	for (int lives_on = 0; lives_on <= 1; lives_on++) {
		const struct life life = { 0, lives_on ? 2700 : 1800, false, 0 };

		begin(fixture);
		live(&life, 1, 2000);

		struct wire_batch batch = batch_of("host/app", 9, now_ms);

		batch.goodbye = batch.is_for_source = true;
		hear(batch);
		live(&life, 1, 10000);
		assert_int_equal(told.n_lost, lives_on);
	}
}

static void batches_that_a_goodbye_overtook_revive_nobody(void **fixture)
{
	(void)fixture;
	live(&(struct life){ 0, 3000, true, 0 }, 1, 3050);
	hear(batch_of("host/app", 0, 950));
	wait_until(5500);
	hear(batch_of("host/app", 0, 2950));
	wait_until(20000);
	assert_int_equal(told.n_lost, 0);
}

static void heartbeats_that_come_again_all_at_once_show_a_lasting_sender(void **fixture)
{
	(void)fixture;
	wait_until(5000);
	/* Only the last got through in its time. */
	hear(batch_of("host/app", 1, 5000));
	for (int sent_ms = 4000; sent_ms < 5000; sent_ms += 500) {
		struct wire_batch batch = batch_of("host/app", 1, sent_ms);

		batch.resent_after_ns = (now_ms - sent_ms) * NS_PER_MS;
		hear(batch);
	}
	wait_until(9000);
	assert_int_equal(told.n_lost, 1);
}

static void a_sender_may_go_on_after_its_goodbye(void **fixture)
{
	(void)fixture;
	live(&(struct life){ 0, 3000, true, 0 }, 1, 3050);
	live(&(struct life){ 4000, 4900, false, 0 }, 1, 20000);
	assert_int_equal(told.lost_ms, 8400);
}

static void a_server_that_was_stopped_blames_only_the_dead(void **fixture)
{
	const struct life life = { 0, FOREVER, false, 0 };

	(void)fixture;
	hear(batch_of("host/dead", 9, now_ms));
	live(&life, 1, 1000);
	hear(batch_of("host/dead", 9, now_ms));
	live(&life, 1, 1800);
	now_ms += 60000;
	live(&life, 1, 70000);
	assert_int_equal(told.n_lost, 1);
	assert_string_equal(told.source, "host/dead");
}

static void an_overflowing_socket_delays_the_verdict(void **fixture)
{
	(void)fixture;
	live(&(struct life){ 0, 900, false, 0 }, 1, 950);
	for (; !told.n_lost && now_ms < 60000; step())
		n_missed += now_ms % (4 * STEP_MS) == 0;
	assert_in_range(told.lost_ms, 14000, 15000);
	assert_true(told.was_deaf);
}

static void a_backlog_delays_the_verdict(void **fixture)
{
	const struct wire_batch old = batch_of("host/flood", 9, 0);

	(void)fixture;
	live(&(struct life){ 0, 900, false, 0 }, 1, 950);
	for (; !told.n_lost && now_ms < 60000; step())
		presence_hear(presence, &old, 0, now_ms * NS_PER_MS);
	assert_in_range(told.lost_ms, 14000, 15000);
}

static void hear_hosts(int first, int n_hosts)
{
	for (int host = first; host < first + n_hosts; host++) {
		char name[32];

		snprintf(name, sizeof(name), "host%d", host);
		hear(batch_of(name, 1, now_ms));
	}
}

static void make_lasting(int first, int n_hosts)
{
	hear_hosts(first, n_hosts);
	wait_until(now_ms + HEARTBEAT_MS);
	hear_hosts(first, n_hosts);
}

static void endless_names_push_out_neither_the_living_nor_the_lost(void **fixture)
{
	(void)fixture;
	make_lasting(0, 1);
	wait_until(5000);
	make_lasting(1, 1);
	hear_hosts(2, 3 * PRESENCE_SENDERS_MAX);
	wait_until(20000);
	assert_int_equal(told.n_lost, 2);
	hear_hosts(0, 100);
	assert_int_equal(told.n_back, 2);
}

static void the_limits_hold_from_both_sides(void **fixture)
{
	(void)fixture;
	make_lasting(0, PRESENCE_SENDERS_MAX);
	make_lasting(-1, 1);
	wait_until(10000);
	assert_int_equal(told.n_lost, PRESENCE_SENDERS_MAX);
	make_lasting(-1, 1);
	wait_until(20000);
	hear_hosts(0, 1);
	assert_int_equal(told.n_back, 0);
	hear_hosts(1, PRESENCE_LOST_MAX - 1);
	assert_int_equal(told.n_back, PRESENCE_LOST_MAX - 1);
}

static void beat(struct server_state *state, int host, int ms)
{
	char name[32];

	snprintf(name, sizeof(name), "host%d", host);

	const struct wire_batch batch = batch_of(name, (uint64_t)host, ms);
	uint8_t bytes[WIRE_ENCODER_CAPACITY_MIN];
	struct wire_encoder encoder;

	wire_encoder_init(&encoder, bytes, sizeof(bytes), &batch);
	live_path_receive(state, FORMAT_EARSHOT, bytes, wire_encoder_finish(&encoder), ms * NS_PER_MS);
}

static void nobody_is_lost_while_the_bus_overflows(void **fixture)
{
	struct server_state *state = live_path_new();

	(void)fixture;
	for (int ms = 0; ms <= 64000; ms += STEP_MS) {
		if (!ms || ms == HEARTBEAT_MS)
			beat(state, 0, ms);
		intake_note_bus_drops(live_path_intake, ms < 60000, ms * NS_PER_MS);
		intake_tend(live_path_intake, ms * NS_PER_MS);
		assert_true(!state->counters.of[COUNT_RECEIVED] || ms > 63000);
	}
	assert_int_equal(state->counters.of[COUNT_RECEIVED], 1);
	live_path_free(state);
}

static void senders_past_the_limit_are_told_of(void **fixture)
{
	struct server_state *state = live_path_new();

	(void)fixture;
	for (int host = 0; host <= PRESENCE_SENDERS_MAX; host++) {
		assert_false(insight_blind_spots(state->insight)->has_happened[BLIND_SENDERS]);
		beat(state, host, 0);
	}
	assert_true(insight_blind_spots(state->insight)->has_happened[BLIND_SENDERS]);
	live_path_free(state);
}

static void a_fleet_is_lost_in_time_and_counted_in_one_line(void **fixture)
{
	enum { N_HOSTS = 10000 };
	struct server_state *state = live_path_new();
	char lines[4096] = "";

	(void)fixture;
	for (int ms = 0; ms <= HEARTBEAT_MS + 3700; ms += STEP_MS) {
		intake_tend(live_path_intake, ms * NS_PER_MS);
		for (int host = 0; host < N_HOSTS && (!ms || ms == HEARTBEAT_MS); host++)
			beat(state, host, ms);
		assert_true(state->counters.of[COUNT_RECEIVED] < N_HOSTS || ms > HEARTBEAT_MS + 3500);
	}
	assert_int_equal(state->counters.of[COUNT_RECEIVED], N_HOSTS);

	const size_t length = type_log_take(state->type_log, lines, sizeof(lines) - 1);

	assert_non_null(strstr(lines, LIVENESS_LOST_TYPE));
	assert_ptr_equal(strchr(lines, '\n'), lines + length - 1);
	live_path_free(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_last_sender_decides),
		cmocka_unit_test(a_goodbye_for_the_source_covers_only_those_that_went_before),
		cmocka_unit_test_setup(batches_that_a_goodbye_overtook_revive_nobody, begin),
		cmocka_unit_test_setup(heartbeats_that_come_again_all_at_once_show_a_lasting_sender, begin),
		cmocka_unit_test_setup(a_sender_may_go_on_after_its_goodbye, begin),
		cmocka_unit_test_setup(a_server_that_was_stopped_blames_only_the_dead, begin),
		cmocka_unit_test_setup(an_overflowing_socket_delays_the_verdict, begin),
		cmocka_unit_test_setup(a_backlog_delays_the_verdict, begin),
		cmocka_unit_test_setup(endless_names_push_out_neither_the_living_nor_the_lost, begin),
		cmocka_unit_test_setup(the_limits_hold_from_both_sides, begin),
		cmocka_unit_test(nobody_is_lost_while_the_bus_overflows),
		cmocka_unit_test(senders_past_the_limit_are_told_of),
		cmocka_unit_test(a_fleet_is_lost_in_time_and_counted_in_one_line),
	};
	const int n_failed = cmocka_run_group_tests(tests, NULL, NULL);

	presence_free(presence);
	return n_failed;
}
