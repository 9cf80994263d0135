#include "base/random.h"
#include "probes/relay/hub.h"
#include "tests/unit/unit.h"
#include "wire/encoder.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdlib.h>

#define MS NS_PER_MS

enum { N_WATCHED = 4, N_TYPES = 40 };

struct total {
	uint64_t count;
	double sum;
	float peak;
	char note[WIRE_TEXT_MAX + 1];
};

/* What the next hop makes of the source "sN", whose types are "tN". */
struct watched {
	struct total type[N_TYPES];
	uint64_t sender, n_senders, n_lost, n_goodbyes, n_other, n_datagrams;
	struct sequence sequence;
	struct liveness liveness;
	int64_t longest_silence_ns, tick_ns;
	uint32_t shortest_span_ns[N_TYPES], longest_span_ns[N_TYPES];
};

static struct {
	struct hub *hub, *next; /* with next, the two are a chain */
	int64_t now_ns;
	struct endpoint from;
	struct watched watched[N_WATCHED];
	uint64_t n_events, n_of_other_source, n_datagrams, n_goodbyes;
} rig;

/* The N of "sN" or "tN", or -1. */
static int number_of(struct text name, char letter, int bound)
{
	char digits[8] = "";

	if (name.length < 2 || name.length > sizeof(digits) || name.bytes[0] != letter)
		return -1;
	memcpy(digits, name.bytes + 1, name.length - 1);

	const long number = strtol(digits, NULL, 10);

	return number < bound ? (int)number : -1;
}

static void add_to_total(struct total *total, const struct wire_run *run)
{
	if (!total->count || run->peak > total->peak) {
		total->peak = run->peak;
		*(char *)mempcpy(total->note, run->note.bytes, run->note.length) = '\0';
	}
	total->count = saturating_add(total->count, run->count);
	total->sum += (double)run->count * run->mean;
}

static void watch(struct watched *watched, struct wire_batch batch)
{
	struct wire_run run;

	if (batch.sender != watched->sender) {
		watched->sender = batch.sender;
		watched->n_senders++;
		watched->sequence = (struct sequence){ 0 };
		watched->liveness = (struct liveness){ 0 };
	} else {
		watched->longest_silence_ns =
			MAX(watched->longest_silence_ns, rig.now_ns - watched->liveness.last_ns);
	}
	assert_true(sequence_accept(&watched->sequence, batch.sequence, batch.start_ns, &watched->n_lost));
	liveness_hear(&watched->liveness, rig.now_ns, !batch.n_events);
	watched->n_goodbyes += batch.goodbye;
	watched->n_datagrams++;
	while (wire_batch_next_run(&batch, &run)) {
		const int type = number_of(run.type, 't', N_TYPES);

		watched->n_other += text_equal(run.type, text_of(RELAY_OTHER)) ? run.count : 0;
		if (run.n_ticks)
			watched->tick_ns = (int64_t)batch.start_ns + wire_run_tick(&run, 0).offset_ns;
		if (type < 0)
			continue;
		if (!watched->type[type].count || batch.span_ns < watched->shortest_span_ns[type])
			watched->shortest_span_ns[type] = batch.span_ns;
		watched->longest_span_ns[type] = MAX(watched->longest_span_ns[type], batch.span_ns);
		add_to_total(&watched->type[type], &run);
	}
}

static void arrive(void *context, struct text source, const uint8_t *datagram, size_t size)
{
	const int number = number_of(source, 's', N_WATCHED);
	struct wire_batch batch;

	(void)context;
	assert_in_range(size, 1, WIRE_DATAGRAM_REMOTE_MAX);
	assert_int_equal(wire_batch_decode(&batch, datagram, size), 0);
	assert_true(text_equal(batch.source, source));
	assert_int_equal(batch.start_ns + batch.span_ns, rig.now_ns);
	rig.n_events = saturating_add(rig.n_events, batch.n_events);
	rig.n_of_other_source += text_equal(source, text_of(RELAY_OTHER)) ? batch.n_events : 0;
	rig.n_goodbyes += batch.goodbye;
	rig.n_datagrams++;
	if (number >= 0)
		watch(&rig.watched[number], batch);
}

