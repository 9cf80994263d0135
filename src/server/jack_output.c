#include "server/jack_output.h"

#include "base/report.h"
#include "server/process.h"

#include <errno.h>
#include <jack/jack.h>
#include <stdlib.h>

enum { CLIENT_NAME_MAX = 63 };

struct jack_output {
	struct stage *stage;
	jack_client_t *client;
	jack_port_t *master[2], *stem[EFFECTS_MAX][2];
	atomic_bool is_shut_down;
};

/* [process] The clock is read through the vDSO, without a system call. */
static int process(jack_nframes_t n_frames, void *context)
{
	struct jack_output *output = context;
	struct mixer_outputs outputs = { 0 };

	for (int side = 0; side < 2; side++) {
		outputs.master[side] = jack_port_get_buffer(output->master[side], n_frames);
		for (int effect = 0; effect < EFFECTS_MAX; effect++)
			if (output->stem[effect][side])
				outputs.stem[effect][side] =
					jack_port_get_buffer(output->stem[effect][side], n_frames);
	}
	process_period(output->stage, clock_now_ns(), n_frames, &outputs);
	return 0;
}

static int count_xrun(void *context)
{
	((struct jack_output *)context)->stage->n_xruns++;
	return 0;
}

static void follow_freewheel(int is_starting, void *context)
{
	((struct jack_output *)context)->stage->is_live = !is_starting;
}

static void note_shutdown(void *context)
{
	((struct jack_output *)context)->is_shut_down = true;
}

static int open_client(struct jack_output *output, const char *name, struct problem *problem)
{
	if (name && (!*name || strlen(name) > CLIENT_NAME_MAX || strchr(name, ':')))
		return problem_set(problem, -EINVAL, "a JACK client's name has 1 to %d bytes, and no colon",
		                   CLIENT_NAME_MAX);

	jack_status_t status = 0;

	output->client = jack_client_open(name ? name : "earshot",
	                                  JackNoStartServer | (name ? JackUseExactName : 0), &status);
	if (output->client)
		return 0;
	if (name && !(status & JackServerFailed))
		return problem_set(problem, -EEXIST,
		                   "JACK refuses the name \"%s\": is another client using it?", name);
	return problem_set(problem, -ENODEV, "cannot reach the JACK server");
}

static int register_pair(struct jack_output *output, const char *name, jack_port_t *pair[2],
                         struct problem *problem)
{
	for (int side = 0; side < 2; side++) {
		char port[EFFECT_NAME_MAX + sizeof("_L")];

		snprintf(port, sizeof(port), "%s_%c", name, "LR"[side]);
		pair[side] = jack_port_register(output->client, port, JACK_DEFAULT_AUDIO_TYPE,
		                                JackPortIsOutput | JackPortIsTerminal, 0);
		if (!pair[side])
			return problem_set(problem, -ENOSPC,
			                   "JACK has no room for the port %s: raise its --port-max", port);
	}
	return 0;
}

static void connect_speakers(struct jack_output *output)
{
	const char **speakers = jack_get_ports(output->client, NULL, JACK_DEFAULT_AUDIO_TYPE,
	                                       JackPortIsPhysical | JackPortIsInput);

	if (!speakers || !speakers[0])
		report("JACK has no playback ports, so out_L and out_R are not connected");
	for (int side = 0; speakers && speakers[0] && side < 2; side++)
		jack_connect(output->client, jack_port_name(output->master[side]),
		             speakers[speakers[1] ? side : 0]);
	jack_free((void *)speakers);
}

static int activate(struct jack_output *output, const struct preset *preset, struct problem *problem)
{
	const unsigned rate = jack_get_sample_rate(output->client);
	int error = register_pair(output, "out", output->master, problem);

	for (int effect = 0; !error && effect < EFFECTS_MAX; effect++)
		if (preset->effect[effect].kind)
			error = register_pair(output, preset->effect[effect].name, output->stem[effect],
			                      problem);
	if (error)
		return error;
	if (rate < SAMPLE_RATE_MIN || rate > SAMPLE_RATE_MAX)
		return problem_set(problem, -ERANGE, "JACK runs at %u Hz, and the limits are %d and %d", rate,
		                   SAMPLE_RATE_MIN, SAMPLE_RATE_MAX);
	stage_open(output->stage, preset, rate);
	jack_set_process_callback(output->client, process, output);
	jack_set_xrun_callback(output->client, count_xrun, output);
	jack_set_freewheel_callback(output->client, follow_freewheel, output);
	jack_on_shutdown(output->client, note_shutdown, output);
	return jack_activate(output->client) ? problem_set(problem, -EIO, "JACK will not start the client")
	                                     : 0;
}

int jack_output_start(struct jack_output **out, struct stage *stage, const struct preset *preset,
                      const struct jack_settings *settings, struct problem *problem)
{
	struct jack_output *output = calloc(1, sizeof(*output));

	if (!output)
		return problem_set(problem, -ENOMEM, "out of memory");
	output->stage = stage;

	int error = open_client(output, settings->name, problem);

	if (!error)
		error = activate(output, preset, problem);
	if (error) {
		jack_output_stop(output);
		return error;
	}
	if (settings->connects)
		connect_speakers(output);
	*out = output;
	return 0;
}

const char *jack_output_name(const struct jack_output *output)
{
	return jack_get_client_name(output->client);
}

bool jack_output_has_failed(const struct jack_output *output)
{
	return output->is_shut_down;
}

void jack_output_stop(struct jack_output *output)
{
	if (!output)
		return;
	if (output->client)
		jack_client_close(output->client);
	stage_close(output->stage);
	free(output);
}
