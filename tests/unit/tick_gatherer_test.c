#include "base/macros.h"
#include "base/random.h"
#include "patch/route/tick_gatherer.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

enum { N_EVENTS = 100000, N_NAMES_MAX = 2 * GATHERED_NAMES_MAX };

struct check {
	struct tick_gatherer gatherer;
	struct events given[N_EVENTS];
	size_t next_of_name[N_NAMES_MAX]; /* where to look for it among the given */
	size_t n_parts, n_groups;
};

static void check_part(struct check *check, const struct events *part)
{
	size_t *next = &check->next_of_name[part->name_number];

	while (*next < N_EVENTS && check->given[*next].name_number != part->name_number)
		++*next;
	assert_true(*next < N_EVENTS);

	const struct events *given = &check->given[(*next)++];

	assert_true(part->start_ns == given->start_ns && part->span_ns == given->span_ns);
	assert_true(part->count == given->count && part->mean == given->mean && part->peak == given->peak);
	assert_true(part->unit == given->unit && part->note.length == given->note.length);
}

static void check_group(void *context, struct tick_group ticks)
{
	struct check *check = context;
	const struct events *last = &ticks.parts[ticks.n_parts - 1];
	uint64_t count = 0;
	float quality_sum = 0;
	float peak = 0;

	assert_in_range(ticks.n_parts, 1, TICK_GROUP_TICKS_MAX);
	for (const struct events *part = ticks.parts; part <= last; part++) {
		check_part(check, part);
		count += part->count;
		quality_sum += (float)part->count * part->mean;
		peak = MAX(peak, part->peak);
	}
	assert_in_range(last->start_ns - ticks.whole->start_ns, 0, TICK_GROUP_NS);
	assert_int_equal(ticks.whole->start_ns + ticks.whole->span_ns, last->start_ns + last->span_ns);
	assert_true(ticks.whole->count == count && ticks.whole->peak == peak);
	assert_true(fabsf(ticks.whole->mean - quality_sum / (float)count) < 1e-5F);
	check->n_parts += ticks.n_parts;
	check->n_groups++;
}

static struct events random_events(uint64_t *seed, int64_t ns, uint32_t n_names)
{
	const float quality = (float)random_unit(seed) / 2;
	const uint32_t oddity = random_below(seed, 1000);

	return (struct events){
		.name_number = (uint16_t)random_below(seed, n_names),
		.start_ns = ns,
		.count = oddity == 0 ? 2 : 1,
		.span_ns = oddity == 1 ? NS_PER_MS : 0,
		.note = text_of(oddity == 2 ? "note" : ""),
		.unit = oddity == 3 ? UNIT_SIZE : UNIT_NONE,
		.mean = quality,
		.peak = oddity == 4 ? 1 : quality,
	};
}

/* Returns the mean size of a group. */
static double gather(uint32_t n_names, uint32_t gap_max_ns)
{
	struct check *check = calloc(1, sizeof(*check));
	uint64_t seed = n_names;
	int64_t ns = 0;

	assert_non_null(check);
	check->gatherer.output = check_group;
	check->gatherer.context = check;
	for (size_t i = 0; i < N_EVENTS; i++) {
		ns += random_below(&seed, gap_max_ns);
		check->given[i] = random_events(&seed, ns, n_names);
		tick_gatherer_add(&check->gatherer, &check->given[i]);
		if (!random_below(&seed, 5000))
			tick_gatherer_flush(&check->gatherer);
	}
	tick_gatherer_flush(&check->gatherer);
	assert_int_equal(check->n_parts, N_EVENTS);

	const double size = (double)N_EVENTS / (double)check->n_groups;

	free(check);
	return size;
}

static void every_event_leaves_once_and_in_the_order_of_its_name(void **state)
{
	(void)state;
	assert_true(gather(64, 12000) > 8);
	assert_true(gather(3, 1000) > 2);
	assert_true(gather(N_NAMES_MAX, 1000) > 1.5);
	assert_true(gather(64, NS_PER_S) == 1);
}

static void events_without_a_name_number_are_never_held(void **state)
{
	(void)state;
	assert_true(gather(1, 1000) == 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_leaves_once_and_in_the_order_of_its_name),
		cmocka_unit_test(events_without_a_name_number_are_never_held),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
