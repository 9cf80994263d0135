/* earshot what: the incidents in a file of events, or in what a server remembers. */
#include "base/clock.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/input.h"
#include "cli/common/profiling.h"
#include "cli/ctl/keep.h"
#include "cli/what/findings_file.h"
#include "cli/what/findings_server.h"
#include "cli/what/follow.h"
#include "cli/what/incident_text.h"
#include "findings/incident_json.h"
#include "insight/profile/profile_json.h"
#include "insight/profile/profile_text.h"
#include "net/address_option.h"

#include <errno.h>

#define SINCE_DEFAULT_NS (NS_PER_S * 5 * 60)
#define SINCE_MAX_NS (NS_PER_S * 60 * 60)

enum { OSC = INPUT_TO + 1, SINCE, FOLLOW, PROFILE, JSON, PRESET, MAP, N_OPTIONS };

struct request {
	const char *path; /* NULL for a server */
	struct excerpt_range range;
	struct address osc;
	int64_t since_ns; /* or 0 */
	struct preset_options preset;
	bool is_given[N_OPTIONS];
};

static const struct option_spec specs[N_OPTIONS] = {
	[INPUT_FROM] = { "from", 0, "T", "start at this second of the input, or time of day" },
	[INPUT_TO] = { "to", 0, "T", "end there" },
	[OSC] = { "osc", 0, "ADDR", "the server's OSC address (default: loopback, port 7441)" },
	[SINCE] = { "since", 0, "AGO", "look back this far, such as 90s or 10m (a server's default: 5m)" },
	[FOLLOW] = { "follow", 0, NULL, "keep watching, and tell of each incident as it opens and closes" },
	[PROFILE] = { "profile", 0, NULL, "say where the time went instead, by function and peer" },
	[JSON] = { "json", 0, NULL, "print the answer as JSON" },
	[PRESET] = { "preset", 0, "NAME|FILE", "take units for events that have none from its rules" },
	[MAP] = { "map", 0, "PATTERN=EFFECT", "add a rule, such as 'db.*=unit=duration'; may be repeated" },
};

static const struct usage usage = {
	.name = "earshot what",
	.synopsis = "[OPTION]... [IN]",
	.about = "Say what happened, and why: each incident, the most serious first.",
	.options = specs,
	.n_options = N_OPTIONS,
	.epilogue = INPUT_EPILOGUE "Without IN, a running server is asked.\n",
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

/* shift_ns is added to the score's times where they are shown. */
static int print_profiles(struct score *score, int64_t from_ns, int64_t to_ns, int64_t shift_ns, bool as_json,
                          struct problem *problem)
{
	struct profiles *profiles;
	const int error = profiling_read(&profiles, score, from_ns, to_ns, NULL, problem);

	if (error)
		return error;
	if (as_json) {
		profiles_write_json(profiles, shift_ns, stdout);
	} else {
		if (!profiles->length)
			puts("No stacks in that time. They come from earshot run and earshot-cpu.");
		for (size_t i = 0; i < profiles->length; i++)
			profile_print(&profiles->profile[i], shift_ns, stdout);
		profiles_print_unseen(profiles, stdout);
	}
	profiles_free(profiles);
	return 0;
}

static void read_request(struct request *request, int argc, char **argv)
{
	const bool *is_given = request->is_given;
	struct options options;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		request->is_given[option] = true;
		if (option == OSC)
			request->osc = options_address(&options, OSC_PORT);
		else if (option == SINCE)
			request->since_ns = options_duration_ns(&options);
		else if (option == PRESET)
			request->preset.name = options.value;
		else if (option == MAP)
			preset_options_add_map(&request->preset, &options);
		else if (option == INPUT_FROM || option == INPUT_TO)
			input_take_option(&request->range, &options, option);
	}
	options_limit_operands(&options, 1);
	request->path = options.operands[0];
	if (request->path && (is_given[OSC] || is_given[FOLLOW]))
		options_refuse(&options,
		               "--osc and --follow are for a server, so they cannot go with a file");
	if (!request->path && (is_given[PRESET] || is_given[MAP]))
		options_refuse(&options,
		               "--preset and --map are for a file; give a server rules with earshot ctl");
	if (is_given[FOLLOW] && (is_given[INPUT_FROM] || is_given[INPUT_TO]))
		options_refuse(&options, "--follow goes on from now, so it takes neither --from nor --to");
	if (is_given[PROFILE] && (is_given[FOLLOW] || is_given[PRESET] || is_given[MAP]))
		options_refuse(&options, "--follow, --preset and --map are for incidents, not for --profile");
	if (is_given[SINCE] && is_given[INPUT_FROM])
		options_refuse(&options, "--since and --from both say where to start, so give only one");
	if (!request->path && request->since_ns > SINCE_MAX_NS)
		options_refuse(&options, "--since: a server remembers one hour");
	if (request->path)
		input_check(&request->range, &options);
}

