#include "probes/relay/inlet.h"

static void offer(struct inlet *inlet, int index)
{
	inlet->part[index] = (struct iovec){ inlet->bytes[index], sizeof(inlet->bytes[index]) };
	inlet->message[index].msg_hdr = (struct msghdr){
		.msg_name = &inlet->from[index].any,
		.msg_namelen = sizeof(inlet->from[index].v6),
		.msg_iov = &inlet->part[index],
		.msg_iovlen = 1,
	};
}

int inlet_open(struct inlet *inlet, const struct address *address, struct problem *problem)
{
	for (int i = 0; i < INLET_DATAGRAMS_AT_ONCE; i++)
		offer(inlet, i);
	return listener_open(&inlet->listener, address, "events", problem);
}

int inlet_read(struct inlet *inlet, int socket, struct hub *hub)
{
	const int n_datagrams =
		recvmmsg(inlet->listener.fd[socket], inlet->message, INLET_DATAGRAMS_AT_ONCE, 0, NULL);
	const int64_t now_ns = clock_now_ns();

	for (int i = 0; i < n_datagrams; i++) {
		inlet->from[i].size = inlet->message[i].msg_hdr.msg_namelen;
		hub_take(hub, inlet->bytes[i], inlet->message[i].msg_len, &inlet->from[i], now_ns);
		offer(inlet, i);
	}
	return MAX(n_datagrams, 0);
}

static bool is_wildcard(const struct endpoint *endpoint)
{
	static const struct endpoint any_v4 = { .v4.sin_family = AF_INET };
	static const struct endpoint any_v6 = { .v6.sin6_family = AF_INET6 };

	return endpoint_same_host(endpoint, &any_v4) || endpoint_same_host(endpoint, &any_v6);
}

static bool is_local(struct endpoint endpoint)
{
	endpoint_set_port(&endpoint, 0);
	return endpoint_is_vacant(&endpoint);
}

static bool reaches(const struct endpoint *to, const struct endpoint *bound)
{
	if (endpoint_port(to) != endpoint_port(bound))
		return false;
	/* To send to the wildcard is to send to loopback. */
	if (is_wildcard(to) && endpoint_is_loopback(bound))
		return true;
	return is_wildcard(bound) ? is_local(*to) : endpoint_same_host(to, bound);
}

bool inlet_is_at(const struct inlet *inlet, const struct endpoint *endpoint)
{
	for (int i = 0; i < inlet->listener.n_sockets; i++) {
		struct endpoint bound = { .size = sizeof(bound.v6) };

		if (!getsockname(inlet->listener.fd[i], &bound.any, &bound.size) && reaches(endpoint, &bound))
			return true;
	}
	return false;
}

uint64_t inlet_kernel_drops(const struct inlet *inlet)
{
	uint64_t n_drops = 0;

	for (int i = 0; i < inlet->listener.n_sockets; i++)
		n_drops += listener_drops(inlet->listener.fd[i], 0);
	return n_drops;
}
