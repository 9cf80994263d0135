/* The thread that reads datagrams of events. */
#pragma once

#include "server/desk.h"
#include "server/listener.h"

struct receiver;

/* Borrows both. Returns 0 or -errno. */
int receiver_start(struct receiver **out, struct desk *desk, const struct listener *listener);

/* Takes in what has already arrived, then ends. receiver may be NULL. */
void receiver_stop(struct receiver *receiver);
