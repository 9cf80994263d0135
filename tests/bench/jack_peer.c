/* The JACK clients that the live benchmarks need. "jack_peer" does nothing until it is ended. "jack_peer
 * SERVER PORT SECONDS RATE" emits lone events of the type "mark", and prints for each the milliseconds until
 * it sounded on PORT, or "lost", or "xrun". Meanwhile it emits RATE events a second of the type "busy". */
#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "lib/earshot.h"

#include <jack/jack.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ONSET_LEVEL 0.001F
/* Long enough for a mark to have sounded and died away. */
#define GAP_NS (130 * NS_PER_MS)
#define GAP_SPREAD_NS (20 * NS_PER_MS)
#define STEP_NS (NS_PER_MS / 4)

static jack_client_t *client;
static jack_port_t *input;
static _Atomic jack_time_t onset_us; /* 0 while one is awaited */
static atomic_uint n_xruns;

static int do_nothing(jack_nframes_t n_frames, void *context)
{
	(void)n_frames;
	(void)context;
	return 0;
}

static int count_xrun(void *context)
{
	(void)context;
	n_xruns++;
	return 0;
}

/* Not by jack_frames_to_time(), which is tens of milliseconds off for seconds after an xrun. So the jitter of
 * this callback's waking counts too. */
static int listen_for_onset(jack_nframes_t n_frames, void *context)
{
	const jack_time_t woken_us = jack_get_time();
	const float *audio = jack_port_get_buffer(input, n_frames);

	(void)context;
	for (jack_nframes_t i = 0; i < n_frames && !onset_us; i++)
		if (fabsf(audio[i]) > ONSET_LEVEL)
			onset_us = woken_us + i * UINT64_C(1000000) / jack_get_sample_rate(client);
	return 0;
}

static void pass_time(int64_t length_ns, earshot_cog busy, double rate)
{
	const int64_t start_ns = clock_now_ns();
	int64_t n_emitted = 0;

	for (int64_t at_ns = 0; at_ns < length_ns; at_ns = clock_now_ns() - start_ns) {
		for (; (double)n_emitted < rate * (double)at_ns / NS_PER_S; n_emitted++)
			earshot_emit(busy, 0.5F);
		clock_sleep_until(start_ns + (rate > 0 ? at_ns + STEP_NS : length_ns));
	}
}

/* Both times are on JACK's clock, which is not the monotonic one. */
static void time_marks(double seconds, double rate)
{
	const earshot_cog mark = earshot_register("mark");
	const earshot_cog busy = earshot_register("busy");
	const int64_t end_ns = clock_now_ns() + (int64_t)(seconds * NS_PER_S);

	for (uint64_t seed = 1; clock_now_ns() < end_ns;) {
		onset_us = 0;

		const unsigned n_xruns_before = n_xruns;
		const jack_time_t emitted_us = jack_get_time();

		earshot_emit(mark, 0.5F);
		pass_time(GAP_NS + random_below(&seed, GAP_SPREAD_NS), busy, rate);
		if (n_xruns != n_xruns_before)
			puts("xrun");
		else if (onset_us)
			printf("%.3f\n", (double)(int64_t)(onset_us - emitted_us) / 1000);
		else
			puts("lost");
	}
}

static int fail(const char *what)
{
	fprintf(stderr, "jack_peer: cannot %s\n", what);
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	const bool is_listening = argc == 5;

	client = jack_client_open("peer", JackNoStartServer, NULL);
	if (!client)
		return fail("reach the JACK server");
	if (is_listening)
		input = jack_port_register(client, "in", JACK_DEFAULT_AUDIO_TYPE, JackPortIsInput, 0);
	jack_set_process_callback(client, input ? listen_for_onset : do_nothing, NULL);
	jack_set_xrun_callback(client, count_xrun, NULL);
	if (jack_activate(client))
		return fail("start the client");
	if (!is_listening) {
		fputs("running\n", stderr);
		return pause();
	}
	if (!input || jack_connect(client, argv[2], jack_port_name(input)) || earshot_open(argv[1], NULL))
		return fail("connect to the server");
	time_marks(strtod(argv[3], NULL), strtod(argv[4], NULL));
	return jack_client_close(client);
}
