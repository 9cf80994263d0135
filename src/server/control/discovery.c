#include "server/control/discovery.h"

#include "base/clock.h"
#include "base/report.h"
#include "base/text.h"

#include <avahi-client/publish.h>
#include <avahi-common/alternative.h>
#include <avahi-common/domain.h>
#include <avahi-common/error.h>
#include <avahi-common/malloc.h>
#include <avahi-common/simple-watch.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The daemon withdraws the name anyway, once the process has ended. */
#define STOP_PATIENCE_NS (NS_PER_S / 10)

enum { RETRY_MS = 1000 };

/* The thread's own, but for the first two. */
struct discovery {
	pthread_t thread;
	int stop_fd;
	struct endpoint osc;
	bool is_quiet;
	char own_name[AVAHI_LABEL_MAX];
	char name[AVAHI_LABEL_MAX]; /* empty until the host's is known */
	AvahiSimplePoll *poll;
	AvahiEntryGroup *group; /* freed with its client */
	int reported_error;
};

static void report_absence(struct discovery *discovery, int error)
{
	if (!discovery->is_quiet && error != discovery->reported_error)
		report("OSC is not announced until Avahi answers: %s", avahi_strerror(error));
	discovery->reported_error = error;
}

/* Ends this client, and another follows. */
static void fail(struct discovery *discovery, int error)
{
	report_absence(discovery, error == AVAHI_ERR_DISCONNECTED ? AVAHI_ERR_NO_DAEMON : error);
	avahi_simple_poll_quit(discovery->poll);
}

/* A socket with one address cannot be reached through the other interfaces. */
static AvahiIfIndex interface_of(const struct endpoint *osc)
{
	AvahiIfIndex index = AVAHI_IF_UNSPEC;
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return index;
	for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
		struct endpoint own = *osc;

		if (!at->ifa_addr || at->ifa_addr->sa_family != osc->any.sa_family)
			continue;
		memcpy(&own.v6, at->ifa_addr,
		       osc->any.sa_family == AF_INET ? sizeof(own.v4) : sizeof(own.v6));
		if (endpoint_same_host(&own, osc) && if_nametoindex(at->ifa_name))
			index = (AvahiIfIndex)if_nametoindex(at->ifa_name);
	}
	freeifaddrs(all);
	return index;
}

static AvahiProtocol protocol_of(const struct endpoint *osc)
{
	if (osc->any.sa_family == AF_INET)
		return AVAHI_PROTO_INET;
	return IN6_IS_ADDR_UNSPECIFIED(&osc->v6.sin6_addr) ? AVAHI_PROTO_UNSPEC : AVAHI_PROTO_INET6;
}

static int take_next_name(struct discovery *discovery)
{
	char *next = avahi_alternative_service_name(discovery->name);

	if (!next)
		return AVAHI_ERR_NO_MEMORY;
	snprintf(discovery->name, sizeof(discovery->name), "%s", next);
	avahi_free(next);
	return 0;
}

static int add_service(const struct discovery *discovery)
{
	return avahi_entry_group_add_service(discovery->group, interface_of(&discovery->osc),
	                                     protocol_of(&discovery->osc), 0, discovery->name, "_osc._udp",
	                                     NULL, NULL, endpoint_port(&discovery->osc), NULL);
}

static int publish(struct discovery *discovery)
{
	int error = add_service(discovery);

	/* Another program of this host has the name. */
	while (error == AVAHI_ERR_COLLISION && !take_next_name(discovery))
		error = add_service(discovery);
	return error ? error : avahi_entry_group_commit(discovery->group);
}

static void follow_group(AvahiEntryGroup *group, AvahiEntryGroupState state, void *context)
{
	struct discovery *discovery = context;
	int error = 0;

	if (state == AVAHI_ENTRY_GROUP_ESTABLISHED) {
		discovery->reported_error = 0;
		if (!discovery->is_quiet)
			report("OSC is announced as \"%s\"", discovery->name);
	} else if (state == AVAHI_ENTRY_GROUP_COLLISION) {
		avahi_entry_group_reset(group);
		error = take_next_name(discovery);
		error = error ? error : publish(discovery);
	} else if (state == AVAHI_ENTRY_GROUP_FAILURE) {
		error = avahi_client_errno(avahi_entry_group_get_client(group));
	}
	if (error)
		fail(discovery, error);
}

