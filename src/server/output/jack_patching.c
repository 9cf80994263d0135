#include "server/output/jack_patching.h"

#include "base/clock.h"
#include "base/report.h"

/* A server or a device that goes away loses its connections first, and its ports soon after. */
#define LEAVING_NS (NS_PER_S / 2)
/* PipeWire shows a connection some time after it has agreed to it. */
#define SHOWING_NS (5 * NS_PER_S)

int jack_connect_either_way(jack_client_t *client, const jack_port_t *own, const jack_port_t *peer)
{
	const bool is_input = jack_port_flags(own) & JackPortIsInput;

	return jack_connect(client, jack_port_name(is_input ? peer : own),
	                    jack_port_name(is_input ? own : peer));
}

static struct patched *find(struct jack_patching *patching, const char *peer)
{
	for (struct patched *at = patching->connection; at < patching->connection + PATCHED_MAX; at++)
		if (!strcmp(at->peer, peer))
			return at;
	return NULL;
}

static struct patched *find_or_add(struct jack_patching *patching, const char *peer)
{
	struct patched *at = find(patching, peer);

	if (at)
		return at;
	at = find(patching, "");
	if (at) {
		*at = (struct patched){ .is_drawn = true };
		snprintf(at->peer, sizeof(at->peer), "%s", peer);
	} else if (!patching->is_full) {
		report("the connection to %s will not survive a JACK restart: a port's limit is %d", peer,
		       PATCHED_MAX);
	}
	patching->is_full = !at;
	return at;
}

void jack_patching_restart(struct jack_patching *patching)
{
	bool has_drawn = false;

	for (struct patched *at = patching->connection; at < patching->connection + PATCHED_MAX; at++)
		has_drawn |= *at->peer && at->is_drawn && at->has_shown && !at->expires_ns;
	for (struct patched *at = patching->connection; at < patching->connection + PATCHED_MAX; at++) {
		/* It went in JACK's last moments. If another connection stayed, that was the user's doing. */
		const bool was_moved = *at->peer && has_drawn && at->has_shown && at->expires_ns;

		if (was_moved && at->was_route)
			patching->pulled = *at;
		if (was_moved || !at->is_drawn)
			*at->peer = '\0';
		at->has_shown = false;
		at->expires_ns = 0;
	}
	patching->pulled.has_shown = false;
	patching->pulled.expires_ns = 0;
}

void jack_patching_reset(struct jack_patching *patching)
{
	*patching->pulled.peer = '\0';
	for (struct patched *at = patching->connection; at < patching->connection + PATCHED_MAX; at++) {
		at->was_route = false;
		if (at->is_drawn && (!at->has_shown || at->expires_ns))
			*at->peer = '\0';
	}
}

void jack_patching_expect(struct jack_patching *patching, const char *peer)
{
	struct patched *at = find_or_add(patching, peer);

	if (at) {
		at->is_drawn = at->has_shown = false;
		at->expires_ns = clock_now_ns() + SHOWING_NS;
	}
}

static bool has_expired(struct patched *at)
{
	if (!at->expires_ns)
		at->expires_ns = clock_now_ns() + LEAVING_NS;
	return clock_now_ns() >= at->expires_ns;
}

/* A program that has ended starts afresh with its route. A sound card that comes back does not. */
static void follow_pulled(struct patched *pulled, jack_client_t *client, const jack_port_t *own)
{
	const jack_port_t *port = jack_port_by_name(client, pulled->peer);

	if (port) {
		pulled->has_shown = true;
		pulled->expires_ns = 0;
	}
	if (port ? jack_port_connected_to(own, pulled->peer)
	         : pulled->has_shown && !pulled->is_physical && has_expired(pulled))
		*pulled = (struct patched){ 0 };
}

/* With a connection drawn to another output of a sound card, there is no doubt to wait out. */
static bool is_moved(const struct jack_patching *patching, const struct patched *from)
{
	for (const struct patched *at = patching->connection; at < patching->connection + PATCHED_MAX; at++)
		if (at != from && *at->peer && at->is_drawn && at->is_physical && at->has_shown &&
		    !at->expires_ns)
			return from->has_shown && from->was_route;
	return false;
}

static void follow_absent(struct jack_patching *patching, struct patched *at, jack_client_t *client,
                          const jack_port_t *own, const jack_port_t *port)
{
	if (at->is_drawn && !at->has_shown) {
		if (port && (!at->expires_ns || has_expired(at)))
			at->expires_ns =
				jack_connect_either_way(client, own, port) ? 0 : clock_now_ns() + SHOWING_NS;
		if (!port)
			at->expires_ns = 0;
	} else if (at->is_drawn && at->is_physical && !port) {
		at->has_shown = false;
		at->expires_ns = 0;
	} else if (!at->is_drawn && !port) {
		*at->peer = '\0';
	} else if (has_expired(at) || (port && is_moved(patching, at))) {
		if (port && at->has_shown && at->was_route)
			patching->pulled = *at;
		*at->peer = '\0';
	}
}

bool jack_patching_follow(struct jack_patching *patching, jack_client_t *client, const jack_port_t *own,
                          const char *route)
{
	const char **peers = jack_port_get_all_connections(client, own);
	const jack_port_t *routed = *route ? jack_port_by_name(client, route) : NULL;
	bool shows[PATCHED_MAX] = { 0 };
	bool is_unsettled = false;

	for (size_t i = 0; peers && peers[i]; i++) {
		const struct patched *at = find_or_add(patching, peers[i]);

		if (at)
			shows[at - patching->connection] = true;
	}
	jack_free((void *)peers);
	for (struct patched *at = patching->connection; at < patching->connection + PATCHED_MAX; at++) {
		const jack_port_t *port = *at->peer ? jack_port_by_name(client, at->peer) : NULL;

		if (port && shows[at - patching->connection]) {
			at->is_physical = jack_port_flags(port) & JackPortIsPhysical;
			at->has_shown = true;
			at->was_route = port == routed && !jack_patching_is_pulled(patching);
			at->expires_ns = 0;
		}
	}
	for (struct patched *at = patching->connection; at < patching->connection + PATCHED_MAX; at++) {
		if (*at->peer && !shows[at - patching->connection]) {
			const jack_port_t *port = jack_port_by_name(client, at->peer);

			/* Earshot itself takes a connection away when the default output changes. */
			at->was_route &= port == routed;
			follow_absent(patching, at, client, own, port);
		}
		is_unsettled |= *at->peer && at->expires_ns;
	}
	if (jack_patching_is_pulled(patching))
		follow_pulled(&patching->pulled, client, own);
	return is_unsettled || (jack_patching_is_pulled(patching) && patching->pulled.expires_ns);
}
