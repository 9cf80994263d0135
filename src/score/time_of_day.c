#include "score/time_of_day.h"

#include "base/clock.h"
#include "base/macros.h"
#include "score/csv/timestamp.h"

#define DAY_NS (86400 * NS_PER_S)
/* The year 2200 or so: days can be added to it. */
#define EPOCH_MAX_NS (INT64_C(7250000000) * NS_PER_S)

void wall_clock_note(struct wall_clock *clock, int64_t ns, int64_t epoch_ns)
{
	if (epoch_ns < 0 || epoch_ns > EPOCH_MAX_NS ||
	    (clock->n_steps && !clock_is_step(epoch_ns - ns, clock->step[clock->n_steps - 1].offset_ns)))
		return;
	clock->n_steps = MIN(clock->n_steps + 1, WALL_CLOCK_STEPS_MAX);
	clock->step[clock->n_steps - 1].ns = ns;
	clock->step[clock->n_steps - 1].offset_ns = epoch_ns - ns;
}

int64_t wall_clock_at(const struct wall_clock *clock, int64_t ns)
{
	size_t i = 0;

	while (i + 1 < clock->n_steps && clock->step[i + 1].ns <= ns)
		i++;
	return ns + clock->step[i].offset_ns;
}

/* The first moment when the clock showed that time or a later one. */
static int64_t place_epoch(const struct wall_clock *clock, int64_t epoch_ns)
{
	for (size_t i = 0;; i++) {
		const int64_t ns = epoch_ns - clock->step[i].offset_ns;

		if (i + 1 >= clock->n_steps || ns < clock->step[i + 1].ns)
			return i ? MAX(ns, clock->step[i].ns) : ns;
	}
}

bool time_of_day_parse(struct text text, struct time_of_day *time)
{
	char dated[64];
	struct timestamp stamp;
	const bool has_date = !memchr(text.bytes, ':', MIN(text.length, strlen("16:")));
	/* The second day, so that no zone makes it negative. */
	const int length = snprintf(dated, sizeof(dated), "%s%.*s", has_date ? "" : "1970-01-02T",
	                            (int)MIN(text.length, sizeof(dated)), text.bytes);

	if (length >= (int)sizeof(dated) || !timestamp_of_date(text_of(dated), &stamp) ||
	    stamp.ns > EPOCH_MAX_NS)
		return false;
	*time = (struct time_of_day){ true, has_date, stamp.base == TIME_EPOCH,
		                      has_date ? stamp.ns : stamp.ns % DAY_NS };
	return true;
}

int64_t time_of_day_from_local(int64_t ns)
{
	const time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm time;

	gmtime_r(&seconds, &time);
	time.tm_isdst = -1;
	return mktime(&time) * NS_PER_S + ns % NS_PER_S;
}

static int64_t on_day(const struct time_of_day *time, int64_t day)
{
	const int64_t ns = day * DAY_NS + time->ns;

	return time->has_zone ? ns : time_of_day_from_local(ns);
}

int64_t time_of_day_place(const struct time_of_day *time, const struct wall_clock *clock, int64_t from_ns,
                          int64_t to_ns)
{
	if (time->has_date)
		return place_epoch(clock, on_day(time, 0));

	const int64_t from_epoch_ns = MIN(wall_clock_at(clock, from_ns), EPOCH_MAX_NS);
	int64_t day = from_epoch_ns / DAY_NS - 2;

	while (on_day(time, day) < from_epoch_ns)
		day++;

	const int64_t before_ns = on_day(time, day - 1);
	const int64_t next_ns = on_day(time, day);
	const int64_t to_epoch_ns = MIN(wall_clock_at(clock, to_ns), EPOCH_MAX_NS);

	return place_epoch(clock, next_ns - to_epoch_ns <= from_epoch_ns - before_ns ? next_ns : before_ns);
}
