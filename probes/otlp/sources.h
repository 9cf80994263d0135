/* The services that have been heard. Each is a sender of its own, with a clock of its own. */
#pragma once

#include "base/hash_table.h"
#include "lib/batcher.h"

#include <sys/queue.h>

enum { SOURCES_MAX = 4096 };

struct source {
	struct hash_link link;
	LIST_ENTRY(source) in_all;
	struct text name;
	struct batcher batcher;
	size_t n_cogs;
	int64_t used_ns;
	bool is_placed;
	int64_t offset_ns; /* added to a time on its clock, it gives the time to send at */

	/* The playout's. */
	struct source *next_in_request, *next_in_span;
	bool is_in_request, is_in_span;
	int64_t oldest_ns, newest_ns;
	char bytes[];
};

/* What events that wait have in common. It lasts as long as any of them. */
struct cog {
	struct hash_link link;
	struct source *source;
	size_t n_events;
	struct text type, detail;
	enum unit unit;
	int64_t peak_span; /* the playout's: where it last kept a note, and for what quality */
	float peak;
	char bytes[];
};

/* Starts as zeros but for the first two. */
struct sources {
	struct outlet *outlet;
	uint64_t seed;
	struct hash_table by_name, cogs;
	LIST_HEAD(, source) all;
	struct source *latest; /* or NULL */
	size_t cog_bytes;
};

/* Counts one more event of the cog. Sources past SOURCES_MAX share the name "other". NULL without memory. */
struct cog *sources_hold(struct sources *sources, const struct events *events, int64_t now_ns);
void sources_release(struct sources *sources, struct cog *cog);

/* Sends the heartbeats that are due, and a goodbye for each source that has long been quiet. */
void sources_keep_alive(struct sources *sources, int64_t now_ns);

/* Says goodbye for all, and frees them. No cog may be held. */
void sources_close(struct sources *sources, int64_t now_ns);
