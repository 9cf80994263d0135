/* Events in words. A peak's note is "fsync /var/lib/db/wal, 12 ms, postgres[812]". */
#pragma once

#include "probes/trace/shared.h"

enum { NOTE_SIZE = 256 };

/* A long path loses its beginning, so that the figure always fits. Returns out. */
char *note_write(char out[NOTE_SIZE], const struct trace_peak *peak);

/* What one event was about: its file or peer, or which call failed and how. target may be NULL. Returns out,
 * which may be empty. */
char *note_write_detail(char out[NOTE_SIZE], enum trace_type type, const struct trace_tick *tick,
                        const struct trace_target *target);
