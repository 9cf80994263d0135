#include "server/output/jack_ports.h"

#include "audio/jack_metadata.h"
#include "base/clock.h"
#include "base/macros.h"
#include "engine/engine.h"

#include <ctype.h>
#include <errno.h>

/* A voice that has just moved waits out one fade before it starts its own. */
#define FADE_S (3 * BANK_FADE_S)
/* For a server that has stopped calling back. */
#define FADE_PATIENCE_NS (NS_PER_S / 2)

/* PipeWire gives a port several buffers in turn. */
enum { PERIODS_TO_CLEAR = 8 };

static void await_call(const atomic_uint *calls)
{
	const unsigned call = *calls;

	while (call % 2 && *calls == call)
		clock_sleep_until(clock_now_ns() + NS_PER_MS / 10);
}

void jack_ports_await_period(const struct jack_ports *ports)
{
	await_call(&ports->process_calls);
}

static void await_callbacks(const struct jack_ports *ports)
{
	jack_ports_await_period(ports);
	await_call(&ports->latency_calls);
}

static void publish_latency(const struct jack_ports *ports, const struct port_pair *pair)
{
	jack_latency_range_t range = { ports->latency, ports->latency };

	for (int side = 0; pair->is_in_use && side < 2; side++)
		jack_port_set_latency_range(pair->side[side], JackCaptureLatency, &range);
}

static void publish_latencies(const struct jack_ports *ports)
{
	for (int i = 0; i < N_PAIRS; i++)
		publish_latency(ports, &ports->pair[i]);
	if (ports->midi)
		jack_port_set_latency_range(ports->midi, JackCaptureLatency,
		                            &(jack_latency_range_t){ ports->latency, ports->latency });
}

void jack_ports_report_latency(jack_latency_callback_mode_t mode, void *context)
{
	struct jack_ports *ports = context;

	ports->latency_calls++;
	if (mode == JackCaptureLatency)
		publish_latencies(ports);
	ports->latency_calls++;
}

void jack_ports_set_latency(struct jack_ports *ports, jack_nframes_t latency)
{
	if (atomic_exchange(&ports->latency, latency) == latency || !ports->pair[PAIR_MASTER].is_in_use)
		return;
	publish_latencies(ports);
	jack_recompute_total_latencies(ports->client);
}

static void remove_pair(struct jack_ports *ports, struct port_pair *pair)
{
	pair->is_in_use = false;
	await_callbacks(ports);
	for (int side = 0; side < 2 && pair->side[side]; side++) {
		jack_metadata_unregister_port(ports->client, pair->side[side]);
		pair->side[side] = NULL;
	}
	*pair->name = '\0';
	pair->faded_at = 0;
}

void jack_ports_remove_all(struct jack_ports *ports)
{
	for (int i = 0; i < N_PAIRS; i++)
		remove_pair(ports, &ports->pair[i]);
}

/* From 1. */
static int speaker_number(int index, int side)
{
	return 2 * (index - PAIR_RING) + side + 1;
}

static void label_side(const struct jack_ports *ports, int index, int side)
{
	const struct port_pair *pair = &ports->pair[index];
	const int place = index == PAIR_MASTER ? 0 : index < PAIR_MASTER ? index + 1 : index;
	char pretty[EFFECT_NAME_MAX + sizeof(" L")];

	if (index >= PAIR_RING)
		snprintf(pretty, sizeof(pretty), "speaker %d", speaker_number(index, side));
	else
		snprintf(pretty, sizeof(pretty), "%s %c", place ? pair->name : "master", "LR"[side]);
	*pretty = (char)toupper((unsigned char)*pretty);
	jack_metadata_label_port(ports->client, pair->side[side], pretty, pair->name, 1 + 2 * place + side);
}

static int add_pair(struct jack_ports *ports, int index, const char *name, struct problem *problem)
{
	struct port_pair *pair = &ports->pair[index];

	snprintf(pair->name, sizeof(pair->name), "%s", name);
	for (int side = 0; side < 2; side++) {
		char port[EFFECT_NAME_MAX + sizeof("_L")];

		if (index >= PAIR_RING)
			snprintf(port, sizeof(port), "out_%d", speaker_number(index, side));
		else
			snprintf(port, sizeof(port), "%s_%c", name, "LR"[side]);
		pair->side[side] = jack_port_register(ports->client, port, JACK_DEFAULT_AUDIO_TYPE,
		                                      JackPortIsOutput | JackPortIsTerminal, 0);
		if (!pair->side[side]) {
			remove_pair(ports, pair);
			return problem_set(problem, -ENOSPC,
			                   "JACK has no room for the port %s: raise its --port-max", port);
		}
		label_side(ports, index, side);
	}
	pair->is_in_use = true;
	publish_latency(ports, pair);
	return 0;
}

