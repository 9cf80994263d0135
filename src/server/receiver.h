/* The thread that reads datagrams of events. */
#pragma once

#include "base/listener.h"
#include "server/intake.h"

struct receiver;

/* Borrows the desk and the sockets; a listener may have none. Returns 0 or -errno. */
int receiver_start(struct receiver **out, struct desk *desk, const struct listener listeners[N_FORMATS]);

/* Takes in what has already arrived, then ends. receiver may be NULL. */
void receiver_stop(struct receiver *receiver);
