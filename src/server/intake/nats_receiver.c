#include "server/intake/nats_receiver.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Waking for every message would cost more than playing it. A nap adds to the jitter that the delay absorbs.
 */
#define NAP_MIN_NS NS_PER_MS
#define NAP_MAX_NS (4 * NS_PER_MS)

enum { MESSAGES_PER_FLUSH = 256 };

struct nats_receiver {
	struct intake *intake;
	struct bus *bus;
	pthread_t thread;
	atomic_bool is_stopping;
	int n_unflushed;
};

static void flush(struct nats_receiver *nats, uint64_t n_overruns)
{
	struct server_state *state = nats->intake->state;

	server_state_lock(state);
	intake_note_bus_drops(nats->intake, n_overruns, clock_now_ns());
	intake_flush(nats->intake, clock_now_ns());
	server_state_unlock(state);
	nats->n_unflushed = 0;
}

static void take(void *context, const struct bus_message *message)
{
	struct nats_receiver *nats = context;
	const struct datagram datagram = {
		.bytes = message->bytes,
		.size = message->size,
		.arrival_ns = message->arrival_ns,
		.format = FORMAT_EARSHOT,
		.is_stale = message->is_stale,
	};

	server_state_lock(nats->intake->state);
	intake_datagram(nats->intake, &datagram, clock_now_ns());
	server_state_unlock(nats->intake->state);
	if (++nats->n_unflushed == MESSAGES_PER_FLUSH)
		flush(nats, 0);
}

static void *receive(void *context)
{
	struct nats_receiver *nats = context;
	const int64_t nap_ns = CLAMP(nats->intake->state->delay_ns / 5, NAP_MIN_NS, NAP_MAX_NS);

	for (bool is_last = false; !is_last;) {
		const int64_t woken_ns = clock_now_ns();

		is_last = nats->is_stopping;

		const uint64_t n_overruns = bus_receive(nats->bus, take, nats);

		if (n_overruns || nats->n_unflushed)
			flush(nats, n_overruns);
		clock_sleep_until(woken_ns + nap_ns);
	}
	return NULL;
}

int nats_receiver_start(struct nats_receiver **out, struct intake *intake,
                        const struct bus_settings *settings, struct problem *problem)
{
	struct nats_receiver *nats = calloc(1, sizeof(*nats));
	struct bus_settings wanted = *settings;

	if (!nats)
		return problem_set(problem, -ENOMEM, "out of memory");
	if (!wanted.n_subjects)
		wanted.subject[wanted.n_subjects++] = BUS_SUBJECT_ALL;
	nats->intake = intake;

	int error = bus_open(&nats->bus, &wanted, problem);

	if (!error) {
		error = -pthread_create(&nats->thread, NULL, receive, nats);
		if (error)
			problem_set(problem, error, "cannot start the subscriber: %s", strerror(-error));
	}
	if (error) {
		bus_close(nats->bus);
		free(nats);
		return error;
	}
	pthread_setname_np(nats->thread, "subscriber");
	*out = nats;
	return 0;
}

void nats_receiver_stop(struct nats_receiver *nats)
{
	if (!nats)
		return;
	nats->is_stopping = true;
	pthread_join(nats->thread, NULL);
	bus_close(nats->bus);
	free(nats);
}
