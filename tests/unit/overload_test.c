/* Floods down the live path, beside a quiet source that must not notice them. */
#include "tests/unit/unit.h"

#include "tests/unit/live_path.h"

#include "server/intake/admission.h"
#include "wire/plain.h"

#include <math.h>

enum { PERIOD = 240, PERIODS_PER_S = LIVE_PATH_RATE / PERIOD, TICKS_MAX = 8000, QUIET_TICKS = 10 };

#define PERIOD_NS (NS_PER_S / PERIODS_PER_S)

static struct rig {
	struct server_state *state;
	int64_t now_ns;
	int64_t lag_ns; /* how long each datagram has waited in the socket */
	uint64_t n_sent;
	uint32_t sequence;
	uint64_t n_quiet_ticks; /* that reached the live engine as ticks */
	size_t n_seen;          /* of the cues that the last period left in the ring */
	uint8_t bytes[WIRE_DATAGRAM_MAX];
} rig;

struct flow {
	const char *source;
	uint64_t sender;
	unsigned n_types, n_ticks; /* of each type */
	uint64_t n_scattered;
	float quality, peak;
	uint32_t span_ns; /* or 0 for a period */
};

static const struct flow quiet = { "quiet", 1, 1, QUIET_TICKS, .quality = 0.125F, .peak = 0.125F };

static void begin(int64_t delay_ns)
{
	rig = (struct rig){ .state = live_path_new_with(preset_new(), delay_ns), .now_ns = clock_now_ns() };
}

static void receive(enum format format, size_t size)
{
	const struct endpoint from = { .v4.sin_family = AF_INET, .size = sizeof(from.v4) };

	intake_datagram(
		live_path_intake,
		&(struct datagram){ rig.bytes, size, &from, rig.now_ns - rig.lag_ns, .format = format },
		rig.now_ns);
}

static void send_batch(const struct flow *flow)
{
	static struct wire_tick ticks[TICKS_MAX];
	const struct wire_batch batch = {
		.sender = flow->sender,
		.sequence = rig.sequence,
		.source = text_of(flow->source),
		.start_ns = (uint64_t)rig.now_ns,
		.span_ns = flow->span_ns ? flow->span_ns : PERIOD_NS,
	};
	struct wire_encoder encoder;
	char type[32];

	for (unsigned i = 0; i < flow->n_ticks; i++)
		ticks[i] = (struct wire_tick){ batch.span_ns / flow->n_ticks * i,
			                       i ? flow->quality : flow->peak };
	wire_encoder_init(&encoder, rig.bytes, sizeof(rig.bytes), &batch);
	for (unsigned i = 0; i < flow->n_types; i++) {
		snprintf(type, sizeof(type), "%s.%u", flow->source, i);

		const struct wire_run run = { text_of(type),
			                      flow->n_ticks + flow->n_scattered,
			                      flow->quality,
			                      flow->peak,
			                      text_of(flow->peak > flow->quality ? "peak" : ""),
			                      .n_ticks = flow->n_ticks };

		assert_int_equal(wire_encoder_add(&encoder, &run, ticks), 0);
		rig.n_sent = saturating_add(rig.n_sent, run.count);
	}
	receive(FORMAT_EARSHOT, wire_encoder_finish(&encoder));
}

static void send_plain(unsigned n_events, unsigned n_types)
{
	for (size_t i = 0; i < n_events; i++) {
		const struct {
			uint32_t tag;
			float quality;
		} event = { (uint32_t)(i % n_types), 0.5F };

		memcpy(rig.bytes + i * sizeof(event), &event, sizeof(event));
	}
	rig.n_sent += n_events;
	receive(FORMAT_EARSHOT, (size_t)n_events * 8);
}

static void send_statsd(unsigned n_lines, unsigned n_types)
{
	size_t size = 0;

	for (unsigned i = 0; i < n_lines; i++)
		size += (size_t)sprintf((char *)rig.bytes + size, "m%u:1|c\n", i % n_types);
	rig.n_sent += n_lines;
	receive(FORMAT_STATSD, size);
}