static int announce(struct discovery *discovery, AvahiClient *client)
{
	const char *host = avahi_client_get_host_name(client);
	char whole[3 * AVAHI_LABEL_MAX];

	if (host && !discovery->group)
		discovery->group = avahi_entry_group_new(client, follow_group, discovery);
	if (!host || !discovery->group)
		return avahi_client_errno(client);
	if (!*discovery->name) {
		snprintf(whole, sizeof(whole), "%s on %s", discovery->own_name, host);
		memcpy(discovery->name, whole, text_shorten(text_of(whole), AVAHI_LABEL_MAX - 1).length);
	}
	return avahi_entry_group_is_empty(discovery->group) ? publish(discovery) : 0;
}

static void follow_client(AvahiClient *client, AvahiClientState state, void *context)
{
	struct discovery *discovery = context;
	int error = 0;

	if (state == AVAHI_CLIENT_S_RUNNING)
		error = announce(discovery, client);
	else if (state == AVAHI_CLIENT_FAILURE)
		error = avahi_client_errno(client);
	else if (state == AVAHI_CLIENT_CONNECTING)
		report_absence(discovery, AVAHI_ERR_NO_DAEMON);
	else if (discovery->group) /* the host is taking another name */
		avahi_entry_group_reset(discovery->group);
	if (error)
		fail(discovery, error);
}

static void note_stop(AvahiWatch *watch, int fd, AvahiWatchEvent event, void *context)
{
	(void)watch, (void)fd, (void)event;
	avahi_simple_poll_quit(context);
}

/* Until the daemon or D-Bus goes, or the server stops. */
static void run_client(struct discovery *discovery)
{
	const AvahiPoll *api = avahi_simple_poll_get(discovery->poll);
	int error = AVAHI_ERR_NO_MEMORY;
	AvahiClient *client = NULL;

	discovery->group = NULL;
	if (api->watch_new(api, discovery->stop_fd, AVAHI_WATCH_IN, note_stop, discovery->poll))
		client = avahi_client_new(api, AVAHI_CLIENT_NO_FAIL, follow_client, discovery, &error);
	if (!client) {
		report_absence(discovery, error);
		return;
	}
	avahi_simple_poll_loop(discovery->poll);
	avahi_client_free(client);
}

static void *run(void *context)
{
	struct discovery *discovery = context;

	do {
		discovery->poll = avahi_simple_poll_new();
		if (discovery->poll) {
			run_client(discovery);
			avahi_simple_poll_free(discovery->poll);
		}
	} while (poll(&(struct pollfd){ discovery->stop_fd, POLLIN, 0 }, 1, RETRY_MS) <= 0);
	return NULL;
}

struct discovery *discovery_start(const char *name, const struct endpoint *osc, bool is_quiet)
{
	struct discovery *discovery = calloc(1, sizeof(*discovery));
	const int stop_fd = discovery ? eventfd(0, EFD_CLOEXEC) : -1;
	int error = errno;

	if (stop_fd >= 0) {
		*discovery = (struct discovery){ .stop_fd = stop_fd, .osc = *osc, .is_quiet = is_quiet };
		/* D-Bus ends a program that gives it anything but UTF-8. */
		text_escape(text_of(name), discovery->own_name, sizeof(discovery->own_name));
		error = pthread_create(&discovery->thread, NULL, run, discovery);
		if (!error)
			return discovery;
		close(stop_fd);
	}
	report("OSC is not announced: %s", strerror(error));
	free(discovery);
	return NULL;
}

void discovery_stop(struct discovery *discovery)
{
	if (!discovery)
		return;

	const struct timespec until = clock_timespec_of(clock_read_ns(CLOCK_REALTIME) + STOP_PATIENCE_NS);

	eventfd_write(discovery->stop_fd, 1);
	if (pthread_timedjoin_np(discovery->thread, NULL, &until)) {
		/* The daemon hangs, and the thread keeps all that it uses. */
		pthread_detach(discovery->thread);
		return;
	}
	close(discovery->stop_fd);
	free(discovery);
}
