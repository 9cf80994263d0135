/* What the scenes of "earshot demo" share: main(), the narration and a clock. A scene is a real program that
 * passes through a few acts. It defines scene, and reports what it does through <earshot.h>. */
#pragma once

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

/* The lengths that a scene can be fitted into. */
#define SCENE_SECONDS_MIN 0.5
#define SCENE_SECONDS_MAX 3600

struct act {
	double seconds; /* when the scene is played at its full length */
	const char *narration;
	void (*play)(void); /* works until scene_progress() reaches 1 */
};

struct scene {
	void (*begin)(void); /* libearshot is open by now */
	const struct act *acts;
	size_t n_acts;
	void (*end)(void); /* or NULL */
};

extern const struct scene scene;

/* [any] How much of the present act has passed, from 0 to 1. */
double scene_progress(void);

/* [any] Monotonic seconds. */
double scene_now(void);
/* [any] Since an earlier scene_now(). */
uint64_t scene_ns_since(double time);
void scene_sleep_until(double seconds);

/* [any] Sleeps likewise, but wakes early if fd can be read. */
void scene_wait_for_input(int fd, double until_seconds);

/* [any] Exits if it cannot. */
pthread_t scene_start_thread(void *(*run)(void *), void *argument);

/* [any] A file in $TMPDIR that has no name, and so goes when the program does. */
int scene_open_scratch_file(void);

/* [any] Reports what could not be done, with errno's text, and exits. */
_Noreturn void scene_fail(const char *what);
