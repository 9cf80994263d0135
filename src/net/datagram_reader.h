/* Reads a listener's sockets, many datagrams at a time. */
#pragma once

#include "net/endpoint.h"
#include "wire/batch.h"

#include <time.h>

enum { DATAGRAMS_AT_ONCE = 64 };

struct received_datagram {
	size_t size;
	struct endpoint from;
	int64_t arrival_ns;
	struct iovec part;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
};

/* It is large, but pages that no datagram reaches are never touched. */
struct datagram_reader {
	bool uses_kernel_times;
	struct mmsghdr message[DATAGRAMS_AT_ONCE];
	struct received_datagram datagram[DATAGRAMS_AT_ONCE];
	/* One byte more shows a datagram to be too long. */
	uint8_t bytes[DATAGRAMS_AT_ONCE][WIRE_DATAGRAM_MAX + 1];
};

/* Without the kernel's timestamps, a datagram arrives when it is read. */
void datagram_reader_init(struct datagram_reader *reader, bool uses_kernel_times);

/* Fills the first elements of datagram and bytes with what waits at the socket. Returns how many. */
int datagram_reader_read(struct datagram_reader *reader, int fd);

/* How many datagrams the kernel has had no room for at that socket, or fallback if it won't say. */
uint32_t datagram_reader_drops(int fd, uint32_t fallback);
