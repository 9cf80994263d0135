#include "server/state/lane_tally.h"

#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static struct {
	struct cogs *cogs;
	struct lane_tally *tally;
	struct lane_harvest harvest;
	int64_t bin;
	double n_added, n_in_types;
} rig;

static int set_up(void **state)
{
	(void)state;
	rig.cogs = cogs_new(1);
	rig.bin = 100;
	rig.tally = lane_tally_new(0, rig.bin, 1);
	rig.n_added = rig.n_in_types = 0;
	return !rig.cogs || !rig.tally;
}

static int tear_down(void **state)
{
	(void)state;
	lane_tally_free(rig.tally);
	cogs_free(rig.cogs);
	return 0;
}

static void add(const char *type, const char *source, const char *detail, uint64_t count, int offset_ms,
                uint32_t span_ms)
{
	const int64_t now_ns = rig.bin * LANE_BIN_NS;
	const struct events events = { .type = text_of(type),
		                       .source = text_of(source),
		                       .detail = text_of(detail),
		                       .start_ns = now_ns + offset_ms * NS_PER_MS,
		                       .span_ns = span_ms * (uint32_t)NS_PER_MS,
		                       .count = count,
		                       .mean = 0.5F,
		                       .peak = 0.75F };
	const struct observation observation = cogs_observe(rig.cogs, tick_group_of(&events), now_ns);

	lane_tally_add(rig.tally, &observation);
	rig.n_added += (double)count;
}

static void advance(int n_bins)
{
	while (n_bins--) {
		lane_tally_harvest(rig.tally, ++rig.bin, &rig.harvest);
		/* Both are in order of their ids. */
		for (size_t i = 0, at = 0; i < rig.harvest.n_rows; i++) {
			while (rig.harvest.lane[at]->id != rig.harvest.row[i].id)
				assert_true(++at < rig.harvest.n_lanes);
			assert_true(rig.harvest.row[i].bin < rig.bin);
			if (rig.harvest.lane[at]->level == LANE_TYPE)
				rig.n_in_types += rig.harvest.row[i].figures.count;
		}
	}
}

static bool has_lane(const char *name)
{
	for (size_t i = 0; i < rig.harvest.n_lanes; i++)
		if (text_equal(rig.harvest.lane[i]->name, text_of(name)))
			return true;
	return false;
}

static void run_is_spread_over_its_bins_with_its_peak_in_the_middle(void **state)
{
	static const double counts[] = { 10, 20, 20, 10 };

	(void)state;
	add("a", "host", "", 60, 50, 300);
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		advance(1);
		assert_int_equal(rig.harvest.n_rows, 2);
		assert_int_equal(rig.harvest.row[0].bin, rig.bin - 1);
		assert_float_equal(rig.harvest.row[0].figures.count, counts[i], 1e-6);
		assert_float_equal(rig.harvest.row[0].figures.peak, i == 2 ? 0.75 : 0.5, 0);
	}
}

static void late_events_go_to_their_own_bin(void **state)
{
	(void)state;
	advance(3);
	add("a", "host", "", 1, -1450, 0);
	advance(1);
	assert_int_equal(rig.harvest.row[0].bin, rig.bin - 16);
}

static void types_keep_every_event_whatever_comes(void **state)
{
	uint64_t random = 1;

	(void)state;
	for (int bin = 0; bin < 100; bin++) {
		for (int i = 0; i < 1000; i++) {
			char name[N_LANE_LEVELS][16];

			for (size_t level = 0; level < N_LANE_LEVELS; level++)
				snprintf(name[level], sizeof(*name), "%u",
				         (unsigned)(bin * 10) +
				                 random_below(&random, 1U << random_below(&random, 13)));
			add(name[0], name[1], name[2], 1 + random_below(&random, 50),
			    (int)random_below(&random, 12000) - 6000,
			    random_below(&random, 2) * random_below(&random, 4000));
		}
		advance(1);
	}
	assert_true(rig.harvest.is_partial[LANE_TYPE] && rig.harvest.is_partial[LANE_SOURCE] &&
	            rig.harvest.is_partial[LANE_DETAIL]);
	advance(2 * LANE_RING_BINS);
	assert_true(fabs(rig.n_in_types - rig.n_added) < 1e-3);
	assert_false(rig.harvest.is_partial[LANE_SOURCE]);
	assert_true(rig.harvest.n_lanes <= LANE_TYPES_MAX + LANE_SOURCES_MAX + LANE_DETAILS_MAX);
}

static void in_a_crowd_the_busy_the_lone_and_the_named_have_lanes(void **state)
{
	(void)state;
	for (int second = 0; second < 8; second++) {
		for (int i = 0; i < 3000; i++) {
			char source[16];

			snprintf(source, sizeof(source), "host-%d", i);
			add("job", source, "", 10, 0, 0);
		}
		if (second == 2)
			lane_tally_name(rig.tally, text_of("job"), text_of("quiet"), text_of(""), true);
		if (second >= 2) {
			add("job", "busy", "", 1000, 0, 0);
			add("rare", "lone", "", 1, 0, 0);
		}
		advance(10);
	}
	assert_true(has_lane("busy") && has_lane("lone") && has_lane("quiet"));
	assert_false(has_lane("host-2999"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(run_is_spread_over_its_bins_with_its_peak_in_the_middle,
		                                set_up, tear_down),
		cmocka_unit_test_setup_teardown(late_events_go_to_their_own_bin, set_up, tear_down),
		cmocka_unit_test_setup_teardown(types_keep_every_event_whatever_comes, set_up, tear_down),
		cmocka_unit_test_setup_teardown(in_a_crowd_the_busy_the_lone_and_the_named_have_lanes, set_up,
		                                tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
