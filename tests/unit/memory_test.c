#include "unit.h"

#include "base/random.h"
#include "score/memory/memory.h"
#include "score/memory/memory_saver.h"
#include "score/score.h"
#include "wire/stack_pack.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define START_NS (7 * NS_PER_S)
#define EPOCH_NS (INT64_C(1717156800) * NS_PER_S)
#define STEP_NS (2 * NS_PER_MS)
#define SPIKE_NS (100 * NS_PER_S)

enum { LIMIT = MEMORY_MIB_MIN << 20, BUCKETS = 1000 };

static struct problem problem;

struct tally {
	double count, sum, bucket[BUCKETS + 1];
};

static void tally_add(struct tally *tally, const struct events *events)
{
	tally->count += (double)events->count;
	tally->sum += (double)events->count * events->mean;
	tally->bucket[(int)(events->mean * BUCKETS)] += (double)events->count;
}

static double tally_at(const struct tally *tally, double share)
{
	int i = 0;

	for (double n = tally->bucket[0]; n < share * tally->count;)
		n += tally->bucket[++i];
	return (double)i / BUCKETS;
}

/* Frees the snapshot. */
static struct score *save_until(struct memory_snapshot *snapshot, int64_t to_ns)
{
	const int fd = memfd_create("kept", 0);
	struct score *score;
	uint8_t page[1201];
	uint64_t n_events;
	struct memory_saver *saver = memory_saver_new(fd, "kept", snapshot->from_ns);

	memory_saver_set_end(saver, to_ns);
	for (size_t at = 0, size; (size = memory_snapshot_read(snapshot, at, page, sizeof(page))); at += size)
		assert_int_equal(memory_saver_add(saver, page, size, &problem), 0);
	assert_int_equal(memory_saver_finish(saver, &n_events, &problem), 0);
	memory_saver_free(saver);
	memory_snapshot_free(snapshot);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(score_open(&score, fd, "kept", &problem), 0);
	assert_string_equal(score_outline(score)->warning.text, "");
	close(fd);
	return score;
}

static struct score *save(struct memory *memory, int64_t now_ns, int64_t length_ns, bool *is_cut)
{
	memory_collect(memory, now_ns, true);

	struct memory_snapshot *snapshot = memory_snapshot_new(memory, now_ns, length_ns);

	*is_cut = snapshot->is_cut;
	return save_until(snapshot, INT64_MAX);
}

/* A tick every STEP_NS for each of the sources in turn, with one spike. */
static void feed(struct memory *memory, int64_t from_ns, int64_t to_ns, unsigned n_sources,
                 struct tally *tally)
{
	uint64_t seed = 1;

	for (int64_t ns = from_ns; ns < to_ns; ns += STEP_NS) {
		const double noise = random_unit(&seed) + random_unit(&seed) + random_unit(&seed);
		char source[16];
		struct events events = { .type = text_of("http"),
			                 .detail = text_of("GET /a"),
			                 .unit = UNIT_DURATION,
			                 .start_ns = START_NS + ns,
			                 .count = 1 };

		snprintf(source, sizeof(source), "s%u", (unsigned)(ns / STEP_NS) % n_sources);
		events.source = text_of(source);
		events.mean = events.peak = ns == SPIKE_NS ? 0.95F : (float)(0.4 + 0.06 * noise);
		events.note = text_of(ns == SPIKE_NS ? "the spike" : "");
		memory_add(memory, tick_group_of(&events));
		tally_add(tally, &events);
		if (ns % NS_PER_S)
			continue;
		memory_collect(memory, events.start_ns, false);
		while (memory_tend(memory, events.start_ns))
			continue;
		assert_in_range(memory_size(memory), 0, LIMIT);
	}
}

