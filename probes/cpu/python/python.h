/* Reads CPython's frames from outside, and puts them in place of the interpreter's own. */
#pragma once

#include "probes/cpu/binaries.h"
#include "probes/cpu/frames.h"
#include "probes/cpu/snapshot.h"

struct python;

/* NULL unless this code is a CPython that we can read. The first of another version is reported. Give the
 * result to free(). */
struct python *python_new(const struct region *region, pid_t tid);

/* The frames are those of this moment, so call it soon after a sample. If they cannot be read, the machine's
 * stay. */
void python_add_frames(struct python *python, const struct snapshot *snapshot, int64_t now_ns,
                       struct frames *frames);

/* Whether a binary came with this Python, or with one of its packages. */
bool python_owns_binary(const struct python *python, const char *path);
