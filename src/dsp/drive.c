#include "dsp/drive.h"

#include <math.h>

/* The window holds this many events when they are few, and this much time when they are many. */
#define WINDOW_EVENTS 6.0F
#define WINDOW_S 0.04F
#define LONGEST_GAP_S 2.0F

void drive_advance(struct drive *drive, float elapsed_s, float n_events, float quality_sum)
{
	if (drive->duration_s == 0)
		drive->duration_s = LONGEST_GAP_S;
	drive->duration_s = fminf(drive->duration_s + elapsed_s, LONGEST_GAP_S * WINDOW_EVENTS);
	if (n_events > 0) {
		const float window = fmaxf(WINDOW_EVENTS, drive->rate * WINDOW_S);
		const float kept = window / (window + n_events);

		drive->n_events = (drive->n_events + n_events) * kept;
		drive->quality_sum = (drive->quality_sum + quality_sum) * kept;
		drive->duration_s *= kept;
		drive->mean_quality = drive->quality_sum / drive->n_events;
	}
	drive->rate = drive->n_events / drive->duration_s;
}
