/* The fate of events that arrived together: on time or shifted whole, thinned or not, or dropped. [receiver],
 * with the state locked. */
#pragma once

#include "server/intake/loads.h"
#include "server/intake/thinning.h"
#include "server/state/server_state.h"

struct admission_control {
	struct server_state *state; /* where admitted events go */
	struct loads *loads;
	struct thinning *thinning;
};

struct admission {
	const struct admission_control *control;
	int64_t now_ns;
	int64_t start_ns; /* when what was due at due_ns is to sound; a backlog keeps its own time */
	bool is_late, is_dropped;

	/* Set by admission_weigh(). */
	struct load *load;
	bool is_thinned; /* ticks will not keep their times, so a run may as well be played whole */
	bool is_shed;    /* there is no time even to thin them: call admission_shed(), and play nothing */
};

/* False without memory; release it either way. */
bool admission_control_init(struct admission_control *control, struct server_state *state, uint64_t seed);
void admission_control_release(struct admission_control *control);

struct admission admission_decide(const struct admission_control *control, int64_t due_ns, int64_t now_ns);

/* Charges a datagram's ticks and runs to its source, before they are played. */
void admission_weigh(struct admission *admission, struct text source, size_t n_parts, int64_t arrival_ns);

/* Counts them, and plays them unless they are dropped. */
void admission_play(const struct admission *admission, const struct events *events);

/* The same for several at once, whose is_late is the admission's already. */
void admission_play_tick_group(const struct admission *admission, struct tick_group group);

/* Counts events as dropped, without looking at them. */
void admission_shed(const struct admission *admission, uint64_t n_events);
