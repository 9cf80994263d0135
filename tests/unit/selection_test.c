/* Summarising relays, and a server's table of cogs behind them. */
#include "base/random.h"
#include "fleet/cogs.h"
#include "probes/relay/hub.h"
#include "probes/relay/selection.h"
#include "tests/unit/unit.h"
#include "wire/encoder.h"
#include "wire/sequence.h"

#include <stdio.h>

#define STEP_NS (500 * NS_PER_MS)
#define WATCHED "host-0"

enum { N_RELAYS = 20, HOSTS_EACH = 20, N_HOSTS = N_RELAYS * HOSTS_EACH, USUAL_COUNT = 10 };

struct host {
	size_t count; /* in a step */
	float quality;
	bool is_down;
	uint32_t sequence;
};

static struct {
	struct hub *hub[N_RELAYS];
	struct host host[N_HOSTS];
	struct cogs *cogs;
	int64_t now_ns;
	uint64_t random, n_sent, n_arrived, n_by_name, n_lost;
	struct quantiles sent, arrived;
	struct sequence sequence; /* of the first relay's totals */
	struct liveness liveness; /* of WATCHED */
	bool has_goodbye, is_first_rack_odd;
	char odd[WIRE_TEXT_MAX + 1];
	uint32_t n_sources;
	float usual;
} rig;

static void arrive(void *context, struct text source, const uint8_t *datagram, size_t size)
{
	struct wire_batch batch;

	(void)context;
	assert_in_range(size, 1, WIRE_DATAGRAM_REMOTE_MAX);
	assert_int_equal(wire_batch_decode(&batch, datagram, size), 0);
	rig.n_arrived += batch.n_events;
	rig.n_by_name += share_is_source(source) ? 0 : batch.n_events;
	if (text_equal(source, text_of("rack-0" SHARE_SOURCE_SUFFIX)))
		assert_true(sequence_accept(&rig.sequence, batch.sequence, batch.start_ns, &rig.n_lost));
	if (text_equal(source, text_of(WATCHED))) {
		liveness_hear(&rig.liveness, rig.now_ns, !batch.n_events);
		rig.has_goodbye = batch.goodbye;
	}
	cogs_merge_share(rig.cogs, &batch, (int64_t)batch.start_ns);
	for (struct wire_run run; wire_batch_next_run(&batch, &run);) {
		const struct events events = { run.type,
			                       source,
			                       .start_ns = (int64_t)batch.start_ns,
			                       .count = run.count,
			                       .span_ns = batch.span_ns,
			                       .mean = run.mean };
		const struct verdict verdict =
			cogs_observe(rig.cogs, tick_group_of(&events), rig.now_ns).verdict;

		quantiles_add(&rig.arrived, run.mean, run.mean, (float)run.count);
		if (!verdict.odd)
			continue;
		*(char *)mempcpy(rig.odd, source.bytes, source.length) = '\0';
		rig.is_first_rack_odd |= text_equal(source, text_of("rack-0" SHARE_SOURCE_SUFFIX));
		rig.n_sources = verdict.n_sources;
		rig.usual = verdict.odd->usual;
	}
}

static void send_batch(int index, const char *type, const char *detail)
{
	static const struct endpoint from = { .v4.sin_family = AF_INET, .size = sizeof(from.v4) };
	struct host *host = &rig.host[index];
	struct wire_tick ticks[10 * USUAL_COUNT];
	struct wire_run run = { text_of(type), host->count, .n_ticks = host->count,
		                .detail = text_of(detail) };
	struct wire_encoder encoder;
	uint8_t bytes[2048];
	char source[32];

	for (size_t i = 0; i < host->count; i++) {
		const float quality = host->quality + 0.2F * (float)(random_unit(&rig.random) - 0.5);

		ticks[i] = (struct wire_tick){ 0, quality };
		run.mean += quality / (float)host->count;
		run.peak = MAX(run.peak, quality);
		quantiles_add(&rig.sent, quality, quality, 1);
	}
	snprintf(source, sizeof(source), "host-%d", index);
	wire_encoder_init(&encoder, bytes, sizeof(bytes),
	                  &(struct wire_batch){ (uint64_t)index + 1, host->sequence++, text_of(source),
	                                        (uint64_t)(rig.now_ns - STEP_NS), .span_ns = STEP_NS });
	assert_int_equal(wire_encoder_add(&encoder, &run, ticks), 0);
	hub_take(rig.hub[index / HOSTS_EACH], bytes, wire_encoder_finish(&encoder), &from, rig.now_ns);
	rig.n_sent += host->count;
}