static const char *name_of(const struct stems *stems, int index)
{
	return index == STEM_ROOM ? stems->room_name : stems->of[index].name;
}

static bool belongs_to(const struct port_pair *pair, const char *name)
{
	return *name && !pair->faded_at && !strcmp(pair->name, name);
}

void jack_ports_retire(struct jack_ports *ports, const struct stems *stems)
{
	for (int i = 0; i < N_STEMS; i++) {
		struct port_pair *pair = &ports->pair[i];

		if (!*pair->name || belongs_to(pair, name_of(stems, i)))
			continue;
		/* The period under way may have missed the order to fade. */
		if (!pair->faded_at)
			pair->faded_at = ports->n_frames + jack_get_buffer_size(ports->client) +
			                 (int64_t)(FADE_S * (float)jack_get_sample_rate(ports->client)) +
			                 ENGINE_LATENCY_FRAMES;
		else if (ports->n_frames >= pair->faded_at)
			remove_pair(ports, pair);
	}
}

/* Removes the leaving ports that hold an effect's slot or name, or all of them for NULL. */
static void remove_fading(struct jack_ports *ports, int index, const char *name)
{
	const int64_t until_ns = clock_now_ns() + FADE_PATIENCE_NS;

	for (int i = 0; i < N_STEMS; i++) {
		struct port_pair *pair = &ports->pair[i];

		if (!pair->faded_at || (name && i != index && strcmp(pair->name, name) != 0))
			continue;
		while (ports->n_frames < pair->faded_at && clock_now_ns() < until_ns)
			clock_sleep_until(clock_now_ns() + 2 * NS_PER_MS);
		remove_pair(ports, pair);
	}
}

int jack_ports_add(struct jack_ports *ports, const struct stems *stems, struct problem *problem)
{
	int error = *ports->pair[PAIR_MASTER].name ? 0 : add_pair(ports, PAIR_MASTER, "out", problem);

	for (int i = PAIR_RING; !error && i < PAIR_RING + (int)ports->n_speakers / 2; i++)
		if (!*ports->pair[i].name)
			error = add_pair(ports, i, "out", problem);
	for (int i = 0; !error && i < N_STEMS; i++) {
		const char *name = name_of(stems, i);

		if (!*name || belongs_to(&ports->pair[i], name))
			continue;
		jack_ports_retire(ports, stems);
		remove_fading(ports, i, name);
		if (add_pair(ports, i, name, problem)) {
			remove_fading(ports, i, NULL);
			error = add_pair(ports, i, name, problem);
		}
	}
	return error;
}

void jack_ports_note_connection(struct jack_ports *ports, jack_port_id_t id)
{
	const jack_port_t *port = jack_port_by_id(ports->client, id);

	if (!port || !jack_port_is_mine(ports->client, port))
		return;

	const char *name = jack_port_short_name(port);

	if (strcmp(name, "out_L") != 0 && strcmp(name, "out_R") != 0)
		ports->has_had_stem_listener = true;
}

static float **buffers_of(struct mixer_outputs *outputs, int index)
{
	if (index >= PAIR_RING)
		return &outputs->speaker[speaker_number(index, 0) - 1];
	return index == PAIR_MASTER ? outputs->master : outputs->stem[index];
}

void jack_ports_begin_period(struct jack_ports *ports, jack_nframes_t n_frames, bool is_silent,
                             struct mixer_outputs *outputs)
{
	ports->process_calls++;
	ports->n_silent_periods = is_silent ? MIN(ports->n_silent_periods + 1, PERIODS_TO_CLEAR) : 0;

	/* Clearing stems that nobody hears would be half of an idle server's work. */
	const bool are_stems_left =
		ports->n_silent_periods == PERIODS_TO_CLEAR && !ports->has_had_stem_listener;

	for (int i = 0; i < N_PAIRS; i++) {
		if (are_stems_left && i < N_STEMS)
			continue;

		float **buffer = buffers_of(outputs, i);
		const bool is_in_use = ports->pair[i].is_in_use;

		for (int side = 0; side < 2; side++)
			buffer[side] =
				is_in_use ? jack_port_get_buffer(ports->pair[i].side[side], n_frames) : NULL;
		/* PipeWire has none for a port that it is still setting up. */
		if (!buffer[0] || !buffer[1])
			buffer[0] = buffer[1] = NULL;
	}
}

void jack_ports_end_period(struct jack_ports *ports, jack_nframes_t n_frames)
{
	ports->n_frames += n_frames;
	ports->process_calls++;
}
