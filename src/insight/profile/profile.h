/* Where a source's wall time went: its phases, and in each the functions that ran or waited. No I/O. */
#pragma once

#include "insight/profile/phases.h"

/* The texts are the timeline's. */
struct profile_entry {
	enum thread_state state;
	struct text program, function, file, peer; /* any may be empty */
	struct text leaf;                          /* what it mostly ran in, if that is another function */
	uint32_t line;                             /* the commonest, or 0 */
	size_t n_peers;                            /* if more than 1, it stands for so many brief ones */
	double seconds;
};

struct phase {
	int64_t from_ns, to_ns;
	double busy_s, waiting_s, idle_s; /* no sample covers the rest */
	size_t n_entries;
	struct profile_entry *entry; /* the longest first; idle time has none */
};

struct profile {
	struct text source;
	bool has_many_programs;
	struct phase whole;
	size_t n_phases;
	struct phase phase[PHASES_MAX];
};

struct profiles {
	size_t length;
	struct profile profile[TIMELINE_SOURCES_MAX]; /* the least idle first */
	struct timeline timeline;
};

/* Add samples to its timeline, and then finish it. NULL without memory. */
struct profiles *profiles_new(int64_t from_ns, int64_t to_ns, uint64_t seed);
void profiles_free(struct profiles *profiles);

/* Returns 0 or -ENOMEM. */
int profiles_finish(struct profiles *profiles);

/* Whether the profiles tell of an incident already: its causes are all functions, waits or resources, and the
 * first is no resource that changed within a phase. shift_ns is the profiles' time 0 on the causes' clock. */
bool profiles_explain(const struct profiles *profiles, const struct change *causes, size_t n_causes,
                      int64_t shift_ns);

double phase_seconds(const struct phase *phase);
