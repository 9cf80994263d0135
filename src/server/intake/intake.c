#include "server/intake/intake.h"

#include "server/intake/presence_events.h"

#include <stdlib.h>

/* The control thread looks in ten times a second. After this long, the process was stopped or starved. */
#define ASLEEP_NS NS_PER_S
/* The datagrams that a pause left waiting have been read by then, and senders are back in step. */
#define CATCHING_UP_NS (NS_PER_S / 2)

/* The receiver may take the lock between rounds, and what is left waits for the next call. */
enum { TENDING_ROUNDS_MAX = 16 };

struct intake *intake_new(struct server_state *state, uint64_t seed)
{
	struct intake *intake = calloc(1, sizeof(*intake));

	if (!intake)
		return NULL;
	intake->state = state;
	intake->senders = senders_new(seed);
	intake->presence = presence_new(presence_events_raise, &intake->admission, seed);
	if (!admission_control_init(&intake->admission, state, seed) || !intake->senders ||
	    !intake->presence) {
		intake_free(intake);
		return NULL;
	}
	return intake;
}

void intake_free(struct intake *intake)
{
	if (!intake)
		return;
	admission_control_release(&intake->admission);
	presence_free(intake->presence);
	senders_free(intake->senders);
	free(intake);
}

static void note_gap(struct intake *intake, int64_t from_ns, int64_t now_ns)
{
	server_state_note_gap(intake->state,
	                      (struct gap){ from_ns, now_ns + intake->state->delay_ns + CATCHING_UP_NS });
	presence_excuse(intake->presence);
}

static void note_awake(struct intake *intake, int64_t now_ns)
{
	if (intake->awake_ns && now_ns - intake->awake_ns > ASLEEP_NS)
		note_gap(intake, intake->awake_ns, now_ns);
	intake->awake_ns = MAX(intake->awake_ns, now_ns);
}

void intake_note_socket_drops(struct intake *intake, uint64_t n_drops, int64_t now_ns)
{
	const struct gap *gap = &insight_blind_spots(intake->state->insight)->gap;

	counters_add(&intake->state->counters, COUNT_OVERRUNS, n_drops);
	intake->n_socket_drops += n_drops;
	if (n_drops && now_ns > gap->to_ns)
		server_state_note_limit(intake->state, BLIND_OVERLOAD, now_ns);
}

void intake_note_bus_drops(struct intake *intake, uint64_t n_drops, int64_t now_ns)
{
	counters_add(&intake->state->counters, COUNT_OVERRUNS, n_drops);
	if (n_drops)
		note_gap(intake, now_ns - CATCHING_UP_NS, now_ns);
}

static bool take(struct intake *intake, const struct datagram *datagram, int64_t now_ns)
{
	const struct admission_control *control = &intake->admission;

	if (datagram->from ? !allow_admits(&intake->allow, datagram->from)
	                   : datagram->size > WIRE_DATAGRAM_MAX)
		return false;
	if (datagram->format == FORMAT_COMPOSER)
		return format_read_composer(control, intake->senders, datagram, now_ns);
	if (datagram->format == FORMAT_STATSD)
		return format_read_statsd(control, &intake->gauges, datagram, now_ns);
	if (datagram->from && !wire_is_batch(datagram->bytes, datagram->size))
		return format_read_plain(control, datagram, now_ns);
	return format_read_batch(control, intake->senders, intake->presence, datagram, now_ns);
}

void intake_datagram(struct intake *intake, const struct datagram *datagram, int64_t now_ns)
{
	note_awake(intake, now_ns);
	if (!take(intake, datagram, now_ns))
		counters_add(&intake->state->counters, COUNT_INVALID, 1);
}

void intake_flush(struct intake *intake, int64_t now_ns)
{
	thinning_release(intake->admission.thinning, now_ns);
	router_flush(intake->state->router);
}

void intake_flush_all(struct intake *intake, int64_t now_ns)
{
	thinning_release_all(intake->admission.thinning, now_ns);
	router_flush(intake->state->router);
}

void intake_tend(struct intake *intake, int64_t now_ns)
{
	bool has_more = true;

	for (int round = 0; has_more && round < TENDING_ROUNDS_MAX; round++) {
		server_state_lock(intake->state);
		note_awake(intake, now_ns);
		has_more = presence_advance(intake->presence, now_ns, intake->n_socket_drops);
		intake_flush(intake, now_ns);
		insight_advance(intake->state->insight, now_ns);
		router_follow_incidents(intake->state->router, intake->state->insight, now_ns);
		server_state_unlock(intake->state);
	}
}