static int print_file_incidents(const struct request *request, struct score *score, struct problem *problem)
{
	struct findings findings = { 0 };
	int error = findings_read(&findings, score, &request->range, &request->preset, problem);

	if (!error)
		error = print_findings(&findings, input_name(request->path), request->is_given[JSON],
		                       problem);
	if (!error && !request->is_given[JSON] && score_outline(score)->stacks.has_stacks)
		puts("It has stacks too: --profile says where the time went.");
	findings_free(&findings);
	return error;
}

static int answer_from_file(struct request *request, struct problem *problem)
{
	struct excerpt_range *range = &request->range;
	struct score *score;
	int error = input_open(&score, request->path, problem);

	if (error)
		return error;
	error = input_place_range(score, range, request->path, problem);
	if (request->since_ns)
		range->from_ns = MAX(MIN(range->to_ns, score_outline(score)->last_ns) - request->since_ns, 0);

	const struct excerpt_range endless = { .from_ns = range->from_ns, .to_ns = INT64_MAX, .speed = 1 };

	if (!error)
		error = input_check_range(score, &endless, request->path, problem);
	if (!error && request->is_given[PROFILE])
		error = print_profiles(score, range->from_ns, range->to_ns, 0, request->is_given[JSON],
		                       problem);
	else if (!error)
		error = print_file_incidents(request, score, problem);
	score_close(score);
	return error;
}

/* Narrows the findings of a server's last hour. */
static int place_range(struct findings *findings, const struct request *request, int64_t since_ns,
                       struct problem *problem)
{
	const struct excerpt_range *range = &request->range;
	const int64_t first_ns = findings->from_ns, now_ns = findings->to_ns;
	struct wall_clock clock = { 0 };
	char moment[MOMENT_TEXT_SIZE];
	int64_t from_ns = range->from_ns, to_ns = range->to_ns;

	wall_clock_note(&clock, 0, findings->time_of_day_ns);
	if (range->from_time.is_given)
		from_ns = MAX(time_of_day_place(&range->from_time, &clock, first_ns, now_ns), 0);
	if (range->to_time.is_given)
		to_ns = time_of_day_place(&range->to_time, &clock, MAX(from_ns, first_ns), now_ns);
	to_ns = MIN(to_ns, now_ns);
	if (!request->is_given[INPUT_FROM])
		from_ns = MAX(to_ns - since_ns, first_ns);
	if (from_ns < first_ns || from_ns >= to_ns)
		return problem_set(problem, -EINVAL,
		                   "--from and --to must be in order, and within what the server remembers: "
		                   "from %s until now",
		                   incident_moment(findings, first_ns, moment));
	findings->from_ns = from_ns;
	findings->to_ns = to_ns;
	return 0;
}

/* Of the time that the findings cover. asked_ns is when they were fetched, on the server's clock. */
static int print_server_profiles(const struct request *request, const struct findings *findings,
                                 int64_t asked_ns, struct problem *problem)
{
	struct score *score;
	int error = keep_open(&score, &request->osc,
	                      MIN(asked_ns - findings->from_ns + NS_PER_S, SINCE_MAX_NS), problem);

	if (error)
		return error;

	const int64_t shift_ns = score_outline(score)->time_of_day_ns - findings->time_of_day_ns;

	error = print_profiles(score, findings->from_ns - shift_ns, findings->to_ns - shift_ns, shift_ns,
	                       request->is_given[JSON], problem);
	score_close(score);
	return error;
}

static int answer_from_server(const struct request *request, struct problem *problem)
{
	const bool as_json = request->is_given[JSON];
	const bool has_range = request->is_given[INPUT_FROM] || request->is_given[INPUT_TO];
	const int64_t since_ns = request->since_ns ? request->since_ns : SINCE_DEFAULT_NS;
	struct findings findings = { 0 };
	struct osc_client client;
	int error = osc_client_open(&client, &request->osc, problem);

	if (error)
		return error;
	if (request->is_given[FOLLOW]) {
		error = follow_print(&client, request->since_ns, as_json, problem);
	} else {
		error = findings_fetch(&findings, &client, has_range ? SINCE_MAX_NS : since_ns, problem);

		const int64_t asked_ns = findings.to_ns;

		if (!error && has_range)
			error = place_range(&findings, request, since_ns, problem);
		if (!error && request->is_given[PROFILE])
			error = print_server_profiles(request, &findings, asked_ns, problem);
		else if (!error)
			error = print_findings(&findings, "what the server heard", as_json, problem);
	}
	findings_free(&findings);
	osc_client_close(&client);
	return error;
}

int what_main(int argc, char **argv)
{
	struct request request = { .range = INPUT_WHOLE, .osc = { .port = OSC_PORT } };
	struct problem problem;

	read_request(&request, argc, argv);

	const int error =
		request.path ? answer_from_file(&request, &problem) : answer_from_server(&request, &problem);

	/* main() reports output that was lost. */
	return error && !ferror(stdout) ? report_failure("%s", problem.text) : EXIT_DONE;
}
