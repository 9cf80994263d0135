#include "server/output/jack_output.h"

#include "audio/jack_worker.h"
#include "base/report.h"
#include "server/output/jack_client.h"
#include "server/output/jack_route_state.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#define RETRY_INTERVAL_NS (NS_PER_S / 4)
/* Each try at a server that lets the client in and then fails it disturbs the other clients. */
#define REFUSED_INTERVAL_NS (2 * NS_PER_S)
#define FOLLOW_INTERVAL_NS (40 * NS_PER_MS)

/* How long a job may take before a command goes on without its result; and before the user is told. */
#define COMMAND_PATIENCE_NS (700 * NS_PER_MS)
#define SILENT_PATIENCE_NS (2 * NS_PER_S)
#define START_PATIENCE_NS (15 * NS_PER_S)
#define STOP_PATIENCE_NS (7 * NS_PER_S / 2)

enum client_state { AWAY, JOINING, PLAYING, FAILED, LEAVING };

struct jack_output {
	struct output base;
	struct jack_client_spec spec;
	enum client_state state;
	struct jack_client *client; /* NULL while it is AWAY */
	struct jack_worker worker;
	int64_t next_job_ns;
	int last_error, reported_error;
	bool is_reported_silent;

	/* What the next job is to catch up with. */
	bool may_lack_ports;
	bool is_rerouted[N_ROUTES];

	/* The worker's, while it is busy. */
	struct jack_patching patching[2 * N_BUS_ROUTES];
	struct job {
		struct stems stems;
		bool adds_ports;
		int route;
		char port[ROUTE_MAX + 1];
		struct route_list list;
		int error;
		struct problem problem;
	} job;
};

/* [jack] These five are the jobs. */
static void join(void *context)
{
	struct jack_output *output = context;

	output->job.error =
		jack_client_join(output->client, &output->spec, &output->job.stems, &output->job.problem);
}

static void catch_up(void *context)
{
	struct jack_output *output = context;
	struct job *job = &output->job;

	if (job->adds_ports)
		job->error = jack_ports_add(&output->client->ports, &job->stems, &job->problem);
	jack_client_follow(output->client, &job->stems);
}

static void check_port(void *context)
{
	struct jack_output *output = context;

	output->job.error = jack_routes_check(&output->client->routes, output->job.route, output->job.port,
	                                      &output->job.problem);
}

static void catch_up_and_list(void *context)
{
	struct jack_output *output = context;

	catch_up(output);
	jack_routes_list(&output->client->routes, &output->job.stems, &output->job.list);
}

static void leave(void *context)
{
	jack_client_leave(((struct jack_output *)context)->client);
}

/* Only while the worker is free. */
static void start_job(struct jack_output *output, void (*job)(void *context))
{
	output->job.error = 0;
	jack_worker_start(&output->worker, job, output);
}

/* The room's ports give way to an effect of that name, and come back when it has gone. */
static void follow_room_name(struct job *job, const char *name)
{
	if (job->stems.room_name && strcmp(job->stems.room_name, name) != 0)
		job->adds_ports = job->stems.of[EFFECTS_MAX + ROUTE_ROOM].is_rerouted = true;
	job->stems.room_name = name;
}

static void start_job_on_preset(struct jack_output *output, void (*job)(void *context),
                                const struct preset *preset)
{
	for (int i = 0; i < N_ROUTES; i++) {
		struct stem *stem = &output->job.stems.of[i];

		stem->is_rerouted = output->is_rerouted[i];
		snprintf(stem->name, sizeof(stem->name), "%s", preset_route_name(preset, i));
		for (int side = 0; side < 2; side++) {
			const char *peer = preset_route_peer(preset, i, side);

			stem->is_rerouted |= i >= EFFECTS_MAX && strcmp(stem->route[side], peer) != 0;
			memcpy(stem->route[side], peer, strlen(peer) + 1);
		}
		output->is_rerouted[i] = false;
	}
	output->job.adds_ports = output->may_lack_ports;
	follow_room_name(&output->job, preset_room_name(preset));
	output->may_lack_ports = false;
	output->next_job_ns = clock_now_ns() + FOLLOW_INTERVAL_NS;
	start_job(output, job);
}

/* Returns the finished job's result, once. */
static int take_result(struct jack_output *output, struct problem *problem)
{
	const int error = output->job.error;

	if (error)
		*problem = output->job.problem;
	output->job.error = 0;
	return error;
}

static int start_joining(struct jack_output *output, const struct preset *preset, struct problem *problem)
{
	output->client = jack_client_create(&output->spec);
	if (!output->client)
		return problem_set(problem, -ENOMEM, "out of memory");
	output->state = JOINING;
	start_job_on_preset(output, join, preset);
	return 0;
}

static void forget_client(struct jack_output *output)
{
	free(output->client);
	output->client = NULL;
	output->state = AWAY;
}