static void pass_to_next(void *context, struct text source, const uint8_t *datagram, size_t size)
{
	(void)context, (void)source;
	hub_take(rig.next, datagram, size, &rig.from, rig.now_ns);
}

static int stop(void **state)
{
	(void)state;
	hub_free(rig.hub);
	hub_free(rig.next);
	memset(&rig, 0, sizeof(rig));
	return 0;
}

static void start_chain(int64_t interval_ms, bool is_chain, uint64_t seed)
{
	struct hub_settings settings = {
		.interval_ns = interval_ms * MS,
		.output = { .capacity = WIRE_DATAGRAM_REMOTE_MAX, .send = arrive },
		.seed = random_next(&seed),
	};

	stop(NULL);
	rig.now_ns = 1000 * NS_PER_S + random_below(&seed, 1000) * MS;
	rig.from.v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = { htonl(0x0a000001) } };
	rig.from.size = sizeof(rig.from.v4);
	if (is_chain) {
		rig.next = hub_new(&settings);
		settings.output.send = pass_to_next;
		settings.seed++;
	}
	rig.hub = hub_new(&settings);
}

static void start(int64_t interval_ms)
{
	start_chain(interval_ms, false, 1);
}

static void wait_ms(int64_t ms)
{
	while (ms--) {
		rig.now_ns += MS;
		hub_turn(rig.hub, rig.now_ns);
		if (rig.next)
			hub_turn(rig.next, rig.now_ns);
	}
}

static void finish(void)
{
	while (hub_finish_some(rig.hub, rig.now_ns))
		continue;
	while (rig.next && hub_finish_some(rig.next, rig.now_ns))
		continue;
}

static struct text name_of(char out[16], char letter, uint64_t number)
{
	snprintf(out, 16, "%c%u", letter, (unsigned)number);
	return text_of(out);
}

struct message {
	uint64_t sender, source, type, count;
	uint32_t sequence, span_ms;
	float mean, peak;
	const char *note;
	bool goodbye, is_for_source;
};

static void tell(struct message message)
{
	uint8_t datagram[WIRE_ENCODER_CAPACITY_MIN];
	struct wire_encoder encoder;
	char source[16];
	char type[16];
	const struct wire_batch batch = {
		.sender = message.sender,
		.sequence = message.sequence,
		.source = name_of(source, 's', message.source),
		.start_ns = (uint64_t)message.sequence * MS,
		.span_ns = message.span_ms * (uint32_t)MS,
		.goodbye = message.goodbye,
		.is_for_source = message.is_for_source,
	};
	const struct wire_run run = {
		.type = name_of(type, 't', message.type),
		.count = message.count,
		.mean = message.mean,
		.peak = message.peak,
		.note = text_of(message.note ? message.note : ""),
	};

	wire_encoder_init(&encoder, datagram, sizeof(datagram), &batch);
	if (run.count)
		wire_encoder_add(&encoder, &run, NULL);
	hub_take(rig.hub, datagram, wire_encoder_finish(&encoder), &rig.from, rig.now_ns);
}

#define TELL(...) tell((struct message){ __VA_ARGS__ })

/* Heartbeats as a probe sends them. Returns the next sequence number. */
static uint32_t live(uint64_t sender, uint32_t sequence, int n_beats)
{
	for (int i = 0; i < n_beats; i++) {
		wait_ms(i ? 900 : 0);
		TELL(.sender = sender, .sequence = sequence++);
	}
	return sequence;
}

