/* earshot-postgres: what a PostgreSQL server's sessions are running, and what they wait for. */
#include "probes/postgres/activity.h"
#include "probes/postgres/connection.h"
#include "probes/postgres/conninfo.h"

#include <errno.h>
#include <stdlib.h>

#define RETRY_NS NS_PER_S

static const struct option_spec option_specs[] = {
	{ "rate", 0, "HZ", "take that many samples a second, from 1 to 100 (10)" },
};

static int64_t interval_ns = NS_PER_S / 10;
static char *conninfo;

static void take_option(const struct options *options, int index)
{
	(void)index;
	interval_ns = NS_PER_S / options_integer(options, 1, 100);
}

/* No message quotes an operand, since it may hold a password. */
static void take_operands(const struct options *options)
{
	char *operand = options->operands[0];

	if (options->n_operands > 1)
		options_refuse(options, "CONNINFO must be one argument: put it in quotes");
	if (!operand)
		return;
	if (!conninfo_is_valid(operand))
		options_refuse(options,
		               "CONNINFO is not a database's name, libpq's KEYWORD=VALUE pairs, or a "
		               "postgresql:// URI (in which a password needs %%40 for @ and %%2F for /)");
	conninfo = strdup(operand);
	if (!conninfo)
		exit(report_failure("%s", strerror(ENOMEM)));
	/* Out of sight of ps. */
	memset(operand, 0, strlen(operand));
}

static const char *program(void)
{
	return "postgres";
}

static int set_up(struct connection *connection, struct problem *problem)
{
	static bool has_told_role;
	PGresult *rows;
	int error = connection_open(connection, conninfo, problem);

	if (error || (error = connection_query(connection, activity_setup_sql, &rows, problem)))
		return error;

	const bool sees_all = PQntuples(rows) == 1 && *PQgetvalue(rows, 0, 0) == 't';

	if (!sees_all && !has_told_role)
		report("%s lacks the role pg_monitor, so only its own sessions are heard: GRANT pg_monitor "
		       "TO \"%s\"",
		       PQuser(connection->pg), PQuser(connection->pg));
	has_told_role = !sees_all;
	PQclear(rows);
	return 0;
}

/* Returns only with an error. */
static int keep_sampling(struct connection *connection, struct problem *problem)
{
	struct activity activity = { 0 };
	char sql[ACTIVITY_SQL_SIZE];

	for (int64_t due_ns = clock_now_ns(); probe_wait(connection->probe, due_ns, NULL, 0);) {
		PGresult *rows;
		const int error =
			connection_query(connection, activity_sql(&activity, due_ns, sql), &rows, problem);
		const int64_t now_ns = clock_now_ns();

		if (error)
			return error;
		activity_send(&activity, rows, connection->probe, now_ns, (uint32_t)interval_ns);
		PQclear(rows);
		/* A server that is slow to answer is asked less often. */
		due_ns += ((now_ns - due_ns) / interval_ns + 1) * interval_ns;
	}
	return -ECANCELED;
}

/* Returns false if the probe must stop first. */
static bool reconnect(struct connection *connection)
{
	struct problem problem;
	int error;

	do {
		connection_close(connection);
		if (!probe_wait(connection->probe, clock_now_ns() + RETRY_NS, NULL, 0))
			return false;
		error = set_up(connection, &problem);
		if (error && error != -ECANCELED)
			probe_tick(connection->probe, text_of("db.connect.failed"), clock_now_ns(), 1,
			           text_of(problem.text));
	} while (error);
	report("connected again");
	return true;
}

static int run(struct probe *probe)
{
	struct connection connection = { .probe = probe };
	struct problem problem;
	const int error = set_up(&connection, &problem);

	if (error) {
		connection_close(&connection);
		return error == -ECANCELED ? EXIT_DONE : report_failure("cannot connect: %s", problem.text);
	}
	probe_ready(probe);
	while (keep_sampling(&connection, &problem) != -ECANCELED) {
		report("lost PostgreSQL, and will keep trying: %s", problem.text);
		if (!reconnect(&connection))
			break;
	}
	connection_close(&connection);
	return EXIT_DONE;
}

const struct probe_kind probe_kind = {
	.usage = {
		.name = "earshot-postgres",
		.synopsis = "[OPTION]... [CONNINFO]",
		.about = "Send what a PostgreSQL server's sessions are running, and what they wait for.",
		.options = option_specs,
		.n_options = COUNT_OF(option_specs),
		.epilogue = "CONNINFO is as for psql, such as \"host=db user=earshot dbname=postgres\".\n"
		            "The user needs the role pg_monitor.\n",
	},
	.take_option = take_option,
	.take_operands = take_operands,
	.program = program,
	.run = run,
};
