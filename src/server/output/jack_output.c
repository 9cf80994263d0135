#include "server/output/jack_output.h"

#include "base/report.h"
#include "server/output/jack_client.h"

#include <errno.h>
#include <stdlib.h>

#define KNOCK_INTERVAL_NS (NS_PER_S / 4)
/* Each try at a server that lets the client in and then fails it disturbs the other clients. */
#define REFUSED_INTERVAL_NS (2 * NS_PER_S)

struct jack_output {
	struct server_state *state;
	struct jack_client_spec spec;
	struct jack_client *client; /* NULL while JACK is away */
	int64_t knock_ns;
	int knock_error, reported_error;
};

static int connect_client(struct jack_output *output, struct problem *problem)
{
	const int error = jack_client_start(&output->client, output->state, &output->spec, problem);

	if (!output->client)
		return error;
	/* A suffix is kept, so that two instances do not swap names when JACK restarts. */
	snprintf(output->spec.name, sizeof(output->spec.name), "%s",
	         jack_get_client_name(output->client->handle));
	if (output->spec.connects && !*output->client->routes.route[PAIR_MASTER][0].peer)
		report("JACK has no playback ports, so out_L and out_R are not connected");
	return 0;
}

int jack_output_start(struct jack_output **out, struct server_state *state,
                      const struct jack_settings *settings, struct problem *problem)
{
	const char *name = settings->name ? settings->name : "earshot";

	if (!*name || strlen(name) > CLIENT_NAME_MAX || strchr(name, ':'))
		return problem_set(problem, -EINVAL, "a JACK client's name has 1 to %d bytes, and no colon",
		                   CLIENT_NAME_MAX);

	struct jack_output *output = calloc(1, sizeof(*output));

	if (!output)
		return problem_set(problem, -ENOMEM, "out of memory");
	output->state = state;
	output->spec.is_name_exact = settings->name != NULL;
	output->spec.connects = settings->connects;
	snprintf(output->spec.name, sizeof(output->spec.name), "%s", name);

	const int error = connect_client(output, problem);

	if (error)
		free(output);
	else
		*out = output;
	return error;
}

const char *jack_output_name(const struct jack_output *output)
{
	return output->spec.name;
}

void jack_output_stop(struct jack_output *output)
{
	if (output)
		jack_client_stop(output->client);
	free(output);
}

static void wait_after(struct jack_output *output, int error, const struct problem *problem)
{
	if (error != output->reported_error)
		report("%s; dropping events until JACK is back", problem->text);
	output->reported_error = error;
	output->knock_ns = clock_now_ns() + (error == -ENODEV ? KNOCK_INTERVAL_NS : REFUSED_INTERVAL_NS);
}

static void knock(struct jack_output *output)
{
	struct problem problem;

	/* No callback empties the rings meanwhile. */
	live_engine_close(output->state->live);
	if (clock_now_ns() < output->knock_ns)
		return;

	const int error = connect_client(output, &problem);
	const bool is_new_error = error && error != output->knock_error;

	output->knock_error = error;
	/* A server that is itself starting or stopping fails in misleading ways, but only once. */
	if (is_new_error)
		output->knock_ns = clock_now_ns() + KNOCK_INTERVAL_NS;
	else if (error)
		wait_after(output, error, &problem);
	if (error)
		return;
	output->reported_error = 0;
	report("JACK is back: playing as \"%s\" at %u Hz", output->spec.name,
	       output->state->live->sample_rate);
}

static void follow_client(struct jack_client *client)
{
	jack_routes_follow(&client->routes, client->state->preset);
	jack_ports_retire(&client->ports, client->state->preset);
}

void jack_output_tend(struct jack_output *output)
{
	struct problem problem;

	if (!output)
		return;
	if (!output->client) {
		knock(output);
		return;
	}

	const int error = jack_client_adapt(output->client, &problem);

	if (error) {
		jack_client_stop(output->client);
		output->client = NULL;
		wait_after(output, error, &problem);
	} else {
		follow_client(output->client);
	}
}

static struct jack_client *live_client(const struct jack_output *output)
{
	return output && output->client && !output->client->is_shut_down ? output->client : NULL;
}

bool jack_output_is_playing(const struct jack_output *output)
{
	return live_client(output) != NULL;
}

int jack_output_follow(struct jack_output *output, struct problem *problem)
{
	struct jack_client *client = live_client(output);
	const int error = client ? jack_ports_add(&client->ports, output->state->preset, problem) : 0;

	if (client && !error)
		follow_client(client);
	return error;
}

int jack_output_check_route(const struct jack_output *output, const char *port, struct problem *problem)
{
	const struct jack_client *client = live_client(output);

	return client ? jack_routes_check(&client->routes, port, problem) : 0;
}

void jack_output_reroute(struct jack_output *output, int effect)
{
	struct jack_client *client = live_client(output);

	if (client)
		jack_routes_replace(&client->routes, output->state->preset, effect);
}
