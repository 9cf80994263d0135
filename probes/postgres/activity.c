#include "probes/postgres/activity.h"

#include "wire/batch.h"
#include "wire/statement.h"

#include <ctype.h>
#include <stdlib.h>

/* PostgreSQL's own default for logging a lock wait. */
#define BLOCKED_NS NS_PER_S
#define ASK_AGAIN_NS (500 * NS_PER_MS)
#define SAMPLE_QUALITY 0.5f
/* A run keeps only the note of its peak, so a wait whose holder is known lies just above the rest. */
#define NOTED_QUALITY 0.51f
#define BLOCKED_QUALITY 0.8f

/* pg_blocking_pids() briefly stops the whole lock manager, so a sample calls it only this often. */
enum { ASKED_MAX = 8, CHAIN_MAX = 64 };
enum { PID, IS_WORKING, STATE, WAIT_CLASS, WAIT_EVENT, BACKEND_TYPE, QUERY, STATEMENT_US, BLOCKER };

/* This reads the function behind pg_stat_activity, since the view also joins catalogs that can be locked.
 * $1 lists the sessions whose blockers are wanted, and $2 the known blockers, which may be idle. */
const char activity_setup_sql[] =
	"SET search_path = pg_catalog; SET statement_timeout = '5s';"
	"PREPARE sample(int[], int[]) AS"
	" SELECT pid, is_working, state, wait_event_type, wait_event, backend_type, query,"
	"  (date_part('epoch', query_start) * 1e6)::int8,"
	"  CASE WHEN wait_event_type = 'Lock' AND pid = ANY($1)"
	"   THEN coalesce((pg_blocking_pids(pid))[1], -1) END"
	" FROM (SELECT *, CASE"
	"  WHEN wait_event IS NULL THEN state IN ('active', 'fastpath function call')"
	"   AND backend_type <> 'walsender'"
	"  WHEN wait_event_type = 'Activity' THEN false"
	"  WHEN wait_event_type IN ('Client', 'Timeout', 'Extension')"
	"   THEN state = 'active' AND backend_type IN ('client backend', 'parallel worker')"
	"  ELSE true END AS is_working FROM pg_stat_get_activity(NULL)) AS sessions"
	" WHERE pid <> pg_backend_pid() AND (is_working OR pid = ANY($2)) ORDER BY pid;"
	"SELECT pg_has_role('pg_read_all_stats', 'USAGE')";

static struct lock_wait *longest_unasked(struct activity *activity, int64_t now_ns)
{
	struct lock_wait *best = NULL;

	for (struct lock_wait *wait = activity->waits; wait < activity->waits + activity->n_waits; wait++)
		if (now_ns - wait->asked_ns >= ASK_AGAIN_NS &&
		    (!best || wait->asked_ns < best->asked_ns ||
		     (wait->asked_ns == best->asked_ns && wait->since_ns < best->since_ns)))
			best = wait;
	return best;
}

const char *activity_sql(struct activity *activity, int64_t now_ns, char sql[ACTIVITY_SQL_SIZE])
{
	char *end = stpcpy(sql, "EXECUTE sample('{0");
	struct lock_wait *wait;

	for (int i = 0; i < ASKED_MAX && (wait = longest_unasked(activity, now_ns)); i++) {
		wait->asked_ns = now_ns;
		end += sprintf(end, ",%d", wait->pid);
	}
	end = stpcpy(end, "}', '{0");
	for (wait = activity->waits; wait < activity->waits + activity->n_waits; wait++)
		if (wait->blocker > 0 && (wait == activity->waits || wait->blocker != wait[-1].blocker))
			end += sprintf(end, ",%d", wait->blocker);
	stpcpy(end, "}')");
	return sql;
}

static const char *field(const PGresult *rows, int row, int column)
{
	const char *value = PQgetvalue(rows, row, column);

	return value ? value : "";
}

static int64_t number(const PGresult *rows, int row, int column)
{
	return strtoll(field(rows, row, column), NULL, 10);
}

static int by_pid(const void *pid, const void *wait)
{
	const int first = *(const int *)pid, second = ((const struct lock_wait *)wait)->pid;

	return (first > second) - (first < second);
}

static const struct lock_wait *find_wait(const struct activity *activity, int pid)
{
	return bsearch(&pid, activity->waits, activity->n_waits, sizeof(*activity->waits), by_pid);
}

static int find_row(const PGresult *rows, int pid)
{
	for (int low = 0, high = PQntuples(rows); low < high;) {
		const int middle = low + (high - low) / 2;
		const int64_t found = number(rows, middle, PID);

		if (found == pid)
			return middle;
		if (found < pid)
			low = middle + 1;
		else
			high = middle;
	}
	return -1;
}

