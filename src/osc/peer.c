#include "osc/peer.h"

#include "wire/batch.h"

#include <errno.h>

int osc_peer_send(const struct osc_peer *peer, const char *address, lo_message message)
{
	_Alignas(8) uint8_t bytes[WIRE_DATAGRAM_MAX];
	size_t size;
	int error = -EMSGSIZE;

	if (!message)
		return -ENOMEM;
	if (lo_message_length(message, address) <= sizeof(bytes) &&
	    lo_message_serialise(message, address, bytes, &size))
		error = sendto(peer->fd, bytes, size, MSG_DONTWAIT, &peer->endpoint.any,
		               peer->endpoint.size) < 0
		                ? -errno
		                : 0;
	lo_message_free(message);
	return error;
}

size_t osc_peer_room(const struct osc_peer *peer)
{
	return endpoint_is_loopback(&peer->endpoint) ? WIRE_DATAGRAM_MAX / 2 : WIRE_DATAGRAM_REMOTE_MAX;
}
