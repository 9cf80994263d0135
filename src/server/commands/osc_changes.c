/* Whole changes, for a client to group and to put in words: /what/snapshot, /what/changes, /what/surprises.
 */
#include "insight/surprises.h"
#include "osc/what_reply.h"
#include "server/commands/osc_request.h"

#include <errno.h>
#include <stdlib.h>

#define SPAN_MAX_S 1e9

/* For the address and the head; and for a row's types, numbers, kind and the padding of its names. */
enum { PAGE_HEAD_SIZE = 48, ROW_FIXED_SIZE = ROW_LENGTH + 12 * 8 + 5 * 4 + 12 + 5 * 4 };

static size_t name_size(const struct kept_text *name)
{
	size_t size = name->length;

	for (size_t i = 0; i < name->length; i++)
		size += !name->bytes[i];
	return size;
}

static void add_change(lo_message page, const struct change *change, int64_t origin_ns)
{
	const int64_t times[] = { change->at_ns, change->end_ns, change->earliest_ns, change->latest_ns,
		                  change->last_at_ns };
	const double figures[] = { change->before.value, change->before.p99, change->after.value,
		                   change->after.p99,    change->share,      change->period_s };
	const uint32_t counts[] = { change->n_peers, change->n_sources, change->repeats };
	const struct kept_text *names[] = { &change->type, &change->source, &change->detail, &change->note };

	lo_message_add_int64(page, (int64_t)change->id);
	lo_message_add_string(page, change_name(change->kind));
	lo_message_add_int32(page, (int32_t)change->unit);
	lo_message_add_int32(page, (int32_t)change->flags);
	for (size_t i = 0; i < COUNT_OF(times); i++)
		lo_message_add_int64(page, times[i] - origin_ns);
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		lo_message_add_double(page, figures[i]);
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		lo_message_add_int32(page, (int32_t)MIN(counts[i], INT32_MAX));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		osc_add_name(page, kept_text(names[i]));
}

struct page {
	const char *address;
	int32_t first, token;
	int64_t origin_ns;
	size_t room;
};

static int send_page(const struct osc_request *request, const struct page *page, const struct change *changes,
                     size_t length)
{
	const struct preset *preset = request->controls->state->preset;
	lo_message reply = lo_message_new();
	size_t size = PAGE_HEAD_SIZE;

	if (!reply)
		return problem_set(request->problem, -ENOMEM, "out of memory");
	lo_message_add_int32(reply, page->first);
	lo_message_add_int32(reply, page->token);
	lo_message_add_int32(reply, ROW_LENGTH);
	for (size_t i = (size_t)page->first; i < length; i++) {
		const struct change *change = &changes[i];
		const char *effect = preset_effect_name(
			preset,
			preset_mapping(preset, kept_text(&change->type), kept_text(&change->source)).effect);

		size += ROW_FIXED_SIZE + name_size(&change->type) + name_size(&change->source) +
		        name_size(&change->detail) + name_size(&change->note) + strlen(effect);
		if (i > (size_t)page->first && size > page->room)
			break;
		add_change(reply, change, page->origin_ns);
		lo_message_add_string(reply, effect);
	}
	osc_peer_send(request->peer, page->address, reply);
	return 0;
}

static bool read_number(const struct osc_request *request, int index, double most, double *value)
{
	return osc_message_number(request->message, index, value) && *value >= 0 && *value <= most;
}

int osc_what_snapshot(const struct osc_request *request)
{
	struct server_state *state = request->controls->state;
	double token, seconds;

	if (request->message->n_arguments != 2 || !read_number(request, 0, INT32_MAX, &token) ||
	    !read_number(request, 1, SPAN_MAX_S, &seconds))
		return problem_set(request->problem, -EINVAL,
		                   "it takes a number to know the snapshot by, and the seconds to look back");

	/* A question that is asked again gets the same answer. */
	const struct snapshot *snapshot = snapshots_find(request->snapshots, (int32_t)token);

	if (!snapshot)
		snapshot = snapshots_take(request->snapshots, state, (int32_t)token,
		                          (int64_t)(seconds * NS_PER_S));

	lo_message reply = snapshot ? lo_message_new() : NULL;

	if (!reply)
		return problem_set(request->problem, -ENOMEM, "out of memory");

	const struct blind_spots *spots = &snapshot->blind_spots;
	const int64_t origin_ns = state->started_ns;

	lo_message_add_int32(reply, snapshot->token);
	lo_message_add_int32(reply, (int32_t)snapshot->length);
	lo_message_add_int64(reply, origin_ns);
	/* Changes are timed by when their events sound, which is later than they happened. */
	lo_message_add_int64(reply, server_state_time_of_day_ns(state));
	lo_message_add_int64(reply, snapshot->taken_ns - origin_ns);
	lo_message_add_int64(reply, spots->has_happened[BLIND_GAP] ? spots->gap.from_ns - origin_ns : 0);
	lo_message_add_int64(reply, spots->has_happened[BLIND_GAP] ? spots->gap.to_ns - origin_ns : 0);
	for (enum blind_spot spot = 0; spot < N_BLIND_SPOTS; spot++)
		lo_message_add_int64(reply,
		                     spots->has_happened[spot] ? spots->last_ns[spot] - origin_ns : -1);
	osc_peer_send(request->peer, "/what/snapshot", reply);
	return 0;
}

int osc_what_changes(const struct osc_request *request)
{
	double first, token;

	if (request->message->n_arguments != 2 || !read_number(request, 0, INT32_MAX, &first) ||
	    !read_number(request, 1, INT32_MAX, &token))
		return problem_set(request->problem, -EINVAL,
		                   "it takes the index of a change, from 0, and the number of a snapshot");

	const struct snapshot *snapshot = snapshots_find(request->snapshots, (int32_t)token);

	if (!snapshot)
		return problem_set(request->problem, -ENOENT, "that snapshot is gone; take another");

	const struct page page = { "/what/changes", (int32_t)first, snapshot->token,
		                   request->controls->state->started_ns, osc_peer_room(request->peer) };

	return send_page(request, &page, snapshot->changes, snapshot->length);
}

void osc_find_surprises(struct server_state *state, struct surprises *surprises, int64_t now_ns)
{
	size_t n_changes;

	server_state_lock(state);

	struct change *changes = insight_changes(state->insight, now_ns - SURPRISES_SPAN_NS, &n_changes);

	server_state_unlock(state);
	surprises_find(surprises, changes, n_changes, now_ns);
	free(changes);
}

int osc_what_surprises(const struct osc_request *request)
{
	const struct page page = { "/what/surprises", 0, 0, clock_now_ns(), WIRE_DATAGRAM_MAX };
	const int press = osc_press(request);
	struct surprises surprises;

	if (press <= 0)
		return press;
	osc_find_surprises(request->controls->state, &surprises, page.origin_ns);
	return send_page(request, &page, surprises.surprise, surprises.length);
}
