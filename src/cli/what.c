/* earshot what: the incidents in a file of events. */
#include "base/clock.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/input.h"
#include "cli/what/findings_file.h"
#include "cli/what/incident_json.h"
#include "cli/what/incident_text.h"

enum { JSON = INPUT_TO + 1, N_OPTIONS };

static const struct option_spec specs[N_OPTIONS] = {
	[INPUT_FROM] = { "from", 0, "T", "start at this second of the input, or time of day" },
	[INPUT_TO] = { "to", 0, "T", "end there" },
	[JSON] = { "json", 0, NULL, "print the answer as JSON" },
};

static const struct usage usage = {
	.name = "earshot what",
	.synopsis = "[OPTION]... IN",
	.about = "Say what happened, and why: each incident, the most serious first.",
	.options = specs,
	.n_options = N_OPTIONS,
	.epilogue = INPUT_EPILOGUE,
};

static void print_nothing(const struct findings *findings, const char *name)
{
	char length[FIGURE_TEXT_SIZE], from[MOMENT_TEXT_SIZE], shown[TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];

	printf("No incident in %s of %s",
	       figure_text_of_seconds((double)MAX(findings->to_ns - findings->from_ns, 0) / NS_PER_S, length),
	       text_escape(text_of(name), shown, sizeof(shown)));
	if (findings->has_time_of_day || findings->from_ns)
		printf(", starting %s%s", findings->has_time_of_day ? "at " : "",
		       incident_moment(findings, findings->from_ns, from));
	puts(".");
}

static int print_findings(const struct findings *findings, const char *name, bool as_json,
                          struct problem *problem)
{
	struct incidents incidents;
	const int error = findings_group(findings, &incidents, problem);

	if (error)
		return error;
	if (as_json) {
		incidents_write_json(findings, &incidents, stdout);
	} else {
		if (!incidents.length)
			print_nothing(findings, name);
		incidents_print(findings, incidents.incident, incidents.length, stdout);
		incidents_print_unseen(findings, stdout);
	}
	incidents_free(&incidents);
	return 0;
}

int what_main(int argc, char **argv)
{
	struct excerpt_range range = INPUT_WHOLE;
	struct findings findings = { 0 };
	struct options options;
	struct problem problem;
	struct score *score;
	bool as_json = false;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		if (option == JSON)
			as_json = true;
		else
			input_take_option(&range, &options, option);
	}
	options_limit_operands(&options, 1);
	input_check(&range, &options);
	if (input_open(&score, options.operands[0], &problem))
		return report_failure("%s", problem.text);

	const struct excerpt_range endless = { .from_ns = range.from_ns, .to_ns = INT64_MAX, .speed = 1 };
	int error = input_check_range(score, &endless, options.operands[0], &problem);

	if (!error)
		error = findings_read(&findings, score, &range, &problem);
	if (!error)
		error = print_findings(&findings, input_name(options.operands[0]), as_json, &problem);
	findings_free(&findings);
	score_close(score);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}