static void check_bad_wire(int64_t interval_ms, bool is_chain, uint64_t seed)
{
	enum { N_SENDERS = 3 * N_WATCHED, N_ROUNDS = 400, DELAYS = 16 };
	static struct total expected[N_WATCHED][N_TYPES];
	static char notes[N_ROUNDS * N_SENDERS][100];
	struct message held[DELAYS][2 * DELAYS * N_SENDERS];
	size_t n_held[DELAYS] = { 0 };
	uint64_t n_lost[N_WATCHED] = { 0 };
	uint64_t n_duplicates = 0;

	memset(expected, 0, sizeof(expected));
	start_chain(interval_ms, is_chain, seed);
	for (uint32_t round = 0; round < N_ROUNDS + DELAYS; round++) {
		for (uint32_t sender = 0; sender < N_SENDERS && round < N_ROUNDS; sender++) {
			const uint32_t index = round * N_SENDERS + sender;
			const bool is_end = !round || round == N_ROUNDS - 1;
			const uint32_t n_copies =
				is_end || random_below(&seed, 4) ? 1 : 2 * random_below(&seed, 2);
			/* No two peaks are equal, so each has one right note. */
			const float peak = 0.5F + (float)(index * 1237 % 8192) / 16384;
			const struct message message = {
				.sender = sender,
				.sequence = round,
				.source = sender % N_WATCHED,
				.type = random_below(&seed, N_TYPES),
				.count = 1 + random_below(&seed, 1000),
				.span_ms = 5,
				.mean = (float)random_unit(&seed) / 2,
				.peak = peak,
				.note = notes[index],
				.goodbye = round == N_ROUNDS - 1,
			};

			snprintf(notes[index], sizeof(notes[index]), "%*u", (int)random_below(&seed, 90),
			         index);
			n_lost[message.source] += !n_copies;
			n_duplicates += n_copies == 2;
			if (n_copies)
				add_to_total(&expected[message.source][message.type],
				             &(struct wire_run){ .count = message.count,
				                                 .mean = message.mean,
				                                 .peak = peak,
				                                 .note = text_of(message.note) });
			for (uint32_t copy = 0; copy < n_copies; copy++) {
				const uint32_t at =
					(round + (round ? random_below(&seed, DELAYS) : 0)) % DELAYS;

				held[at][n_held[at]++] = message;
			}
		}
		while (n_held[round % DELAYS])
			tell(held[round % DELAYS][--n_held[round % DELAYS]]);
		wait_ms(5);
	}
	wait_ms(4000);
	assert_int_equal(hub_n_sources(rig.hub), 0);
	assert_int_equal(hub_counts(rig.hub)->duplicates, n_duplicates);
	for (int source = 0; source < N_WATCHED; source++) {
		const struct watched *watched = &rig.watched[source];

		assert_int_equal(watched->n_senders, 1);
		assert_int_equal(watched->n_goodbyes, 1);
		assert_int_equal(watched->n_lost, n_lost[source]);
		for (int type = 0; type < N_TYPES; type++) {
			const struct total *want = &expected[source][type];

			assert_int_equal(watched->type[type].count, want->count);
			assert_true(fabs(watched->type[type].sum - want->sum) <= 1e-5 * want->sum);
			assert_float_equal(watched->type[type].peak, want->peak, 0);
			assert_string_equal(watched->type[type].note, want->note);
		}
	}
}

static void totals_and_loss_are_exact_behind_a_bad_wire(void **state)
{
	static const int64_t intervals_ms[] = { 10, 77, 500, 1000 };

	(void)state;
	for (uint64_t seed = 0; seed < 32; seed++)
		check_bad_wire(intervals_ms[seed % 4], seed / 4 % 2, seed);
}

static void loss_is_told_from_endless_reordering(void **state)
{
	enum { N_SENT = 4000, LAG = 7 };

	(void)state;
	start(100);
	/* At every moment, several odd numbers are missing. */
	for (uint32_t i = 0; i <= N_SENT + LAG; i += 2) {
		if (i < N_SENT && i != N_SENT / 2)
			TELL(.sequence = i, .count = 1);
		if (i > LAG)
			TELL(.sequence = i - LAG, .count = 1);
		wait_ms(5);
	}
	/* The one true loss shows without waiting for a calm. */
	assert_int_equal(rig.watched[0].n_lost, 1);
	finish();
	assert_int_equal(rig.n_events, N_SENT - 1);
	assert_int_equal(rig.watched[0].n_lost, 1);
}

