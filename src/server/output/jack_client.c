#include "server/output/jack_client.h"

#include "audio/jack_metadata.h"
#include "server/output/jack_midi.h"
#include "server/output/jack_transport.h"
#include "server/play/process.h"

#include <errno.h>
#include <stdlib.h>

static void silence(float *const buffer[2], jack_nframes_t n_frames)
{
	for (int side = 0; side < 2 && buffer[side]; side++)
		memset(buffer[side], 0, n_frames * sizeof(float));
}

/* [process] The clock is read through the vDSO, without a system call. */
static int process(jack_nframes_t n_frames, void *context)
{
	struct jack_client *client = context;
	const int64_t began_ns = clock_now_ns();
	struct mixer_outputs outputs = { 0 };

	client->period_began_ns = began_ns;
	jack_ports_begin_period(&client->ports, n_frames, live_engine_is_idle(client->live), &outputs);
	if (client->is_paused || !outputs.master[0]) {
		silence(outputs.master, n_frames);
		for (int speaker = 0; speaker < SPEAKERS_MAX; speaker += 2)
			silence(&outputs.speaker[speaker], n_frames);
		for (int effect = 0; effect < N_STEMS; effect++)
			silence(outputs.stem[effect], n_frames);
		jack_midi_process(&client->ports, NULL, n_frames);
	} else {
		jack_midi_read(&client->ports, client->live, n_frames);
		if (engine_tempo(client->live->engine)->sync == SYNC_TRANSPORT || client->live->is_synced)
			client->live->transport.report = jack_transport_read(
				client->handle, client->live->sample_rate, client->doubt_ticks);
		process_period(client->live, began_ns, n_frames, &outputs);
		jack_midi_process(&client->ports, client->live, n_frames);
		client->live->busy_ns += clock_now_ns() - began_ns;
	}
	jack_ports_end_period(&client->ports, n_frames);
	return 0;
}

static int count_xrun(void *context)
{
	((struct jack_client *)context)->live->n_xruns++;
	return 0;
}

static void note_freewheel(int is_starting, void *context)
{
	((struct jack_client *)context)->live->is_freewheeling = is_starting;
}

static int note_sample_rate(jack_nframes_t sample_rate, void *context)
{
	((struct jack_client *)context)->sample_rate = sample_rate;
	return 0;
}

static void note_connection(jack_port_id_t from, jack_port_id_t to, int is_made, void *context)
{
	struct jack_client *client = context;

	if (is_made) {
		jack_ports_note_connection(&client->ports, from);
		jack_ports_note_connection(&client->ports, to);
		client->routes.has_new_connection = true;
	} else {
		client->routes.has_lost_connection = true;
	}
	jack_midi_note_connection(&client->ports, client->live->midi, from, to, is_made);
}

static void note_shutdown(void *context)
{
	((struct jack_client *)context)->is_shut_down = true;
}

static int open_handle(struct jack_client *client, const struct jack_client_spec *spec,
                       struct problem *problem)
{
	jack_status_t status = 0;

	client->handle = jack_metadata_open_client(
		spec->name, spec->is_name_exact ? JackUseExactName : JackNullOption, &status);
	if (client->handle)
		return 0;
	if (spec->is_name_exact && !(status & JackServerFailed))
		return problem_set(problem, -EEXIST,
		                   "JACK refuses the name \"%s\": is another client using it?", spec->name);
	return problem_set(problem, -ENODEV, "cannot reach the JACK server");
}

/* From an event's arrival to its sound. What its sender adds by batching is not known here. */
static jack_nframes_t latency_frames(const struct jack_client *client)
{
	const int64_t wait_ns = client->delay_ns + AUDIO_CLOCK_LEAD_NS;

	/* The grid is on time already, and a recorder that took anything off would put it early. */
	if (client->live->is_synced)
		return 0;
	return (jack_nframes_t)(wait_ns * client->sample_rate / NS_PER_S) +
	       jack_get_buffer_size(client->handle) + ENGINE_LATENCY_FRAMES;
}

