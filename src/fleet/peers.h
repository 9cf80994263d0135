/* The cogs of one type are peers. This says when they are so many that they fuse, and which few are odd, in
 * constant time for each run. No I/O; one thread at a time. */
#pragma once

#include "fleet/distinct_count.h"
#include "fleet/quantiles.h"
#include "fleet/share.h"
#include "fleet/slot_table.h"
#include "wire/events.h"

enum {
	PEERS_MIN = 8,            /* fewer have no norm, and never fuse */
	PEERS_ODD_MAX = 4,        /* of one type */
	FLEET_SEPARATE_MAX = 128, /* nothing fuses among this many cogs */
};

enum oddity { ODD_NOT, ODD_FASTER, ODD_SLOWER, ODD_HEAVIER, ODD_LIGHTER, ODD_SILENT };

/* One of the few places for a type's odd cogs. */
struct odd {
	uint64_t id;
	enum oddity oddity;
	int64_t since_ns, last_ns;
	float usual, own; /* events a second, or quality */
	float doublings;  /* how far apart those are */
};

/* Samples in a row that lay out on one side. */
struct streak {
	float evidence;
	uint8_t oddity, length;
	uint16_t age_cs; /* hundredths of a second */
};

/* A cog's side of the comparison. Starts as zeros. */
struct standing {
	int64_t since_ns; /* the sample that is being gathered */
	float count, quality_sum;
	struct streak rate, quality;
	uint16_t peers_mark, fleet_mark;
	uint8_t place; /* among the odd, from 1 */
	uint8_t n_misses;
	uint16_t n_among_peers, n_in_fleet; /* the sources that a relay's totals have been counted as */
};

struct peers {
	struct slot_table_entry entry;
	struct distinct_count heard;
	int64_t unbroken_since_ns;
	int64_t fused_ns; /* when they last were */
	bool was_fused;
	uint32_t n_samples, n_unsettled, n_unfaded;
	uint32_t n_departures[ODD_SILENT]; /* lately, by their way: many are a change of the whole */
	struct odd odd[PEERS_ODD_MAX];
	struct quantiles rate, quality;
};

struct fleet {
	struct slot_table peers;
	struct distinct_count heard;
};

/* The keys are hashes of its type and of its source. */
struct fleet_member {
	uint64_t type_key, source_key;
	struct standing standing;
	bool is_totals; /* of a relay's share: always fused, and compared only by what the share says */
};

struct verdict {
	bool is_fused;         /* its type is, whether or not this cog is odd */
	const struct odd *odd; /* or NULL; lasts until the next call */
	uint32_t n_sources;    /* of its type, with this one */
};

/* False without memory. */
bool fleet_init(struct fleet *fleet);
void fleet_release(struct fleet *fleet);

struct verdict fleet_observe(struct fleet *fleet, struct fleet_member *member, const struct events *events);

/* For a cog that there is no room to follow: it fuses with its type, and is never odd. */
struct verdict fleet_verdict_on_type(const struct fleet *fleet, uint64_t type_key);

/* For a cog whose source was still heard at ns: odd if its peers have gone on and it has not. */
struct verdict fleet_observe_silence(struct fleet *fleet, struct fleet_member *member, int64_t last_heard_ns,
                                     int64_t ns);

/* Whether it has begun to lie out, though that is not yet proven. */
bool standing_is_suspect(const struct standing *standing);

/* All the sources of a type, for a server to merge. False while they have no norm. */
bool fleet_describe_share(const struct fleet *fleet, uint64_t type_key, struct share *share);

/* Makes the sources behind a relay's totals part of their type's norm for that span, and compares the middle
 * one of them with it. */
void fleet_merge_share(struct fleet *fleet, struct fleet_member *totals, const struct share *share,
                       int64_t start_ns, uint32_t span_ns);

/* NULL if that type is not known. */
const struct peers *fleet_peers(const struct fleet *fleet, uint64_t type_key);
