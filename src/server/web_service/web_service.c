#include "server/web_service/web_service.h"

#include "base/random.h"
#include "server/web_service/web_frames.h"
#include "server/web_service/web_jobs.h"
#include "server/web_service/web_orders.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define JOB_LOOK_NS (5 * NS_PER_MS)
#define INCIDENTS_INTERVAL_NS (NS_PER_S / 2)
/* So that a long list of incidents takes little of a core, and of the network. */
#define INCIDENTS_BYTE_NS (10 * NS_PER_US)
enum { INCIDENTS_REST_FACTOR = 20 };

/* So that OSC has its turn. */
enum { REQUESTS_AT_ONCE = 8 };

struct web_service {
	struct web_server *server;
	struct osc_service *osc;
	struct web_jobs jobs;
	struct web_frames *frames; /* NULL while no page is open */
	size_t n_pages;
	uint64_t loading_id;
	int64_t incidents_due_ns, incidents_begun_ns; /* the former is INT64_MAX while they are being found */
	uint64_t incidents_hash;                      /* of those last sent, or 0 */
};

struct web_service *web_service_new(struct web_server *server, struct osc_service *osc)
{
	struct web_service *service = malloc(sizeof(*service));

	if (service)
		*service = (struct web_service){ .server = server,
			                         .osc = osc,
			                         .jobs = { .controls = osc->controls, .server = server } };
	return service;
}

void web_service_free(struct web_service *service)
{
	if (!service)
		return;
	web_jobs_stop(&service->jobs);
	web_frames_free(service->frames);
	free(service);
}

static int status_of(int error)
{
	switch (-error) {
	case 0:
		return 200;
	case EACCES:
		return 403;
	case ENOENT:
		return 404;
	case EOPNOTSUPP:
		return 405;
	case EBUSY:
		return 503;
	case EINVAL:
	case ERANGE:
	case E2BIG:
		return 400;
	default:
		return 500;
	}
}

static void reply_in_words(struct web_service *service, uint64_t id, int error, const struct problem *words)
{
	web_server_reply(service->server, id,
	                 &(struct web_reply){ status_of(error), "text/plain; charset=utf-8",
	                                      text_of(words->text), -1 });
}

/* A frame that there is no memory for leaves a gap in the numbers, and the pages ask to start over. */
static void send_frame(struct web_service *service, int64_t now_ns)
{
	char *json = NULL;
	size_t length;
	FILE *out = service->frames ? open_memstream(&json, &length) : NULL;

	if (!out)
		return;
	/* A page ignores incidents until it has had a key frame. */
	if (web_frames_write(service->frames, now_ns, out))
		service->incidents_hash = 0;
	if (!fclose(out))
		web_server_broadcast(service->server, (struct text){ json, length });
	free(json);
}

static void start_over(struct web_service *service)
{
	if (service->frames)
		web_frames_start_over(service->frames);
}

static void finish_load(void *context, int error, struct problem *problem)
{
	struct web_service *service = context;

	if (!error)
		problem_set(problem, 0, "loaded %s", service->osc->controls->preset_name);
	send_frame(service, clock_now_ns());
	reply_in_words(service, service->loading_id, error, problem);
}

static void take(struct web_service *service, const struct web_request *request)
{
	struct problem outcome = { "" };
	struct web_query query;
	int error = web_query_parse(&query, request, &outcome);

	if (!error && web_query_is_order(&query)) {
		service->loading_id = request->id;
		error = web_orders_obey(service->osc, &query, (struct load_callback){ finish_load, service },
		                        &outcome);
		if (service->osc->controls->loader.is_busy)
			return;
		send_frame(service, clock_now_ns());
	} else if (!error && query.kind == QUERY_STATE) {
		start_over(service);
	} else if (!error) {
		error = web_jobs_add(&service->jobs, request, &query, &outcome);
		if (!error)
			return;
	}
	reply_in_words(service, request->id, error, &outcome);
}

static void send_incidents(struct web_service *service, const struct web_job *job, int64_t now_ns)
{
	const uint64_t hash = job->json && !job->error ? random_hash(0, job->json, job->json_length) : 0;
	int64_t rest_ns =
		MAX(INCIDENTS_INTERVAL_NS, (now_ns - service->incidents_begun_ns) * INCIDENTS_REST_FACTOR);

	if (hash && hash != service->incidents_hash) {
		web_server_broadcast(service->server, (struct text){ job->json, job->json_length });
		service->incidents_hash = hash;
		rest_ns = MAX(rest_ns, (int64_t)job->json_length * INCIDENTS_BYTE_NS);
	}
	service->incidents_due_ns = now_ns + MIN(rest_ns, 10 * INCIDENTS_INTERVAL_NS);
}

static void finish_job(struct web_service *service, struct web_job *job, int64_t now_ns)
{
	/* A report holds scripts, and must not run at the page's origin. */
	const char *type = job->json ? "application/json" : "application/octet-stream";

	if (job->is_for_all) {
		send_incidents(service, job, now_ns);
	} else if (job->error) {
		reply_in_words(service, job->id, job->error, &job->problem);
	} else {
		web_server_reply(service->server, job->id,
		                 &(struct web_reply){ 200, type, { job->json, job->json_length }, job->fd });
		job->fd = -1;
	}
	web_job_free(job);
}

static void follow_pages(struct web_service *service, int64_t now_ns)
{
	const size_t n_pages = web_server_n_pages(service->server);

	if (n_pages > service->n_pages)
		start_over(service);
	service->n_pages = n_pages;
	if (n_pages && !service->frames) {
		service->frames = web_frames_new(service->osc->controls, now_ns);
	} else if (!n_pages && service->frames) {
		web_frames_free(service->frames);
		service->frames = NULL;
	}
}

static void look_for_incidents(struct web_service *service, int64_t now_ns)
{
	const struct web_query query = { .kind = QUERY_WHAT, .since_ns = MEMORY_SPAN_NS };
	struct problem ignored;

	service->incidents_begun_ns = now_ns;
	service->incidents_due_ns = web_jobs_add(&service->jobs, NULL, &query, &ignored)
	                                    ? now_ns + INCIDENTS_INTERVAL_NS
	                                    : INT64_MAX;
}

int64_t web_service_advance(struct web_service *service, int64_t now_ns)
{
	const struct preset_loader *loader = &service->osc->controls->loader;
	struct web_request request;

	follow_pages(service, now_ns);
	if (service->frames && now_ns >= web_frames_due_ns(service->frames))
		send_frame(service, now_ns);
	if (service->frames && now_ns >= service->incidents_due_ns)
		look_for_incidents(service, now_ns);
	for (int i = 0;
	     i < REQUESTS_AT_ONCE && !loader->is_busy && web_server_take_request(service->server, &request);
	     i++)
		take(service, &request);
	for (struct web_job *job; (job = web_jobs_advance(&service->jobs));)
		finish_job(service, job, now_ns);

	const int64_t wait_ns =
		service->frames ? MAX(web_frames_due_ns(service->frames) - clock_now_ns(), 0) : NS_PER_S;

	return web_jobs_are_running(&service->jobs) ? MIN(wait_ns, JOB_LOOK_NS) : wait_ns;
}
