/* A peak in words: "fsync /var/lib/db/wal, 12 ms, postgres[812]". */
#pragma once

#include "probes/trace/shared.h"

enum { NOTE_SIZE = 256 };

/* A long path loses its beginning, so that the figure always fits. Returns out. */
char *note_write(char out[NOTE_SIZE], const struct trace_peak *peak);
