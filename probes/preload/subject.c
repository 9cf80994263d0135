#include "probes/preload/subject.h"

#include "base/clock.h"
#include "net/address.h"

#include <sys/un.h>
#include <unistd.h>

#define SLOW_NS (100 * NS_PER_US)

/* Returns the end, which it terminates. snprintf() is not safe in a signal handler. */
static char *write_number(char *at, uint64_t number, unsigned base)
{
	size_t length = 1;

	for (uint64_t rest = number; rest >= base; rest /= base)
		length++;
	for (size_t i = length; i--; number /= base)
		at[i] = "0123456789abcdef"[number % base];
	at[length] = '\0';
	return at + length;
}

void subject_of_path(char subject[EVENT_BUFFER_SUBJECT_SIZE], const void *what, uint64_t duration_ns)
{
	const char *path = what;
	const size_t length = strlen(path);

	(void)duration_ns;
	if (length >= EVENT_BUFFER_SUBJECT_SIZE) {
		subject = stpcpy(subject, "...");
		path += length - (EVENT_BUFFER_SUBJECT_SIZE - sizeof("..."));
		while ((*path & 0xc0) == 0x80)
			path++;
	}
	stpcpy(subject, path);
}

void subject_of_descriptor(char subject[EVENT_BUFFER_SUBJECT_SIZE], const void *what, uint64_t duration_ns)
{
	const int fd = *(const int *)what;
	char link[sizeof("/proc/thread-self/fd/4294967295")];
	ssize_t length = 0;

	if (duration_ns >= SLOW_NS) {
		write_number(stpcpy(link, "/proc/thread-self/fd/"), (unsigned)fd, 10);
		length = readlink(link, subject, EVENT_BUFFER_SUBJECT_SIZE - 1);
	}
	if (length > 0)
		subject[length] = '\0';
	else
		write_number(stpcpy(subject, fd < 0 ? "fd -" : "fd "), (uint64_t)(fd < 0 ? -(int64_t)fd : fd),
		             10);
}

static char *write_ipv4(char *at, const struct in_addr *host)
{
	for (size_t i = 0; i < sizeof(*host); i++)
		at = write_number(stpcpy(at, i ? "." : ""), ((const uint8_t *)host)[i], 10);
	return at;
}

static char *write_ipv6(char *at, const struct in6_addr *host)
{
	for (size_t i = 0; i < COUNT_OF(host->s6_addr16); i++)
		at = write_number(stpcpy(at, i ? ":" : "["), ntohs(host->s6_addr16[i]), 16);
	return stpcpy(at, "]");
}

void subject_of_peer(char subject[EVENT_BUFFER_SUBJECT_SIZE], const void *what, uint64_t duration_ns)
{
	const struct endpoint *peer = what;
	const char *path = ((const struct sockaddr_un *)what)->sun_path;

	(void)duration_ns;
	*subject = '\0';
	if (peer->any.sa_family == AF_INET)
		write_number(stpcpy(write_ipv4(subject, &peer->v4.sin_addr), ":"), endpoint_port(peer), 10);
	else if (peer->any.sa_family == AF_INET6)
		write_number(stpcpy(write_ipv6(subject, &peer->v6.sin6_addr), ":"), endpoint_port(peer), 10);
	else if (peer->any.sa_family == AF_UNIX)
		stpcpy(stpcpy(subject, *path ? "" : "@"), *path ? path : path + 1);
}

void subject_of_lock(char subject[EVENT_BUFFER_SUBJECT_SIZE], const void *what, uint64_t duration_ns)
{
	(void)duration_ns;
	write_number(stpcpy(subject, "lock 0x"), (uintptr_t)what, 16);
}
