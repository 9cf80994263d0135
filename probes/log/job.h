/* What earshot-log was asked to do, and its two ways of doing it. Both return the exit status. */
#pragma once

#include "probes/log/matches.h"
#include "probes/probe.h"

struct job {
	const char *const *paths; /* "-" is standard input */
	size_t n_paths;
	struct matches matches;
	struct duration_rules durations;
	bool tees, is_from_start;
	double speed, gap_max_s;
};

static inline const char *job_name_of(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

/* Says so, once in a run, if a log's first request has no duration. */
void job_check_duration(const struct record *record, const char *path);

/* Sends each line as it arrives. */
int follow_run(struct probe *probe, const struct job *job);

/* Sends each line at its own time. */
int replay_run(struct probe *probe, const struct job *job);
