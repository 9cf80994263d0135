/* A thread for calls to JACK, any of which waits for as long as the JACK server is frozen. It runs one job at
 * a time, and whoever starts a job decides how long to wait for it. Functions that jobs call are tagged
 * [jack]. */
#pragma once

#include "base/problem.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

struct jack_worker {
	pthread_t thread;
	sem_t started, finished;
	void (*job)(void *context);
	void *context;
	bool is_busy; /* until its owner has seen the job end */
	int64_t started_ns;
};

/* All of these are for one thread, the owner. Returns 0 or -errno. */
int jack_worker_open(struct jack_worker *worker, struct problem *problem);

/* These two only while it is not busy. The owner leaves alone what the job uses, until it has ended. */
void jack_worker_start(struct jack_worker *worker, void (*job)(void *context), void *context);
void jack_worker_close(struct jack_worker *worker);

/* Returns whether it is free by that time, which may have passed. */
bool jack_worker_wait(struct jack_worker *worker, int64_t until_ns);

/* Runs one job on a worker of its own. Returns 0 or -errno. After -ETIMEDOUT the job may still use its
 * context, so that must be static. */
int jack_worker_run_once(void (*job)(void *context), void *context, struct problem *problem);

/* Says that the server does not answer. Returns -ETIMEDOUT. */
int jack_worker_timed_out(struct problem *problem);
