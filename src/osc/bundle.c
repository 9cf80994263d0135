#include "osc/bundle.h"

#include "osc/message.h"
#include "osc/pattern.h"

#include <endian.h>
#include <errno.h>
#include <strings.h>

#define MARK "#bundle"
#define SECONDS_FROM_1900_TO_1970 UINT64_C(2208988800)

enum { HEAD_SIZE = sizeof(MARK) + 8, LENGTH_SIZE = 4 };

bool osc_is_bundle(struct osc_packet packet)
{
	return packet.size >= HEAD_SIZE && !memcmp(packet.bytes, MARK, sizeof(MARK));
}

int64_t osc_bundle_wait_ns(struct osc_packet bundle, int64_t wall_ns)
{
	uint64_t tag;

	memcpy(&tag, bundle.bytes + sizeof(MARK), sizeof(tag));
	tag = be64toh(tag);

	/* The difference stays right when the seconds wrap, in 2036. */
	const int32_t ahead_s =
		(int32_t)(uint32_t)((tag >> 32) - SECONDS_FROM_1900_TO_1970 - (uint64_t)(wall_ns / NS_PER_S));
	const int64_t ahead_ns =
		ahead_s * NS_PER_S + (int64_t)((tag & UINT32_MAX) * NS_PER_S >> 32) - wall_ns % NS_PER_S;

	/* 1 means now, and senders without a clock put other small numbers there. */
	return tag >> 32 ? MAX(ahead_ns, 0) : 0;
}

static const uint8_t *end_of(struct osc_packet bundle, const struct osc_packet *element)
{
	return element->bytes ? element->bytes + element->size : bundle.bytes + HEAD_SIZE;
}

bool osc_bundle_next(struct osc_packet bundle, struct osc_packet *element)
{
	const uint8_t *at = end_of(bundle, element);
	const size_t left = (size_t)(bundle.bytes + bundle.size - at);
	uint32_t size;

	if (left < LENGTH_SIZE)
		return false;
	memcpy(&size, at, sizeof(size));
	size = be32toh(size);
	if (size % 4 || size > left - LENGTH_SIZE)
		return false;
	*element = (struct osc_packet){ at + LENGTH_SIZE, size };
	return true;
}

/* These go through the whole state, go to the disk, or draw a reply far larger than themselves. */
static bool is_costly(const char *address)
{
	return osc_has_wildcard(text_of(address)) || !strcasecmp(address, "/get") ||
	       !strcasecmp(address, "/routes") || !strcasecmp(address, "/rules") ||
	       !strncasecmp(address, "/top", strlen("/top")) ||
	       !strncasecmp(address, "/stats", strlen("/stats")) ||
	       !strncasecmp(address, "/what", strlen("/what")) ||
	       !strncasecmp(address, "/keep", strlen("/keep")) ||
	       !strncasecmp(address, "/preset/", strlen("/preset/"));
}

static int check_message(struct osc_packet packet, int *n_costly, struct problem *problem)
{
	struct osc_message message;
	const int error = osc_message_decode(&message, packet.bytes, packet.size, problem);

	if (error)
		return error;
	*n_costly += is_costly(message.address);
	osc_message_release(&message);
	if (*n_costly > OSC_PATTERNS_MAX)
		return problem_set(problem, -E2BIG,
		                   "a bundle may hold %d address patterns at most, counting /get, /routes, "
		                   "/rules, /top, "
		                   "/stats, /what and /preset/",
		                   OSC_PATTERNS_MAX);
	return 0;
}

static int check(struct osc_packet bundle, int64_t wall_ns, int depth, int *n_costly, struct problem *problem)
{
	struct osc_packet element = { 0 };

	if (depth > OSC_DEPTH_MAX)
		return problem_set(problem, -E2BIG, "bundles may be %d deep at most", OSC_DEPTH_MAX);
	if (osc_bundle_wait_ns(bundle, wall_ns) > OSC_AHEAD_MAX_NS)
		return problem_set(problem, -ERANGE,
		                   "a time tag may be %d s ahead at most: do the clocks agree?",
		                   (int)(OSC_AHEAD_MAX_NS / NS_PER_S));
	while (osc_bundle_next(bundle, &element)) {
		const int error = osc_is_bundle(element)
		                          ? check(element, wall_ns, depth + 1, n_costly, problem)
		                          : check_message(element, n_costly, problem);

		if (error)
			return error;
	}
	if (end_of(bundle, &element) != bundle.bytes + bundle.size)
		return problem_set(problem, -EBADMSG, "the OSC bundle is malformed");
	return 0;
}

int osc_bundle_check(struct osc_packet bundle, int64_t wall_ns, struct problem *problem)
{
	return check(bundle, wall_ns, 1, &(int){ 0 }, problem);
}
