#include "server/subscription.h"

#include "server/intake.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Waking for every message would cost more than playing it. A nap adds to the jitter that the delay absorbs.
 */
#define NAP_MIN_NS NS_PER_MS
#define NAP_MAX_NS (4 * NS_PER_MS)

enum { MESSAGES_PER_FLUSH = 256 };

struct subscription {
	struct desk *desk;
	struct bus *bus;
	pthread_t thread;
	atomic_bool is_stopping;
	int n_unflushed;
};

static void flush(struct subscription *subscription, uint64_t n_overruns)
{
	struct desk *desk = subscription->desk;

	desk_lock(desk);
	counters_add(&desk->counters, COUNT_OVERRUNS, n_overruns);
	desk_flush(desk, clock_now_ns());
	desk_unlock(desk);
	subscription->n_unflushed = 0;
}

static void take(void *context, const struct bus_message *message)
{
	struct subscription *subscription = context;
	const struct datagram datagram = {
		.bytes = message->bytes,
		.size = message->size,
		.arrival_ns = message->arrival_ns,
		.format = FORMAT_EARSHOT,
		.is_stale = message->is_stale,
	};

	desk_lock(subscription->desk);
	intake_datagram(subscription->desk, &datagram, clock_now_ns());
	desk_unlock(subscription->desk);
	if (++subscription->n_unflushed == MESSAGES_PER_FLUSH)
		flush(subscription, 0);
}

static void *receive(void *context)
{
	struct subscription *subscription = context;
	const int64_t nap_ns = CLAMP(subscription->desk->delay_ns / 5, NAP_MIN_NS, NAP_MAX_NS);

	for (bool is_last = false; !is_last;) {
		const int64_t woken_ns = clock_now_ns();

		is_last = subscription->is_stopping;

		const uint64_t n_overruns = bus_receive(subscription->bus, take, subscription);

		if (n_overruns || subscription->n_unflushed)
			flush(subscription, n_overruns);
		clock_sleep_until(woken_ns + nap_ns);
	}
	return NULL;
}

int subscription_start(struct subscription **out, struct desk *desk, const struct bus_settings *settings,
                       struct problem *problem)
{
	struct subscription *subscription = calloc(1, sizeof(*subscription));
	struct bus_settings wanted = *settings;

	if (!subscription)
		return problem_set(problem, -ENOMEM, "out of memory");
	if (!wanted.n_subjects)
		wanted.subject[wanted.n_subjects++] = BUS_SUBJECT_ALL;
	subscription->desk = desk;

	int error = bus_open(&subscription->bus, &wanted, problem);

	if (!error) {
		error = -pthread_create(&subscription->thread, NULL, receive, subscription);
		if (error)
			problem_set(problem, error, "cannot start the subscriber: %s", strerror(-error));
	}
	if (error) {
		bus_close(subscription->bus);
		free(subscription);
		return error;
	}
	pthread_setname_np(subscription->thread, "subscriber");
	*out = subscription;
	return 0;
}

void subscription_stop(struct subscription *subscription)
{
	if (!subscription)
		return;
	subscription->is_stopping = true;
	pthread_join(subscription->thread, NULL);
	bus_close(subscription->bus);
	free(subscription);
}
