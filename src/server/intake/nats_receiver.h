/* The thread that takes batches from NATS. */
#pragma once

#include "bus/bus.h"
#include "server/intake/intake.h"

struct nats_receiver;

/* Borrows the intake and the settings' strings. Without a subject it takes every source. Returns 0 or -errno.
 */
int nats_receiver_start(struct nats_receiver **out, struct intake *intake,
                        const struct bus_settings *settings, struct problem *problem);

/* Takes in what has already arrived, then ends. nats may be NULL. */
void nats_receiver_stop(struct nats_receiver *nats);
