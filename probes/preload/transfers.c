/* Reading, writing, syncing and connecting. Nothing is held during a call, so it may be cancelled or left by
 * longjmp(). The names that end in _chk are what _FORTIFY_SOURCE turns the plain ones into. */
#include "base/clock.h"
#include "base/macros.h"
#include "probes/preload/descriptor.h"
#include "probes/preload/named_calls.h"
#include "probes/preload/subject.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/uio.h>

static enum kind choose(int fd, enum kind of_file, enum kind of_socket)
{
	return (event_buffer_wants(of_file) || event_buffer_wants(of_socket)) && descriptor_is_socket(fd)
	               ? of_socket
	               : of_file;
}

static inline void put_transfer(enum kind kind, int64_t began_ns, int fd)
{
	if (kind == FS_SYNC)
		named_calls_put(kind, began_ns, subject_of_descriptor, &fd);
	else
		event_buffer_put_call(kind, began_ns, subject_of_descriptor, &fd);
}

#define READING choose(fd, FS_READ, NET_RX)
#define WRITING choose(fd, FS_WRITE, NET_TX)

/* One of the parameters is fd. */
#define TIMED(which, type, name, arguments, ...)                                                             \
	HOOK(type, name, __VA_ARGS__)                                                                        \
	{                                                                                                    \
		const enum kind kind = which;                                                                \
		if (!event_buffer_wants(kind))                                                               \
			return NEXT(name) arguments;                                                         \
		const int64_t began_ns = clock_now_ns();                                                     \
		const type result = NEXT(name) arguments;                                                    \
		put_transfer(kind, began_ns, fd);                                                            \
		return result;                                                                               \
	}

/* clang-format off */
TIMED(READING, ssize_t, read, (fd, data, size), int fd, void *data, size_t size)
TIMED(READING, ssize_t, __read_chk, (fd, data, size, room), int fd, void *data, size_t size, size_t room)
TIMED(READING, ssize_t, readv, (fd, parts, n), int fd, const struct iovec *parts, int n)
TIMED(WRITING, ssize_t, write, (fd, data, size), int fd, const void *data, size_t size)
TIMED(WRITING, ssize_t, writev, (fd, parts, n), int fd, const struct iovec *parts, int n)

/* Each of these comes in two widths of offset. */
#define POSITIONED(bits, offset_t) \
	TIMED(FS_READ, ssize_t, pread##bits, (fd, data, size, at), int fd, void *data, size_t size, offset_t at) \
	TIMED(FS_READ, ssize_t, __pread##bits##_chk, (fd, data, size, at, room), \
	      int fd, void *data, size_t size, offset_t at, size_t room) \
	TIMED(FS_READ, ssize_t, preadv##bits, (fd, parts, n, at), \
	      int fd, const struct iovec *parts, int n, offset_t at) \
	TIMED(FS_WRITE, ssize_t, pwrite##bits, (fd, data, size, at), \
	      int fd, const void *data, size_t size, offset_t at) \
	TIMED(FS_WRITE, ssize_t, pwritev##bits, (fd, parts, n, at), \
	      int fd, const struct iovec *parts, int n, offset_t at) \
	TIMED(WRITING, ssize_t, sendfile##bits, (fd, from, at, size), int fd, int from, void *at, size_t size)
POSITIONED(, long)
POSITIONED(64, off64_t)

#define FLAGGED(which, name, offset_t) \
	TIMED(which, ssize_t, name, (fd, parts, n, at, flags), \
	      int fd, const struct iovec *parts, int n, offset_t at, int flags)
FLAGGED(READING, preadv2, long)
FLAGGED(READING, preadv64v2, off64_t)
FLAGGED(WRITING, pwritev2, long)
FLAGGED(WRITING, pwritev64v2, off64_t)

#define COPYING(which, name) \
	TIMED(which, ssize_t, name, (from, from_at, fd, at, size, flags), \
	      int from, off64_t *from_at, int fd, off64_t *at, size_t size, unsigned flags)
COPYING(FS_WRITE, copy_file_range)
COPYING(WRITING, splice)

TIMED(FS_SYNC, int, fsync, (fd), int fd)
TIMED(FS_SYNC, int, fdatasync, (fd), int fd)
TIMED(FS_SYNC, int, syncfs, (fd), int fd)
TIMED(FS_SYNC, int, sync_file_range, (fd, at, size, flags), int fd, off64_t at, off64_t size, unsigned flags)

TIMED(NET_RX, ssize_t, recv, (fd, data, size, flags), int fd, void *data, size_t size, int flags)
TIMED(NET_RX, ssize_t, __recv_chk, (fd, data, size, room, flags),
      int fd, void *data, size_t size, size_t room, int flags)
TIMED(NET_RX, ssize_t, recvfrom, (fd, data, size, flags, peer, length),
      int fd, void *data, size_t size, int flags, struct sockaddr *peer, socklen_t *length)
TIMED(NET_RX, ssize_t, __recvfrom_chk, (fd, data, size, room, flags, peer, length),
      int fd, void *data, size_t size, size_t room, int flags, struct sockaddr *peer, socklen_t *length)
TIMED(NET_RX, ssize_t, recvmsg, (fd, message, flags), int fd, struct msghdr *message, int flags)
TIMED(NET_RX, int, recvmmsg, (fd, messages, n, flags, patience),
      int fd, struct mmsghdr *messages, unsigned n, int flags, struct timespec *patience)

TIMED(NET_TX, ssize_t, send, (fd, data, size, flags), int fd, const void *data, size_t size, int flags)
TIMED(NET_TX, ssize_t, sendto, (fd, data, size, flags, peer, length),
      int fd, const void *data, size_t size, int flags, const struct sockaddr *peer, socklen_t length)
TIMED(NET_TX, ssize_t, sendmsg, (fd, message, flags), int fd, const struct msghdr *message, int flags)
TIMED(NET_TX, int, sendmmsg, (fd, messages, n, flags), int fd, struct mmsghdr *messages, unsigned n, int flags)
/* clang-format on */

HOOK(int, msync, void *start, size_t size, int flags)
{
	const int64_t began_ns = clock_now_ns();
	const int result = NEXT(msync)(start, size, flags);

	if (event_buffer_wants(FS_SYNC))
		named_calls_put(FS_SYNC, began_ns, subject_of_path, "a mapped file");
	return result;
}

HOOK(void, sync, void)
{
	const int64_t began_ns = clock_now_ns();

	NEXT(sync)();
	if (event_buffer_wants(FS_SYNC))
		named_calls_put(FS_SYNC, began_ns, subject_of_path, "every file system");
}

HOOK(int, connect, int fd, const struct sockaddr *peer, socklen_t length)
{
	const int64_t began_ns = clock_now_ns();
	const int result = NEXT(connect)(fd, peer, length);
	struct sockaddr_storage copy = { 0 };

	if (!event_buffer_wants(NET_CONNECT))
		return result;
	/* After these errors the kernel may not have read the address, so it may not be readable. */
	if (peer && (!result || (errno != EFAULT && errno != EBADF && errno != EINVAL)))
		memcpy(&copy, peer, MIN(length, sizeof(copy) - 1));
	named_calls_put(NET_CONNECT, began_ns, subject_of_peer, &copy);
	return result;
}
