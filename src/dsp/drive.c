#include "dsp/drive.h"

#include "base/macros.h"

#include <math.h>
#include <stdbool.h>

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

static void drive_start(struct drive *drive, float n_events, float quality_sum)
{
	drive->n_events = n_events;
	drive->n_gaps = MAX(n_events - 1, 0);
	drive->duration_s = HEAD_START_S;
	drive->mean_quality = quality_sum / n_events;
}

/* Left to the window, a stream that resumes after a stall would take a third of a second to climb back. */
static void drive_follow_rush(struct drive *drive, float n_events)
{
	const bool is_rushing = n_events * drive->duration_s > RUSH_RATIO * drive->n_gaps * drive->idle_s;

	drive->rush_events = is_rushing ? drive->rush_events + n_events : 0;
	drive->rush_s = is_rushing ? drive->rush_s + drive->idle_s : 0;
	if (drive->rush_events >= RUSH_EVENTS && drive->rush_s >= RUSH_S) {
		drive->n_gaps = drive->rush_events;
		drive->duration_s = drive->rush_s;
	}
}

static void drive_continue(struct drive *drive, float n_events, float quality_sum)
{
	const float recent = drive->n_gaps / drive->duration_s * WINDOW_S * expf(-drive->idle_s / WINDOW_S);
	const float window = WINDOW_EVENTS + recent;
	const float kept = drive->n_gaps > window ? window / drive->n_gaps : 1;

	drive->n_gaps = drive->n_gaps * kept + n_events;
	drive->duration_s = drive->duration_s * kept + drive->idle_s;
	drive->n_events = MIN(drive->n_events, window) + n_events;
	drive->mean_quality += (quality_sum - n_events * drive->mean_quality) / drive->n_events;
	drive_follow_rush(drive, n_events);
}

void drive_advance(struct drive *drive, float elapsed_s, float n_events, float quality_sum)
{
	drive->idle_s += elapsed_s;
	if (drive->idle_s > FORGET_S)
		*drive = (struct drive){ .mean_quality = drive->mean_quality };
	if (n_events > 0) {
		if (drive->n_events > 0)
			drive_continue(drive, n_events, quality_sum);
		else
			drive_start(drive, n_events, quality_sum);
		drive->idle_s = 0;
		drive->rate = drive->n_gaps / drive->duration_s;
	} else if (drive->rate * drive->idle_s > OVERDUE_GAPS) {
		drive->rate = OVERDUE_GAPS / drive->idle_s;
	}
}
