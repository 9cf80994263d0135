/* What collectors put before a program's own line: syslog, the journal, Docker, Kubernetes and logcat. */
#pragma once

#include "probes/log/level.h"

/* Starts zeroed. */
struct prefix {
	enum level level;
	bool is_level_own; /* the program chose it, whereas a collector gives one level to a whole stream */
	bool ends_in_time; /* which may as well be the start of the program's own header */
};

/* The line without its prefixes, however they are stacked. */
struct text prefix_remove(struct prefix *prefix, struct text line);
