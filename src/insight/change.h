/* One cog, or one detail of it, that began to behave differently. */
#pragma once

#include "wire/batch.h"
#include "wire/events.h"

/* The source of what stands for all the cogs of a fused type. */
#define CHANGE_ALL_SOURCES "*"

/* On the scale of durations, and nearly on that of sizes. */
#define DOUBLINGS_PER_QUALITY 23.25

/* The first four are of rate, and the rest of quality. */
enum change_kind { STARTED, STOPPED, FASTER, SLOWER, HEAVIER, LIGHTER, OUTLIER, N_CHANGES };

enum change_flag {
	CHANGE_OPEN = 1 << 0,      /* it goes on */
	CHANGE_RETURNED = 1 << 1,  /* it ended by going back to what was usual */
	CHANGE_MINOR = 1 << 2,     /* it may help to explain an incident, but makes none */
	CHANGE_EXTRA = 1 << 3,     /* what comes every period_s came between its turns */
	CHANGE_OF_SOURCE = 1 << 4, /* its whole source came or left */
	CHANGE_OF_TAIL = 1 << 5,   /* the 99th percentile moved, and the median hardly did */
	CHANGE_GRADUAL = 1 << 6,
	CHANGE_ROUTINE = 1 << 7,  /* it has recurred for as long as its cog is known */
	CHANGE_MISSED = 1 << 8,   /* what came every period_s did not */
	CHANGE_OUTSIZED = 1 << 9, /* what comes every period_s was much larger than before */
};

struct kept_text {
	size_t length;
	char bytes[WIRE_TEXT_MAX];
};

/* Events a second for a change of rate, and otherwise qualities. */
struct figures {
	double value; /* the rate, the median, or an outlier */
	double p99;   /* 0 if it is not known */
};

struct change {
	uint64_t id; /* from 1, in the order they were found */
	enum change_kind kind;
	enum unit unit;
	unsigned flags;
	int64_t at_ns, end_ns;          /* end_ns follows the present while it is open */
	int64_t earliest_ns, latest_ns; /* when it may in truth have begun */
	struct figures before, after;
	double share;       /* of its cog's events, for a detail */
	uint32_t n_peers;   /* unless 0, it differs from so many peers, and before is their median */
	uint32_t n_sources; /* unless 0, it stands for so many sources of one program */
	uint32_t n_links;   /* unless 0, it is the slowest of so many slower links of its service */
	uint32_t repeats;   /* 1 unless it recurs */
	int64_t last_at_ns; /* when it last began */
	double period_s;    /* 0 unless it recurs regularly */
	struct kept_text type, source, detail, note;
};

/* text is at most WIRE_TEXT_MAX bytes long. */
static inline void kept_text_set(struct kept_text *kept, struct text text)
{
	kept->length = text_copy(kept->bytes, text).length;
}

static inline struct text kept_text(const struct kept_text *kept)
{
	return (struct text){ kept->bytes, kept->length };
}

static inline bool kept_text_equal(const struct kept_text *a, const struct kept_text *b)
{
	return text_equal(kept_text(a), kept_text(b));
}

static inline bool change_is_of_rate(enum change_kind kind)
{
	return kind <= SLOWER;
}

/* "started", and so on. */
const char *change_name(enum change_kind kind);

/* The one figure that tells it, as a rate or a quality: the 99th percentile for a change of the tail. */
double change_figure(const struct change *change, const struct figures *figures);

/* How far it went. A start or a stop counts as a thousandfold. */
double change_doublings(const struct change *change);

/* How striking it is, roughly in doublings up to 7. */
double change_weight(const struct change *change);

/* How near a type is to what a user feels, by the words in its name. */
enum type_class { TYPE_KERNEL_COUNTER, TYPE_RESOURCE, TYPE_OTHER, TYPE_REQUEST, TYPE_TROUBLE };

enum type_class change_type_class(struct text type);

/* What follows the last slash of a source, or nothing: the sources of one service share it. */
struct text change_program(struct text source);
