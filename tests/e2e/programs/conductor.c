/* Keeps time for a test, as JACK's timebase master ("transport") or by MIDI clock on conductor:clock
 * ("midi"), and listens on listener:audio and listener:midi. It prints, by JACK's frame count:
 *
 *   period FRAME QUARTERS QUARTERS_PER_FRAME IS_ROLLING TIME_OF_DAY
 *   sound FRAME        one that breaks a silence
 *   note FRAME
 *
 * It reads the orders "start", "stop", "tempo BPM" and "locate QUARTERS". Printing in a callback is safe only
 * because the tests' servers wait for their clients. */
#include <jack/jack.h>
#include <jack/midiport.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RATE = 48000, SILENCE_FRAMES = 400, TICKS_PER_BEAT = 1920, PULSES_PER_BEAT = 24 };

static jack_client_t *conductor, *listener;
static jack_port_t *clock_port, *midi_port, *audio_port;
static bool is_master;
static _Atomic double wanted_bpm = 120, wanted_quarters = -1;
static atomic_bool wants_to_roll;
static double quarters, per_frame = 120.0 / 60 / RATE;

/* For the next period. It gives whole ticks, as most masters do. */
static void give_position(jack_transport_state_t state, jack_nframes_t n_frames, jack_position_t *position,
                          int is_new, void *context)
{
	static jack_nframes_t last_frame;

	(void)state, (void)n_frames, (void)is_new, (void)context;
	if (position->frame - last_frame <= n_frames)
		quarters += (position->frame - last_frame) * per_frame;
	else
		quarters = position->frame * (120.0 / 60 / RATE);
	last_frame = position->frame;
	per_frame = wanted_bpm / 60 / RATE;

	const int ticks = (int)(quarters * TICKS_PER_BEAT + 1e-6);

	position->valid = JackPositionBBT;
	position->bar = 1 + ticks / TICKS_PER_BEAT / 4;
	position->beat = 1 + ticks / TICKS_PER_BEAT % 4;
	position->tick = ticks % TICKS_PER_BEAT;
	position->bar_start_tick = (position->bar - 1) * 4.0 * TICKS_PER_BEAT;
	position->beats_per_bar = position->beat_type = 4;
	position->ticks_per_beat = TICKS_PER_BEAT;
	position->beats_per_minute = wanted_bpm;
}

static void print_period(bool is_rolling)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	printf("period %u %.9f %.15f %d %ld.%09ld\n", jack_last_frame_time(conductor), quarters, per_frame,
	       is_rolling, (long)now.tv_sec, now.tv_nsec);
}

static void send_clock(jack_nframes_t n_frames)
{
	static bool is_rolling;
	void *out = jack_port_get_buffer(clock_port, n_frames);
	const double located = atomic_exchange(&wanted_quarters, -1);

	jack_midi_clear_buffer(out);
	per_frame = wanted_bpm / 60 / RATE;
	if (is_rolling && (!wants_to_roll || located >= 0)) {
		jack_midi_event_write(out, 0, (jack_midi_data_t[]){ 0xFC }, 1);
		is_rolling = false;
	}
	if (located >= 0) {
		const int sixteenths = (int)(4 * located);

		jack_midi_event_write(out, 0, (jack_midi_data_t[]){ 0xF2, sixteenths & 127, sixteenths >> 7 },
		                      3);
		quarters = located;
	}
	if (!is_rolling && wants_to_roll) {
		jack_midi_event_write(out, 0, (jack_midi_data_t[]){ quarters == 0 ? 0xFA : 0xFB }, 1);
		is_rolling = true;
	}
	print_period(is_rolling);
	if (!is_rolling)
		return;
	for (int pulse = (int)ceil((quarters - per_frame / 2) * PULSES_PER_BEAT);; pulse++) {
		const double offset = ((double)pulse / PULSES_PER_BEAT - quarters) / per_frame + 0.5;

		if (offset >= n_frames)
			break;
		jack_midi_event_write(out, (jack_nframes_t)offset, (jack_midi_data_t[]){ 0xF8 }, 1);
	}
	quarters += n_frames * per_frame;
}

static int conduct(jack_nframes_t n_frames, void *context)
{
	(void)context;
	if (is_master)
		print_period(jack_transport_query(conductor, NULL) == JackTransportRolling);
	else
		send_clock(n_frames);
	return 0;
}

static int listen(jack_nframes_t n_frames, void *context)
{
	static long last_loud;
	const long start = jack_last_frame_time(listener);
	void *midi = jack_port_get_buffer(midi_port, n_frames);
	const float *audio = jack_port_get_buffer(audio_port, n_frames);
	jack_midi_event_t event;

	(void)context;
	for (uint32_t i = 0; i < jack_midi_get_event_count(midi); i++)
		if (!jack_midi_event_get(&event, midi, i) && event.buffer[0] >> 4 == 9)
			printf("note %ld\n", start + event.time);
	for (long i = 0; i < n_frames; i++) {
		if (fabsf(audio[i]) < 1e-6F)
			continue;
		if (start + i - last_loud > SILENCE_FRAMES)
			printf("sound %ld\n", start + i);
		last_loud = start + i;
	}
	fflush(stdout);
	return 0;
}

static void obey(const char *line)
{
	const double number = strtod(line + strcspn(line, " "), NULL);

	if (!strncmp(line, "tempo", 5))
		wanted_bpm = number;
	else if (strncmp(line, "locate", 6) != 0)
		wants_to_roll = !strcmp(line, "start\n");
	else if (is_master)
		jack_transport_locate(conductor, (jack_nframes_t)(number * RATE / 2));
	else
		wanted_quarters = number;
	if (is_master && !strncmp(line, "st", 2))
		(wants_to_roll ? jack_transport_start : jack_transport_stop)(conductor);
}

int main(int argc, char **argv)
{
	char line[64];

	is_master = argc > 1 && !strcmp(argv[1], "transport");
	conductor = jack_client_open("conductor", JackNoStartServer, NULL);
	listener = jack_client_open("listener", JackNoStartServer, NULL);
	if (!conductor || !listener)
		return 1;
	clock_port = jack_port_register(conductor, "clock", JACK_DEFAULT_MIDI_TYPE, JackPortIsOutput, 0);
	midi_port = jack_port_register(listener, "midi", JACK_DEFAULT_MIDI_TYPE, JackPortIsInput, 0);
	audio_port = jack_port_register(listener, "audio", JACK_DEFAULT_AUDIO_TYPE, JackPortIsInput, 0);
	jack_set_process_callback(conductor, conduct, NULL);
	jack_set_process_callback(listener, listen, NULL);
	if (jack_activate(conductor) || jack_activate(listener) ||
	    (is_master && jack_set_timebase_callback(conductor, 0, give_position, NULL)))
		return 1;
	fputs("ready\n", stderr);
	while (fgets(line, sizeof(line), stdin))
		obey(line);
	return jack_client_close(listener) | jack_client_close(conductor);
}
