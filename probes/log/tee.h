/* --tee: copies the input to standard output, in such a way that its writer does not depend on us. */
#pragma once

#include "probes/probe.h"

/* From now on, if we exit before a pipe on standard input ends, a child process copies the rest. */
void tee_guard_input(void);

/* Keeps the probe going while the reader is slow. Returns false when it is time to stop. If the output fails,
 * says so once, and drops the rest. */
bool tee_write(struct probe *probe, struct text bytes);

/* Whether output was lost, other than to a reader that left. */
bool tee_has_failed(void);
