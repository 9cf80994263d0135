/* A connection to PostgreSQL that waits only in probe_wait(), so heartbeats and signals go on meanwhile.
 *
 * Each call returns 0, -ECANCELED when the probe must stop, or another -errno with a problem. */
#pragma once

#include "base/problem.h"
#include "probes/probe.h"

#include <libpq-fe.h>

struct connection {
	struct probe *probe;
	PGconn *pg; /* or NULL */
};

int connection_open(struct connection *connection, const char *conninfo, struct problem *problem);

/* Runs one or more statements. The caller clears *rows, which are those of the last. */
int connection_query(struct connection *connection, const char *sql, PGresult **rows,
                     struct problem *problem);

void connection_close(struct connection *connection);
