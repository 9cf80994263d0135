/* Samples from sound files, in any format that libsndfile reads. */
#pragma once

#include "base/text.h"
#include "patch/sample/sample.h"

enum { SAMPLE_SECONDS_MAX = 10 };

/* A relative name starts from the directory of the file beside, and "~/" from the home directory.
 * Returns 0 and a sample that the caller holds, or -errno with the file named. */
int sample_load(const struct sample **out, struct text name, const char *beside, struct problem *problem);
