/* What "earshot doctor" checks for the server: somewhere to play, and its ports. */
#include "audio/jack_metadata.h"
#include "audio/jack_worker.h"
#include "base/clock.h"
#include "cli/client/stats.h"
#include "cli/common/programs.h"
#include "cli/doctor/doctor.h"
#include "cli/serve/audio_system.h"
#include "net/listener.h"

#include <errno.h>
#include <glob.h>
#include <jack/jack.h>
#include <unistd.h>

#define CONNECTION_PATIENCE_NS (2 * NS_PER_S)

/* [process] */
static int play_silence(jack_nframes_t n_frames, void *port)
{
	float *buffer = jack_port_get_buffer(port, n_frames);

	if (buffer)
		memset(buffer, 0, n_frames * sizeof(float));
	return 0;
}

/* "jackd -a e" agrees to a connection and does not make it, so this waits for it to show. */
static bool can_connect(jack_client_t *client, const char *speaker)
{
	jack_port_t *port = jack_port_register(client, "out", JACK_DEFAULT_AUDIO_TYPE, JackPortIsOutput, 0);

	if (!port || jack_set_process_callback(client, play_silence, port) || jack_activate(client) ||
	    jack_connect(client, jack_port_name(port), speaker))
		return false;
	for (const int64_t until_ns = clock_now_ns() + CONNECTION_PATIENCE_NS; clock_now_ns() < until_ns;) {
		if (jack_port_connected(port) > 0)
			return true;
		clock_sleep_until(clock_now_ns() + 10 * NS_PER_MS);
	}
	return false;
}

static bool check_speakers(jack_client_t *client, const char *system, const char *speaker)
{
	if (!speaker)
		return doctor_say(
			VERDICT_FAULT, "audio",
			"%s runs, but has no playback port: give it a sound card, or patch out_L and "
			"out_R yourself",
			system);
	if (!can_connect(client, speaker))
		return doctor_say(VERDICT_FAULT, "audio",
		                  "%s refuses a connection to %s: start jackd without -a, or patch out_L and "
		                  "out_R yourself",
		                  system, speaker);
	return doctor_say(VERDICT_OK, "audio", "%s runs at %u Hz with periods of %u frames, and plays to %s",
	                  system, jack_get_sample_rate(client), jack_get_buffer_size(client), speaker);
}

/* [jack] */
static void check_server(void *context)
{
	bool *is_well = context;
	const char *system = strstr(jack_get_version_string(), "PipeWire") ? "PipeWire" : "JACK";
	jack_client_t *client = jack_metadata_open_client("earshot-doctor", JackNullOption, NULL);

	if (!client) {
		*is_well = doctor_say(VERDICT_FAULT, "audio", "%s takes no client: restart it", system);
		return;
	}

	const char **ports =
		jack_get_ports(client, NULL, JACK_DEFAULT_AUDIO_TYPE, JackPortIsPhysical | JackPortIsInput);

	*is_well = check_speakers(client, system, ports ? *ports : NULL);
	jack_free((void *)ports);
	jack_metadata_close_client(client);
}

static bool check_cards(void)
{
	char jackd[PATH_MAX];
	glob_t cards = { 0 };
	bool may_open = false;
	const bool has_card = !glob("/dev/snd/pcmC*p", 0, NULL, &cards);

	for (size_t i = 0; i < cards.gl_pathc; i++)
		may_open |= !access(cards.gl_pathv[i], R_OK | W_OK);
	globfree(&cards);
	if (!has_card)
		return doctor_say(
			VERDICT_FAULT, "audio",
			"no JACK server, PipeWire or sound card, so sound goes to a WAV file: start one, or "
			"listen in a browser with --web, or from elsewhere with \"earshot run --via\"");
	if (!may_open)
		return doctor_say(
			VERDICT_FAULT, "audio",
			"no permission to open the sound card: join the group \"audio\", and log in again");
	if (!programs_search_path("jackd", X_OK, jackd))
		return doctor_say(
			VERDICT_FAULT, "audio",
			"there is a sound card, but no jackd to drive it: install that (Debian: jackd2)");
	return doctor_say(VERDICT_OK, "audio",
	                  "no audio server runs, so \"earshot run\" will start %s on the card", jackd);
}

bool doctor_check_audio(void)
{
	struct problem problem;
	static bool is_well;
	int error = audio_system_choose(&problem);

	if (!error)
		error = jack_worker_run_once(check_server, &is_well, &problem);
	if (!error)
		return is_well;
	if (error == -ENODEV && !audio_system_has_pipewire())
		return check_cards();
	return doctor_say(VERDICT_FAULT, "audio", "%s", problem.text);
}

static bool server_answers(const struct address *osc)
{
	struct problem problem;
	struct stats stats;

	if (stats_fetch(&stats, osc, &problem))
		return false;
	stats_free(&stats);
	return true;
}

static int try_port(const struct address *address, const char *purpose, struct problem *problem)
{
	struct listener listener;
	const int error = listener_open(&listener, address, purpose, problem);

	if (!error)
		listener_close(&listener);
	return error;
}

static bool check_port(const struct address *address, const char *purpose, const char *flag, bool has_server)
{
	struct problem problem;
	const int error = try_port(address, purpose, &problem);

	if (!error)
		return doctor_say(VERDICT_OK, purpose, "UDP port %u is free", address->port);
	if (error != -EADDRINUSE)
		return doctor_say(VERDICT_FAULT, purpose, "%s: choose another address with %s", problem.text,
		                  flag);
	if (has_server)
		return doctor_say(VERDICT_OK, purpose, "UDP port %u is in use, and an Earshot server answers",
		                  address->port);
	return doctor_say(
		VERDICT_FAULT, purpose,
		"another program has UDP port %u: end it (\"ss -ulpn\" names it), or choose another with %s",
		address->port, flag);
}

bool doctor_check_ports(const struct address *events, const struct address *osc)
{
	struct problem problem;
	const bool has_server = try_port(osc, "OSC", &problem) == -EADDRINUSE && server_answers(osc);
	const bool events_are_well = check_port(events, "events", "--listen", has_server);

	return check_port(osc, "OSC", "--osc", has_server) && events_are_well;
}