static void counts_saturate_and_the_mean_stays_true(void **state)
{
	(void)state;
	start(500);
	for (uint32_t i = 0; i < 4; i++)
		TELL(.sequence = i, .count = UINT64_C(1) << 63, .mean = i ? 0 : 1, .peak = 1);
	finish();
	assert_int_equal(rig.watched[0].type[0].count, UINT64_MAX);
	assert_true(fabs(rig.watched[0].type[0].sum / 0x1p64 - 0.25) < 1e-6);
}

static void a_dead_source_falls_silent_in_time_and_returns_as_the_same_sender(void **state)
{
	const struct watched *watched = &rig.watched[0];

	(void)state;
	for (uint64_t seed = 0; seed < 200; seed++) {
		start_chain(10 + random_below(&(uint64_t){ seed }, 991), false, seed);

		const uint32_t sequence = live(1, 0, 2 + (int)(seed % 5));
		const int64_t died_ns = rig.now_ns;

		wait_ms(4000);
		assert_true(watched->liveness.is_lasting);
		assert_in_range(watched->longest_silence_ns, 1, 1012 * MS);
		assert_true(watched->liveness.last_ns <= died_ns + LIVENESS_RELAY_NS);
		assert_int_equal(watched->n_goodbyes, 0);
		TELL(.sender = 1, .sequence = live(1, sequence + 3, 2), .goodbye = true);
		wait_ms(2000);
		assert_int_equal(watched->n_senders, 1);
		assert_int_equal(watched->n_lost, 3);
		assert_int_equal(watched->n_goodbyes, 1);
	}
}

static void a_busy_source_shows_that_it_is_lasting(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 50; seed++) {
		start_chain(500, false, seed);
		for (uint32_t i = 0; i < 10; i++) {
			TELL(.sequence = i, .count = i ? 2 : 0);
			wait_ms(100);
		}
		wait_ms(10000);
		assert_true(rig.watched[0].liveness.is_lasting);
		assert_int_equal(rig.n_goodbyes, 0);
		assert_int_equal(hub_turn(rig.hub, rig.now_ns), HUB_NEVER);
	}
}

static void one_offs_and_plain_senders_get_a_goodbye(void **state)
{
	static const uint8_t plain[8] = { 1 };

	(void)state;
	start(500);
	TELL(.count = 5);
	for (int i = 0; i < 40; i++) {
		hub_take(rig.hub, plain, sizeof(plain), &rig.from, rig.now_ns);
		wait_ms(100);
	}
	assert_int_equal(rig.n_goodbyes, 1);
	wait_ms(2000);
	assert_int_equal(rig.n_goodbyes, 2);
	assert_int_equal(rig.n_events, 45);
}

static void a_late_duplicate_does_not_bring_a_source_back(void **state)
{
	(void)state;
	start(500);
	TELL(.count = 5, .goodbye = true);
	wait_ms(5000);
	TELL(.count = 5, .goodbye = true);
	assert_int_equal(hub_n_sources(rig.hub), 0);
	assert_int_equal(rig.n_events, 5);
}

static void a_restarted_probe_that_leaves_cleanly_gets_a_goodbye(void **state)
{
	(void)state;
	start(500);
	live(1, 0, 3);
	TELL(.sender = 2, .sequence = live(2, 0, 4), .goodbye = true);
	wait_ms(500);
	assert_int_equal(rig.n_goodbyes, 1);
}

static void a_goodbye_for_the_source_stands_for_a_silent_sender(void **state)
{
	(void)state;
	start(500);
	live(1, 0, 3);
	TELL(.sender = 2, .goodbye = true, .is_for_source = true);
	wait_ms(3000);
	assert_int_equal(rig.n_goodbyes, 1);
}

