/* The thread that reads datagrams of events. */
#pragma once

#include "net/listener.h"
#include "server/intake/intake.h"

struct receiver;

/* Borrows the intake and the sockets; a listener may have none. Returns 0 or -errno. */
int receiver_start(struct receiver **out, struct intake *intake, const struct listener listeners[N_FORMATS]);

/* Takes in what has already arrived, then ends. receiver may be NULL. */
void receiver_stop(struct receiver *receiver);
