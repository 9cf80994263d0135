#include "cli/what/follower.h"

#include "base/clock.h"
#include "tests/unit/unit.h"

struct scene {
	struct follower follower;
	struct change changes[4];
	struct findings findings;
	char told[256];
};

static void note(void *context, enum follow_event event, uint64_t number, const struct findings *findings,
                 const struct incident *incident)
{
	static const char *const words[] = { "open", "ended", "absorbed", "restarted" };
	struct scene *scene = context;
	const size_t length = strlen(scene->told);

	(void)findings;
	assert_true(incident->n_causes > 0);
	snprintf(scene->told + length, sizeof(scene->told) - length, "%s%s %d", length ? ", " : "",
	         words[event], (int)number);
}

static void begin(struct scene *scene)
{
	*scene = (struct scene){ .follower = { .output = note, .context = scene },
		                 .findings = {
					 .changes = scene->changes, .server = 1, .to_ns = 100 * NS_PER_S } };
}

static struct change *start(struct scene *scene, uint64_t id, const char *type)
{
	struct change *change = &scene->changes[scene->findings.n_changes++];
	const int64_t ns = scene->findings.to_ns;

	*change = (struct change){ .id = id,
		                   .kind = STARTED,
		                   .flags = CHANGE_OPEN,
		                   .at_ns = ns,
		                   .end_ns = ns,
		                   .earliest_ns = ns,
		                   .latest_ns = ns,
		                   .last_at_ns = ns,
		                   .after.value = 100,
		                   .repeats = 1 };
	kept_text_set(&change->type, text_of(type));
	kept_text_set(&change->source, text_of(type));
	return change;
}

/* Looks twice a second, and checks what was told meanwhile. */
static void expect(struct scene *scene, double seconds, const char *told)
{
	*scene->told = '\0';
	for (int look = 0; look < 2 * seconds; look++) {
		scene->findings.to_ns += NS_PER_S / 2;
		for (size_t i = 0; i < scene->findings.n_changes; i++)
			if (scene->changes[i].flags & CHANGE_OPEN)
				scene->changes[i].end_ns = scene->findings.to_ns;
		assert_int_equal(follower_update(&scene->follower, &scene->findings, &(struct problem){ 0 }),
		                 0);
	}
	assert_string_equal(scene->told, told);
}

static void one_that_grows_and_gets_a_lesser_id_is_told_once(void **state)
{
	struct scene scene;

	(void)state;
	begin(&scene);
	start(&scene, 5, "a");
	expect(&scene, 1, "");
	expect(&scene, 0.5, "open 1");
	start(&scene, 2, "b");
	expect(&scene, 10, "");
	scene.changes[0].flags = scene.changes[1].flags = 0;
	expect(&scene, 60, "ended 1");
	follower_release(&scene.follower);
}

static void one_that_is_withdrawn_at_once_is_never_told(void **state)
{
	struct scene scene;

	(void)state;
	begin(&scene);
	start(&scene, 1, "a");
	expect(&scene, 1, "");
	scene.findings.n_changes = 0;
	expect(&scene, 10, "");
	follower_release(&scene.follower);
}

static void of_two_that_merge_the_later_closes(void **state)
{
	struct scene scene;

	(void)state;
	begin(&scene);
	start(&scene, 1, "a");
	expect(&scene, 5, "open 1");
	start(&scene, 2, "b");
	expect(&scene, 5, "open 2");
	scene.changes[1].earliest_ns = scene.changes[0].at_ns;
	expect(&scene, 5, "absorbed 2");
	scene.changes[0].flags = scene.changes[1].flags = 0;
	expect(&scene, 5, "ended 1");
	follower_release(&scene.follower);
}

static void one_that_folds_into_a_habit_closes_and_the_habit_stays_quiet(void **state)
{
	struct scene scene;

	(void)state;
	begin(&scene);
	start(&scene, 1, "a")->flags = 0;
	expect(&scene, 30, "open 1, ended 1");
	start(&scene, 2, "a");
	expect(&scene, 2, "open 2");
	scene.findings.n_changes = 1;
	scene.changes[0].repeats = 3;
	scene.changes[0].flags = CHANGE_OPEN;
	expect(&scene, 30, "absorbed 2");
	follower_release(&scene.follower);
}

static void one_that_comes_back_after_closing_is_new(void **state)
{
	struct scene scene;

	(void)state;
	begin(&scene);
	start(&scene, 1, "a")->flags = 0;
	expect(&scene, 6, "open 1, ended 1");
	scene.changes[0].flags = CHANGE_OPEN;
	expect(&scene, 6, "open 2");
	scene.findings.server++;
	expect(&scene, 6, "restarted 2, open 3");
	follower_release(&scene.follower);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_that_grows_and_gets_a_lesser_id_is_told_once),
		cmocka_unit_test(one_that_is_withdrawn_at_once_is_never_told),
		cmocka_unit_test(of_two_that_merge_the_later_closes),
		cmocka_unit_test(one_that_folds_into_a_habit_closes_and_the_habit_stays_quiet),
		cmocka_unit_test(one_that_comes_back_after_closing_is_new),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
