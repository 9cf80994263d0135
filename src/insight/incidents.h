/* The changes that belong together, each set with its likeliest cause first. */
#pragma once

#include "insight/change_text.h"

enum { INCIDENT_CAUSES_MAX = 12 };

struct incident {
	uint64_t id; /* the least of its changes', so it stays the same while the incident grows */
	int64_t start_ns, end_ns;
	bool is_open;
	bool is_routine;  /* it has recurred for as long as its cogs are known */
	uint32_t repeats; /* 1 unless it recurs */
	uint32_t
		n_routines; /* unless 0, it stands for so many routines, with a cause for each of the first */
	double gravity;
	size_t n_causes, n_left_out;
	const struct change *causes;
};

struct incidents {
	size_t length;
	struct incident *incident; /* the most serious first, and routines last */
	struct change *causes;
};

/* Of those that overlap the times. Returns 0, after which incidents_free() is due, or -ENOMEM. */
int incidents_find(struct incidents *incidents, const struct change *changes, size_t n_changes,
                   int64_t from_ns, int64_t to_ns);
void incidents_free(struct incidents *incidents);

/* One sentence, which lies in out. Names are as they came. */
struct text incident_summary(const struct incident *incident, char out[CHANGE_TEXT_SIZE]);