static int play(struct jack_output *output, const struct preset *preset, struct problem *problem)
{
	const int error = jack_client_play(output->client, preset, problem);

	output->state = error ? FAILED : PLAYING;
	if (error)
		output->spec.live->is_open = false;
	return error;
}

static int finish_joining(struct jack_output *output, const struct preset *preset, struct problem *problem)
{
	const int error = take_result(output, problem);

	if (error) {
		for (int i = EFFECTS_MAX; i < N_ROUTES; i++)
			output->is_rerouted[i] |= output->job.stems.of[i].is_rerouted;
		forget_client(output);
		return error;
	}
	/* A suffix is kept, so that two instances do not swap names when JACK restarts. */
	memcpy(output->spec.name, output->client->name, sizeof(output->spec.name));
	return play(output, preset, problem);
}

static void wait_after(struct jack_output *output, int error, const struct problem *problem)
{
	if (error != output->reported_error)
		report("%s; dropping events until JACK is back", problem->text);
	output->reported_error = error;
	output->next_job_ns = clock_now_ns() + (error == -ENODEV ? RETRY_INTERVAL_NS : REFUSED_INTERVAL_NS);
}

static void finish_rejoining(struct jack_output *output, const struct preset *preset)
{
	struct problem problem;
	const int error = finish_joining(output, preset, &problem);

	if (!error) {
		output->reported_error = 0;
		report("JACK is back: playing as \"%s\" at %u Hz", output->spec.name,
		       output->spec.live->sample_rate);
	} else if (error != output->last_error) {
		/* A server that is itself starting or stopping fails in misleading ways, but only once. */
		output->next_job_ns = clock_now_ns() + RETRY_INTERVAL_NS;
	} else {
		wait_after(output, error, &problem);
	}
	output->last_error = error;
}

/* Tells of a failure that came too late for the command that caused it. */
static void report_late_result(struct jack_output *output)
{
	struct problem problem;

	if (take_result(output, &problem))
		report("%s", problem.text);
}

static void start_next_job(struct jack_output *output, const struct preset *preset)
{
	const bool is_due = clock_now_ns() >= output->next_job_ns;
	struct problem problem;

	switch (output->state) {
	case AWAY:
		if (is_due && start_joining(output, preset, &problem))
			wait_after(output, -ENOMEM, &problem);
		break;
	case JOINING:
		finish_rejoining(output, preset);
		break;
	case PLAYING:
		report_late_result(output);
		if (is_due)
			start_job_on_preset(output, catch_up, preset);
		break;
	case FAILED:
		output->state = LEAVING;
		start_job(output, leave);
		break;
	case LEAVING:
		forget_client(output);
		break;
	}
}

static void report_silence(struct jack_output *output)
{
	const bool is_silent =
		output->worker.is_busy && clock_now_ns() - output->worker.started_ns > SILENT_PATIENCE_NS;

	if (is_silent && !output->is_reported_silent)
		report("JACK does not answer; ports and routes will follow when it does");
	else if (!is_silent && output->is_reported_silent && output->state == PLAYING)
		report("JACK answers again");
	output->is_reported_silent = is_silent;
}

static bool tend(struct output *base, const struct preset *preset)
{
	struct jack_output *output = (struct jack_output *)base;
	struct problem problem;
	const int error = output->state == PLAYING ? play(output, preset, &problem) : 0;

	if (error)
		wait_after(output, error, &problem);
	/* No callback empties the rings meanwhile. */
	if (output->state == AWAY || output->state == JOINING)
		live_engine_close(output->spec.live);
	if (jack_worker_wait(&output->worker, 0))
		start_next_job(output, preset);
	report_silence(output);
	return true;
}

static bool is_playing(const struct jack_output *output)
{
	return output->state == PLAYING && !output->client->is_shut_down;
}

static bool is_audible(const struct output *base)
{
	const struct jack_output *output = (const struct jack_output *)base;

	return is_playing(output) && clock_now_ns() - output->client->period_began_ns < SILENT_PATIENCE_NS;
}

/* Counted from the job's start, so a frozen server holds up one command, and not each. */
static bool await_job(struct jack_output *output)
{
	return jack_worker_wait(&output->worker, output->worker.started_ns + COMMAND_PATIENCE_NS);
}

static bool may_start_job(struct jack_output *output)
{
	if (!is_playing(output) || !await_job(output))
		return false;
	report_late_result(output);
	return true;
}

/* Returns whether that was done in time. If not, tend() sees to it. */
static bool catch_up_now(struct jack_output *output, const struct preset *preset)
{
	if (!may_start_job(output))
		return false;
	start_job_on_preset(output, catch_up, preset);
	return await_job(output);
}

