/* Takes the place of bus.c in a build without libnats. */
#include "bus/bus.h"

#include "config.h"

#include <errno.h>

#ifdef STATIC_PROGRAMS
#define REASON "a static build cannot load libnats: use --server, or an installed Earshot for NATS"
#else
#define REASON "this copy was built without NATS, which needs libnats-dev"
#endif

int bus_check(const struct bus_settings *settings, struct problem *problem)
{
	(void)settings;
	return problem_set(problem, -ENOTSUP, REASON);
}

int bus_open(struct bus **out, const struct bus_settings *settings, struct problem *problem)
{
	*out = NULL;
	return bus_check(settings, problem);
}

bool bus_is_connected(struct bus *bus)
{
	(void)bus;
	return false;
}

int64_t bus_node_lost_ns(struct bus *bus)
{
	(void)bus;
	return 0;
}

int bus_publish(struct bus *bus, struct text source, const uint8_t *batch, size_t size)
{
	(void)bus, (void)source, (void)batch, (void)size;
	return -ENOTCONN;
}

int bus_flush(struct bus *bus, int64_t patience_ns)
{
	(void)bus, (void)patience_ns;
	return -ENOTCONN;
}

uint64_t bus_receive(struct bus *bus, void (*handle)(void *context, const struct bus_message *message),
                     void *context)
{
	(void)bus, (void)handle, (void)context;
	return 0;
}

void bus_close(struct bus *bus)
{
	(void)bus;
}
