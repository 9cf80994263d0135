#include "cli/run/probe_choice.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <string.h>

static void lists_read_as_people_type_them(void **state)
{
	struct problem problem;
	unsigned set;

	(void)state;
	assert_int_equal(probe_choice_parse(&set, " Default, TRACE,", &problem), 0);
	assert_int_equal(set, PROBES_DEFAULT | PROBE_BIT(PROBE_TRACE));
	assert_int_equal(probe_choice_parse(&set, "none", &problem), 0);
	assert_int_equal(set, 0);
	assert_int_equal(probe_choice_parse(&set, "", &problem), -EINVAL);
	assert_int_equal(probe_choice_parse(&set, "cpu,pro", &problem), -EINVAL);
	assert_non_null(strstr(problem.text, "\"pro\""));
}

static int count_senders(const char *type, unsigned set)
{
	char omitted[PROBE_LIST_SIZE];
	int count = 0;

	for (enum probe_id id = 0; id < N_PROBES; id++)
		for (const char *const *its = probe_facts[id].shared_types; *its; its++)
			count += set & PROBE_BIT(id) && !strcmp(*its, type) &&
			         !strstr(probe_choice_omissions(id, set, omitted), type);
	return count;
}

static void each_type_has_one_sender_in_any_set(void **state)
{
	(void)state;
	for (unsigned set = 0; set < PROBE_BIT(N_PROBES); set++)
		for (enum probe_id id = 0; id < N_PROBES; id++)
			for (const char *const *type = probe_facts[id].shared_types; *type; type++)
				if (set & PROBE_BIT(id))
					assert_int_equal(count_senders(*type, set), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_read_as_people_type_them),
		cmocka_unit_test(each_type_has_one_sender_in_any_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
