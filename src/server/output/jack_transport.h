/* Reads JACK's transport. */
#pragma once

#include "server/play/transport.h"

#include <jack/jack.h>

/* [process] */
struct transport_report jack_transport_read(const jack_client_t *client, unsigned sample_rate);
