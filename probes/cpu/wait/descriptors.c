#include "probes/cpu/wait/descriptors.h"

#include "base/macros.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { POLLED_MAX = 1024 };

/* A helper thread that has had its answer and reads on for this long is listening for work. */
enum { SUBSCRIBER_MS = 1000 };

/* What is known so far of the descriptors that one call waits on. */
struct poll_set {
	struct sockets *sockets;
	const struct call *call;
	struct cause *cause;
	uint32_t oldest_ms;
	bool has_listener;
};

void descriptor_name(const struct call *call, int fd, char name[PEER_SIZE])
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", call->tid, fd);

	const ssize_t length = readlink(path, name, PEER_SIZE - 1);

	name[MAX(length, 0)] = '\0';
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static uint64_t socket_inode(const char *name)
{
	return starts_with(name, "socket:[") ? strtoull(name + strlen("socket:["), NULL, 10) : 0;
}

static void blame(struct cause *cause, enum thread_state state, const char *peer)
{
	cause->state = state;
	snprintf(cause->peer, sizeof(cause->peer), "%s", peer);
}

static void judge_socket(struct sockets *sockets, const struct call *call, struct socket *socket,
                         bool is_output, struct cause *cause)
{
	if (!socket || socket->role == SOCKET_UNKNOWN) {
		blame(cause, THREAD_WAITS_FOR_NETWORK, "");
	} else if (socket->role == SOCKET_PAIRED) {
		cause->may_be_child = true;
	} else if (is_output) {
		blame(cause, THREAD_WAITS_FOR_NETWORK, socket->peer);
	} else if (socket->role == SOCKET_OUTGOING) {
		sockets_refresh(sockets, socket);
		if (call->tid == call->pid || socket->exchange.is_unanswered ||
		    socket->exchange.age_ms < SUBSCRIBER_MS)
			blame(cause, THREAD_WAITS_FOR_NETWORK, socket->peer);
	}
}

void descriptor_judge(struct sockets *sockets, const struct call *call, int fd, bool is_output,
                      struct cause *cause)
{
	char name[PEER_SIZE];

	descriptor_name(call, fd, name);
	if (socket_inode(name))
		judge_socket(sockets, call, sockets_find(sockets, call, fd, socket_inode(name)), is_output,
		             cause);
	else if (starts_with(name, "pipe:") && is_output)
		blame(cause, THREAD_WAITS_FOR_CHILD, "a full pipe");
	else if (starts_with(name, "pipe:") || strstr(name, "[pidfd]"))
		cause->may_be_child = true;
	else if (*name == '/' && call_is_uninterruptible(call))
		blame(cause, THREAD_WAITS_FOR_DISK, name);
}

/* Of several requests that are unanswered, the oldest has the blame. */
static void add_socket(struct poll_set *set, int fd, uint64_t inode)
{
	struct socket *socket = inode ? sockets_find(set->sockets, set->call, fd, inode) : NULL;

	set->has_listener |= socket && socket->role == SOCKET_LISTENS;
	if (!socket || socket->role != SOCKET_OUTGOING)
		return;
	sockets_refresh(set->sockets, socket);
	if (socket->role == SOCKET_OUTGOING && socket->exchange.is_unanswered &&
	    socket->exchange.age_ms >= set->oldest_ms) {
		set->oldest_ms = socket->exchange.age_ms;
		blame(set->cause, THREAD_WAITS_FOR_NETWORK, socket->peer);
	}
}

/* A server's children are its workers, which it does not wait for. */
static void finish(const struct poll_set *set)
{
	set->cause->is_poll = true;
	set->cause->may_be_child = set->cause->state == THREAD_IDLE && !set->has_listener;
}

static void judge_list(struct sockets *sockets, const struct call *call, const struct pollfd *fds, size_t n,
                       struct cause *cause)
{
	struct poll_set set = { sockets, call, cause, 0, false };
	char name[PEER_SIZE];

	if (!n) {
		cause->state = THREAD_SLEEPS;
	} else if (n == 1) {
		/* This is how a read with a timeout is written. */
		descriptor_judge(sockets, call, fds->fd, fds->events & POLLOUT, cause);
	} else {
		for (size_t i = 0; i < n; i++) {
			descriptor_name(call, fds[i].fd, name);
			add_socket(&set, fds[i].fd, socket_inode(name));
		}
		finish(&set);
	}
}

void descriptors_judge_poll(struct sockets *sockets, const struct call *call, struct cause *cause)
{
	struct pollfd fds[POLLED_MAX];
	const size_t n = MIN((uint32_t)call->arguments[1], POLLED_MAX);

	if (call_read_memory(call, call->arguments[0], fds, n * sizeof(*fds)))
		judge_list(sockets, call, fds, n, cause);
}

void descriptors_judge_select(struct sockets *sockets, const struct call *call, struct cause *cause)
{
	enum { BITS = 8 * sizeof(long) };
	const size_t limit = MIN((uint32_t)call->arguments[0], POLLED_MAX);
	unsigned long sets[2][POLLED_MAX / BITS] = { 0 };
	struct pollfd fds[POLLED_MAX];
	size_t n = 0;

	for (size_t i = 0; i < 2; i++)
		if (call->arguments[1 + i] && !call_read_memory(call, call->arguments[1 + i], sets[i],
		                                                howmany(limit, BITS) * sizeof(long)))
			return;
	for (size_t fd = 0; fd < limit; fd++) {
		const bool writes = sets[1][fd / BITS] >> fd % BITS & 1;

		if (writes || sets[0][fd / BITS] >> fd % BITS & 1)
			fds[n++] = (struct pollfd){ (int)fd, writes ? POLLOUT : POLLIN, 0 };
	}
	judge_list(sockets, call, fds, n, cause);
}

void descriptors_judge_epoll(struct sockets *sockets, const struct call *call, struct cause *cause)
{
	struct poll_set set = { sockets, call, cause, 0, false };
	char line[256], name[PEER_SIZE];

	snprintf(line, sizeof(line), "/proc/%d/fdinfo/%d", call->tid, (int)call->arguments[0]);

	FILE *file = fopen(line, "re");

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		const char *inode_text = strstr(line, " ino:");

		if (!starts_with(line, "tfd:") || !inode_text)
			continue;

		const int fd = (int)strtol(line + strlen("tfd:"), NULL, 10);
		const uint64_t inode = strtoull(inode_text + strlen(" ino:"), NULL, 16);

		if (hash_table_first(&sockets->table, inode)) {
			add_socket(&set, fd, inode);
		} else {
			descriptor_name(call, fd, name);
			add_socket(&set, fd, socket_inode(name));
		}
	}
	fclose(file);
	finish(&set);
}