static void a_coarse_hour_keeps_its_figures_its_peak_and_its_records(void **state)
{
	static struct tally fed, kept;
	struct memory *memory = memory_new(LIMIT, START_NS, 1);
	struct events events;
	size_t n_rows = 0, n_spikes = 0;
	bool is_cut;

	(void)state;
	memory_set_clock(memory, START_NS, EPOCH_NS);
	memory_add_gap(memory, (struct gap){ START_NS + 5, START_NS + 9 });
	memory_add_goodbye(memory, START_NS + 11, text_of("gone"));
	feed(memory, 0, MEMORY_SPAN_NS, 2, &fed);

	struct score *score = save(memory, START_NS + MEMORY_SPAN_NS, MEMORY_SPAN_NS, &is_cut);

	for (; score_next(score, &events, &problem) > 0; n_rows++) {
		assert_true(events.unit == UNIT_DURATION && text_equal(events.detail, text_of("GET /a")));
		tally_add(&kept, &events);
		n_spikes += events.start_ns == SPIKE_NS && events.peak == 0.95F &&
		            text_equal(events.note, text_of("the spike"));
	}
	assert_true(!is_cut && n_spikes == 1 && kept.count == fed.count && (double)n_rows < fed.count / 4);
	assert_true(fabs(kept.sum - fed.sum) < 1e-6 * fed.sum);
	/* 0.004 is 7% of a duration. */
	assert_true(fabs(tally_at(&kept, 0.5) - tally_at(&fed, 0.5)) < 0.004);
	assert_true(fabs(tally_at(&kept, 0.99) - tally_at(&fed, 0.99)) < 0.004);
	assert_int_equal(score_outline(score)->time_of_day_ns, EPOCH_NS);
	assert_true(score_outline(score)->n_gaps == 1 && score_outline(score)->gap[0].to_ns == 9);
	assert_true(score_next_goodbye(score, &events, &problem) == 1 && events.start_ns == 11);
	score_close(score);
	memory_free(memory);
}

static void what_does_not_fit_is_forgotten_from_the_oldest_and_leaves_no_hole(void **state)
{
	static struct tally fed, kept;
	struct memory *memory = memory_new(LIMIT, START_NS, 1);
	const int64_t end_ns = 1200 * NS_PER_S;
	struct events events;
	bool is_cut;

	(void)state;
	memory_set_clock(memory, START_NS, EPOCH_NS);
	feed(memory, 0, end_ns, 20000, &fed);

	struct score *score = save(memory, START_NS + end_ns, MEMORY_SPAN_NS, &is_cut);
	const int64_t from_ns = score_outline(score)->time_of_day_ns - EPOCH_NS;

	while (score_next(score, &events, &problem) > 0)
		tally_add(&kept, &events);
	assert_true(is_cut && from_ns > 0 && from_ns < end_ns - 60 * NS_PER_S);
	assert_int_equal((int64_t)kept.count, (end_ns - from_ns) / STEP_NS);
	score_close(score);
	memory_free(memory);
}

static void events_go_after_an_hour_and_the_mix_in_force_stays(void **state)
{
	static struct tally fed;
	struct memory *memory = memory_new(LIMIT, START_NS, 1);
	const int64_t now_ns = START_NS + 2 * MEMORY_SPAN_NS;
	struct mix_start start;
	struct text mix;
	bool is_cut;

	(void)state;
	memory_add_mix(memory, START_NS, text_of("first"), text_of("home"));
	memory_add_mix(memory, START_NS + 1, text_of("second"), text_of("home"));
	feed(memory, 0, 10 * NS_PER_S, 1, &fed);
	memory_collect(memory, now_ns, false);
	memory_tend(memory, now_ns);
	assert_in_range(memory_size(memory), 1, 100);

	struct score *score = save(memory, now_ns, MEMORY_SPAN_NS, &is_cut);

	assert_true(!is_cut && !score_outline(score)->has_events);
	assert_true(mix_spool_take(score_mixes(score), 0, &start, &mix) &&
	            text_equal(mix, text_of("second")));
	assert_string_equal(score_outline(score)->home, "home");
	score_close(score);
	memory_free(memory);
}

static void dense_groups_in_a_full_memory_keep_their_figures(void **state)
{
	static struct tally fed, kept;
	struct memory *memory = memory_new(LIMIT, START_NS, 1);
	struct events ticks[100], events = { .type = text_of("a"), .count = 100, .span_ns = 99 };
	uint64_t seed = 1;
	bool is_cut;

	(void)state;
	for (int64_t ns = START_NS; ns < START_NS + 100 * NS_PER_S; ns += 5 * NS_PER_MS) {
		for (int i = 0; i < 100; i++) {
			ticks[i] = (struct events){ .type = events.type, .start_ns = ns + i, .count = 1 };
			ticks[i].mean = ticks[i].peak =
				(float)(0.4 + 0.1 * (random_unit(&seed) + random_unit(&seed)));
			tally_add(&fed, &ticks[i]);
		}
		events.start_ns = ns;
		memory_add(memory, (struct tick_group){ &events, ticks, 100 });
		memory_collect(memory, ns, false);
		memory_tend(memory, ns);
	}

	struct score *score = save(memory, START_NS + 100 * NS_PER_S, MEMORY_SPAN_NS, &is_cut);

	while (score_next(score, &events, &problem) > 0)
		tally_add(&kept, &events);
	assert_true(kept.count == fed.count && fabs(kept.sum - fed.sum) < 1e-6 * fed.sum);
	assert_true(fabs(tally_at(&kept, 0.5) - tally_at(&fed, 0.5)) < 0.004);
	assert_true(fabs(tally_at(&kept, 0.99) - tally_at(&fed, 0.99)) < 0.004);
	score_close(score);
	memory_free(memory);
}