static void neither_a_one_off_nor_an_exit_hides_a_death(void **state)
{
	(void)state;
	start(500);
	live(1, 0, 3);
	wait_ms(1000);
	TELL(.sender = 2, .count = 1, .goodbye = true);
	wait_ms(1000);
	TELL(.sender = 4, .count = 1, .goodbye = true);
	TELL(.sender = 3, .source = 1, .count = 1);
	finish();
	assert_int_equal(rig.n_events, 3);
	assert_int_equal(rig.watched[0].n_goodbyes, 0);
	assert_int_equal(rig.watched[1].n_goodbyes, 1);
}

static void spans_leave_out_idle_time_and_keep_a_slow_senders_length(void **state)
{
	const struct watched *watched = &rig.watched[0];

	(void)state;
	start(200);
	for (uint32_t i = 0; i < 6; i++) {
		TELL(.sender = 1, .sequence = i, .count = 9, .span_ms = 5);
		TELL(.sender = 2, .sequence = i, .count = 9, .span_ms = 1000, .type = 1);
		wait_ms(1000);
	}
	assert_int_equal(watched->shortest_span_ns[0], 200 * MS);
	assert_int_equal(watched->longest_span_ns[0], 200 * MS);
	assert_int_equal(watched->shortest_span_ns[1], 1000 * MS);
	assert_int_equal(watched->longest_span_ns[1], 1000 * MS);
	assert_int_equal(rig.n_events, 108);
}

static void a_lone_event_keeps_its_time(void **state)
{
	(void)state;
	start(500);
	for (uint32_t i = 0; i < 20; i++) {
		const int64_t sent_ns = rig.now_ns;

		TELL(.sequence = i, .count = 1);
		wait_ms(733);
		assert_int_equal(rig.watched[0].tick_ns, sent_ns);
	}
}

static void turns_are_spread_even_after_a_stall(void **state)
{
	enum { N_SOURCES = 10000 };

	(void)state;
	start(500);
	for (uint32_t round = 0; round < 2; round++) {
		rig.now_ns += round * 1100 * MS;
		for (uint64_t i = 0; i < N_SOURCES; i++)
			TELL(.sender = i, .sequence = round, .source = i, .count = 2);
		for (int ms = 0; ms < 500; ms++) {
			const uint64_t before = rig.n_datagrams;

			wait_ms(1);
			assert_in_range(rig.n_datagrams - before, 0, round ? 110 : 45);
		}
		assert_int_equal(rig.n_events, 2 * N_SOURCES * (round + 1));
	}
}

static void types_past_the_limits_are_counted_as_other(void **state)
{
	enum { N_FLOODS = SUMMARY_POOL_MAX / SUMMARY_TYPES_MAX };
	const struct relay_counts *counts;
	uint32_t sequence = 0;

	(void)state;
	start(500);
	counts = hub_counts(rig.hub);
	for (uint64_t flood = 0; flood < N_FLOODS; flood++)
		for (uint64_t type = 0; type < SUMMARY_TYPES_MAX; type++)
			TELL(.sender = 9, .sequence = sequence++, .source = flood ? 100 + flood : 0,
			     .type = type, .count = 1);
	assert_int_equal(counts->renamed, 0);
	for (uint64_t type = 0; type < SUMMARY_TYPES_ASSURED + 3; type++)
		TELL(.sender = 1, .sequence = (uint32_t)type, .source = 1, .type = type, .count = 1);
	assert_int_equal(counts->renamed, 3);
	wait_ms(6000);
	assert_int_equal(hub_n_types(rig.hub), 0);
	for (uint64_t type = 0; type < SUMMARY_TYPES_MAX + 5; type++)
		TELL(.sender = 2, .sequence = (uint32_t)type, .source = 2, .type = type, .count = 1);
	TELL(.sender = 2, .sequence = SUMMARY_TYPES_MAX + 5, .source = 2, .count = 1);
	assert_int_equal(hub_n_types(rig.hub), SUMMARY_TYPES_MAX + 1);
	finish();
	assert_int_equal(rig.watched[0].n_other, 0);
	assert_int_equal(rig.watched[1].n_other, 3);
	assert_int_equal(rig.watched[2].n_other, 5);
	assert_int_equal(rig.watched[2].type[0].count, 2);
	assert_int_equal(rig.n_events, counts->received);
}

