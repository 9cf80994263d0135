/* The counts, means and peaks of types, sources and details, in tenths of a second, for the web page. Every
 * event counts for a type. When there are too many sources or details, the busiest and the wanted ones keep
 * their lanes. No I/O. Calls tagged [locked] exclude one another, and those tagged [owner] are for one
 * thread. */
#pragma once

#include "base/clock.h"
#include "fleet/cogs.h"

#define LANE_BIN_NS (100 * NS_PER_MS)
/* The type that stands for all those that have no lane. */
#define LANE_OTHER_TYPES "(other types)"

enum lane_level { LANE_TYPE, LANE_SOURCE, LANE_DETAIL, N_LANE_LEVELS };

enum {
	LANE_TYPES_MAX = 1024,
	LANE_SOURCES_MAX = 512,
	LANE_DETAILS_MAX = 256,
	/* Of each level: room for newcomers until the next review, and for the wanted. */
	LANE_SPARES = 128,
	TALLIED_LANES_MAX =
		LANE_TYPES_MAX + LANE_SOURCES_MAX + LANE_DETAILS_MAX + N_LANE_LEVELS * LANE_SPARES,
	LANE_RING_BINS = 64,
};

struct lane_bin {
	double count, quality_sum;
	float peak;
};

struct tallied_lane {
	/* These never change, so the owner reads them without the lock. */
	uint64_t id; /* from 1, and never reused */
	enum lane_level level;
	struct tallied_lane *parent;
	struct text name;

	/* [owner] What the pages have been told. */
	struct lane_label {
		bool is_told, is_muted, is_soloed;
		enum unit unit;
		char effect[48];
		uint64_t mix; /* the edit of the preset that it is for, plus one */
	} label;
	enum unit taken_unit;

	/* [locked] The tally's. */
	struct hash_link link;
	enum unit unit;
	size_t n_children;
	bool is_evicted;
	int64_t wanted_until_bin;
	double n_recent, rate;
	uint64_t filled; /* a bit for each place in the ring */
	struct lane_bin ring[LANE_RING_BINS];
	char bytes[];
};

/* Bins count from the tally's origin. Events that come late add to a bin that has been taken before. */
struct lane_row {
	uint64_t id;
	int64_t bin;
	struct lane_bin figures;
};

struct lane_harvest {
	size_t n_lanes, n_rows, n_gone;
	bool is_partial[N_LANE_LEVELS];               /* some have had events and no lane */
	struct tallied_lane *lane[TALLIED_LANES_MAX]; /* each after its parent; good until the next harvest */
	struct lane_row row[TALLIED_LANES_MAX * LANE_RING_BINS]; /* mostly never touched */
	uint64_t gone[TALLIED_LANES_MAX];
};

struct lane_tally;

/* Bin 0 starts at origin_ns, and horizon is as for a harvest. NULL without memory. */
struct lane_tally *lane_tally_new(int64_t origin_ns, int64_t horizon, uint64_t seed);
void lane_tally_free(struct lane_tally *tally);

/* [locked] Events more than 2 s before the horizon, or 4.4 s after it, count at that edge. */
void lane_tally_add(struct lane_tally *tally, const struct observation *observation);

/* [locked] Gives it a lane if there is room. One that is wanted may take a spare, and keeps it for ten
 * seconds. source and detail may be empty. */
void lane_tally_name(struct lane_tally *tally, struct text type, struct text source, struct text detail,
                     bool is_wanted);

/* [owner] [locked] Takes the bins before the horizon. */
void lane_tally_harvest(struct lane_tally *tally, int64_t horizon, struct lane_harvest *harvest);
