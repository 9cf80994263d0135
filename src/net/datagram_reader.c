#include "net/datagram_reader.h"

#include "base/clock.h"
#include "base/macros.h"

#include <linux/sock_diag.h>

/* The kernel overwrites these with what it has used. */
static void reset_lengths(struct datagram_reader *reader, int index)
{
	struct msghdr *header = &reader->message[index].msg_hdr;

	header->msg_namelen = sizeof(reader->datagram->from.v6);
	header->msg_controllen = reader->uses_kernel_times ? sizeof(reader->datagram->control) : 0;
}

void datagram_reader_init(struct datagram_reader *reader, bool uses_kernel_times)
{
	reader->uses_kernel_times = uses_kernel_times;
	for (int i = 0; i < DATAGRAMS_AT_ONCE; i++) {
		struct received_datagram *datagram = &reader->datagram[i];

		datagram->part = (struct iovec){ reader->bytes[i], sizeof(reader->bytes[i]) };
		reader->message[i].msg_hdr = (struct msghdr){
			.msg_name = &datagram->from.any,
			.msg_iov = &datagram->part,
			.msg_iovlen = 1,
			.msg_control = uses_kernel_times ? datagram->control : NULL,
		};
		reset_lengths(reader, i);
	}
}

/* The kernel stamps by the wall clock. If that was set meanwhile, the datagram still cannot be from the
 * future. */
static int64_t age_of(struct msghdr *header, int64_t wall_ns)
{
	const struct cmsghdr *control = CMSG_FIRSTHDR(header);
	struct timespec stamp;

	if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_TIMESTAMPNS)
		return 0;
	memcpy(&stamp, CMSG_DATA(control), sizeof(stamp));
	return MAX(wall_ns - clock_ns_of(stamp), 0);
}

int datagram_reader_read(struct datagram_reader *reader, int fd)
{
	const int n_datagrams = recvmmsg(fd, reader->message, DATAGRAMS_AT_ONCE, 0, NULL);
	const int64_t read_ns = clock_now_ns();
	const int64_t wall_ns = reader->uses_kernel_times ? clock_read_ns(CLOCK_REALTIME) : 0;

	for (int i = 0; i < n_datagrams; i++) {
		struct mmsghdr *message = &reader->message[i];

		reader->datagram[i].size = message->msg_len;
		reader->datagram[i].from.size = message->msg_hdr.msg_namelen;
		reader->datagram[i].arrival_ns = read_ns - age_of(&message->msg_hdr, wall_ns);
		reset_lengths(reader, i);
	}
	return MAX(n_datagrams, 0);
}

uint32_t datagram_reader_drops(int fd, uint32_t fallback)
{
	uint32_t info[SK_MEMINFO_VARS] = { [SK_MEMINFO_DROPS] = fallback };

	getsockopt(fd, SOL_SOCKET, SO_MEMINFO, info, &(socklen_t){ sizeof(info) });
	return info[SK_MEMINFO_DROPS];
}
