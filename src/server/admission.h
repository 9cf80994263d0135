/* The fate of events that arrived together: on time, shifted whole, or dropped. [receiver], with the desk
 * locked. */
#pragma once

#include "server/desk.h"

struct admission {
	struct desk *desk;
	int64_t now_ns;
	int64_t start_ns; /* when what was due at due_ns is to sound */
	bool is_late, is_dropped;
};

struct admission admission_decide(struct desk *desk, int64_t due_ns, int64_t now_ns);

/* Counts them, and plays them unless they are dropped. */
void admission_play(const struct admission *admission, const struct events *events);
