#include "server/output/jack_output.h"

#include "base/report.h"
#include "server/output/jack_client.h"

#include <errno.h>
#include <stdlib.h>

#define RETRY_INTERVAL_NS (NS_PER_S / 4)
/* Each try at a server that lets the client in and then fails it disturbs the other clients. */
#define REFUSED_INTERVAL_NS (2 * NS_PER_S)

struct jack_output {
	struct output base;
	struct jack_client_spec spec;
	struct jack_client *client; /* NULL while JACK is away */
	int64_t retry_ns;
	int last_error, reported_error;
};

static int connect_client(struct jack_output *output, const struct preset *preset, struct problem *problem)
{
	const int error = jack_client_start(&output->client, &output->spec, preset, problem);

	if (!output->client)
		return error;
	/* A suffix is kept, so that two instances do not swap names when JACK restarts. */
	snprintf(output->spec.name, sizeof(output->spec.name), "%s",
	         jack_get_client_name(output->client->handle));
	if (output->spec.connects && !*output->client->routes.route[PAIR_MASTER][0].peer)
		report("JACK has no playback ports, so out_L and out_R are not connected");
	return 0;
}

static int stop(struct output *base, struct problem *problem)
{
	(void)problem;
	jack_client_stop(((struct jack_output *)base)->client);
	free(base);
	return 0;
}

static void wait_after(struct jack_output *output, int error, const struct problem *problem)
{
	if (error != output->reported_error)
		report("%s; dropping events until JACK is back", problem->text);
	output->reported_error = error;
	output->retry_ns = clock_now_ns() + (error == -ENODEV ? RETRY_INTERVAL_NS : REFUSED_INTERVAL_NS);
}

static void reconnect(struct jack_output *output, const struct preset *preset)
{
	struct problem problem;

	/* No callback empties the rings meanwhile. */
	live_engine_close(output->spec.live);
	if (clock_now_ns() < output->retry_ns)
		return;

	const int error = connect_client(output, preset, &problem);

	if (!error) {
		output->reported_error = 0;
		report("JACK is back: playing as \"%s\" at %u Hz", output->spec.name,
		       output->spec.live->sample_rate);
	} else if (error != output->last_error) {
		/* A server that is itself starting or stopping fails in misleading ways, but only once. */
		output->retry_ns = clock_now_ns() + RETRY_INTERVAL_NS;
	} else {
		wait_after(output, error, &problem);
	}
	output->last_error = error;
}

static void follow_client(struct jack_client *client, const struct preset *preset)
{
	jack_routes_follow(&client->routes, preset);
	jack_ports_retire(&client->ports, preset);
}

static bool tend(struct output *base, const struct preset *preset)
{
	struct jack_output *output = (struct jack_output *)base;
	struct problem problem;
	const int error = output->client ? jack_client_adapt(output->client, preset, &problem) : 0;

	if (error) {
		jack_client_stop(output->client);
		output->client = NULL;
		wait_after(output, error, &problem);
	} else if (output->client) {
		follow_client(output->client, preset);
	} else {
		reconnect(output, preset);
	}
	return true;
}

static struct jack_client *running_client(const struct output *base)
{
	struct jack_client *client = ((const struct jack_output *)base)->client;

	return client && !client->is_shut_down ? client : NULL;
}

static bool is_audible(const struct output *base)
{
	return running_client(base) != NULL;
}

static int follow(struct output *base, const struct preset *preset, struct problem *problem)
{
	struct jack_client *client = running_client(base);
	const int error = client ? jack_ports_add(&client->ports, preset, problem) : 0;

	if (client && !error)
		follow_client(client, preset);
	return error;
}

static int check_route(const struct output *base, const char *port, struct problem *problem)
{
	const struct jack_client *client = running_client(base);

	return client ? jack_routes_check(&client->routes, port, problem) : 0;
}

static void reroute(struct output *base, const struct preset *preset, int effect)
{
	struct jack_client *client = running_client(base);

	if (client)
		jack_routes_replace(&client->routes, preset, effect);
}

int jack_output_start(struct output **out, struct live_engine *live, const struct preset *preset,
                      const struct jack_settings *settings, int64_t delay_ns, struct problem *problem)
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
		          check_route, reroute },
		.spec = { .live = live,
		          .delay_ns = delay_ns,
		          .is_name_exact = settings->name != NULL,
		          .connects = settings->connects },
	};
	snprintf(output->spec.name, sizeof(output->spec.name), "%s", name);

	const int error = connect_client(output, preset, problem);

	if (error)
		free(output);
	else
		*out = &output->base;
	return error;
}
