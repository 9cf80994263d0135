#include "cli/client/changes.h"

#include "base/clock.h"
#include "base/seed.h"
#include "osc/what_reply.h"

#include <errno.h>
#include <stdlib.h>

/* 73 years, so that sums and differences of times cannot overflow. */
#define TIME_MAX_NS (INT64_C(1) << 61)

/* Other clients may put a snapshot out before its last page is read. */
enum { SNAPSHOT_TRIES = 4, CHANGES_MAX = 65536, ROW_LENGTH_MAX = 1024 };

bool changes_read_name(const struct osc_message *answer, int at, struct kept_text *name)
{
	char restored[2 * WIRE_TEXT_MAX];
	struct text sent;

	if (!osc_message_string(answer, at, &sent))
		return false;
	sent = text_shorten(osc_restore_name(text_shorten(sent, sizeof(restored)), restored), WIRE_TEXT_MAX);
	kept_text_set(name, sent);
	return true;
}

bool changes_read_kind(const struct osc_message *answer, int at, enum change_kind *kind)
{
	struct text name;

	if (!osc_message_string(answer, at, &name))
		return false;
	for (*kind = 0; *kind < N_CHANGES; ++*kind)
		if (text_equal(name, text_of(change_name(*kind))))
			return true;
	return false;
}

static bool read_whole(const struct osc_message *answer, int at, uint32_t most, uint32_t *value)
{
	double number;

	if (!osc_message_number(answer, at, &number) || number < 0 || number > most)
		return false;
	*value = (uint32_t)number;
	return true;
}

bool changes_read_unit(const struct osc_message *answer, int at, enum unit *unit)
{
	uint32_t number;

	if (!read_whole(answer, at, INT32_MAX, &number))
		return false;
	/* A later server may know more. */
	*unit = number < N_UNITS ? (enum unit)number : UNIT_NONE;
	return true;
}

static bool read_time(const struct osc_message *answer, int at, int64_t *ns)
{
	uint64_t bits;

	if (!osc_message_count(answer, at, &bits))
		return false;
	*ns = (int64_t)bits;
	return *ns > -TIME_MAX_NS && *ns < TIME_MAX_NS;
}

bool changes_read_row(const struct osc_message *page, int index, struct change *change,
                      struct effect_name *effect)
{
	int64_t *times[] = { &change->at_ns, &change->end_ns, &change->earliest_ns, &change->latest_ns,
		             &change->last_at_ns };
	double *figures[] = { &change->before.value, &change->before.p99, &change->after.value,
		              &change->after.p99,    &change->share,      &change->period_s };
	uint32_t *counts[] = { &change->n_peers, &change->n_sources, &change->repeats };
	struct kept_text *names[] = { &change->type, &change->source, &change->detail, &change->note };
	uint32_t row_length, flags;
	struct text name;

	*change = (struct change){ 0 };
	if (!read_whole(page, CHANGES_ROW_LENGTH, ROW_LENGTH_MAX, &row_length) || row_length < ROW_LENGTH)
		return false;

	const int at = CHANGES_HEAD_LENGTH + index * (int)row_length;

	if (!osc_message_count(page, at + ROW_ID, &change->id) ||
	    !changes_read_kind(page, at + ROW_KIND, &change->kind) ||
	    !changes_read_unit(page, at + ROW_UNIT, &change->unit) ||
	    !read_whole(page, at + ROW_FLAGS, INT32_MAX, &flags) ||
	    !osc_message_string(page, at + ROW_EFFECT, &name))
		return false;
	change->flags = flags;
	snprintf(effect->text, sizeof(effect->text), "%s", name.bytes);

	bool is_whole = true;

	for (int i = 0; i < (int)COUNT_OF(times); i++)
		is_whole &= read_time(page, at + ROW_TIMES + i, times[i]);
	for (int i = 0; i < (int)COUNT_OF(figures); i++)
		is_whole &= osc_message_number(page, at + ROW_FIGURES + i, figures[i]);
	for (int i = 0; i < (int)COUNT_OF(counts); i++)
		is_whole &= read_whole(page, at + ROW_COUNTS + i, INT32_MAX, counts[i]);
	for (int i = 0; i < (int)COUNT_OF(names); i++)
		is_whole &= changes_read_name(page, at + ROW_NAMES + i, names[i]);
	return is_whole && change->repeats;
}