/* Looks at every cue in the ring, and puts it back. */
static void end_period(void)
{
	struct ring *ring = &rig.state->live->cues;
	float audio[2][PERIOD];
	struct cue cue;

	intake_flush(live_path_intake, rig.now_ns);
	for (size_t i = 0, n = ring_length(ring); i < n && ring_read(ring, &cue); i++) {
		rig.n_quiet_ticks +=
			i >= rig.n_seen && cue.quality == quiet.quality && cue.count == 1 && !cue.span_ns;
		ring_write(ring, &cue);
	}
	process_period(rig.state->live, rig.now_ns, PERIOD,
	               &(struct mixer_outputs){ .master = { audio[0], audio[1] } });
	rig.n_seen = ring_length(ring);
	rig.now_ns += PERIOD_NS;
	rig.sequence++;
}

static struct counters finish(void)
{
	for (int i = 0; i < PERIODS_PER_S / 10; i++)
		end_period();

	const struct counters counters = server_state_counters(rig.state);

	assert_int_equal(counters.of[COUNT_RECEIVED],
	                 saturating_add(counters.of[COUNT_PLAYED], counters.of[COUNT_DROPPED]));
	return counters;
}

static int free_state(void **fixture)
{
	(void)fixture;
	live_path_free(rig.state);
	rig.state = NULL;
	return 0;
}

static void flood_of_ticks(void)
{
	send_batch(&(struct flow){ "loud", 2, 1, TICKS_MAX, .quality = 0.5F, .peak = 0.5F });
}

static void flood_of_types(void)
{
	send_batch(&(struct flow){ "loud", 2, 100, 70, .quality = 0.5F, .peak = 0.75F });
}

static void flood_of_senders(void)
{
	for (unsigned i = 0; i < 100; i++)
		send_batch(&(struct flow){ "loud", 2 + i, 10, 5, .quality = 0.5F, .peak = 0.75F });
}

static void flood_of_plain(void)
{
	send_plain(8000, 100);
}

static void flood_of_one_plain_type(void)
{
	for (int i = 0; i < 10; i++)
		send_plain(8000, 1);
}

static void flood_of_statsd(void)
{
	send_statsd(3000, 100);
}

static void flood_of_long_runs(void)
{
	for (unsigned i = 0; i < 20; i++)
		send_batch(&(struct flow){ "loud", 2 + i, 120, 0, 1000, 0.5F, 0.75F, 4 * NS_PER_S });
}

/* Nothing at all is dropped or late, and every quiet tick keeps its own time. */
static void withstand(void (*flood)(void), int64_t delay_ns, uint64_t n_periods)
{
	begin(delay_ns);
	for (uint64_t i = 0; i < n_periods; i++) {
		if (i)
			flood();
		send_batch(&quiet);
		end_period();
	}

	const struct counters counters = finish();

	assert_int_equal(counters.of[COUNT_PLAYED], rig.n_sent);
	assert_int_equal(counters.of[COUNT_LATE], 0);
	assert_int_equal(rig.n_quiet_ticks, n_periods * QUIET_TICKS);
	assert_in_range(counters.of[COUNT_THINNED], rig.n_sent / 2, rig.n_sent - rig.n_quiet_ticks);
	free_state(NULL);
}

static void floods_of_every_shape_are_thinned_and_cost_the_quiet_nothing(void **fixture)
{
	void (*const floods[])(void) = { flood_of_ticks, flood_of_types,          flood_of_senders,
		                         flood_of_plain, flood_of_one_plain_type, flood_of_statsd };

	(void)fixture;
	for (size_t i = 0; i < COUNT_OF(floods); i++) {
		withstand(floods[i], LIVE_PATH_DELAY_NS, PERIODS_PER_S / 2);
		withstand(floods[i], 2 * NS_PER_S, PERIODS_PER_S);
	}
}

static void four_busy_cogs(void)
{
	send_batch(&(struct flow){ "loud", 2, 4, 100, .quality = 0.5F, .peak = 0.5F });
}

static void a_long_delay_does_not_overfill_the_schedule(void **fixture)
{
	(void)fixture;
	withstand(four_busy_cogs, 2 * NS_PER_S, 5 * (uint64_t)PERIODS_PER_S);
}

static void long_runs_that_fill_the_schedule_leave_room_for_the_quiet(void **fixture)
{
	(void)fixture;
	begin(LIVE_PATH_DELAY_NS);
	for (int i = 0; i < 3 * PERIODS_PER_S; i++) {
		send_batch(&(struct flow){ "quiet", 1, 1, 1, .quality = quiet.quality, .peak = quiet.peak });
		flood_of_long_runs();
		assert_true(live_engine_fullness(rig.state->live) < 0.9F);
		end_period();
	}
	assert_true(live_engine_fullness(rig.state->live) > 0.8F);
	finish();
	assert_int_equal(rig.n_quiet_ticks, 3 * PERIODS_PER_S);
	assert_int_equal(rig.state->live->n_dropped, 0);
}

