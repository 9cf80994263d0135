/* Finds the changes in a stream of events, as they come, in bounded memory. No I/O; one thread at a time.
 * Every time here is on the events' clock. */
#pragma once

#include "fleet/cogs.h"
#include "insight/blind_spots.h"
#include "insight/change.h"
#include "insight/history.h"

enum { INSIGHT_SERIES_MAX = 8192, INSIGHT_CHANGES_MAX = 4096 };

struct insight;

/* Listens from start_ns on, and borrows the table that the observations come from. The seed keeps a sender
 * from choosing names that collide. NULL without memory. */
struct insight *insight_new(struct cogs *cogs, int64_t start_ns, uint64_t seed);
void insight_free(struct insight *insight);

/* Events come roughly in order. The cogs of a fused type are followed as one, but for the odd ones. */
void insight_add(struct insight *insight, const struct observation *observation);
void insight_goodbye(struct insight *insight, struct text source, int64_t ns);

/* Judges the time up to now_ns, all of whose events have been added. It costs nothing within a bin. */
void insight_advance(struct insight *insight, int64_t now_ns);

/* Others note there what they had to leave out. A gap must be noted before insight_advance() passes it. */
struct blind_spots *insight_blind_spots(struct insight *insight);

/* The changes that went on at some time from since_ns on, in no order: a malloc()ed array, or NULL without
 * memory. */
struct change *insight_changes(const struct insight *insight, int64_t since_ns, size_t *length);

/* One of the cogs that are followed, or a fused type. It lasts until the next events are added. */
struct watched {
	struct text type, source;
	enum unit unit;
	bool is_crowd;
	int64_t last_ns;
	const struct series *series;
};

/* For an index under the length. Returns false if a detail is there, and not a cog. */
size_t insight_length(const struct insight *insight);
bool insight_at(const struct insight *insight, size_t index, struct watched *cog);

/* A cog's whole bins in the seconds before now_ns, of the last minute; its latest peak's note; and its usual
 * median and 99th percentile. */
struct totals insight_recent(const struct insight *insight, const struct watched *cog, int64_t now_ns,
                             int seconds);
struct text insight_note(const struct insight *insight, const struct watched *cog, int64_t since_ns);
struct figures insight_usual(const struct watched *cog);
