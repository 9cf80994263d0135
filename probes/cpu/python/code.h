/* The names and lines of CPython's code objects, remembered so that a frame costs one read. */
#pragma once

#include "probes/cpu/frames.h"
#include "probes/cpu/python/layout.h"

/* Fills a frame from a code object and a frame's FRAME_INSTRUCTION. Returns false if that is no code object.
 */
bool python_code_describe(const struct python_layout *layout, pid_t tid, uint64_t code, uint64_t instruction,
                          struct frame *frame);

/* Whether a source file or a binary belongs to the standard library or to an installed package. */
bool python_is_library(const char *path);