static void a_host_with_endless_sources_leaves_room_for_others(void **state)
{
	uint64_t source = 100;

	(void)state;
	start(500);
	for (int i = 0; i < HUB_SOURCES_OPEN; i++, source++)
		TELL(.sender = source, .source = source, .count = 1);
	assert_int_equal(hub_counts(rig.hub)->renamed, 0);
	for (int i = 0; i < 10000; i++, source++)
		TELL(.sender = source, .source = source, .count = 1);
	assert_int_equal(hub_counts(rig.hub)->renamed, 10000);
	rig.from.v4.sin_addr.s_addr = htonl(0x0a000002);
	TELL(.source = 0, .count = 1);
	for (uint32_t host = 0; host < 10000; host++, source++) {
		rig.from.v4.sin_addr.s_addr = htonl(0x0b000000 + host);
		TELL(.sender = source, .source = source, .count = 1);
	}
	assert_int_equal(hub_n_sources(rig.hub), HUB_SOURCES_MAX);
	finish();
	assert_int_equal(rig.watched[0].type[0].count, 1);
	assert_int_equal(rig.n_events, HUB_SOURCES_OPEN + 20001);
	assert_int_equal(rig.n_of_other_source, rig.n_events - (HUB_SOURCES_MAX - 1));
	assert_int_equal(rig.n_of_other_source, hub_counts(rig.hub)->renamed);
}

static void endless_senders_push_out_no_live_one(void **state)
{
	enum { N_FLOOD = 3 * INPUTS_MAX };

	(void)state;
	start(500);
	TELL(.count = 1);
	/* First under one source, and then under enough to fill the table with live ones. */
	for (uint64_t i = 1; i <= N_FLOOD; i++)
		TELL(.sender = i, .source = 1, .count = 1);
	TELL(.sender = UINT64_MAX, .source = 2, .count = 1);
	for (uint64_t i = 1; i <= N_FLOOD; i++)
		TELL(.sender = N_FLOOD + i, .source = 100 + i % 100, .count = 1);
	TELL(.count = 1);
	TELL(.sender = UINT64_MAX, .source = 2, .count = 1);
	wait_ms(2000);
	assert_int_equal(hub_counts(rig.hub)->duplicates, 2);
	assert_int_equal(rig.n_events, 2 * N_FLOOD + 2);
	assert_int_equal(hub_n_sources(rig.hub), 0);
}

enum { RING_MAX = WIRE_PATH_MAX };

static struct hub *ring[RING_MAX];

static void pass_to(void *next, struct text source, const uint8_t *datagram, size_t size)
{
	struct hub *hub = *(struct hub **)next;

	if (hub)
		hub_take(hub, datagram, size, &rig.from, rig.now_ns);
	else
		arrive(NULL, source, datagram, size);
}

static struct hub *relay_to(struct hub **next, uint64_t seed)
{
	return hub_new(&(struct hub_settings){ .interval_ns = (int64_t)(100 + seed % 3 * 200) * MS,
	                                       .output = { WIRE_DATAGRAM_REMOTE_MAX, pass_to, next },
	                                       .seed = seed });
}

/* Keeps what a relay sends to itself until its turn is over, as a socket does. */
static struct {
	size_t n_waiting, size[8];
	uint8_t bytes[8][WIRE_DATAGRAM_REMOTE_MAX];
} closing_link;

static void pass_later(void *context, struct text source, const uint8_t *datagram, size_t size)
{
	(void)context, (void)source;
	assert_true(closing_link.n_waiting < COUNT_OF(closing_link.size));
	memcpy(closing_link.bytes[closing_link.n_waiting], datagram, size);
	closing_link.size[closing_link.n_waiting++] = size;
}

