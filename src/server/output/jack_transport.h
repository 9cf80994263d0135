/* Reads JACK's transport. */
#pragma once

#include "server/play/transport.h"

#include <jack/jack.h>

/* [jack] How many ticks the true position may be past the one that is given. */
int jack_transport_doubt_ticks(void);

/* [process] */
struct transport_report jack_transport_read(const jack_client_t *client, unsigned sample_rate,
                                            int doubt_ticks);
