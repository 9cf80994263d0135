/* What "earshot audition" plays: one cog through every rate, then through every quality. Unlike the scenes it
 * is a test signal, and does no work. */
#include "demo/sweep.h"
#include "base/macros.h"
#include "base/random.h"
#include "demo/scene.h"

#include <earshot.h>
#include <math.h>
#include <stdbool.h>
#include <sys/prctl.h>

#define USUAL_QUALITY 0.5
/* After a hold-up, such as Ctrl-Z, the events that were missed stay missed. */
#define BACKLOG_S 0.02

/* The rate and the quality slide from the first figure to the second. */
struct sweep {
	double per_second[2];
	double quality[2];
	bool is_steady;
};

static earshot_cog cog;
static uint64_t seed;

static void play(struct sweep sweep)
{
	for (double due = scene_now(), progress; (progress = scene_progress()) < 1;) {
		const double now = scene_now();

		if (now < due) {
			scene_sleep_until(fmin(due, now + BACKLOG_S));
			continue;
		}

		const double rate =
			sweep.per_second[0] * pow(sweep.per_second[1] / sweep.per_second[0], progress);
		const double gaps = sweep.is_steady ? 1 : -log(1 - random_unit(&seed));

		earshot_emit(cog,
		             (float)(sweep.quality[0] + (sweep.quality[1] - sweep.quality[0]) * progress));
		due = fmax(due, now - BACKLOG_S) + gaps / rate;
	}
}

static void count_events(void)
{
	play((struct sweep){ { 2, 20 }, { USUAL_QUALITY, USUAL_QUALITY }, .is_steady = true });
}

static void crowd(void)
{
	play((struct sweep){ .per_second = { 20, 1500 }, .quality = { USUAL_QUALITY, USUAL_QUALITY } });
}

static void fuse(void)
{
	play((struct sweep){ .per_second = { 1500, 20000 }, .quality = { USUAL_QUALITY, USUAL_QUALITY } });
}

static void rest(void)
{
	while (scene_progress() < 1)
		scene_sleep_until(scene_now() + BACKLOG_S);
}

static void strengthen_events(void)
{
	play((struct sweep){ { 3, 3 }, { 0, 1 }, .is_steady = true });
}

static void strengthen_texture(void)
{
	play((struct sweep){ .per_second = { 5000, 5000 }, .quality = { 0, 1 } });
}

static void begin(void)
{
	cog = earshot_register(SWEEP_TYPE);
	/* Sleeps must end on time, or the fastest events would come in clumps. */
	prctl(PR_SET_TIMERSLACK, 1UL);
}

static const struct act acts[] = {
	{ 4, "Rate, from 2 to 20 events a second: single sounds.", count_events },
	{ 4, "Rate, from 20 to 1,500 a second, at random: a rattle.", crowd },
	{ 3, "Rate, from 1,500 to 20,000 a second: a texture whose pitch follows the rate.", fuse },
	{ 1, "No events, no sound.", rest },
	{ 4, "Quality, from 0 to 1, at 3 events a second.", strengthen_events },
	{ 4, "Quality, from 0 to 1, at 5,000 a second.", strengthen_texture },
};

const struct scene scene = { begin, acts, COUNT_OF(acts), NULL };
