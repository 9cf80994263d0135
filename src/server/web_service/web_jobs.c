#include "server/web_service/web_jobs.h"

#include "server/web_service/web_history.h"
#include "server/web_service/web_incidents.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static enum web_queue queue_of(const struct web_query *query)
{
	if (query->kind == QUERY_WHAT)
		return QUEUE_INCIDENTS;
	return web_query_is_sound(query) ? QUEUE_SOUND : QUEUE_HISTORY;
}

void web_job_free(struct web_job *job)
{
	if (job->fd >= 0)
		close(job->fd);
	memory_snapshot_free(job->snapshot);
	free(job->preset);
	free(job->json);
	free(job);
}

static bool is_awaited(const struct web_jobs *jobs, const struct web_job *job)
{
	return job->is_for_all || web_server_is_awaited(jobs->server, job->id);
}

/* Returns the link at the end of what is left, and its length. */
static struct web_job **drop_abandoned(const struct web_jobs *jobs, struct web_job **link, size_t *length)
{
	*length = 0;
	for (struct web_job *job; (job = *link);) {
		if (is_awaited(jobs, job)) {
			link = &job->next;
			++*length;
		} else {
			*link = job->next;
			web_job_free(job);
		}
	}
	return link;
}

int web_jobs_add(struct web_jobs *jobs, const struct web_request *request, const struct web_query *query,
                 struct problem *problem)
{
	size_t length;
	struct web_job **end = drop_abandoned(jobs, &jobs->queue[queue_of(query)].waiting, &length);

	if (length >= WEB_JOBS_WAITING_MAX)
		return problem_set(problem, -EBUSY,
		                   "the server has %d such requests waiting; try again in a moment",
		                   WEB_JOBS_WAITING_MAX);
	*end = malloc(sizeof(**end));
	if (!*end)
		return problem_set(problem, -ENOMEM, "out of memory");
	**end = (struct web_job){ .id = request ? request->id : 0,
		                  .is_for_all = !request,
		                  .query = *query,
		                  .state = jobs->controls->state,
		                  .fd = -1 };
	return 0;
}

static void *work(void *context)
{
	struct web_job *job = context;

	job->error = job->query.kind == QUERY_WHAT ? web_incidents_answer(job) : web_history_answer(job);
	job->is_done = true;
	return NULL;
}

static int start(struct web_job *job, struct control_state *controls)
{
	int error = job->query.kind == QUERY_WHAT ? 0 : web_history_prepare(job, controls);

	if (error)
		return error;
	error = pthread_create(&job->thread, NULL, work, job);
	return error ? problem_set(&job->problem, -error, "cannot start a thread: %s", strerror(error)) : 0;
}

struct web_job *web_jobs_advance(struct web_jobs *jobs)
{
	for (enum web_queue i = 0; i < N_WEB_QUEUES; i++) {
		struct web_job *job = jobs->queue[i].running;
		size_t length;

		if (job && job->is_done) {
			pthread_join(job->thread, NULL);
			jobs->queue[i].running = NULL;
			return job;
		}
		if (job) {
			job->is_cancelled = job->is_cancelled || !is_awaited(jobs, job);
			continue;
		}
		drop_abandoned(jobs, &jobs->queue[i].waiting, &length);
		job = jobs->queue[i].waiting;
		if (!job)
			continue;
		jobs->queue[i].waiting = job->next;

		const int error = start(job, jobs->controls);

		if (error) {
			job->error = error;
			return job;
		}
		jobs->queue[i].running = job;
	}
	return NULL;
}

bool web_jobs_are_running(const struct web_jobs *jobs)
{
	for (enum web_queue i = 0; i < N_WEB_QUEUES; i++)
		if (jobs->queue[i].running)
			return true;
	return false;
}

void web_jobs_stop(struct web_jobs *jobs)
{
	for (enum web_queue i = 0; i < N_WEB_QUEUES; i++) {
		struct web_job *job = jobs->queue[i].running;

		if (job) {
			job->is_cancelled = true;
			pthread_join(job->thread, NULL);
			web_job_free(job);
		}
		jobs->queue[i].running = NULL;
		while ((job = jobs->queue[i].waiting)) {
			jobs->queue[i].waiting = job->next;
			web_job_free(job);
		}
	}
}
