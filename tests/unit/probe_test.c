#include "probes/runner.h"

#include "tests/unit/heard.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

static struct probe probe;

static int start_probe(void **state)
{
	(void)state;
	memset(&probe, 0, sizeof(probe));
	outlet_open_stream(&probe.outlet, memfd_create("batches", 0), &probe_is_stopping);
	batcher_init(&probe.batcher, &probe.outlet, "host/test");
	heard_forget();
	return probe.outlet.fd < 0;
}

static void finish_probe(void)
{
	assert_int_equal(probe_finish(&probe, EXIT_DONE), EXIT_DONE);
	heard_add_stream(probe.outlet.fd);
	close(probe.outlet.fd);
	assert_int_equal(heard.n_faults, 0);
	assert_int_equal(heard.n_goodbyes, 1);
}

static void tick_at(int64_t time_ns)
{
	probe_tick(&probe, text_of("a"), time_ns, 0.5F, text_of(""));
}

static void count_from(const char *type, int64_t start_ns, uint64_t count)
{
	const struct events events = {
		.type = text_of(type), .start_ns = start_ns, .span_ns = 20 * NS_PER_MS, .count = count
	};

	probe_count(&probe, &events);
}

static void spans_follow_on_and_leave_out_idle_time(void **state)
{
	static const int64_t ticks_ms[] = { 100, 104, 107, 500 };
	static const int64_t starts_ms[] = { 100, 105, 500 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(ticks_ms); i++)
		tick_at(ticks_ms[i] * NS_PER_MS);
	finish_probe();
	assert_int_equal(heard.n_runs, COUNT_OF(starts_ms));
	for (size_t i = 0; i < COUNT_OF(starts_ms); i++) {
		assert_int_equal(heard.runs[i].batch.start_ns, starts_ms[i] * NS_PER_MS);
		assert_int_equal(heard.runs[i].batch.span_ns, BATCHER_SPAN_NS);
	}
}

static void ticks_out_of_order_keep_their_times(void **state)
{
	(void)state;
	tick_at(100 * NS_PER_MS);
	tick_at(99 * NS_PER_MS);
	tick_at(50 * NS_PER_MS);
	finish_probe();
	assert_int_equal(heard.n_runs, 2);
	assert_int_equal(heard_tick_ns(&heard.runs[0], 0), 99 * NS_PER_MS);
	assert_int_equal(heard_tick_ns(&heard.runs[0], 1), 100 * NS_PER_MS);
	assert_int_equal(heard_tick_ns(&heard.runs[1], 0), 50 * NS_PER_MS);
}

static void counts_of_one_interval_travel_together(void **state)
{
	(void)state;
	count_from("a", 0, 7);
	count_from("idle", 0, 0);
	count_from("b", 0, 9);
	count_from("a", 20 * NS_PER_MS, 1);
	finish_probe();
	assert_int_equal(heard.n_runs, 3);
	assert_int_equal(heard.runs[1].batch.sequence, 0);
	assert_int_equal(heard.runs[2].batch.sequence, 1);
	assert_int_equal(heard.runs[2].batch.span_ns, 20 * NS_PER_MS);
	assert_int_equal(heard_total("a").count, 8);
}

static void waiting_sends_a_span_that_has_ended(void **state)
{
	(void)state;
	tick_at(100 * NS_PER_MS);
	assert_int_equal(probe_span_end(&probe), 100 * NS_PER_MS + BATCHER_SPAN_NS);
	assert_true(probe_wait(&probe, clock_now_ns(), NULL, 0));
	assert_int_equal(probe_span_end(&probe), 0);
	finish_probe();
	assert_int_equal(heard_total("a").count, 1);
}

static void stacks_follow_a_span_with_its_times(void **state)
{
	static char pack[WIRE_DATAGRAM_MAX];
	uint8_t datagram[512];
	struct wire_batch batch;
	uint32_t size;

	(void)state;
	probe_stack(&probe, &(struct stack_sample){ .start_ns = 90 * NS_PER_MS, .weight_ns = 1 });
	count_from("a", 100 * NS_PER_MS, 1);
	assert_int_equal(probe_finish(&probe, EXIT_DONE), EXIT_DONE);
	lseek(probe.outlet.fd, 0, SEEK_SET);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(read(probe.outlet.fd, &size, sizeof(size)), sizeof(size));
		assert_int_equal(read(probe.outlet.fd, datagram, le32toh(size)), le32toh(size));
		assert_int_equal(wire_batch_decode(&batch, datagram, le32toh(size)), 0);
		assert_true(batch.start_ns == 100 * NS_PER_MS && batch.span_ns == 20 * NS_PER_MS);
		assert_int_equal(wire_batch_stacks(&batch, pack) > 0, i);
	}
	close(probe.outlet.fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(spans_follow_on_and_leave_out_idle_time, start_probe),
		cmocka_unit_test_setup(ticks_out_of_order_keep_their_times, start_probe),
		cmocka_unit_test_setup(counts_of_one_interval_travel_together, start_probe),
		cmocka_unit_test_setup(stacks_follow_a_span_with_its_times, start_probe),
		cmocka_unit_test_setup(waiting_sends_a_span_that_has_ended, start_probe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
