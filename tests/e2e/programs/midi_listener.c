/* A JACK client that prints "FRAME STATUS NUMBER VALUE" for each MIDI message on listener:midi, and
 * "FRAME 0 0 0" for each sound that breaks a silence on listener:audio. */
#include <jack/jack.h>
#include <jack/midiport.h>
#include <math.h>
#include <stdio.h>

enum { SILENCE_FRAMES = 1000 };

static jack_port_t *midi_port, *audio_port;

/* Printing here is safe only because the tests' jackd waits for its clients. */
static int process(jack_nframes_t n_frames, void *context)
{
	static long start, last_loud;
	void *midi = jack_port_get_buffer(midi_port, n_frames);
	const float *audio = jack_port_get_buffer(audio_port, n_frames);
	jack_midi_event_t event;

	(void)context;
	for (uint32_t i = 0; i < jack_midi_get_event_count(midi); i++)
		if (!jack_midi_event_get(&event, midi, i))
			printf("%ld %d %d %d\n", start + event.time, event.buffer[0], event.buffer[1],
			       event.buffer[2]);
	for (long i = 0; i < n_frames; i++) {
		if (fabsf(audio[i]) < 1e-4F)
			continue;
		if (start + i - last_loud > SILENCE_FRAMES)
			printf("%ld 0 0 0\n", start + i);
		last_loud = start + i;
	}
	start += n_frames;
	fflush(stdout);
	return 0;
}

int main(void)
{
	jack_client_t *client = jack_client_open("listener", JackNoStartServer, NULL);

	if (!client)
		return 1;
	midi_port = jack_port_register(client, "midi", JACK_DEFAULT_MIDI_TYPE, JackPortIsInput, 0);
	audio_port = jack_port_register(client, "audio", JACK_DEFAULT_AUDIO_TYPE, JackPortIsInput, 0);
	jack_set_process_callback(client, process, NULL);
	if (jack_activate(client))
		return 1;
	fputs("ready\n", stderr);
	/* Until the test closes the pipe: jackd is slow to forget a client that was killed. */
	getchar();
	return jack_client_close(client);
}
