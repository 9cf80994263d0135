/* A whole input, summed up for comparing with another, in bounded memory. No I/O. */
#pragma once

#include "base/hash_table.h"
#include "fleet/quantiles.h"
#include "insight/change.h"

enum { SUMMARY_BLOCKS = 16, SUMMARY_TALLIES_MAX = 16384, SUMMARY_DETAILS_MAX = 1024 };

enum statistic { STATISTIC_MEDIAN, STATISTIC_P99, N_STATISTICS };

/* A service is one type from all the sources of a program. Its events are divided twice over. */
enum tally_kind { TALLY_SERVICE, TALLY_DETAIL, TALLY_SOURCE };

/* The events of a service, or of one of its parts. */
struct tally {
	struct hash_link link;
	enum tally_kind kind;
	struct tally *service; /* itself, for a service */
	struct tally *next;    /* among the services, or among its service's details or sources */
	struct tally *details, *sources;
	size_t n_details, n_sources;
	bool lacks_parts;       /* a limit left out a detail or a source */
	struct text type, name; /* the name of the program, the detail or the source */
	enum unit unit;
	double count;
	int64_t first_ns;
	float peak;
	struct kept_text note;      /* the peak's */
	float figure[N_STATISTICS]; /* qualities */
	struct quantiles whole;
	/* Equal stretches of the time that was listened to. */
	struct block {
		double count;
		bool has_figures;
		float figure[N_STATISTICS];
	} block[SUMMARY_BLOCKS];

	/* While summing. A float that is added to for too long drifts, so qualities gather in two steps. */
	struct quantiles recent, in_block;
	int n_recent, open_block;
	char bytes[];
};

struct summary {
	double seconds; /* without the gaps */
	double gap_seconds;
	struct tally *services;
	bool lacks_services, lacks_parts; /* to a limit */

	struct hash_table table;
	uint64_t seed;
	int64_t first_ns;
	const struct gap *gaps;
	size_t n_gaps;
};

/* For events from first_ns to last_ns. Borrows the gaps, which are in order, until summary_finish(). */
void summary_init(struct summary *summary, int64_t first_ns, int64_t last_ns, const struct gap *gaps,
                  size_t n_gaps, uint64_t seed);
void summary_release(struct summary *summary);

/* Events come in order of their start. Returns 0 or -ENOMEM. */
int summary_add(struct summary *summary, const struct events *events);

/* Works out the figures. Nothing is added after it. */
void summary_finish(struct summary *summary);

/* A service by its type and program, and a service's part by its name; or NULL. */
struct tally *summary_service(const struct summary *summary, struct text type, struct text program);
struct tally *summary_part(const struct summary *summary, const struct tally *service, enum tally_kind kind,
                           struct text name);

static inline double statistic_share(enum statistic statistic)
{
	return statistic == STATISTIC_P99 ? 0.99 : 0.5;
}
