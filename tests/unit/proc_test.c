/* The parts of earshot-proc that a real kernel cannot be made to exercise on demand. */
#include "base/clock.h"
#include "base/random.h"
#include "probes/proc/accounting.h"
#include "probes/proc/stat.h"
#include "probes/proc/throttle.h"
#include "tests/unit/unit.h"
#include "wire/quality.h"

#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct poll_sums sums;
static struct throttle throttle;

static void any_name_leaves_the_other_fields_alone(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 1000; round++) {
		char name[TASK_NAME_SIZE] = "";
		struct task_stat stat;

		for (uint32_t i = random_below(&seed, sizeof(name)); i--;)
			name[i] = "() \nZ1\xff"[random_below(&seed, 7)];
		prctl(PR_SET_NAME, name);
		assert_int_equal(stat_read(&stat, NULL, getpid()), 0);
		assert_string_equal(stat.name, name);
		assert_int_equal(stat.state, 'R');
		assert_int_equal(stat.parent, getppid());
		assert_int_equal(stat.n_threads, 1);
		assert_false(stat.is_thread || stat.is_kernel);
	}
}

static void broken_stat_is_refused(void **state)
{
	static const char *const texts[] = { "", "1 (a", "1 )a( R", "1 (a)", "1 (a) " };
	struct task_stat stat;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_int_equal(stat_parse(&stat, texts[i]), -EINVAL);
}

static void fractions_add_up_across_polls(void **state)
{
	uint64_t count = 0;

	(void)state;
	for (int i = 0; i < 100; i++) {
		poll_sums_add(&sums, CPU_BUSY, 0.25, 0.5F, "a", "b");
		count += poll_sums_take(&sums, CPU_BUSY).count;
	}
	assert_int_equal(count, 25);
}

static void note_names_the_peak(void **state)
{
	(void)state;
	poll_sums_add_sizes(&sums, FS_READ, 2, 2, "small");
	poll_sums_add_sizes(&sums, FS_READ, 1, 4096, "large");
	poll_sums_add_sizes(&sums, FS_READ, 1, 1, "small");

	const struct events events = poll_sums_take(&sums, FS_READ);

	assert_int_equal(events.count, 4);
	assert_true(events.peak == 0.5F && events.mean == 0.125F);
	assert_string_equal(events.note.bytes, "large: 4096 bytes each");
}

static struct accounting heir_of_a_seen_child(void)
{
	const struct accounting child = { .seen.own = { [MINOR_FAULTS] = 100, [WRITES] = 50 } };
	struct accounting parent = { 0 };

	accounting_inherit(&parent, &child);
	return parent;
}

static void reaped_child_adds_only_what_was_not_seen(void **state)
{
	const struct totals totals = { .own[WRITES] = 57, .reaped[MINOR_FAULTS] = 130 };

	(void)state;
	for (int is_late = 0; is_late < 2; is_late++) {
		struct accounting parent = heir_of_a_seen_child();

		if (is_late)
			accounting_settle(&parent, &(struct totals){ 0 }, 0);

		const struct totals gain = accounting_settle(&parent, &totals, 0);

		assert_int_equal(gain.reaped[MINOR_FAULTS], 30);
		assert_int_equal(gain.own[WRITES], 7);
	}
}

static void child_that_is_never_reaped_takes_nothing_from_its_parent(void **state)
{
	struct accounting parent = heir_of_a_seen_child();
	struct totals totals = { .own[WRITES] = 5 };

	(void)state;
	assert_int_equal(accounting_settle(&parent, &totals, 0).own[WRITES], 5);
	accounting_settle(&parent, &totals, 0);
	totals.reaped[MINOR_FAULTS] = 40;
	assert_int_equal(accounting_settle(&parent, &totals, 0).reaped[MINOR_FAULTS], 40);
}

static int enter_scratch(void **state)
{
	*state = strdup("/tmp/earshot-proc-XXXXXX");
	sums.span_ns = 25 * NS_PER_MS;
	return !*state || !mkdtemp(*state) || chdir(*state) || mkdir("cg", 0700) || mkdir("cg/app", 0700);
}

static int remove_entry(const char *path, const struct stat *stat, int type, struct FTW *walk)
{
	(void)stat, (void)type, (void)walk;
	return remove(path);
}

static int leave_scratch(void **state)
{
	const int error = chdir("/") || nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);

	throttle_close(&throttle);
	free(*state);
	return error;
}

static void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static void assert_hears_two_holds_of_40_ms(const char *mounts, const char *cgroups, const char *stat_after)
{
	put("mountinfo", mounts);
	put("cg/app/cpu.stat", "nr_periods 9\nnr_throttled 5\n");
	throttle_init(&throttle, "mountinfo");
	throttle_watch(&throttle, cgroups, "make[7]");
	put("cg/app/cpu.stat", stat_after);
	throttle_poll(&throttle, &sums);

	const struct events events = poll_sums_take(&sums, CPU_THROTTLED);

	assert_int_equal(events.count, 80);
	assert_true(events.peak == quality_of_duration(0.04));
	assert_string_equal(events.note.bytes, "make[7] in app: 40.000 ms at a time");
}

static void version_2_quota_counts_from_a_group_above(void **state)
{
	(void)state;
	assert_hears_two_holds_of_40_ms(
		"30 24 0:26 / cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n", "0::/app/worker\n",
		"usage_usec 1\nnr_periods 11\nnr_throttled 7\nthrottled_usec 80000\n");
}

static void version_1_wins_in_a_hybrid_container(void **state)
{
	(void)state;
	assert_hears_two_holds_of_40_ms("30 24 0:26 / unified rw - cgroup2 cgroup2 rw\n"
	                                "31 24 0:27 / cpuset rw - cgroup cgroup rw,cpuset\n"
	                                "32 24 0:28 /docker/1 cg rw - cgroup cgroup rw,cpu,cpuacct\n",
	                                "3:cpuset:/\n2:cpu,cpuacct:/docker/1/app\n0::/\n",
	                                "nr_periods 11\nnr_throttled 7\nthrottled_time 80000000\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_name_leaves_the_other_fields_alone),
		cmocka_unit_test(broken_stat_is_refused),
		cmocka_unit_test(fractions_add_up_across_polls),
		cmocka_unit_test(note_names_the_peak),
		cmocka_unit_test(reaped_child_adds_only_what_was_not_seen),
		cmocka_unit_test(child_that_is_never_reaped_takes_nothing_from_its_parent),
		cmocka_unit_test_setup_teardown(version_2_quota_counts_from_a_group_above, enter_scratch,
		                                leave_scratch),
		cmocka_unit_test_setup_teardown(version_1_wins_in_a_hybrid_container, enter_scratch,
		                                leave_scratch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
