#include "probes/relay/upstream.h"

#include "wire/liveness.h"

/* Longer than an input keeps its source alive, or heartbeats would go round for ever. Not for good, or a ring
 * that has been opened would still look like one. */
#define REMEMBERED_NS LIVENESS_LOST_NS

static void put_first(struct upstream *upstream, uint64_t id, int64_t now_ns)
{
	size_t at = 0;

	while (at < upstream->length && upstream->relay[at].id != id)
		at++;
	at = MIN(at, COUNT_OF(upstream->relay) - 1);
	upstream->length = MAX(upstream->length, at + 1);
	memmove(upstream->relay + 1, upstream->relay, at * sizeof(*upstream->relay));
	upstream->relay[0] = (struct upstream_relay){ id, now_ns };
}

void upstream_hear(struct upstream *upstream, const struct wire_path *path, int64_t now_ns)
{
	for (size_t i = path->length; i--;)
		put_first(upstream, path->relay[i], now_ns);
}

struct wire_path upstream_path(const struct upstream *upstream, uint64_t own_id, int64_t now_ns)
{
	struct wire_path path = { 1, { own_id } };

	for (size_t i = 0; i < upstream->length; i++)
		if (now_ns - upstream->relay[i].heard_ns < REMEMBERED_NS)
			path.relay[path.length++] = upstream->relay[i].id;
	return path;
}