static int follow(struct output *base, const struct preset *preset, struct problem *problem)
{
	struct jack_output *output = (struct jack_output *)base;

	output->may_lack_ports = true;
	return catch_up_now(output, preset) ? take_result(output, problem) : 0;
}

static int check_route(struct output *base, int route, const char *port, struct problem *problem)
{
	struct jack_output *output = (struct jack_output *)base;

	if (!may_start_job(output))
		return 0;
	snprintf(output->job.port, sizeof(output->job.port), "%s", port);
	output->job.route = route;
	start_job(output, check_port);
	return await_job(output) ? take_result(output, problem) : 0;
}

static int reroute(struct output *base, const struct preset *preset, int route, struct problem *problem)
{
	struct jack_output *output = (struct jack_output *)base;

	output->is_rerouted[route] = true;
	if (!catch_up_now(output, preset))
		return problem_set(problem, -ENOTCONN,
		                   "JACK does not answer; the connections will follow when it does");
	return jack_routes_explain(&output->client->routes, &output->job.stems, route, problem);
}

static void prune_routes(struct output *base, const struct preset *preset)
{
	struct jack_output *output = (struct jack_output *)base;

	for (int effect = 0; effect < EFFECTS_MAX; effect++)
		output->is_rerouted[effect] = true;
	catch_up_now(output, preset);
}

static void list_routes(struct output *base, const struct preset *preset, struct route_list *list)
{
	struct jack_output *output = (struct jack_output *)base;
	const bool may_ask = may_start_job(output);

	if (may_ask)
		start_job_on_preset(output, catch_up_and_list, preset);

	const bool is_free = await_job(output);

	if (may_ask && is_free)
		*list = output->job.list;
	else
		route_list_without_jack(list, preset, is_free ? output->patching : NULL);
}

/* Returns whether the client has gone by then. */
static bool leave_by(struct jack_output *output, int64_t until_ns)
{
	if (!jack_worker_wait(&output->worker, until_ns))
		return false;
	if (output->state == AWAY || output->state == LEAVING ||
	    (output->state == JOINING && output->job.error))
		return true;
	start_job(output, leave);
	return jack_worker_wait(&output->worker, until_ns);
}

static int stop_by(struct jack_output *output, int64_t until_ns, struct problem *problem)
{
	output->spec.live->is_open = false;
	if (!leave_by(output, until_ns)) {
		/* The worker keeps all that it uses, until the process ends. */
		jack_client_pause(output->client);
		return jack_worker_timed_out(problem);
	}
	live_engine_close(output->spec.live);
	jack_worker_close(&output->worker);
	free(output->client);
	free(output);
	return 0;
}

static int stop(struct output *base, struct problem *problem)
{
	return stop_by((struct jack_output *)base, clock_now_ns() + STOP_PATIENCE_NS, problem);
}

/* Goes on without the result if the server is told to stop meanwhile. Returns 0 or -errno. */
static int join_first(struct jack_output *output, const struct preset *preset, int signal_fd,
                      struct problem *problem)
{
	const int error = start_joining(output, preset, problem);

	if (error)
		return error;
	while (!jack_worker_wait(&output->worker, clock_now_ns() + FOLLOW_INTERVAL_NS)) {
		const int64_t waited_ns = clock_now_ns() - output->worker.started_ns;

		if (waited_ns > START_PATIENCE_NS)
			return jack_worker_timed_out(problem);
		if (waited_ns > COMMAND_PATIENCE_NS &&
		    poll(&(struct pollfd){ signal_fd, POLLIN, 0 }, 1, 0) > 0)
			return 0;
	}
	return finish_joining(output, preset, problem);
}

int jack_output_start(struct output **out, struct live_engine *live, const struct preset *preset,
                      const struct jack_settings *settings, int64_t delay_ns, int signal_fd,
                      struct problem *problem)
{
	const char *name = settings->name ? settings->name : "earshot";

	if (!*name || strlen(name) > CLIENT_NAME_MAX || strchr(name, ':'))
		return problem_set(problem, -EINVAL, "a JACK client's name has 1 to %d bytes, and no colon",
		                   CLIENT_NAME_MAX);

	struct jack_output *output = malloc(sizeof(*output));

	if (!output)
		return problem_set(problem, -ENOMEM, "out of memory");
	*output = (struct jack_output){
		.base = { "as the JACK client", output->spec.name, stop, tend, is_audible, follow,
		          check_route, reroute, prune_routes, list_routes },
		.spec = { .live = live,
		          .patching = output->patching,
		          .delay_ns = delay_ns,
		          .is_name_exact = settings->name != NULL,
		          .connects = settings->connects },
	};
	snprintf(output->spec.name, sizeof(output->spec.name), "%s", name);

	const int error = jack_worker_open(&output->worker, problem);

	if (error) {
		free(output);
		return error;
	}
	*out = &output->base;
	return join_first(output, preset, signal_fd, problem);
}
