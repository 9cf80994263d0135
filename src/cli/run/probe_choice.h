/* The probes that "earshot run" can attach, and which of them sends a type that several could. */
#pragma once

#include "base/problem.h"

#include <stdbool.h>
#include <stddef.h>

/* Best first: a probe leaves out the types of those before it. */
enum probe_id { PROBE_OTLP, PROBE_TRACE, PROBE_PRELOAD, PROBE_NET, PROBE_CPU, PROBE_PROC, N_PROBES };

/* A set of probes has one bit for each. */
#define PROBE_BIT(id) (1U << (id))
#define PROBES_DEFAULT (PROBE_BIT(PROBE_PROC) | PROBE_BIT(PROBE_CPU))

enum { PROBE_LIST_SIZE = 256 };

struct probe_facts {
	const char *name;
	const char *hears;
	const char *packages; /* that its build needs, or NULL */
	const char *shared_types[12];
};

extern const struct probe_facts probe_facts[N_PROBES];

/* Reads a list such as "default,trace" or "none". Returns 0 or -EINVAL. */
int probe_choice_parse(unsigned *set, const char *list, struct problem *problem);

/* What that probe must leave out, for --omit, when the set is listening. Returns list. */
char *probe_choice_omissions(enum probe_id id, unsigned set, char list[PROBE_LIST_SIZE]);

/* "proc (counters), cpu (hot functions)". Returns list. */
char *probe_choice_describe(unsigned set, char list[PROBE_LIST_SIZE]);
