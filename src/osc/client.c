#include "osc/client.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define RETRY_NS (NS_PER_S / 2)

/* An order can take a while: a preset may have long samples to convert. */
enum { TRIES = 6, ORDER_WAITS = 20 };

int osc_client_open(struct osc_client *client, const struct address *address, struct problem *problem)
{
	struct endpoint *endpoint = &client->server.endpoint;
	const int n_endpoints = address_resolve(address, endpoint, 1, problem);
	char name[ENDPOINT_TEXT_SIZE];

	client->server.fd = -1;
	*client->warning.text = '\0';
	if (n_endpoints < 0)
		return n_endpoints;
	client->server.fd = socket(endpoint->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	/* Connected, it hears at once of a closed port, and from nobody but the server. */
	if (client->server.fd >= 0 && !connect(client->server.fd, &endpoint->any, endpoint->size))
		return 0;

	const int error = errno;

	osc_client_close(client);
	return problem_set(problem, -error, "cannot reach %s: %s", endpoint_format(endpoint, name),
	                   strerror(error));
}

void osc_client_close(struct osc_client *client)
{
	if (client->server.fd >= 0)
		close(client->server.fd);
	client->server.fd = -1;
}

static int no_answer(const struct osc_client *client, const char *hint, struct problem *problem)
{
	char name[ENDPOINT_TEXT_SIZE];

	return problem_set(problem, -ECONNREFUSED,
	                   "no server answers OSC at %s: is \"earshot serve\" running%s?",
	                   endpoint_format(&client->server.endpoint, name), hint);
}

/* An answer to an earlier question can still turn up, if that was asked twice. */
static bool answers(const struct osc_message *answer, const char *address, lo_message question)
{
	const struct osc_message asked = { address, lo_message_get_types(question),
		                           lo_message_get_argc(question), question };
	double wanted;
	double given;

	return !strcmp(answer->address, address) &&
	       (!osc_message_number(&asked, 0, &wanted) ||
	        (osc_message_number(answer, 0, &given) && given == wanted));
}

static int await(struct osc_client *client, const char *address, lo_message question,
                 struct osc_message *answer, struct problem *problem)
{
	const int64_t until_ns = clock_now_ns() + RETRY_NS;
	struct pollfd polled = { client->server.fd, POLLIN, 0 };
	struct text reason;

	for (int64_t left_ns = RETRY_NS; left_ns > 0 && poll(&polled, 1, (int)(left_ns / NS_PER_MS)) > 0;
	     left_ns = until_ns - clock_now_ns()) {
		const ssize_t size = recv(polled.fd, client->bytes, sizeof(client->bytes), MSG_DONTWAIT);

		if (size < 0)
			return no_answer(client, "", problem);
		if (osc_message_decode(answer, client->bytes, (size_t)size, problem))
			continue;
		if (answers(answer, address, question))
			return 0;
		if (!strcmp(answer->address, "/warning") && osc_message_string(answer, 0, &reason))
			problem_set(&client->warning, 0, "%s", reason.bytes);

		const bool is_refusal =
			!strcmp(answer->address, "/error") && osc_message_string(answer, 0, &reason);

		if (is_refusal)
			problem_set(problem, -EPERM, "%s", reason.bytes);
		osc_message_release(answer);
		if (is_refusal)
			return -EPERM;
	}
	return -ETIMEDOUT;
}

int osc_client_ask(struct osc_client *client, const char *address, lo_message question,
                   struct osc_message *answer, struct problem *problem)
{
	int error = -ETIMEDOUT;

	if (!question)
		return problem_set(problem, -ENOMEM, "out of memory");
	for (int i = 0; i < TRIES && error == -ETIMEDOUT; i++)
		error = osc_peer_send(&client->server, address, lo_message_clone(question))
		                ? no_answer(client, "", problem)
		                : await(client, address, question, answer, problem);
	lo_message_free(question);
	return error == -ETIMEDOUT ? no_answer(client, ", and does its --allow admit this host", problem)
	                           : error;
}

static int send_bundle(struct osc_client *client, lo_bundle bundle, struct problem *problem)
{
	size_t size = lo_bundle_length(bundle);

	if (size > sizeof(client->bytes) || !lo_bundle_serialise(bundle, client->bytes, &size))
		return problem_set(problem, -EMSGSIZE, "that is too long for one OSC message");
	return send(client->server.fd, client->bytes, size, 0) < 0 ? no_answer(client, "", problem) : 0;
}

/* The order and /sync share a bundle, so the answer cannot come without the order having arrived. */
int osc_client_order(struct osc_client *client, const char *address, lo_message order,
                     struct problem *problem)
{
	lo_bundle bundle = lo_bundle_new(LO_TT_IMMEDIATE);
	lo_message sync = lo_message_new();
	struct osc_message answer;

	if (!bundle || !sync || !order || lo_bundle_add_message(bundle, address, order) ||
	    lo_bundle_add_message(bundle, "/sync", sync))
		return problem_set(problem, -ENOMEM, "out of memory");

	*client->warning.text = '\0';

	int error = send_bundle(client, bundle, problem);

	if (!error)
		error = -ETIMEDOUT;
	for (int i = 0; i < ORDER_WAITS && error == -ETIMEDOUT; i++)
		error = await(client, "/synced", sync, &answer, problem);
	if (!error)
		osc_message_release(&answer);
	lo_bundle_free_recursive(bundle);
	return error == -ETIMEDOUT ? no_answer(client, "", problem) : error;
}