static void the_loudest_is_thinned_first_and_only_while_it_floods(void **fixture)
{
	const struct flow busy = { "busy", 3, 8, 100, .quality = 0.25F, .peak = 0.25F };
	uint64_t n_thinned = 0;

	(void)fixture;
	begin(LIVE_PATH_DELAY_NS);
	for (int i = 0; i < 2 * PERIODS_PER_S; i++) {
		if (i < PERIODS_PER_S / 2)
			flood_of_ticks();
		else
			send_batch(&(struct flow){ "loud", 2, 1, 1, .quality = 0.5F, .peak = 0.5F });
		if (i <= PERIODS_PER_S * 3 / 2)
			n_thinned = rig.state->counters.of[COUNT_THINNED];

		const uint64_t before = rig.state->counters.of[COUNT_THINNED];

		send_batch(&busy);
		assert_int_equal(rig.state->counters.of[COUNT_THINNED], before);
		end_period();
	}
	assert_true(n_thinned > 0);
	assert_int_equal(finish().of[COUNT_THINNED], n_thinned);
}

static void a_huge_count_is_no_load(void **fixture)
{
	(void)fixture;
	begin(LIVE_PATH_DELAY_NS);
	for (int i = 0; i < 20; i++) {
		send_batch(&(struct flow){ "loud", 2, 1, 0, UINT64_C(1) << 63, .quality = 0.5F, .peak = 1 });
		send_batch(&quiet);
		end_period();
	}

	const struct counters counters = finish();

	assert_int_equal(counters.of[COUNT_THINNED] + counters.of[COUNT_DROPPED], 0);
	assert_int_equal(rig.n_quiet_ticks, 20 * QUIET_TICKS);
}

static void a_receiver_that_is_behind_sheds_only_what_is_dear_to_thin(void **fixture)
{
	(void)fixture;
	for (int is_behind = 0; is_behind < 2; is_behind++) {
		uint64_t n_cheap_dropped = 0;

		begin(LIVE_PATH_DELAY_NS);
		rig.lag_ns = is_behind ? 10 * NS_PER_MS : 0;
		for (int i = 0; i < 15; i++) {
			n_cheap_dropped -= rig.state->counters.of[COUNT_DROPPED];
			send_batch(&quiet);
			flood_of_ticks();
			n_cheap_dropped += rig.state->counters.of[COUNT_DROPPED];
			send_plain(8000, 500);
			send_statsd(5000, 500);
			end_period();
		}

		const struct counters counters = finish();

		assert_int_equal(n_cheap_dropped, 0);
		assert_int_equal(counters.of[COUNT_DROPPED] > 0, is_behind);
		assert_int_equal(counters.of[COUNT_OVERRUNS] > 0, is_behind);
		assert_int_equal(counters.of[COUNT_RECEIVED] + 5000 * counters.of[COUNT_OVERRUNS],
		                 rig.n_sent);
		free_state(NULL);
	}
}

static void endless_types_get_a_bounded_share_of_a_receiver_that_keeps_up(void **fixture)
{
	(void)fixture;
	begin(LIVE_PATH_DELAY_NS);
	for (int i = 0; i < 50; i++) {
		for (int j = 0; j < 10; j++)
			send_plain(8000, 8000);
		send_batch(&quiet);
		end_period();
	}
	assert_in_range(finish().of[COUNT_PLAYED], LOADS_BUDGET / 2, rig.n_sent / 10);
	/* It came second, and a cog has to come twice to take a voice from the flood. */
	assert_int_equal(rig.n_quiet_ticks, 49 * QUIET_TICKS);
}

static void plain_events_of_one_type_are_taken_together(void **fixture)
{
	const struct {
		uint32_t tag;
		float quality;
	} events[] = { { 7, 0.125F }, { 2, 0.25F }, { 2, 9 }, { 2, 0.25F }, { 7, 0.5F } };
	const uint8_t *bytes = (const uint8_t *)events;
	const struct wire_plain_streak streak = wire_plain_streak(bytes, sizeof(events), 1);

	(void)fixture;
	assert_true(streak.length == 3 && streak.mean == 0.5F && streak.peak == 1);
	assert_int_equal(wire_plain_streak(bytes, sizeof(events), 0).length, 1);
	assert_int_equal(wire_plain_streak(bytes, sizeof(events), 4).length, 1);
}

