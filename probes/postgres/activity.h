/* Samples of pg_stat_activity: the SQL that takes one, and the events that it makes. */
#pragma once

#include "probes/probe.h"

#include <libpq-fe.h>

enum { LOCK_WAITS_MAX = 1024, ACTIVITY_SQL_SIZE = 12 * LOCK_WAITS_MAX + 256 };

struct lock_wait {
	int pid;
	int blocker;          /* a pid, 0 for a prepared transaction, or -1 if unknown */
	int64_t statement_us; /* when its statement began, which tells one wait from the next */
	int64_t since_ns, asked_ns;
};

/* The sessions that waited for a lock in the last sample, by pid. All zeros is none. */
struct activity {
	struct lock_wait waits[LOCK_WAITS_MAX];
	size_t n_waits;
};

/* To run once on each connection. Its one value is "t" if the user may see all sessions. */
extern const char activity_setup_sql[];

/* The statement that takes the next sample. */
const char *activity_sql(struct activity *activity, int64_t now_ns, char sql[ACTIVITY_SQL_SIZE]);

/* Sends the events of that statement's rows, which stand for the span that ends now. */
void activity_send(struct activity *activity, const PGresult *rows, struct probe *probe, int64_t now_ns,
                   uint32_t span_ns);
