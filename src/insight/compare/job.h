/* Whether two runs did the same work in different times, as a build or a batch does. */
#pragma once

#include "insight/compare/findings.h"

/* The type of the change that tells of the run's own length. */
#define JOB_TYPE "run"

/* Returns whether they did. If so the finding is of the run's length, and has no pair. Its sure part is 0 if
 * chance, or waiting for a busy machine, explains it. */
bool job_find(struct finding *finding, const struct setting *setting, const struct pairs *pairs);
