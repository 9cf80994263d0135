#include "server/intake/receiver.h"

#include "net/datagram_reader.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Waking for every datagram would cost ten times as much. The kernel's timestamps keep each one's time. */
#define NAP_NS (2 * NS_PER_MS)
#define LAST_DRAIN_NS (NS_PER_S / 2)

enum { SOCKETS_MAX = N_FORMATS * LISTENER_SOCKETS_MAX };

struct receiver {
	struct intake *intake;
	int n_sockets;
	struct pollfd polled[SOCKETS_MAX + 1]; /* the sockets, then stop_fd */
	enum format format[SOCKETS_MAX];
	uint32_t n_drops[SOCKETS_MAX]; /* by the kernel, as last counted */
	pthread_t thread;
	int stop_fd;
	struct datagram_reader reader;
};

/* The kernel drops a datagram only while others wait, so asking after each read misses none. SO_RXQ_OVFL
 * would tell of a drop only with the next datagram to get in. */
static uint32_t new_drops(struct receiver *receiver, int socket)
{
	const uint32_t before = receiver->n_drops[socket];

	receiver->n_drops[socket] = datagram_reader_drops(receiver->polled[socket].fd, before);
	return receiver->n_drops[socket] - before;
}

static int read_socket(struct receiver *receiver, int socket)
{
	const int n_datagrams = datagram_reader_read(&receiver->reader, receiver->polled[socket].fd);
	const uint32_t n_drops = n_datagrams > 0 ? new_drops(receiver, socket) : 0;

	for (int i = 0; i < n_datagrams; i++) {
		const struct received_datagram *received = &receiver->reader.datagram[i];
		const struct datagram datagram = {
			.bytes = receiver->reader.bytes[i],
			.size = received->size,
			.from = &received->from,
			.arrival_ns = received->arrival_ns,
			.format = receiver->format[socket],
		};

		server_state_lock(receiver->intake->state);
		intake_datagram(receiver->intake, &datagram, clock_now_ns());
		if (i == n_datagrams - 1) {
			intake_note_socket_drops(receiver->intake, n_drops, clock_now_ns());
			intake_flush(receiver->intake, clock_now_ns());
		}
		server_state_unlock(receiver->intake->state);
	}
	return n_datagrams;
}

static void drain_for_the_last_time(struct receiver *receiver, int socket)
{
	const int64_t until_ns = clock_now_ns() + LAST_DRAIN_NS;

	while (read_socket(receiver, socket) == DATAGRAMS_AT_ONCE && clock_now_ns() < until_ns)
		continue;
}

static void *receive(void *context)
{
	struct receiver *receiver = context;
	const int n_sockets = receiver->n_sockets;
	struct pollfd *polled = receiver->polled;

	while (!polled[n_sockets].revents) {
		const int64_t nap_ns = MIN(NAP_NS, receiver->intake->state->delay_ns / 8);
		const int64_t idle_since_ns = clock_now_ns();
		bool has_more = false;

		poll(polled, (nfds_t)n_sockets + 1, -1);

		/* Where datagrams are rare, the end of a nap would only be one more wake-up. */
		const bool is_dense = clock_now_ns() - idle_since_ns < nap_ns;

		for (int i = 0; i < n_sockets; i++)
			has_more |= polled[i].revents && read_socket(receiver, i) == DATAGRAMS_AT_ONCE;
		if (!has_more && is_dense)
			clock_sleep_until(clock_now_ns() + nap_ns);
	}
	for (int i = 0; i < n_sockets; i++)
		drain_for_the_last_time(receiver, i);
	server_state_lock(receiver->intake->state);
	intake_flush_all(receiver->intake, clock_now_ns());
	server_state_unlock(receiver->intake->state);
	return NULL;
}

int receiver_start(struct receiver **out, struct intake *intake, const struct listener listeners[N_FORMATS])
{
	struct receiver *receiver = calloc(1, sizeof(*receiver));

	if (!receiver)
		return -ENOMEM;
	receiver->intake = intake;
	for (enum format format = 0; format < N_FORMATS; format++) {
		for (int i = 0; i < listeners[format].n_sockets; i++) {
			receiver->format[receiver->n_sockets] = format;
			receiver->polled[receiver->n_sockets++] =
				(struct pollfd){ listeners[format].fd[i], POLLIN, 0 };
		}
	}
	datagram_reader_init(&receiver->reader, true);
	receiver->stop_fd = eventfd(0, EFD_CLOEXEC);
	receiver->polled[receiver->n_sockets] = (struct pollfd){ receiver->stop_fd, POLLIN, 0 };

	const int error =
		receiver->stop_fd < 0 ? errno : pthread_create(&receiver->thread, NULL, receive, receiver);

	if (error) {
		close(receiver->stop_fd);
		free(receiver);
		return -error;
	}
	pthread_setname_np(receiver->thread, "receiver");
	*out = receiver;
	return 0;
}

void receiver_stop(struct receiver *receiver)
{
	if (!receiver)
		return;
	eventfd_write(receiver->stop_fd, 1);
	pthread_join(receiver->thread, NULL);
	close(receiver->stop_fd);
	free(receiver);
}