static void update_waits(struct activity *activity, const PGresult *rows, int64_t now_ns)
{
	const struct activity before = *activity;

	activity->n_waits = 0;
	for (int row = 0; row < PQntuples(rows) && activity->n_waits < LOCK_WAITS_MAX; row++) {
		if (strcmp(field(rows, row, WAIT_CLASS), "Lock") != 0)
			continue;

		struct lock_wait wait = { .pid = (int)number(rows, row, PID),
			                  .blocker = -1,
			                  .statement_us = number(rows, row, STATEMENT_US),
			                  .since_ns = now_ns };
		const struct lock_wait *known = find_wait(&before, wait.pid);

		if (known && known->statement_us == wait.statement_us)
			wait = *known;
		if (*field(rows, row, BLOCKER))
			wait.blocker = (int)number(rows, row, BLOCKER);
		activity->waits[activity->n_waits++] = wait;
	}
}

/* A process without a statement, such as the checkpointer, goes by its kind. */
static struct text statement_of(const PGresult *rows, int row, char out[DETAIL_MAX])
{
	const struct text statement = statement_fold(text_of(field(rows, row, QUERY)), out);

	return statement.length ? statement
	                        : text_shorten(text_of(field(rows, row, BACKEND_TYPE)), DETAIL_MAX);
}

/* The head of the chain: the first blocker that does not wait itself. A deadlock has none, so any will do. */
static int holder_of(const struct activity *activity, const struct lock_wait *wait)
{
	for (int i = 0; i < CHAIN_MAX; i++) {
		const struct lock_wait *next = find_wait(activity, wait->blocker);

		if (!next || next->blocker < 0)
			break;
		wait = next;
	}
	return wait->blocker;
}

struct holder {
	struct text statement; /* empty if the holder is not known */
	char statement_bytes[DETAIL_MAX];
	char note[WIRE_TEXT_MAX + DETAIL_MAX];
};

static void describe_holder(struct holder *holder, const PGresult *rows, int pid)
{
	const int row = find_row(rows, pid);

	if (row >= 0) {
		const char *state = field(rows, row, STATE);
		const bool is_idle = text_starts(text_of(state), "idle");

		holder->statement = statement_of(rows, row, holder->statement_bytes);
		snprintf(holder->note, sizeof(holder->note), "held by pid %d, %s %.*s", pid,
		         !is_idle                ? "running"
		         : strcmp(state, "idle") ? "idle in transaction after"
		                                 : "idle after",
		         (int)holder->statement.length, holder->statement.bytes);
	} else if (!pid) {
		holder->statement = text_of("a prepared transaction");
		snprintf(holder->note, sizeof(holder->note), "held by a prepared transaction");
	}
}

static struct text type_of(const PGresult *rows, int row, char type[WIRE_TEXT_MAX])
{
	if (!*field(rows, row, WAIT_EVENT))
		return text_of("db.busy");
	snprintf(type, WIRE_TEXT_MAX, "db.wait.%s.%s", field(rows, row, WAIT_CLASS),
	         field(rows, row, WAIT_EVENT));
	for (char *at = type; *at; at++)
		*at = (char)(*at == ' ' ? '_' : tolower((unsigned char)*at));
	return text_of(type);
}

void activity_send(struct activity *activity, const PGresult *rows, struct probe *probe, int64_t now_ns,
                   uint32_t span_ns)
{
	update_waits(activity, rows, now_ns);
	for (int row = 0; row < PQntuples(rows); row++) {
		if (*field(rows, row, IS_WORKING) != 't')
			continue;

		const struct lock_wait *wait = find_wait(activity, (int)number(rows, row, PID));
		struct holder holder = { .statement = text_of("") };
		char type[WIRE_TEXT_MAX], statement[DETAIL_MAX];

		if (wait)
			describe_holder(&holder, rows, holder_of(activity, wait));

		struct events events = { .type = type_of(rows, row, type),
			                 .detail = statement_of(rows, row, statement),
			                 .note = text_shorten(text_of(holder.note), WIRE_TEXT_MAX),
			                 .start_ns = now_ns - span_ns,
			                 .span_ns = span_ns,
			                 .count = 1 };

		events.mean = events.peak = events.note.length ? NOTED_QUALITY : SAMPLE_QUALITY;
		probe_count(probe, &events);
		if (wait && now_ns - wait->since_ns >= BLOCKED_NS) {
			events.type = text_of("db.blocked");
			events.detail = holder.statement;
			events.mean = events.peak = BLOCKED_QUALITY;
			probe_count(probe, &events);
		}
	}
}
