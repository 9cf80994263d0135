/* One end of the pipe of "earshot run --via". Beside its owner's messages, it copies a source here to the
 * sink at the other end, and that end's source to a sink here. Only a window of that data is ever on its way,
 * so a reader that stops holds up neither batches nor signals. Block SIGPIPE first. */
#pragma once

#include "cli/run/message.h"
#include "cli/run/queue.h"

#include <poll.h>

enum { LINK_SILENCE_S = 30, LINK_WINDOW = 128 * 1024, LINK_OWN_FDS_MAX = 4 };

struct link {
	int in, out;        /* borrowed */
	int source, sink;   /* owned; -1 if there is none, or no more */
	bool is_patient;    /* silence does not count as a dropped link */
	size_t source_left; /* the source ends after this much */

	/* Takes a message of a kind that the link leaves to its owner. Returns 0 or -errno. */
	int (*handle)(void *owner, const struct message *message, struct problem *problem);
	void *owner;

	int error;      /* of queueing */
	int sink_error; /* the -errno that lost data, but for a reader that has gone */
	bool data_has_ended;
	size_t in_flight, taken;
	int64_t heard_ns, spoke_ns;
	struct queue outgoing, for_sink;
	struct message_reader reader;
};

/* Makes in and out non-blocking. The link is patient, and has neither source nor sink. */
void link_init(struct link *link, int in, int out);
void link_close(struct link *link);

/* These only queue. */
void link_send(struct link *link, enum message_kind kind, struct text payload);
void link_send_number(struct link *link, enum message_kind kind, uint32_t number);

/* Waits up to a second for anything to do, or for one of the owner's fds as poll() would, and does it.
 * Returns 0, -EPIPE if the other end has closed, or another -errno. */
int link_turn(struct link *link, struct pollfd *fds, size_t n_fds, struct problem *problem);

/* For when the other end has finished: writes some of what the sink is still due. Returns whether any is
 * left. */
bool link_drain(struct link *link, struct pollfd *interruption);
