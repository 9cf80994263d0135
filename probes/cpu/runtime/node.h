/* What the labels in Node's perf map say about a frame. */
#pragma once

#include "probes/cpu/frames.h"
#include "probes/cpu/jit.h"

bool node_is_binary(const char *path);

/* Whether a script or an addon belongs to Node or to an installed package. */
bool node_is_library(const char *path);

/* Sets a frame's file, the line where its function starts, and whether it is the program's own. */
void node_describe(const char *label, struct frame *frame);

/* Call for a sample in compiled code with no name. After several with no map, says once how to get one. */
void node_advise(struct jit *jit);
