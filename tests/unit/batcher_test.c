#include "lib/batcher.h"

#include "base/random.h"
#include "lib/run_builder.h"
#include "tests/unit/heard.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

static struct outlet outlet;
static struct batcher batcher;

static int set_up(void **state)
{
	static const volatile sig_atomic_t never;

	(void)state;
	outlet_open_stream(&outlet, memfd_create("batches", 0), &never);
	outlet.capacity = WIRE_DATAGRAM_REMOTE_MAX;
	batcher_init(&batcher, &outlet, "host/test");
	batcher.random = 1;
	return outlet.fd < 0;
}

static int tear_down(void **state)
{
	(void)state;
	batcher_clear(&batcher);
	return close(outlet.fd);
}

static void listen_back(void)
{
	heard_forget();
	heard_add_stream(outlet.fd);
	assert_int_equal(heard.n_faults, 0);
	assert_true(heard.largest_datagram <= WIRE_DATAGRAM_REMOTE_MAX);
}

static void tick(const char *type, int64_t time_ns, float quality, const char *note)
{
	batcher_tick(&batcher, text_of(type), time_ns, quality, text_of(note));
}

static void send_steady_second(int64_t rate)
{
	int64_t index = 0;

	for (int64_t start_ns = 0; start_ns < NS_PER_S; start_ns += BATCHER_SPAN_NS) {
		for (; index * NS_PER_S / rate < start_ns + BATCHER_SPAN_NS; index++)
			tick("a", index * NS_PER_S / rate, 0.5F, "");
		batcher_send(&batcher, start_ns, start_ns + BATCHER_SPAN_NS);
	}
	listen_back();
}

static void run_has_ticks_in_order_and_the_note_of_its_peak(void **state)
{
	(void)state;
	tick("a", 1300, 0.25F, "low");
	tick("a", 1100, 1, "high");
	tick("a", 1200, 0.25F, "low");
	batcher_send(&batcher, 1000, 2000);
	listen_back();
	assert_int_equal(heard.n_runs, 1);
	assert_true(heard_total("a").mean == 0.5 && heard_total("a").peak == 1);
	assert_true(text_equal(heard.runs[0].run.note, text_of("high")));
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(heard_tick_ns(&heard.runs[0], i), 1100 + 100 * i);
}

static void wild_times_and_qualities_are_brought_in(void **state)
{
	(void)state;
	tick("a", 5, NAN, "");
	tick("a", 9000, INFINITY, "");
	tick("", 1500, 1, "");
	batcher_send(&batcher, 1000, 2000);
	listen_back();
	assert_int_equal(heard.n_runs, 1);
	assert_int_equal(heard_tick_ns(&heard.runs[0], 0), 1000);
	assert_int_equal(heard_tick_ns(&heard.runs[0], 1), 1999);
	assert_true(heard_total("a").mean == 0.5);
}

static void full_budget_keeps_every_tick(void **state)
{
	(void)state;
	send_steady_second(WIRE_TICKS_PER_S_MAX);
	assert_int_equal(heard_total("a").n_ticks, WIRE_TICKS_PER_S_MAX);
}

static void run_over_budget_has_one_tick_at_no_fixed_place(void **state)
{
	size_t n_early = 0;

	(void)state;
	send_steady_second(100000);
	assert_int_equal(heard_total("a").count, 100000);
	assert_int_equal(heard.n_runs, 200);
	for (size_t i = 0; i < heard.n_runs; i++) {
		assert_int_equal(heard.runs[i].run.n_ticks, 1);
		n_early += wire_run_tick(&heard.runs[i].run, 0).offset_ns < BATCHER_SPAN_NS / 2;
	}
	assert_in_range(n_early, 70, 130);
}

static void stream_just_over_budget_does_not_flutter(void **state)
{
	(void)state;
	send_steady_second(22000);
	for (size_t i = heard.n_runs - 150; i < heard.n_runs; i++)
		assert_int_equal(heard.runs[i].run.n_ticks, 1);
}

static void long_run_is_cut_into_disjoint_spans(void **state)
{
	uint64_t end_ns = 0;
	int64_t index = 0;

	(void)state;
	for (int64_t i = 0; i < 400; i++)
		tick("a", i * 10000, i == 200 ? 1 : 0, "peak");
	batcher_send(&batcher, 0, BATCHER_SPAN_NS);
	listen_back();
	assert_int_equal(heard.n_runs, 3);
	for (const struct heard_run *piece = heard.runs; piece < heard.runs + heard.n_runs; piece++) {
		assert_int_equal(piece->batch.start_ns, end_ns);
		assert_int_equal(piece->run.note.length > 0, piece->run.peak == 1);
		end_ns += piece->batch.span_ns;
		for (size_t i = 0; i < piece->run.n_ticks; i++)
			assert_int_equal(heard_tick_ns(piece, i), 10000 * index++);
	}
	assert_int_equal(index, 400);
	assert_int_equal(end_ns, BATCHER_SPAN_NS);
}

static void counts_saturate(void **state)
{
	const struct events half = { .type = text_of("a"), .count = UINT64_C(1) << 63 };

	(void)state;
	batcher_count(&batcher, &half);
	batcher_count(&batcher, &half);
	batcher_send(&batcher, 0, BATCHER_SPAN_NS);
	listen_back();
	assert_int_equal(heard_total("a").count, UINT64_MAX);
}

static void idle_sender_is_heard_every_second(void **state)
{
	(void)state;
	for (int64_t now_ns = 0; now_ns <= 3 * NS_PER_S; now_ns += BATCHER_SPAN_NS) {
		batcher_send(&batcher, now_ns, now_ns + BATCHER_SPAN_NS);
		batcher_keep_alive(&batcher, now_ns);
	}
	listen_back();
	assert_int_equal(heard.n_datagrams, 4);
	assert_int_equal(heard.n_runs + heard.n_goodbyes, 0);
}

