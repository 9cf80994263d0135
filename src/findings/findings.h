/* The changes in a file or a server, with all else that it takes to tell of them. */
#pragma once

#include "base/problem.h"
#include "insight/blind_spots.h"
#include "insight/incidents.h"
#include "score/time_of_day.h"

enum { EFFECT_NAME_SIZE = 48 };

struct effect_name {
	char text[EFFECT_NAME_SIZE];
};

/* Starts as zeros. Times count from the start of the file, or of the server. */
struct findings {
	size_t n_changes;
	struct change *changes;
	struct effect_name *effects; /* one for each change, or NULL */
	struct blind_spots blind_spots;
	int64_t from_ns, to_ns; /* what was looked at */
	bool has_time_of_day;
	int64_t time_of_day_ns;         /* at time 0, since 1970 */
	const struct wall_clock *clock; /* a file's, which knows where that was stepped; or NULL */
	int64_t server;                 /* differs from one start of a server to the next */
};

static inline int64_t findings_time_of_day_ns(const struct findings *findings, int64_t ns)
{
	return findings->clock ? wall_clock_at(findings->clock, ns) : findings->time_of_day_ns + ns;
}

void findings_free(struct findings *findings);

/* Fills in all but from_ns, with a server's changes of the last span_ns. Returns 0 or -errno. */
typedef int findings_source(struct findings *findings, void *context, int64_t span_ns,
                            struct problem *problem);

/* Of a server's last span_ns, and of what led up to that. Returns what the source does; findings_free() is
 * due either way. */
int findings_look_back(struct findings *findings, findings_source *fetch, void *context, int64_t span_ns,
                       struct problem *problem);

/* Returns 0, after which incidents_free() is due, or -ENOMEM. */
int findings_group(const struct findings *findings, struct incidents *incidents, struct problem *problem);

/* The effect that a change was heard on, or "". */
const char *findings_effect(const struct findings *findings, const struct change *change);