static bool read_head(const struct osc_message *head, struct server_changes *changes, uint32_t *length)
{
	struct blind_spots *spots = &changes->blind_spots;

	for (int spot = 0; spot < N_BLIND_SPOTS; spot++)
		spots->has_happened[spot] =
			read_time(head, SNAPSHOT_HEAD_LENGTH + spot, &spots->last_ns[spot]) &&
			spots->last_ns[spot] >= 0;
	return read_whole(head, SNAPSHOT_LENGTH, CHANGES_MAX, length) &&
	       read_time(head, SNAPSHOT_SERVER, &changes->server) &&
	       read_time(head, SNAPSHOT_TIME_OF_DAY, &changes->time_of_day_ns) &&
	       read_time(head, SNAPSHOT_NOW, &changes->now_ns) &&
	       read_time(head, SNAPSHOT_GAP_FROM, &spots->gap.from_ns) &&
	       read_time(head, SNAPSHOT_GAP_TO, &spots->gap.to_ns);
}

static int refuse_answer(struct problem *problem)
{
	return problem_set(problem, -EBADMSG, "the server's list of changes cannot be read");
}

static int ask(struct osc_client *client, const char *address, int32_t first, int32_t second,
               struct osc_message *answer, struct problem *problem)
{
	lo_message question = lo_message_new();

	if (question) {
		lo_message_add_int32(question, first);
		lo_message_add_int32(question, second);
	}
	return osc_client_ask(client, address, question, answer, problem);
}

static int fetch_pages(struct server_changes *changes, struct osc_client *client, int32_t token,
                       uint32_t length, struct problem *problem)
{
	for (uint32_t first = 0; first < length;) {
		struct osc_message page;
		uint32_t page_token = 0, row_length = 0;
		const int error = ask(client, "/what/changes", (int32_t)first, token, &page, problem);

		if (error)
			return error;
		read_whole(&page, CHANGES_TOKEN, INT32_MAX, &page_token);
		read_whole(&page, CHANGES_ROW_LENGTH, ROW_LENGTH_MAX, &row_length);

		const int n_rows =
			row_length ? (page.n_arguments - CHANGES_HEAD_LENGTH) / (int)row_length : 0;

		/* A change of a kind that only a later server knows is left out. */
		for (int i = 0; i < n_rows && first < length; i++, first++)
			changes->length += changes_read_row(&page, i, &changes->change[changes->length],
			                                    &changes->effect[changes->length]);
		osc_message_release(&page);
		if (page_token != (uint32_t)token)
			return problem_set(problem, -EPERM, "the server answered of another snapshot");
		if (n_rows <= 0)
			return refuse_answer(problem);
	}
	return 0;
}

static int fetch_snapshot(struct server_changes *changes, struct osc_client *client, int64_t span_ns,
                          struct problem *problem)
{
	const int32_t token = (int32_t)(seed_new() & INT32_MAX);
	const int32_t seconds = (int32_t)MIN(span_ns / NS_PER_S + 1, 1000000000);
	struct osc_message head;
	uint32_t length;
	int error = ask(client, "/what/snapshot", token, seconds, &head, problem);

	*changes = (struct server_changes){ 0 };
	if (error == -EPERM && !strstr(problem->text, "memory"))
		return problem_set(problem, -EPROTONOSUPPORT,
		                   "that server is too old to remember incidents: start a newer one, or ask "
		                   "it \"earshot ctl what\"");
	if (error)
		return error;

	const bool is_whole = read_head(&head, changes, &length);

	osc_message_release(&head);
	if (!is_whole)
		return refuse_answer(problem);
	changes->change = calloc(length + 1, sizeof(struct change));
	changes->effect = calloc(length + 1, sizeof(struct effect_name));
	error = changes->change && changes->effect ? fetch_pages(changes, client, token, length, problem)
	                                           : problem_set(problem, -ENOMEM, "out of memory");
	if (error) {
		free(changes->change);
		free(changes->effect);
		*changes = (struct server_changes){ 0 };
	}
	return error;
}

int changes_fetch(struct server_changes *changes, struct osc_client *client, int64_t span_ns,
                  struct problem *problem)
{
	int error = -EPERM;

	for (int i = 0; i < SNAPSHOT_TRIES && error == -EPERM; i++)
		error = fetch_snapshot(changes, client, span_ns, problem);
	return error;
}
