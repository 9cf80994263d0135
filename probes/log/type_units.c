#include "probes/log/type_units.h"

#include "base/macros.h"

/* How far one event moves the estimate: 8% of a duration. */
#define MEDIAN_STEP 0.005F

void type_units_apply(struct type_units *units, struct single_event *event)
{
	struct type_unit *known = units->all;

	while (known < units->all + units->count && !text_equal(known->type, event->type))
		known++;
	if (known == units->all + units->count) {
		if (!event->unit || units->count == TYPE_UNITS_MAX)
			return;
		units->all[units->count++] = (struct type_unit){ event->type, event->unit, event->quality };
	}
	if (event->unit == known->unit) {
		known->median += CLAMP(event->quality - known->median, -MEDIAN_STEP, MEDIAN_STEP);
	} else if (event->unit == UNIT_DURATION) {
		*known = (struct type_unit){ event->type, event->unit, event->quality };
	} else {
		event->unit = known->unit;
		event->quality = quality_clamp(known->median);
		event->detail = text_of("");
	}
}