static void turn_ring(size_t length, int64_t ms)
{
	while (ms--) {
		wait_ms(1);
		for (size_t i = 0; i < length; i++)
			hub_turn(ring[i], rig.now_ns);
		for (size_t i = 0; i < closing_link.n_waiting; i++)
			hub_take(ring[0], closing_link.bytes[i], closing_link.size[i], &rig.from, rig.now_ns);
		closing_link.n_waiting = 0;
	}
}

/* The rig's relay stands outside the ring, and feeds it. */
static void start_ring(size_t length)
{
	start(500);
	hub_free(rig.hub);
	rig.hub = relay_to(&ring[0], 100);
	for (size_t i = 0; i + 1 < length; i++)
		ring[i] = relay_to(&ring[i + 1], i);
	ring[length - 1] =
		hub_new(&(struct hub_settings){ .interval_ns = 500 * MS,
	                                        .output = { WIRE_DATAGRAM_REMOTE_MAX, pass_later, NULL },
	                                        .seed = 99 });
}

static void events_go_round_a_ring_once_and_then_all_is_quiet(void **state)
{
	(void)state;
	for (size_t length = 1; length <= RING_MAX; length++) {
		start_ring(length);
		for (uint32_t i = 0; i < 20; i++) {
			TELL(.sequence = i, .count = i < 10 ? 7 : 0, .goodbye = i == 19);
			turn_ring(length, 500);
		}
		turn_ring(length, 20000);
		assert_non_null(hub_looped_from(ring[0]));
		assert_null(hub_looped_from(rig.hub));
		for (size_t i = 0; i < length; i++) {
			assert_int_equal(hub_counts(ring[i])->received, 70);
			assert_int_equal(hub_n_sources(ring[i]), 0);
			hub_free(ring[i]);
		}
	}
}

static void a_path_keeps_the_nearest_relays_and_forgets_silent_ones(void **state)
{
	struct upstream upstream = { 0 };

	(void)state;
	upstream_hear(&upstream, &(struct wire_path){ 8, { 1, 2, 3, 4, 5, 6, 7, 8 } }, 0);
	upstream_hear(&upstream, &(struct wire_path){ 2, { 9, 2 } }, NS_PER_S);

	const struct wire_path full = upstream_path(&upstream, 50, NS_PER_S);

	assert_memory_equal(&full, (&(struct wire_path){ 8, { 50, 9, 2, 1, 3, 4, 5, 6 } }), sizeof(full));
	assert_int_equal(upstream_path(&upstream, 50, 4 * NS_PER_S).length, 3);
	assert_int_equal(upstream_path(&upstream, 50, 5 * NS_PER_S).length, 1);
}

#define CASE(name) cmocka_unit_test_teardown(name, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(totals_and_loss_are_exact_behind_a_bad_wire),
		CASE(loss_is_told_from_endless_reordering),
		CASE(counts_saturate_and_the_mean_stays_true),
		CASE(a_dead_source_falls_silent_in_time_and_returns_as_the_same_sender),
		CASE(a_busy_source_shows_that_it_is_lasting),
		CASE(one_offs_and_plain_senders_get_a_goodbye),
		CASE(a_late_duplicate_does_not_bring_a_source_back),
		CASE(a_restarted_probe_that_leaves_cleanly_gets_a_goodbye),
		CASE(a_goodbye_for_the_source_stands_for_a_silent_sender),
		CASE(neither_a_one_off_nor_an_exit_hides_a_death),
		CASE(spans_leave_out_idle_time_and_keep_a_slow_senders_length),
		CASE(a_lone_event_keeps_its_time),
		CASE(turns_are_spread_even_after_a_stall),
		CASE(types_past_the_limits_are_counted_as_other),
		CASE(a_host_with_endless_sources_leaves_room_for_others),
		CASE(endless_senders_push_out_no_live_one),
		CASE(events_go_round_a_ring_once_and_then_all_is_quiet),
		CASE(a_path_keeps_the_nearest_relays_and_forgets_silent_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
