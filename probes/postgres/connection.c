#include "probes/postgres/connection.h"

#include <errno.h>

enum { TIMEOUT_S = 5 };

static int fail(const char *message, struct problem *problem)
{
	return problem_set(problem, -EIO, "%.*s", (int)strcspn(message, "\n"), message);
}

static int wait_for(struct connection *connection, short events, int64_t deadline_ns, struct problem *problem)
{
	struct pollfd fd = { .fd = PQsocket(connection->pg), .events = events };

	if (fd.fd < 0)
		return fail(PQerrorMessage(connection->pg), problem);
	if (!probe_wait(connection->probe, deadline_ns, &fd, 1))
		return -ECANCELED;
	return fd.revents ? 0 : problem_set(problem, -ETIMEDOUT, "no answer in %d s", TIMEOUT_S);
}

static void ignore_notice(void *context, const char *message)
{
	(void)context;
	(void)message;
}

int connection_open(struct connection *connection, const char *conninfo, struct problem *problem)
{
	/* SQL_ASCII converts nothing. Statements come from databases of any encoding, so converting can fail.
	 */
	const char *const keywords[] = { "dbname", "fallback_application_name", "client_encoding", NULL };
	const char *const values[] = { conninfo, "earshot-postgres", "SQL_ASCII", NULL };
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;

	connection->pg = PQconnectStartParams(keywords, values, true);
	if (!connection->pg)
		return fail(strerror(ENOMEM), problem);
	PQsetNoticeProcessor(connection->pg, ignore_notice, NULL);

	const int64_t deadline_ns = clock_now_ns() + TIMEOUT_S * NS_PER_S;

	while (status != PGRES_POLLING_OK) {
		if (status == PGRES_POLLING_FAILED || PQstatus(connection->pg) == CONNECTION_BAD)
			return fail(PQerrorMessage(connection->pg), problem);

		const int error = wait_for(connection, status == PGRES_POLLING_READING ? POLLIN : POLLOUT,
		                           deadline_ns, problem);

		if (error)
			return error;
		status = PQconnectPoll(connection->pg);
	}
	return PQsetnonblocking(connection->pg, true) ? fail(PQerrorMessage(connection->pg), problem) : 0;
}

static int wait_for_result(struct connection *connection, int64_t deadline_ns, struct problem *problem)
{
	while (PQisBusy(connection->pg)) {
		const short events = PQflush(connection->pg) > 0 ? POLLIN | POLLOUT : POLLIN;
		const int error = wait_for(connection, events, deadline_ns, problem);

		if (error)
			return error;
		if (!PQconsumeInput(connection->pg))
			return fail(PQerrorMessage(connection->pg), problem);
	}
	return 0;
}

int connection_query(struct connection *connection, const char *sql, PGresult **rows, struct problem *problem)
{
	const int64_t deadline_ns = clock_now_ns() + TIMEOUT_S * NS_PER_S;
	int error = PQsendQuery(connection->pg, sql) ? 0 : fail(PQerrorMessage(connection->pg), problem);
	PGresult *last = NULL;

	while (!error && !(error = wait_for_result(connection, deadline_ns, problem))) {
		PGresult *result = PQgetResult(connection->pg);

		if (!result)
			break;
		PQclear(last);
		last = result;
		if (PQresultStatus(last) != PGRES_TUPLES_OK && PQresultStatus(last) != PGRES_COMMAND_OK)
			error = fail(PQresultErrorMessage(last), problem);
	}
	if (error)
		PQclear(last);
	*rows = error ? NULL : last;
	return error;
}

void connection_close(struct connection *connection)
{
	PQfinish(connection->pg);
	connection->pg = NULL;
}
