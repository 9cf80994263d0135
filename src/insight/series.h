/* The events of one cog, of one detail of it, or of a whole fused type, and the changes found in them. Times
 * count from the insight's start. */
#pragma once

#include "base/hash_table.h"
#include "fleet/peers.h"
#include "insight/envelope.h"
#include "insight/levels.h"
#include "insight/pulses.h"

struct series {
	struct subject subject;
	int64_t first_ns, last_ns; /* of its events */
	double count;
	bool is_crowd;          /* a fused type */
	bool is_notice;         /* the server's own word about its source */
	bool has_left;          /* with its source */
	int64_t fused_until_ns; /* until then a crowd speaks for it */
	int64_t resumed_ns;     /* when listening to it last began */
	uint32_t span_ns, n_departures;
	float top; /* the highest peak that was no outlier */

	struct level rate, quality;
	struct pulses pulses;
	/* Each is open, or NULL. */
	struct record *arrival, *outlier, *oddity, *missed;

	/* The watch list's. */
	struct hash_link link;
	uint64_t type_key, source_key;
	size_t index;
	struct series *cog; /* for a detail */
	LIST_HEAD(, series) details;
	LIST_ENTRY(series) among_details;
	unsigned n_details;
	int64_t detail_replaced_ns;

	struct envelope envelope;
	struct spread spread;
	struct onset_marks marks;
	struct history history;
};

/* How a series, whose first events are about to be added, came to be. */
enum series_origin {
	SERIES_FOUND,   /* it may have been there before */
	SERIES_ARRIVED, /* with its source */
	SERIES_STARTED, /* it was silent from known_ns on */
};

/* For one that is zeros but for its subject's log and names. */
void series_begin(struct series *series, enum series_origin origin, int64_t known_ns, int64_t first_ns);

void series_add(struct series *series, const struct tick_group *ticks, int64_t shift_ns);

/* Judges the bin before end_bin, which has all its events. */
void series_advance(struct series *series, int64_t end_bin);

/* Nothing is known of the time before that bin, back to the last one that was judged. */
void series_skip_to(struct series *series, int64_t bin);

void series_note_oddity(struct series *series, const struct odd *odd, uint32_t n_peers, int64_t shift_ns);

/* For a crowd: such peaks since that time are those of an odd member, which is told of by itself. */
void series_excuse_peak(struct series *series, float peak, int64_t since_ns);

/* Its source has said goodbye, so its silence is no stop. */
void series_leave(struct series *series, int64_t ns);

/* Closes its changes, which stay in the log. */
void series_end(struct series *series);