static int activate(struct jack_client *client, const struct stems *stems, struct problem *problem)
{
	jack_client_t *handle = client->handle;

	snprintf(client->name, sizeof(client->name), "%s", jack_get_client_name(handle));
	client->ports.client = handle;
	client->doubt_ticks = jack_transport_doubt_ticks();
	client->sample_rate = jack_get_sample_rate(handle);
	jack_ports_set_latency(&client->ports, latency_frames(client));
	jack_set_process_callback(handle, process, client);
	jack_set_xrun_callback(handle, count_xrun, client);
	jack_set_freewheel_callback(handle, note_freewheel, client);
	jack_set_sample_rate_callback(handle, note_sample_rate, client);
	jack_set_latency_callback(handle, jack_ports_report_latency, &client->ports);
	jack_set_port_connect_callback(handle, note_connection, client);
	jack_on_shutdown(handle, note_shutdown, client);
	jack_routes_listen(&client->routes);

	int error = jack_ports_add(&client->ports, stems, problem);

	if (!error)
		error = jack_midi_add(&client->ports, problem);
	if (error)
		return error;
	if (jack_activate(handle))
		return problem_set(problem, -EIO, "JACK will not start the client");
	jack_routes_follow(&client->routes, stems);
	return 0;
}

struct jack_client *jack_client_create(const struct jack_client_spec *spec)
{
	struct jack_client *client = calloc(1, sizeof(*client));

	if (!client)
		return NULL;
	client->live = spec->live;
	client->live->is_freewheeling = false;
	client->delay_ns = spec->delay_ns;
	client->is_paused = true;
	client->ports.n_speakers = spec->live->n_speakers;
	client->routes.ports = &client->ports;
	client->routes.wants_speakers = spec->connects;
	client->routes.patching = spec->patching;
	return client;
}

int jack_client_join(struct jack_client *client, const struct jack_client_spec *spec,
                     const struct stems *stems, struct problem *problem)
{
	int error = open_handle(client, spec, problem);

	if (!error)
		error = activate(client, stems, problem);
	if (error)
		jack_client_leave(client);
	return error;
}

void jack_client_follow(struct jack_client *client, const struct stems *stems)
{
	jack_ports_set_latency(&client->ports, latency_frames(client));
	if (!client->is_shut_down)
		jack_routes_follow(&client->routes, stems);
	jack_ports_retire(&client->ports, stems);
}

void jack_client_leave(struct jack_client *client)
{
	if (!client->is_paused)
		jack_midi_stop(&client->ports, client->live->midi, &client->is_shut_down);
	/* Closing cancels the callback's thread, which must not be halfway through the live engine. */
	jack_client_pause(client);
	if (!client->is_shut_down)
		jack_ports_remove_all(&client->ports);
	if (client->handle)
		jack_metadata_close_client(client->handle);
	jack_routes_destroy(&client->routes);
}

/* Deactivating the client instead would cost its connections. */
void jack_client_pause(struct jack_client *client)
{
	client->is_paused = true;
	if (!client->is_shut_down)
		jack_ports_await_period(&client->ports);
}

int jack_client_play(struct jack_client *client, const struct preset *preset, struct problem *problem)
{
	const unsigned rate = client->sample_rate;

	if (client->is_shut_down)
		return problem_set(problem, -ENODEV, "the JACK server has stopped");
	if (!client->is_paused && rate == client->live->sample_rate)
		return 0;
	if (rate < SAMPLE_RATE_MIN || rate > SAMPLE_RATE_MAX)
		return problem_set(problem, -ERANGE, "JACK runs at %u Hz, and the limits are %d and %d", rate,
		                   SAMPLE_RATE_MIN, SAMPLE_RATE_MAX);
	jack_client_pause(client);
	midi_out_open(client->live->midi, rate);
	live_engine_open(client->live, preset, rate);
	client->is_paused = false;
	return 0;
}
