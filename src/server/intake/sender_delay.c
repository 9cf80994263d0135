#include "server/intake/sender_delay.h"

#include "base/macros.h"
#include "server/play/live_engine.h"

/* Late batches that are closer than this are one stall. Two such gaps outlast the time after which a sender
 * that stays late gets a new offset, so a way that has only become longer is not paid for twice. */
#define MISS_GAP_NS (400 * NS_PER_MS)
#define MISS_WINDOW_NS (10 * NS_PER_S)
#define GROWTH_MIN_NS (5 * NS_PER_MS)
#define CALM_NS (10 * NS_PER_S)
#define SHRINK_NS (10 * NS_PER_MS)

/* The window also lasts for so many batches, or a sender that seldom sends could be late with one in ten. */
enum { MISSES_TO_GROW = 3, MISS_WINDOW_BATCHES = 200 };

static void begin_calm(struct sender_delay *delay, int64_t now_ns)
{
	delay->calm_since_ns = now_ns;
	delay->least_early_ns = INT64_MAX;
}

static int64_t growth(struct sender_delay *delay, int64_t late_ns, int64_t room_ns, int64_t now_ns)
{
	begin_calm(delay, now_ns);
	/* A backlog, which no delay should make room for. */
	if (late_ns > MAX(LATE_MAX_NS, room_ns))
		return 0;
	if (!delay->n_misses ||
	    (now_ns - delay->first_miss_ns > MISS_WINDOW_NS && delay->n_timely >= MISS_WINDOW_BATCHES)) {
		delay->n_timely = 0;
		delay->n_misses = 1;
		delay->first_miss_ns = delay->last_miss_ns = now_ns;
		delay->most_late_ns = 0;
	} else if (now_ns - delay->last_miss_ns >= MISS_GAP_NS) {
		delay->n_misses++;
		delay->last_miss_ns = now_ns;
	}
	delay->most_late_ns = MAX(delay->most_late_ns, late_ns);
	if (delay->n_misses < MISSES_TO_GROW)
		return 0;
	delay->n_misses = 0;
	/* The worst of a few is seldom the worst there is, and one long step bends less than several. */
	return MIN(delay->most_late_ns * 3 / 2 + GROWTH_MIN_NS, room_ns);
}

static int64_t shrinkage(struct sender_delay *delay, int64_t early_ns, int64_t now_ns)
{
	delay->n_timely += delay->n_timely < MISS_WINDOW_BATCHES;
	delay->least_early_ns = MIN(delay->least_early_ns, early_ns);
	if (now_ns - delay->calm_since_ns < CALM_NS)
		return 0;

	const int64_t step_ns = MIN(delay->extra_ns, SHRINK_NS);
	/* A third of what is left stays spare, or steady jitter would move it down and up for ever. */
	const bool has_room = delay->least_early_ns - step_ns >= (delay->extra_ns - step_ns) / 3;

	begin_calm(delay, now_ns);
	return has_room ? step_ns : 0;
}

int64_t sender_delay_follow(struct sender_delay *delay, int64_t late_ns, int64_t extra_max_ns, int64_t now_ns)
{
	const int64_t change_ns = late_ns > 0 ? growth(delay, late_ns, extra_max_ns - delay->extra_ns, now_ns)
	                                      : -shrinkage(delay, -late_ns, now_ns);

	delay->extra_ns += change_ns;
	return change_ns;
}