static void stacks_keep_to_a_quarter_and_the_newest_are_saved_in_order(void **state)
{
	enum { N_PACKS = 4000, N_SAMPLES = 50 };
	static struct stack_packer packer;
	struct memory *memory = memory_new(LIMIT, START_NS, 1);
	struct stack_sample sample;
	int64_t now_ns = START_NS, last_ns = 0;
	uint64_t random = 1, n_kept = 0;
	bool is_cut;

	(void)state;
	for (int i = 0; i < N_PACKS; i++) {
		now_ns += NS_PER_S / 4;
		stack_packer_init(&packer, STACK_PACK_MAX);
		for (int n = 0; n < N_SAMPLES; n++) {
			sample = (struct stack_sample){ .start_ns =
				                                -(int64_t)random_below(&random, NS_PER_S / 2),
				                        .weight_ns = 3 };
			sample.tid = (uint32_t)random_next(&random);
			stack_packer_add(&packer, &sample);
		}
		memory_add_stacks(memory, now_ns, now_ns, text_of("host/cpu"), stack_packer_pack(&packer));
		memory_collect(memory, now_ns, false);
		while (memory_tend(memory, now_ns))
			continue;
		assert_true(memory_size(memory) <= LIMIT / 4);
	}

	struct score *score = save(memory, now_ns, MEMORY_SPAN_NS, &is_cut);

	for (int pass = 0; pass < 2; pass++) {
		assert_int_equal(score_rewind_stacks(score, &problem), 0);
		for (last_ns = 0; score_next_stack(score, &sample, &problem) > 0; last_ns = sample.start_ns) {
			assert_true(sample.start_ns >= last_ns && sample.weight_ns == 3);
			assert_true(text_equal(sample.source, text_of("host/cpu")));
			n_kept += pass == 1;
		}
	}
	assert_in_range(n_kept, N_PACKS * N_SAMPLES / 4, N_PACKS * N_SAMPLES * 3 / 4);
	assert_in_range(last_ns, now_ns - START_NS - NS_PER_S / 4, now_ns - START_NS);
	assert_int_equal(score_outline(score)->stacks.last_ns, last_ns);
	score_close(score);
	memory_free(memory);
}

static void any_stretch_is_whole_and_leaves_out_most_of_the_rest(void **state)
{
	static struct tally fed;
	const int64_t length_ns = MEMORY_SPAN_NS / 2, now_ns = START_NS + length_ns;
	const int64_t stretch_ns = 7 * NS_PER_S + NS_PER_S / 10;
	struct memory *memory = memory_new(LIMIT, START_NS, 1);

	(void)state;
	feed(memory, 0, length_ns, 2, &fed);
	memory_add_gap(memory, (struct gap){ now_ns - 300 * NS_PER_S, now_ns });
	memory_collect(memory, now_ns, true);
	for (int64_t from_ns = 0; from_ns + stretch_ns < length_ns; from_ns += 41 * NS_PER_S) {
		struct memory_snapshot *snapshot =
			memory_snapshot_of(memory, now_ns, from_ns, from_ns + stretch_ns);
		struct events events;
		uint64_t count = 0;

		assert_in_range(snapshot->size, 1, memory_size(memory) / 4);

		struct score *score = save_until(snapshot, from_ns + stretch_ns);

		for (; score_next(score, &events, &problem) > 0; count += events.count)
			assert_true(events.start_ns + events.span_ns <= stretch_ns);
		/* A coarse run is cut by its share. */
		assert_in_range(count, stretch_ns / STEP_NS - 10, stretch_ns / STEP_NS + 10);
		assert_int_equal(score_outline(score)->n_gaps,
		                 from_ns + stretch_ns > length_ns - 300 * NS_PER_S);
		score_close(score);
	}
	memory_free(memory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_coarse_hour_keeps_its_figures_its_peak_and_its_records),
		cmocka_unit_test(what_does_not_fit_is_forgotten_from_the_oldest_and_leaves_no_hole),
		cmocka_unit_test(any_stretch_is_whole_and_leaves_out_most_of_the_rest),
		cmocka_unit_test(dense_groups_in_a_full_memory_keep_their_figures),
		cmocka_unit_test(stacks_keep_to_a_quarter_and_the_newest_are_saved_in_order),
		cmocka_unit_test(events_go_after_an_hour_and_the_mix_in_force_stays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