static void any_mixture_keeps_counts_and_peaks(void **state)
{
	enum { N_TYPES = 12 };
	char types[N_TYPES][WIRE_TEXT_MAX + 1] = { "" };
	char note[2 * WIRE_TEXT_MAX] = "";
	struct heard_total expected[N_TYPES] = { 0 };
	uint64_t random = 7;

	(void)state;
	memset(note, 'n', sizeof(note) - 1);
	for (size_t i = 0; i < N_TYPES; i++)
		memset(types[i], 't', WIRE_TEXT_MAX - 23 * i);
	for (int64_t start_ns = 0; start_ns < NS_PER_S; start_ns += BATCHER_SPAN_NS) {
		for (uint32_t left = random_below(&random, 1500); left; left--) {
			const uint32_t i = random_below(&random, 1 + random_below(&random, N_TYPES));
			const float quality = (float)random_unit(&random);
			const uint32_t n_counted = random_below(&random, 300) ? 0 : random_below(&random, 99);

			if (n_counted)
				batcher_count(&batcher, &(struct events){ .type = text_of(types[i]),
				                                          .count = n_counted,
				                                          .peak = quality });
			else
				tick(types[i], start_ns + random_below(&random, BATCHER_SPAN_NS), quality,
				     note);
			expected[i].count += MAX(n_counted, 1);
			expected[i].peak = fmaxf(expected[i].peak, quality);
		}
		batcher_send(&batcher, start_ns, start_ns + BATCHER_SPAN_NS);
	}
	listen_back();
	for (size_t i = 0; i < N_TYPES; i++) {
		assert_int_equal(heard_total(types[i]).count, expected[i].count);
		assert_true(heard_total(types[i]).peak == expected[i].peak);
		assert_true(heard_total(types[i]).n_ticks <= WIRE_TICKS_PER_S_MAX);
	}
}

static void room_for_a_burst_is_given_back(void **state)
{
	(void)state;
	for (int64_t i = 0; i < RUN_BUILDER_TICKS_MAX; i++)
		tick("a", i, 0.5F, "");

	const struct run_builder *builder = batcher.first;

	assert_int_equal(builder->ticks_capacity, RUN_BUILDER_TICKS_MAX);
	batcher_send(&batcher, 0, BATCHER_SPAN_NS);
	assert_int_equal(builder->ticks_capacity, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void tick_about(const char *detail, int64_t time_ns)
{
	batcher_event(&batcher, &(struct single_event){ .type = text_of("a"),
	                                                .detail = text_of(detail),
	                                                .time_ns = time_ns,
	                                                .quality = 0.5F,
	                                                .unit = UNIT_DURATION });
}

static void details_share_their_type_s_tick_budget(void **state)
{
	static const char *const details[] = { "", "/users/1", "/users/2", "/cart" };
	enum { RATE = 2 * WIRE_TICKS_PER_S_MAX, PER_SPAN = RATE / 200 };

	(void)state;
	for (int64_t i = 1; i <= RATE; i++) {
		tick_about(details[i % 4], i * NS_PER_S / RATE - 1);
		if (i % PER_SPAN == 0)
			batcher_send(&batcher, (i - PER_SPAN) * NS_PER_S / RATE, i * NS_PER_S / RATE);
	}
	listen_back();
	assert_int_equal(heard_total_of_detail("a", "").count, RATE / 4);
	assert_int_equal(heard_total_of_detail("a", "/users/{id}").count, RATE / 2);
	assert_int_equal(heard_total("a").units, 1 << UNIT_DURATION);
	assert_in_range(heard_total("a").n_ticks, 3 * 200, 3 * 200 + 4 * PER_SPAN);
}

static void busy_latecomer_gets_its_name_among_endless_details(void **state)
{
	enum { N_SPANS = 100, PER_SPAN = 100 };
	char detail[2 * DETAIL_MAX];

	(void)state;
	for (int64_t span = 0; span < N_SPANS; span++) {
		for (int i = 0; i < PER_SPAN; i++) {
			snprintf(detail, sizeof(detail), "%d-%d-%*d", (int)span, i, 3 * i, 0);
			tick_about(span >= N_SPANS / 2 && i % 50 == 0 ? "late" : detail,
			           span * BATCHER_SPAN_NS);
		}
		batcher_send(&batcher, span * BATCHER_SPAN_NS, (span + 1) * BATCHER_SPAN_NS);
	}
	listen_back();
	assert_int_equal(heard_total("a").count, N_SPANS * PER_SPAN);
	assert_in_range(heard_total_of_detail("a", "late").count, 90, 100);
	assert_true(heard_total_of_detail("a", "other").count >= N_SPANS * PER_SPAN - 64 - 100);
	assert_int_equal(batcher.n_builders, 1 + 64 + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(run_has_ticks_in_order_and_the_note_of_its_peak),
		CASE(wild_times_and_qualities_are_brought_in),
		CASE(full_budget_keeps_every_tick),
		CASE(run_over_budget_has_one_tick_at_no_fixed_place),
		CASE(stream_just_over_budget_does_not_flutter),
		CASE(long_run_is_cut_into_disjoint_spans),
		CASE(counts_saturate),
		CASE(room_for_a_burst_is_given_back),
		CASE(idle_sender_is_heard_every_second),
		CASE(any_mixture_keeps_counts_and_peaks),
		cmocka_unit_test_setup_teardown(details_share_their_type_s_tick_budget, set_up, tear_down),
		cmocka_unit_test_setup_teardown(busy_latecomer_gets_its_name_among_endless_details, set_up,
		                                tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
