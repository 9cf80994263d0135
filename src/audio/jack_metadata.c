#include "audio/jack_metadata.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <jack/metadata.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* The holder may itself be waiting for a frozen server. */
#define LOCK_PATIENCE_NS (2 * NS_PER_S)

/* Returns -1 if there is none. Earlier releases of JACK2 have one for all users. */
static int open_database_directory(void)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	char path[64];

	if (strstr(jack_get_version_string(), "PipeWire"))
		return -1;
	snprintf(path, sizeof(path), "/dev/shm/jack_db-%u", (unsigned)getuid());

	const int fd = open(path, flags);

	return fd >= 0 ? fd : open("/dev/shm/jack_db", flags);
}

/* Returns false if another process keeps the lock, and then does not wait again until it has been free. Call
 * unlock() either way. */
static bool lock(int *fd)
{
	static atomic_bool is_stuck;
	const int64_t until_ns = clock_now_ns() + (is_stuck ? 0 : LOCK_PATIENCE_NS);

	*fd = open_database_directory();
	while (*fd >= 0 && flock(*fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		if (clock_now_ns() >= until_ns) {
			is_stuck = true;
			return false;
		}
		clock_sleep_until(clock_now_ns() + NS_PER_MS);
	}
	is_stuck = false;
	return true;
}

static void unlock(int fd)
{
	if (fd >= 0)
		close(fd);
}

jack_client_t *jack_metadata_open_client(const char *name, jack_options_t options, jack_status_t *status)
{
	int fd;

	lock(&fd);

	jack_client_t *client = jack_client_open(name, options | JackNoStartServer, status);

	unlock(fd);
	return client;
}

void jack_metadata_close_client(jack_client_t *client)
{
	int fd;

	lock(&fd);
	jack_client_close(client);
	unlock(fd);
}

void jack_metadata_label_port(jack_client_t *client, const jack_port_t *port, const char *pretty_name,
                              const char *group, int order)
{
	const jack_uuid_t subject = jack_port_uuid(port);
	char number[16];
	int fd;

	snprintf(number, sizeof(number), "%d", order);
	if (lock(&fd)) {
		jack_set_property(client, subject, JACK_METADATA_PRETTY_NAME, pretty_name, "text/plain");
		jack_set_property(client, subject, JACK_METADATA_ORDER, number,
		                  "http://www.w3.org/2001/XMLSchema#integer");
		if (group)
			jack_set_property(client, subject, JACK_METADATA_PORT_GROUP, group, "text/plain");
	}
	unlock(fd);
}

void jack_metadata_unregister_port(jack_client_t *client, jack_port_t *port)
{
	int fd;

	lock(&fd);
	jack_port_unregister(client, port);
	unlock(fd);
}