static void run_for(int seconds)
{
	for (const int64_t end_ns = rig.now_ns + seconds * NS_PER_S; rig.now_ns < end_ns;
	     rig.now_ns += STEP_NS / 10) {
		for (int i = 0; i < N_HOSTS && rig.now_ns % STEP_NS == 0; i++)
			if (!rig.host[i].is_down)
				send_batch(i, "db.query", "");
		for (int i = 0; i < N_RELAYS; i++)
			while (hub_turn(rig.hub[i], rig.now_ns) <= rig.now_ns)
				continue;
	}
}

static int start(void **state)
{
	(void)state;
	memset(&rig, 0, sizeof(rig));
	rig.now_ns = 1000 * NS_PER_S;
	rig.cogs = cogs_new(1);
	for (int i = 0; i < N_RELAYS; i++) {
		char name[32];

		snprintf(name, sizeof(name), "rack-%d", i);
		rig.hub[i] =
			hub_new(&(struct hub_settings){ .interval_ns = STEP_NS,
		                                        .output = { WIRE_DATAGRAM_REMOTE_MAX, arrive, NULL },
		                                        .totals_name = name,
		                                        .seed = (uint64_t)i });
	}
	for (int i = 0; i < N_HOSTS; i++)
		rig.host[i] = (struct host){ .count = USUAL_COUNT, .quality = 0.3F };
	run_for(4);
	return 0;
}

/* Whatever a case did, every event has arrived once. */
static int stop(void **state)
{
	(void)state;
	for (int i = 0; i < N_RELAYS; i++) {
		while (hub_finish_some(rig.hub[i], rig.now_ns))
			continue;
		hub_free(rig.hub[i]);
	}
	cogs_free(rig.cogs);
	return rig.n_arrived != rig.n_sent;
}

static void healthy_fleet_is_only_totals_with_its_percentiles(void **state)
{
	static const double shares[] = { 0.01, 0.5, 0.9, 0.99 };

	(void)state;
	run_for(10);
	assert_int_equal(rig.n_by_name, 0);
	assert_int_equal(cogs_length(rig.cogs), N_RELAYS);
	assert_string_equal(rig.odd, "");
	for (size_t i = 0; i < COUNT_OF(shares); i++)
		assert_float_equal(quantiles_at(&rig.arrived, shares[i]), quantiles_at(&rig.sent, shares[i]),
		                   0.002);
}

static void sick_host_is_judged_against_the_whole_fleet_and_returns_to_the_totals(void **state)
{
	(void)state;
	for (int i = 0; i < HOSTS_EACH; i++)
		rig.host[i].count = 3 * USUAL_COUNT / 2;
	rig.host[0].count = (size_t)8 * USUAL_COUNT;
	run_for(5);
	assert_string_equal(rig.odd, WATCHED);
	assert_in_range(rig.n_sources, N_HOSTS, N_HOSTS + 1);
	assert_float_equal(rig.usual, 2 * USUAL_COUNT, 1);

	rig.host[0].count = USUAL_COUNT;
	run_for(15);
	assert_true(rig.has_goodbye);
}

static void host_that_is_odd_only_in_its_rack_is_not_named(void **state)
{
	(void)state;
	for (int i = 0; i < N_HOSTS; i++)
		rig.host[i].quality = i && i < N_HOSTS / 2 ? 0.3F : 0.7F;
	run_for(10);
	assert_true(rig.liveness.is_heard);
	assert_string_equal(rig.odd, "");
}

static void sick_rack_is_named_by_its_totals(void **state)
{
	(void)state;
	for (int i = 0; i < HOSTS_EACH; i++)
		rig.host[i].quality = 0.8F;
	run_for(8);
	assert_true(rig.is_first_rack_odd);
}

static void lost_host_is_a_lasting_sender_that_falls_silent_and_comes_back(void **state)
{
	const int64_t down_ns = rig.now_ns;

	(void)state;
	rig.host[0].is_down = true;
	run_for(30);
	assert_true(rig.liveness.is_lasting && !rig.has_goodbye);
	assert_true(rig.liveness.last_ns + LIVENESS_LOST_NS - down_ns < 10 * NS_PER_S);

	rig.host[0].is_down = false;
	run_for(2);
	assert_true(rig.liveness.last_ns > down_ns + 30 * NS_PER_S && rig.has_goodbye);
}

