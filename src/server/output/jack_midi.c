#include "server/output/jack_midi.h"

#include "audio/jack_metadata.h"

#include <errno.h>
#include <jack/midiport.h>

/* Several of the longest periods. */
#define STOP_PATIENCE_NS NS_PER_S
#define STOP_POLL_NS (2 * NS_PER_MS)

int jack_midi_add(struct jack_ports *ports, struct problem *problem)
{
	ports->midi = jack_port_register(ports->client, "midi_out", JACK_DEFAULT_MIDI_TYPE,
	                                 JackPortIsOutput | JackPortIsTerminal, 0);
	if (!ports->midi)
		return problem_set(problem, -ENOSPC,
		                   "JACK has no room for the port midi_out: raise its --port-max");
	jack_metadata_label_port(ports->client, ports->midi, "MIDI out", NULL, 1 + 2 * N_PAIRS);
	jack_port_set_latency_range(ports->midi, JackCaptureLatency,
	                            &(jack_latency_range_t){ ports->latency, ports->latency });
	ports->midi_in = jack_port_register(ports->client, "midi_in", JACK_DEFAULT_MIDI_TYPE,
	                                    JackPortIsInput | JackPortIsTerminal, 0);
	if (!ports->midi_in)
		return problem_set(problem, -ENOSPC,
		                   "JACK has no room for the port midi_in: raise its --port-max");
	jack_metadata_label_port(ports->client, ports->midi_in, "MIDI in", NULL, 2 + 2 * N_PAIRS);
	return 0;
}

void jack_midi_stop(const struct jack_ports *ports, struct midi_out *midi, const atomic_bool *is_shut_down)
{
	const int64_t until_ns = clock_now_ns() + STOP_PATIENCE_NS;

	midi_out_close(midi);
	while (ports->midi && !*is_shut_down && jack_port_connected(ports->midi) > 0 &&
	       !midi_out_is_stopped(midi) && clock_now_ns() < until_ns)
		clock_sleep_until(clock_now_ns() + STOP_POLL_NS);
}

void jack_midi_note_connection(const struct jack_ports *ports, struct midi_out *midi, jack_port_id_t from,
                               jack_port_id_t to, bool is_made)
{
	if (jack_port_by_id(ports->client, from) != ports->midi &&
	    jack_port_by_id(ports->client, to) != ports->midi)
		return;
	if (is_made)
		midi->has_new_listener = true;
	else
		midi->has_lost_listener = true;
}

/* The size of the port's buffer bounds the work. */
void jack_midi_read(const struct jack_ports *ports, struct live_engine *live, jack_nframes_t n_frames)
{
	void *buffer = jack_port_get_buffer(ports->midi_in, n_frames);
	const uint32_t n_events = buffer ? jack_midi_get_event_count(buffer) : 0;
	jack_midi_event_t event;

	for (uint32_t i = 0; i < n_events && !jack_midi_event_get(&event, buffer, i); i++) {
		midi_clock_take(&live->midi_clock, live->n_frames + event.time, event.buffer, event.size,
		                live->sample_rate);
		midi_in_take(&live->midi_in, event.buffer, event.size);
	}
}

/* [process] JACK logs a write that does not fit, so it is asked first. */
static bool write_message(void *buffer, unsigned offset, const uint8_t message[MIDI_MESSAGE_SIZE])
{
	return buffer && jack_midi_max_event_size(buffer) >= MIDI_MESSAGE_SIZE &&
	       !jack_midi_event_write(buffer, offset, message, MIDI_MESSAGE_SIZE);
}

void jack_midi_process(const struct jack_ports *ports, struct live_engine *live, jack_nframes_t n_frames)
{
	/* PipeWire has none for a port that it is still setting up. */
	void *buffer = jack_port_get_buffer(ports->midi, n_frames);

	if (buffer)
		jack_midi_clear_buffer(buffer);
	if (live)
		midi_out_play(
			live->midi,
			&(struct midi_period){ live->n_frames - n_frames, n_frames, write_message, buffer },
			live_engine_is_live(live));
}
