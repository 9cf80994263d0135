/* The recent past of the cogs in a stream of events, in bounded memory. No I/O; one thread at a time. */
#pragma once

#include "fleet/cogs.h"
#include "insight/blind_spots.h"
#include "insight/history.h"

enum { INSIGHT_COGS_MAX = 4096 };

/* The source of what stands for all the cogs of a fused type. */
#define INSIGHT_ALL_SOURCES "*"

/* Its times count from the insight's start. */
struct watched {
	struct text type, source;
	int64_t first_ns, last_ns;
	int64_t source_since_ns; /* when its source was first heard */
	bool is_crowd;           /* a fused type */
	bool is_late;            /* it played before it was watched */
	bool is_notice;          /* the server's own word about its source */
	struct odd odd;          /* how it last differed from its peers, if ever */
	uint32_t n_peers;        /* at that time */
	double count;            /* of its events */
	struct history history;

	/* The table's. */
	uint64_t type_key, source_key;
	struct hash_link link;
	char names[2 * WIRE_TEXT_MAX];
};

struct insight;

/* Listens from start_ns on, and borrows the table that the observations come from. The seed keeps a sender
 * from choosing names that collide. NULL without memory. */
struct insight *insight_new(struct cogs *cogs, int64_t start_ns, uint64_t seed);
void insight_free(struct insight *insight);

/* Events come roughly in order. With no room, a new cog takes the place of one that is far less busy.
 * The cogs of a fused type are watched as one, but for the odd ones. */
void insight_add(struct insight *insight, const struct observation *observation);
void insight_goodbye(struct insight *insight, struct text source, int64_t ns);

/* When a cog's source last said goodbye, counting from the insight's start, or 0. */
int64_t insight_goodbye_ns(const struct insight *insight, const struct watched *cog);

/* Whether its type has been fused since that time, so that a crowd speaks for it. */
bool insight_is_in_crowd(const struct insight *insight, const struct watched *cog, int64_t since_ns);

/* Others note there what they had to leave out. Its times are on the events' clock. */
struct blind_spots *insight_blind_spots(struct insight *insight);

/* When listening last began, counting from the insight's start. */
int64_t insight_resumed_ns(const struct insight *insight);

int64_t insight_start_ns(const struct insight *insight);
size_t insight_length(const struct insight *insight);
const struct watched *insight_at(const struct insight *insight, size_t index);

/* A cog's whole bins in the seconds before now_ns, added together. */
struct bin insight_recent(const struct insight *insight, const struct watched *cog, int64_t now_ns,
                          int seconds);