static void short_silence_is_no_loss(void **state)
{
	(void)state;
	rig.host[0].is_down = true;
	run_for(2);
	assert_false(rig.liveness.is_heard);

	/* The gap may make it a suspect for a while. */
	rig.host[0].is_down = false;
	run_for(15);
	assert_true(!rig.liveness.is_heard || rig.has_goodbye);
}

static void source_of_a_rare_type_goes_by_name(void **state)
{
	(void)state;
	for (int i = 0; i < 5; i++) {
		send_batch(0, "log.error", "");
		run_for(1);
	}
	assert_non_null(cogs_find(rig.cogs, text_of("log.error"), text_of(WATCHED)));
}

static void lost_datagrams_show_as_a_gap_in_the_totals(void **state)
{
	(void)state;
	rig.host[1].sequence += 3;
	run_for(3);
	assert_int_equal(rig.n_lost, 3);
}

static void names_past_the_limits_are_still_counted(void **state)
{
	(void)state;
	for (int i = 0; i < 3000; i++) {
		char name[DETAIL_MAX];

		snprintf(name, sizeof(name), "%0*d", DETAIL_MAX - 1, i);
		send_batch(1, i % 2 ? name : "db.query", name);
	}
	run_for(1);
	assert_non_null(cogs_find(rig.cogs, text_of(RELAY_OTHER), text_of("rack-0" SHARE_SOURCE_SUFFIX)));
}

static bool decode(const uint8_t *bytes, size_t size, struct share *share)
{
	struct wire_batch batch;
	struct text type;

	assert_int_equal(wire_batch_decode(&batch, bytes, size), 0);
	assert_int_equal(batch.n_events, 7);
	return share_decode(share, &type, &batch) && text_equal(type, text_of("t"));
}

static void any_share_survives_the_wire_and_a_damaged_one_spares_the_events(void **state)
{
	uint64_t random = 1;

	(void)state;
	for (int round = 0; round < 2000; round++) {
		struct share sent = { .n_sources = (uint16_t)(random_next(&random) % UINT16_MAX + 1) };
		struct share got;
		struct wire_encoder encoder;
		uint8_t bytes[2048];

		for (int i = 0; i < SHARE_POINTS; i++) {
			sent.rate[i] = (float)exp2(40 * random_unit(&random) - 10);
			sent.quality[i] = (float)random_unit(&random);
		}
		wire_encoder_init(&encoder, bytes, sizeof(bytes),
		                  &(struct wire_batch){ .source = text_of("r" SHARE_SOURCE_SUFFIX) });
		wire_encoder_add(&encoder, &(struct wire_run){ .type = text_of("t"), .count = 7 }, NULL);

		const size_t at = wire_encoder_finish(&encoder);

		share_encode(&sent, bytes + at);
		assert_true(decode(bytes, at + SHARE_FIELD_SIZE, &got));
		assert_int_equal(got.n_sources, sent.n_sources);
		assert_memory_equal(got.rate, sent.rate, sizeof(sent.rate));
		assert_memory_equal(got.quality, sent.quality, sizeof(sent.quality));
		assert_false(decode(bytes, at + random_next(&random) % SHARE_FIELD_SIZE, &got));

		for (size_t i = WIRE_FIELD_HEAD_SIZE; i < SHARE_FIELD_SIZE; i++)
			bytes[at + i] = (uint8_t)random_next(&random);
		if (!decode(bytes, at + SHARE_FIELD_SIZE, &got))
			continue;
		for (int i = 0; i < SHARE_POINTS; i++)
			assert_true(got.rate[i] >= SHARE_RATE_MIN && got.rate[i] <= SHARE_RATE_MAX &&
			            got.quality[i] >= 0 && got.quality[i] <= 1);
	}
}

#define FLEET_TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		FLEET_TEST(healthy_fleet_is_only_totals_with_its_percentiles),
		FLEET_TEST(sick_host_is_judged_against_the_whole_fleet_and_returns_to_the_totals),
		FLEET_TEST(host_that_is_odd_only_in_its_rack_is_not_named),
		FLEET_TEST(sick_rack_is_named_by_its_totals),
		FLEET_TEST(lost_host_is_a_lasting_sender_that_falls_silent_and_comes_back),
		FLEET_TEST(short_silence_is_no_loss),
		FLEET_TEST(source_of_a_rare_type_goes_by_name),
		FLEET_TEST(lost_datagrams_show_as_a_gap_in_the_totals),
		FLEET_TEST(names_past_the_limits_are_still_counted),
		cmocka_unit_test(any_share_survives_the_wire_and_a_damaged_one_spares_the_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
