/* An "earshot serve" that lasts as long as this process needs it, and plays through whatever there is. */
#pragma once

#include "cli/common/preset_options.h"
#include "cli/common/subprocess.h"
#include "net/address.h"
#include "server/settings.h"

#include <limits.h>

enum { ADDRESS_TEXT_SIZE = sizeof(((struct address *)0)->host) + sizeof("[]:65535") };

struct own_server_spec {
	const char *output;    /* a WAV file, or NULL for the speakers */
	const char *osc;       /* or NULL */
	const char *recording; /* or NULL */
	const char *channels;  /* or NULL */
	bool replaces_recording;
	struct preset_options mix;
	struct web_settings web; /* only whether it is on, and its hosts */
	const char *web_address; /* or NULL for the usual port if it is free, and else any */
};

struct own_server {
	struct subprocess serve, jackd;
	char events[ADDRESS_TEXT_SIZE], osc[ADDRESS_TEXT_SIZE]; /* where it listens */
	char wav[PATH_MAX];                                     /* empty if it plays aloud */
	char full_link[WEB_LINK_SIZE], look_link[WEB_LINK_SIZE];
	bool wav_is_unasked;
	struct problem why_not_aloud; /* if so */
};

/* Tries JACK, PipeWire, a jackd on each sound card unless PipeWire runs, and last a new WAV file. One
 * with a page needs neither of the last two, and says on its channel when it has its first listener.
 * Returns 0 or -errno. */
int own_server_start(struct own_server *server, const struct own_server_spec *spec, struct problem *problem);

/* Waits for the last sound to die away. Returns 0, or -EIO if the server failed. */
int own_server_stop(struct own_server *server, struct problem *problem);
