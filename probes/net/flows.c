#include "probes/net/flows.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"

#include <netinet/in.h>
#include <string.h>

/* A gap that is filled sooner than this was a matter of order, unless IPv4's ids say otherwise. */
#define REORDERING_NS (3 * NS_PER_MS)

enum { N_WAYS = 4, WINDOW_MAX = 1 << 30, IDS_IN_FLIGHT_MAX = 1024 };

static uint64_t hash_end(const struct host *host, uint16_t port)
{
	uint64_t halves[2];

	memcpy(halves, host, sizeof(halves));
	return random_mix(random_mix(random_mix(halves[0]) + halves[1]) + port);
}

static uint64_t key_of(const struct packet *packet, uint64_t from, uint64_t to, enum direction direction)
{
	const uint64_t route = random_mix(packet->path) + (uint64_t)packet->protocol * 4 + direction;

	return random_mix(random_mix(random_mix(route) + from) + to) | UINT64_C(1) << 63;
}

/* The flow with that key, or else the one to replace with it. */
static struct flow *place_of(struct flows *flows, uint64_t key)
{
	struct flow *ways = &flows->table[key % (FLOWS_MAX / N_WAYS) * N_WAYS], *idlest = ways;

	for (struct flow *flow = ways; flow < ways + N_WAYS; flow++) {
		if (flow->key == key)
			return flow;
		if (flow->last_use < idlest->last_use)
			idlest = flow;
	}
	return idlest;
}

static struct flow *find(struct flows *flows, uint64_t key)
{
	struct flow *flow = place_of(flows, key);

	return flow->key == key ? flow : NULL;
}

/* An answer goes out where its question came in, except on loopback, where both come in. */
static struct flow *find_reverse(struct flows *flows, const struct packet *packet, uint64_t from, uint64_t to)
{
	static const enum direction opposites[] = { DIRECTION_UNKNOWN, DIRECTION_OUT, DIRECTION_IN };
	struct flow *flow = find(flows, key_of(packet, to, from, opposites[packet->direction]));

	return flow ? flow : find(flows, key_of(packet, to, from, packet->direction));
}

static bool is_before(uint32_t a, uint32_t b)
{
	return a != b && b - a <= WINDOW_MAX;
}

/* Keep-alives and window probes may repeat the last byte. That is a retransmit only if the peer lacks it. */
static bool is_keep_alive(const struct flow *flow, const struct packet *packet)
{
	return packet->payload_size == 1 && !(packet->flags & (TCP_SYN | TCP_FIN)) &&
	       packet->sequence + 1 == flow->next &&
	       !(flow->is_answered && is_before(flow->acknowledged, flow->next));
}

static bool is_reordered(struct flow *flow, const struct packet *packet, uint32_t end)
{
	const uint16_t ids_later = (uint16_t)(packet->id - flow->id);

	if (packet->sequence - flow->gap_start >= flow->gap_end - flow->gap_start)
		return false;
	if (packet->sequence == flow->gap_start)
		flow->gap_start = is_before(end, flow->gap_end) ? end : flow->gap_end;
	return packet->time_ns - flow->gap_ns < REORDERING_NS &&
	       !(ids_later && ids_later <= IDS_IN_FLIGHT_MAX);
}

static void advance(struct flow *flow, const struct packet *packet, uint32_t end)
{
	if (flow->has_data && is_before(flow->next, packet->sequence)) {
		flow->gap_start = flow->next;
		flow->gap_end = packet->sequence;
		flow->gap_ns = packet->time_ns;
	}
	flow->has_data = true;
	flow->next = end;
	flow->id = (uint16_t)packet->id;
	flow->advanced_ns = packet->time_ns;
}

static void follow_sequence(struct flow *flow, const struct packet *packet, struct sighting *sighting)
{
	const bool is_syn = packet->flags & TCP_SYN;
	const uint32_t end = packet->sequence + packet->payload_size + is_syn + !!(packet->flags & TCP_FIN);

	if (end == packet->sequence || packet->flags & TCP_RST)
		return;
	if (is_syn && !(flow->has_syn && flow->first == packet->sequence)) {
		sighting->is_connect = !(packet->flags & TCP_ACK);
		*flow = (struct flow){ .key = flow->key,
			               .last_use = flow->last_use,
			               .first = packet->sequence,
			               .has_syn = true,
			               .is_opener = sighting->is_connect };
	}

	const bool is_old = flow->has_data && is_before(packet->sequence, flow->next);

	if (is_old && !is_keep_alive(flow, packet) && !is_reordered(flow, packet, end)) {
		sighting->is_retransmit = true;
		sighting->stalled_ns = MAX(packet->time_ns - flow->advanced_ns, 0);
	}
	if (!is_old || is_before(flow->next, end))
		advance(flow, packet, end);
}

struct sighting flows_see(struct flows *flows, const struct packet *packet)
{
	const uint64_t from = hash_end(&packet->source, packet->source_port);
	const uint64_t to = hash_end(&packet->destination, packet->destination_port);
	const uint64_t key = key_of(packet, from, to, packet->direction);
	struct flow *reverse = find_reverse(flows, packet, from, to), *flow = place_of(flows, key);
	struct sighting sighting = { 0 };

	if (reverse && packet->flags & TCP_ACK) {
		reverse->acknowledged = packet->acknowledged;
		reverse->is_answered = packet->window != 0;
	}
	if (flow->key != key)
		*flow = (struct flow){ .key = key, .is_opener = !reverse || !reverse->is_opener };
	flow->last_use = ++flows->n_uses;
	if (packet->protocol == IPPROTO_TCP)
		follow_sequence(flow, packet, &sighting);
	sighting.is_from_opener = flow->is_opener;
	sighting.is_opener_sure = flow->has_syn || (reverse && reverse->has_syn);
	return sighting;
}
