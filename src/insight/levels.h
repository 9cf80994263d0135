/* Makes changes of the shifts in a series' rate or quality. A shift away from the usual level opens a change,
 * further shifts the same way add to it, and the shift back closes it. */
#pragma once

#include "insight/change_log.h"
#include "insight/onset.h"
#include "insight/shift.h"

/* Starts as zeros, but for is_of_rate. */
struct level {
	bool is_of_rate;
	struct segment segment;
	struct record *open; /* or NULL. The next four are of it */
	int direction;
	bool is_of_tail;
	double home, worst; /* the rate or mean before it, and the farthest that an earlier segment went */
	bool has_home;      /* home outlasts the change */
	double origin;      /* where it was before it last moved for good */
	bool has_origin;
	int64_t shifted_ns; /* when the segment began */
};

/* What a level needs of its series. */
struct level_context {
	struct subject *subject;
	const struct history *history;
	const struct onset_marks *marks;
	struct spread *spread;
	int64_t end_bin;
	int smear;
	bool has_spans, has_tail;
};

/* Takes in the bin before end_bin. */
void level_advance(struct level *level, const struct level_context *context);

/* Ends any change, and starts again from that bin with nothing known. */
void level_reset(struct level *level, int64_t first_bin);

/* Gives the record the note of the highest peak since it began. */
void record_take_note(struct record *record, const struct history *history);
