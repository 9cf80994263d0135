/* The queues of jobs. Incidents, sound and other history have one each, so that a long report holds up
 * neither of the others, and each runs one job at a time. All are [control]. */
#pragma once

#include "server/control/control_state.h"
#include "server/web/web_server.h"
#include "server/web_service/web_job.h"

enum { WEB_JOBS_WAITING_MAX = 8 };
enum web_queue { QUEUE_INCIDENTS, QUEUE_SOUND, QUEUE_HISTORY, N_WEB_QUEUES };

/* Starts as zeros, but for the first two. */
struct web_jobs {
	struct control_state *controls;
	struct web_server *server;
	struct {
		struct web_job *running, *waiting;
	} queue[N_WEB_QUEUES];
};

/* For that request, or for all pages if it is NULL. Returns 0, -EBUSY or -ENOMEM. */
int web_jobs_add(struct web_jobs *jobs, const struct web_request *request, const struct web_query *query,
                 struct problem *problem);

/* Starts what can start, and cancels what nobody waits for. Returns a job that is over, for web_job_free();
 * or NULL. */
struct web_job *web_jobs_advance(struct web_jobs *jobs);
void web_job_free(struct web_job *job);

bool web_jobs_are_running(const struct web_jobs *jobs);

/* Cancels them all, and waits for those that run. */
void web_jobs_stop(struct web_jobs *jobs);
