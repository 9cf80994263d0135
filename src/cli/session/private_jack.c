#include "cli/session/private_jack.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define PCM_PREFIX "/dev/snd/pcmC"

enum { JACKD_PRIORITY = 10 };

/* A card's device 0 is nearly always its speakers; the others are mostly HDMI sockets with nothing in them.
 */
size_t private_jack_list_devices(char devices[PRIVATE_JACK_DEVICES_MAX][PRIVATE_JACK_DEVICE_SIZE])
{
	glob_t found = { 0 };
	size_t count = 0;

	glob(PCM_PREFIX "*D0p", 0, NULL, &found);
	glob(PCM_PREFIX "*D[1-9]*p", GLOB_APPEND, NULL, &found);
	for (; count < MIN(found.gl_pathc, PRIVATE_JACK_DEVICES_MAX); count++) {
		char *after_card;
		const long card = strtol(found.gl_pathv[count] + strlen(PCM_PREFIX), &after_card, 10);

		snprintf(devices[count], PRIVATE_JACK_DEVICE_SIZE, "hw:%d,%d", (int)card,
		         (int)strtol(after_card + 1, NULL, 10));
	}
	globfree(&found);
	if (!count)
		snprintf(devices[count++], PRIVATE_JACK_DEVICE_SIZE, "hw:0");
	return count;
}

/* Not a new name each time: a machine has eight places for servers, and one that was killed keeps its place
 * until its name is used again. */
const char *private_jack_name(void)
{
	const char *name = getenv("JACK_DEFAULT_SERVER");

	return name && *name ? name : "earshot";
}

static bool may_run_in_real_time(void)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_RTPRIO, &limit) && limit.rlim_cur >= JACKD_PRIORITY;
}

int private_jack_start(struct subprocess *jackd, const char *device, struct problem *problem)
{
	/* Without a session bus, jackd would give up on reserving the card. */
	const char *reservation = getenv("DBUS_SESSION_BUS_ADDRESS") ? NULL : "JACK_NO_AUDIO_RESERVATION=1";
	const char *priority = may_run_in_real_time() ? "--realtime" : "--no-realtime";
	/* Long periods, because the command may well keep every core busy. */
	const char *const argv[] = {
		"jackd", priority, "-n",    private_jack_name(),
		"-d",    "alsa",   "-d",    device,
		"-P",    "-r",     "48000", "-p",
		"1024",  "-n",     "3",     NULL,
	};

	return subprocess_start(
		jackd, &(struct subprocess_spec){ .argv = argv, .variable = reservation, .is_mute = true },
		problem);
}
