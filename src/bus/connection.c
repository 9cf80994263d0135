#include "bus/connection.h"

#include "base/clock.h"
#include "bus/credentials.h"
#include "bus/interrupt_timer.h"

#include <errno.h>
#include <stdlib.h>

#define HANDSHAKE_PATIENCE_NS (4 * NS_PER_S)

enum { CONNECT_PATIENCE_MS = 2000, WRITE_PATIENCE_MS = 500 };
/* For all subscriptions together. Ten thousand hosts may all send at the same moment. */
enum { PENDING_MESSAGES_MAX = 65536, PENDING_BYTES_MAX = 32 << 20 };

/* Without a handler libnats prints each error itself. */
static void ignore_error(natsConnection *nats, natsSubscription *subscription, natsStatus status,
                         void *context)
{
	(void)nats, (void)subscription, (void)status, (void)context;
}

static int make_options(natsOptions **out, const struct connection_target *target, struct problem *problem)
{
	char node[BUS_NODE_TEXT_SIZE];
	char url[sizeof("nats://") + BUS_NODE_TEXT_SIZE];

	snprintf(url, sizeof(url), "nats://%s", bus_node_format(&target->address, node));
	if (libnats.natsOptions_Create(out) || libnats.natsOptions_SetURL(*out, url) ||
	    libnats.natsOptions_SetName(*out, program_invocation_short_name) ||
	    libnats.natsOptions_SetAllowReconnect(*out, false) ||
	    libnats.natsOptions_SetTimeout(*out, CONNECT_PATIENCE_MS) ||
	    libnats.natsOptions_SetWriteDeadline(*out, WRITE_PATIENCE_MS) ||
	    libnats.natsOptions_SetErrorHandler(*out, ignore_error, NULL))
		return problem_set(problem, -ENOMEM, "libnats cannot start");
	if ((target->wants_tls || credentials_want_tls()) &&
	    (libnats.natsOptions_SetSecure(*out, true) ||
	     libnats.natsOptions_SetExpectedHostname(*out, target->tls_name)))
		return problem_set(problem, -ENOTSUP, "libnats cannot set up TLS");
	return credentials_apply(*out, problem);
}

int connection_check(const struct connection_target *target, struct problem *problem)
{
	natsOptions *options = NULL;
	const int error = make_options(&options, target, problem);

	libnats.natsOptions_Destroy(options);
	return error;
}

/* libnats's last words, without the "(conn.c:737): " before them. */
static const char *detail_of(natsStatus status)
{
	const char *words = libnats.nats_GetLastError(NULL);
	const char *place_end = words ? strstr(words, "): ") : NULL;

	return place_end && !credentials_show_in(words) ? place_end + strlen("): ")
	                                                : libnats.natsStatus_GetText(status);
}

static int explain(natsStatus status, struct problem *problem)
{
	switch (status) {
	case NATS_NO_SERVER:
		return problem_set(problem, -ECONNREFUSED, "nothing answers there");
	case NATS_TIMEOUT:
		return problem_set(problem, -ETIMEDOUT, "it does not answer in time");
	case NATS_CONNECTION_AUTH_FAILED:
		return problem_set(problem, -EACCES,
		                   "it refuses the credentials, or wants some (see earshot-nats(7))");
	case NATS_SECURE_CONNECTION_WANTED:
		return problem_set(problem, -EPROTO, "it does not offer TLS");
	case NATS_SSL_ERROR:
		return problem_set(problem, -EPROTO, "TLS failed: %s", detail_of(status));
	default:
		return problem_set(problem, -EIO, "%s", detail_of(status));
	}
}

static natsStatus subscribe(struct connection *connection, const char *subject, int n_shares)
{
	natsSubscription **subscription = &connection->subscription[connection->n_subscriptions];
	const natsStatus status =
		libnats.natsConnection_SubscribeSync(subscription, connection->nats, subject);

	if (status != NATS_OK)
		return status;
	connection->n_subscriptions++;
	return libnats.natsSubscription_SetPendingLimits(*subscription, PENDING_MESSAGES_MAX / n_shares,
	                                                 PENDING_BYTES_MAX / n_shares);
}

/* libnats's timeout does not cover the TLS handshake, where a frozen node would hold it for ever. */
static natsStatus dial(struct connection *connection, natsOptions *options)
{
	const int64_t until_ns = clock_now_ns() + HANDSHAKE_PATIENCE_NS;
	timer_t timer;
	const bool has_timer = !interrupt_timer_start(&timer, HANDSHAKE_PATIENCE_NS);
	const natsStatus status = libnats.natsConnection_Connect(&connection->nats, options);

	if (has_timer)
		interrupt_timer_stop(timer);
	return status == NATS_SSL_ERROR && clock_now_ns() >= until_ns ? NATS_TIMEOUT : status;
}

int connection_open(struct connection *connection, const struct connection_target *target,
                    const struct bus_settings *settings, struct problem *problem)
{
	natsOptions *options = NULL;
	int error = make_options(&options, target, problem);

	*connection = (struct connection){ 0 };
	if (!error) {
		natsStatus status = dial(connection, options);

		for (size_t i = 0; status == NATS_OK && i < settings->n_subjects; i++)
			status = subscribe(connection, settings->subject[i], (int)settings->n_subjects);
		if (status == NATS_OK)
			status = libnats.natsConnection_FlushTimeout(connection->nats, CONNECT_PATIENCE_MS);
		if (status != NATS_OK)
			error = explain(status, problem);
	}
	if (error)
		connection_close(connection);
	libnats.natsOptions_Destroy(options);
	return error;
}

int connection_ping(const struct connection *connection, int64_t patience_ns)
{
	const natsStatus status =
		libnats.natsConnection_FlushTimeout(connection->nats, MAX(patience_ns / NS_PER_MS, 1));

	if (status == NATS_TIMEOUT)
		return -ETIMEDOUT;
	return status == NATS_OK ? 0 : -ENOTCONN;
}

bool connection_is_forbidden(const struct connection *connection)
{
	const char *words = NULL;

	return libnats.natsConnection_GetLastError(connection->nats, &words) == NATS_NOT_PERMITTED;
}

bool connection_discover(const struct connection *connection, struct bus_nodes *nodes)
{
	char **urls = NULL;
	int n_urls = 0;

	if (libnats.natsConnection_GetDiscoveredServers(connection->nats, &urls, &n_urls) != NATS_OK)
		return false;
	nodes->length = 0;
	for (int i = 0; i < n_urls; i++) {
		struct bus_nodes one;
		struct problem unsaid;

		if (nodes->length < BUS_NODES_MAX && !bus_nodes_parse(&one, urls[i], &unsaid))
			nodes->address[nodes->length++] = one.address[0];
		free(urls[i]);
	}
	free(urls);
	return true;
}

void connection_close(struct connection *connection)
{
	/* First, or each subscription would take its leave of a node that may not be reading. */
	libnats.natsConnection_Close(connection->nats);
	for (size_t i = 0; i < connection->n_subscriptions; i++)
		libnats.natsSubscription_Destroy(connection->subscription[i]);
	libnats.natsConnection_Destroy(connection->nats);
	*connection = (struct connection){ 0 };
}
