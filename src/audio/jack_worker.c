#include "audio/jack_worker.h"

#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* More than jackd itself waits for a client that has hung. */
#define ONCE_PATIENCE_NS (8 * NS_PER_S)

static void *work(void *context)
{
	struct jack_worker *worker = context;

	for (;;) {
		if (sem_wait(&worker->started))
			continue;
		if (!worker->job)
			return NULL;
		worker->job(worker->context);
		sem_post(&worker->finished);
	}
}

int jack_worker_open(struct jack_worker *worker, struct problem *problem)
{
	*worker = (struct jack_worker){ 0 };
	sem_init(&worker->started, 0, 0);
	sem_init(&worker->finished, 0, 0);

	const int error = pthread_create(&worker->thread, NULL, work, worker);

	return error ? problem_set(problem, -error, "cannot start a thread: %s", strerror(error)) : 0;
}

void jack_worker_start(struct jack_worker *worker, void (*job)(void *context), void *context)
{
	worker->job = job;
	worker->context = context;
	worker->is_busy = true;
	worker->started_ns = clock_now_ns();
	sem_post(&worker->started);
}

void jack_worker_close(struct jack_worker *worker)
{
	jack_worker_start(worker, NULL, NULL);
	pthread_join(worker->thread, NULL);
	sem_destroy(&worker->started);
	sem_destroy(&worker->finished);
}

/* It polls because sem_timedwait() follows the wall clock, which may be set back. */
bool jack_worker_wait(struct jack_worker *worker, int64_t until_ns)
{
	while (worker->is_busy && sem_trywait(&worker->finished)) {
		if (clock_now_ns() >= until_ns)
			return false;
		clock_sleep_until(clock_now_ns() + NS_PER_MS / 5);
	}
	worker->is_busy = false;
	return true;
}

int jack_worker_timed_out(struct problem *problem)
{
	return problem_set(problem, -ETIMEDOUT, "the JACK server does not answer: restart it");
}

int jack_worker_run_once(void (*job)(void *context), void *context, struct problem *problem)
{
	struct jack_worker *worker = malloc(sizeof(*worker));

	if (!worker)
		return problem_set(problem, -ENOMEM, "out of memory");

	const int error = jack_worker_open(worker, problem);

	if (!error) {
		jack_worker_start(worker, job, context);
		if (!jack_worker_wait(worker, clock_now_ns() + ONCE_PATIENCE_NS))
			return jack_worker_timed_out(problem);
		jack_worker_close(worker);
	}
	free(worker);
	return error;
}
