#include "demo/customers.h"

#include "base/random.h"
#include "demo/scene.h"
#include "demo/store.h"

#include <earshot.h>
#include <math.h>
#include <sys/socket.h>

enum { PER_SECOND = 200, ORDER_ODDS = 16, BODY_SIZE = 512, RETRIES_MAX = 128 };

/* With no back-off and no last attempt, this is a storm waiting for a failure. */
#define RETRY_AFTER_S 0.02
/* A busy machine delays requests but does not thin them. After a longer hold-up, such as Ctrl-Z, it does. */
#define BACKLOG_S 0.5

struct retry {
	struct request request;
	double due;
};

static struct retry retries[RETRIES_MAX];
static size_t n_failed, n_retried;
static earshot_cog send_cog, retry_cog;
static uint64_t seed;
static int service;

void customers_meet(service_handler *handler)
{
	send_cog = earshot_register("net.send");
	retry_cog = earshot_register("net.retry");
	service = service_start(handler);
}

static bool send_request(struct request request)
{
	const struct {
		struct request request;
		char body[BODY_SIZE];
	} message = { .request = request };

	return send(service, &message, sizeof(message), MSG_DONTWAIT) > 0;
}

static struct request make_request(void)
{
	struct request request = { .made_at = scene_now(), .first_row = random_below(&seed, STORE_ROWS) };

	request.n_rows = STORE_QUERY_ROWS_MAX - random_below(&seed, STORE_QUERY_ROWS_MAX / 2);
	request.is_order = !random_below(&seed, ORDER_ODDS);
	return request;
}

/* Returns when the next retry is due. */
static double retry_failures(void)
{
	struct request failed;

	while (recv(service, &failed, sizeof(failed), MSG_DONTWAIT) == sizeof(failed))
		if (n_failed - n_retried < RETRIES_MAX)
			retries[n_failed++ % RETRIES_MAX] =
				(struct retry){ failed, scene_now() + RETRY_AFTER_S };
	for (; n_retried < n_failed; n_retried++) {
		const struct retry *retry = &retries[n_retried % RETRIES_MAX];

		if (retry->due > scene_now())
			return retry->due;
		if (send_request(retry->request))
			earshot_emit_duration(retry_cog, scene_ns_since(retry->request.made_at));
	}
	return INFINITY;
}

void customers_call(void)
{
	for (double due = scene_now(); scene_progress() < 1;) {
		if (scene_now() >= due) {
			if (send_request(make_request()))
				earshot_emit_size(send_cog, sizeof(struct request) + BODY_SIZE);
			due = fmax(due, scene_now() - BACKLOG_S) - log(1 - random_unit(&seed)) / PER_SECOND;
		}
		scene_wait_for_input(service, fmin(due, retry_failures()));
	}
}