static void an_event_that_is_late_twice_counts_once(void **fixture)
{
	(void)fixture;
	begin(LIVE_PATH_DELAY_NS);
	send_plain(100, 1);
	finish();
	rig.lag_ns = 50 * NS_PER_MS;
	send_plain(10, 1);
	/* The callback, too, comes to them after their time. */
	for (int i = 0; i < 4; i++, rig.now_ns += PERIOD_NS)
		rig.state->live->n_frames += PERIOD;
	assert_int_equal(finish().of[COUNT_LATE], 10);
}

static struct gathered {
	size_t n_runs;
	uint64_t count;
	struct events last;
	char note[WIRE_TEXT_MAX + 1];
} gathered;

static void gather(void *context, const struct events *events, int64_t now_ns)
{
	(void)context;
	(void)now_ns;
	gathered.n_runs++;
	gathered.count += events->count;
	gathered.last = *events;
	snprintf(gathered.note, sizeof(gathered.note), "%.*s", (int)events->note.length, events->note.bytes);
}

static void a_thinned_run_keeps_count_mean_peak_and_note(void **fixture)
{
	struct thinning *thinning = thinning_new(gather, NULL, 1);
	const struct text name = text_of("x");

	(void)fixture;
	gathered = (struct gathered){ 0 };
	thinning_add(thinning,
	             &(struct events){ name, name, text_of("a"), 2000, .span_ns = 500, .count = 6,
	                               .mean = 0.25F, .peak = 0.5F },
	             0);
	thinning_add(thinning,
	             &(struct events){ name, name, text_of("b"), 1000, .span_ns = 0, .count = 1, .mean = 1,
	                               .peak = 1 },
	             0);
	thinning_add(thinning,
	             &(struct events){ name, name, text_of("c"), 1500, .span_ns = 0, .count = 3, .mean = 0.5F,
	                               .peak = 0.5F },
	             0);
	thinning_release(thinning, 0);
	assert_int_equal(gathered.n_runs, 1);
	assert_int_equal(gathered.last.count, 10);
	assert_int_equal(gathered.last.start_ns, 1000);
	assert_int_equal(gathered.last.span_ns, 1500);
	assert_true(fabsf(gathered.last.mean - 0.4F) < 1e-6F && gathered.last.peak == 1);
	assert_string_equal(gathered.note, "b");
	thinning_free(thinning);
}

static void thinning_loses_nothing_when_its_table_overflows(void **fixture)
{
	struct thinning *thinning = thinning_new(gather, NULL, 1);
	char type[16];

	(void)fixture;
	gathered = (struct gathered){ 0 };
	for (unsigned i = 0; i < 20000; i++) {
		snprintf(type, sizeof(type), "%u", i % 5000);
		thinning_add(thinning,
		             &(struct events){ .type = text_of(type),
		                               .source = text_of("x"),
		                               .start_ns = NS_PER_S,
		                               .count = 3 },
		             0);
	}
	thinning_release(thinning, 0);
	assert_true(gathered.count < 60000);
	thinning_release(thinning, NS_PER_S / 10);
	assert_int_equal(gathered.count, 60000);
	thinning_free(thinning);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(floods_of_every_shape_are_thinned_and_cost_the_quiet_nothing,
		                          free_state),
		cmocka_unit_test_teardown(a_long_delay_does_not_overfill_the_schedule, free_state),
		cmocka_unit_test_teardown(long_runs_that_fill_the_schedule_leave_room_for_the_quiet,
		                          free_state),
		cmocka_unit_test_teardown(the_loudest_is_thinned_first_and_only_while_it_floods, free_state),
		cmocka_unit_test_teardown(a_huge_count_is_no_load, free_state),
		cmocka_unit_test_teardown(a_receiver_that_is_behind_sheds_only_what_is_dear_to_thin,
		                          free_state),
		cmocka_unit_test_teardown(endless_types_get_a_bounded_share_of_a_receiver_that_keeps_up,
		                          free_state),
		cmocka_unit_test(plain_events_of_one_type_are_taken_together),
		cmocka_unit_test_teardown(an_event_that_is_late_twice_counts_once, free_state),
		cmocka_unit_test(a_thinned_run_keeps_count_mean_peak_and_note),
		cmocka_unit_test(thinning_loses_nothing_when_its_table_overflows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
