#include "dsp/drive.h"

#include "dsp/curves.h"

#include <string.h>

/* The window holds this many events and this much time besides. With less, the pitch of a random stream
 * wanders; with more, a change is heard late. */
#define WINDOW_EVENTS 12.0F
#define WINDOW_S 0.06F
/* After this long a silence, what came before says nothing about what comes next. */
#define FORGET_S 2.5F
/* A new stream counts as having taken this long already, so that two close events are not a flood. */
#define HEAD_START_S 0.03F
/* A silence of this many mean gaps is seldom chance. */
#define OVERDUE_GAPS 8.0F
/* This many events, for this long, each this many times sooner than expected, are a new rate. */
#define RUSH_EVENTS 10.0F
#define RUSH_S 0.03F
#define RUSH_RATIO 3.0F

static inline struct drive drive_select(lanes_int mask, struct drive yes, struct drive no)
{
	return (struct drive){
		lanes_select(mask, yes.rate, no.rate),
		lanes_select(mask, yes.mean_quality, no.mean_quality),
		lanes_select(mask, yes.idle_s, no.idle_s),
		lanes_select(mask, yes.n_gaps, no.n_gaps),
		lanes_select(mask, yes.duration_s, no.duration_s),
		lanes_select(mask, yes.n_events, no.n_events),
		lanes_select(mask, yes.rush_events, no.rush_events),
		lanes_select(mask, yes.rush_s, no.rush_s),
	};
}

static struct drive drive_start(lanes n_events, lanes quality_sum)
{
	return (struct drive){
		.n_events = n_events,
		.n_gaps = lanes_max(n_events - 1, lanes_of(0)),
		.duration_s = lanes_of(HEAD_START_S),
		.mean_quality = quality_sum / n_events,
	};
}

/* Left to the window, a stream that resumes after a stall would take a third of a second to climb back. */
static void drive_follow_rush(struct drive *drive, lanes n_events)
{
	const lanes_int is_rushing =
		n_events * drive->duration_s > RUSH_RATIO * drive->n_gaps * drive->idle_s;

	drive->rush_events = lanes_where(is_rushing, drive->rush_events + n_events);
	drive->rush_s = lanes_where(is_rushing, drive->rush_s + drive->idle_s);

	const lanes_int is_new_rate = (drive->rush_events >= RUSH_EVENTS) & (drive->rush_s >= RUSH_S);

	drive->n_gaps = lanes_select(is_new_rate, drive->rush_events, drive->n_gaps);
	drive->duration_s = lanes_select(is_new_rate, drive->rush_s, drive->duration_s);
}

static struct drive drive_continue(struct drive drive, lanes n_events, lanes quality_sum)
{
	const lanes left = lanes_exp2(drive.idle_s * (-(float)M_LOG2E / WINDOW_S));
	const lanes window = WINDOW_EVENTS + drive.n_gaps / drive.duration_s * WINDOW_S * left;
	const lanes kept = lanes_select(drive.n_gaps > window, window / drive.n_gaps, lanes_of(1));

	drive.n_gaps = drive.n_gaps * kept + n_events;
	drive.duration_s = drive.duration_s * kept + drive.idle_s;
	drive.n_events = lanes_min(drive.n_events, window) + n_events;
	drive.mean_quality += (quality_sum - n_events * drive.mean_quality) / drive.n_events;
	drive_follow_rush(&drive, n_events);
	return drive;
}

/* Every lane takes every branch, and keeps what applies to it. The rest may be NaN. */
void drive_advance(struct drive *drive, float elapsed_s, lanes n_events, lanes quality_sum)
{
	struct drive idle = *drive;

	idle.idle_s += elapsed_s;
	if (lanes_which(idle.idle_s > FORGET_S))
		idle = drive_select(idle.idle_s > FORGET_S,
		                    (struct drive){ .mean_quality = idle.mean_quality }, idle);

	const lanes_int starts = (n_events > 0) & (idle.n_events == 0);
	struct drive struck = drive_continue(idle, n_events, quality_sum);

	if (lanes_which(starts))
		struck = drive_select(starts, drive_start(n_events, quality_sum), struck);
	struck.idle_s = lanes_of(0);
	struck.rate = struck.n_gaps / struck.duration_s;
	idle.rate =
		lanes_select(idle.rate * idle.idle_s > OVERDUE_GAPS, OVERDUE_GAPS / idle.idle_s, idle.rate);
	*drive = drive_select(n_events > 0, struck, idle);
}

void drive_copy_lane(struct drive *to, int to_lane, const struct drive *from, int from_lane)
{
	for (size_t at = 0; at < sizeof(*to); at += sizeof(lanes))
		memcpy((char *)to + at + (size_t)to_lane * sizeof(float),
		       (const char *)from + at + (size_t)from_lane * sizeof(float), sizeof(float));
}
