/* Packets from an interface, at the times that the kernel gave them. */
#include "probes/net/feed.h"

#include "probes/net/capture.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <netpacket/packet.h>

#define DROPS_QUIET_NS (10 * NS_PER_S)

/* The link's address if it has one, which also covers what is forwarded; else its IP addresses. */
static void learn_addresses(struct traffic *traffic, const struct capture *capture)
{
	struct ifaddrs *all;

	if (traffic->n_locals || getifaddrs(&all))
		return;
	for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
		const void *address = one->ifa_addr;

		if (!address || strcmp(one->ifa_name, capture->name) != 0)
			continue;
		if (one->ifa_addr->sa_family == AF_PACKET) {
			memcpy(traffic->mac, ((const struct sockaddr_ll *)address)->sll_addr, MAC_SIZE);
			traffic->has_mac = true;
		}
		if (capture->link == LINK_ETHERNET || traffic->n_locals == TRAFFIC_LOCALS_MAX)
			continue;
		if (one->ifa_addr->sa_family == AF_INET)
			traffic->locals[traffic->n_locals++] =
				host_of_ipv4(&((const struct sockaddr_in *)address)->sin_addr);
		if (one->ifa_addr->sa_family == AF_INET6)
			memcpy(&traffic->locals[traffic->n_locals++],
			       &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(struct host));
	}
	freeifaddrs(all);
}

/* Takes what had arrived when it was called, so that a flood cannot keep it. Returns 0 or -EIO. */
static int drain(struct feed *feed, struct capture *capture)
{
	const int64_t now_ns = clock_now_ns(), wall_ns = clock_read_ns(CLOCK_REALTIME);
	struct raw_packet raw;
	struct packet packet;
	int result;

	while ((result = capture_next(capture, &raw)) > 0) {
		const int64_t age_ns = wall_ns - raw.time_ns;

		/* The wall clock may have been set in between. */
		feed->time_ns = now_ns - CLAMP(age_ns, 0, now_ns);
		packet_parse(&packet, capture->link, &raw);
		if (!own_claims(&feed->own, &packet))
			traffic_take(&feed->traffic, &packet);
		if (age_ns < 0)
			return 0;
	}
	return result;
}

static int listen_to(struct feed *feed, struct capture *capture)
{
	struct pollfd arrival = { .fd = capture->fd, .events = POLLIN };
	int64_t drops_due_ns = 0;
	bool goes_on = true;
	int error = 0;

	while (goes_on && !error) {
		const int64_t span_end_ns = probe_span_end(feed->probe);

		/* While packets keep coming, wake once a span rather than for each. An interface that is down
		 * does not say when it is removed, so look now and then. */
		goes_on = span_end_ns ? probe_wait(feed->probe, span_end_ns, NULL, 0)
		                      : probe_wait(feed->probe, clock_now_ns() + NS_PER_S, &arrival, 1);
		error = drain(feed, capture);

		const int64_t now_ns = clock_now_ns();

		if (now_ns >= drops_due_ns)
			drops_due_ns = now_ns + (capture_report_drops(capture) ? DROPS_QUIET_NS : NS_PER_S);
	}

	const int status = error ? capture_report_failure(capture) : EXIT_DONE;

	capture_report_drops(capture);
	return status;
}

int feed_live(struct feed *feed, const char *interface)
{
	struct capture capture;
	int status = capture_open_live(&capture, interface, feed->filter);

	if (!status) {
		learn_addresses(&feed->traffic, &capture);
		probe_ready(feed->probe);
		status = listen_to(feed, &capture);
	}
	capture_close(&capture);
	return status;
}
