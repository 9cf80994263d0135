#include "server/commands/osc_service.h"

#include "server/commands/osc_dispatch.h"
#include "server/commands/osc_midi.h"
#include "server/play/live_timing.h"

#include <stdlib.h>
#include <strings.h>

#define FEEDBACK_INTERVAL_NS (50 * NS_PER_MS)
#define SNAPSHOT_IDLE_NS (10 * NS_PER_S)
#define LOADER_POLL_NS NS_PER_MS
#define BAR_POLL_NS (4 * NS_PER_MS)
/* For reading a preset and making its ports. */
#define LOAD_LEAD_NS (250 * NS_PER_MS)

/* So that one datagram cannot draw a flood. */
enum { ERRORS_MAX = 8 };

static bool is_loading(const struct osc_service *service)
{
	return service->controls->loader.is_busy;
}

static void refuse(struct osc_service *service, const struct problem *problem)
{
	if (service->datagram.n_errors++ < ERRORS_MAX)
		feedback_send_error(&service->feedback, &service->datagram.peer, problem->text);
}

static void finish_message(struct osc_service *service, int error, struct problem *problem)
{
	const char *address = (const char *)service->datagram.latest;

	if (error) {
		problem_prefix(problem, error, "%.80s: ", address);
		refuse(service, problem);
		return;
	}
	osc_midi_note_touch(service->controls, address);
	feedback_hear(&service->feedback, &service->datagram.peer);
	if (service->reply_port && strcmp(address, "/unsubscribe") != 0)
		feedback_subscribe(&service->feedback, &service->datagram.peer, service->reply_port, true);
}

static void take(struct osc_service *service, struct osc_packet packet);

static void resume(void *context, int error, struct problem *problem)
{
	struct osc_service *service = context;

	finish_message(service, error, problem);
	take(service, (struct osc_packet){ service->bytes, service->datagram.size });
}

static void take_message(struct osc_service *service, struct osc_packet packet)
{
	struct osc_message message;
	struct problem problem;
	const struct osc_request request = {
		.controls = service->controls,
		.feedback = &service->feedback,
		.snapshots = &service->snapshots,
		.reply_port = service->reply_port,
		.message = &message,
		.peer = &service->datagram.peer,
		.is_from_tool = service->datagram.is_from_tool,
		.problem = &problem,
		.on_loaded = { resume, service },
	};

	service->datagram.latest = packet.bytes;
	if (osc_message_decode(&message, packet.bytes, packet.size, &problem)) {
		refuse(service, &problem);
	} else if (!osc_is_answer(&message)) {
		const int error = osc_dispatch(&request);

		if (!is_loading(service))
			finish_message(service, error, &problem);
	}
	osc_message_release(&message);
}

static bool holds_sync(struct osc_packet bundle)
{
	for (struct osc_packet element = { 0 }; osc_bundle_next(bundle, &element);)
		if (element.size >= sizeof("/sync") && !memcmp(element.bytes, "/sync", sizeof("/sync")))
			return true;
	return false;
}

/* After a load it starts again from the top, and passes over what has been begun. */
static void take(struct osc_service *service, struct osc_packet packet)
{
	struct osc_datagram *datagram = &service->datagram;
	const bool is_bundle = osc_is_bundle(packet);
	const int64_t wait_ns = is_bundle ? osc_bundle_wait_ns(packet, datagram->wall_ns) : 0;
	struct problem problem;

	if (is_bundle && !wait_ns) {
		datagram->is_from_tool |= holds_sync(packet);
		for (struct osc_packet element = { 0 };
		     !is_loading(service) && osc_bundle_next(packet, &element);)
			take(service, element);
	} else if (datagram->latest && packet.bytes <= datagram->latest) {
		return;
	} else if (!is_bundle) {
		take_message(service, packet);
	} else if (bundle_queue_add(&service->queue, datagram->wall_ns + wait_ns, packet, &datagram->peer,
	                            &problem)) {
		refuse(service, &problem);
	}
}

static void obey(struct osc_service *service, struct osc_packet packet, const struct osc_peer *peer,
                 int64_t wall_ns)
{
	struct problem problem;

	service->datagram = (struct osc_datagram){ .size = MIN(packet.size, sizeof(service->bytes)),
		                                   .peer = *peer,
		                                   .wall_ns = wall_ns };
	packet = (struct osc_packet){ memcpy(service->bytes, packet.bytes, service->datagram.size),
		                      service->datagram.size };
	if (osc_is_bundle(packet) && osc_bundle_check(packet, wall_ns, &problem))
		refuse(service, &problem);
	else
		take(service, packet);
}

void osc_service_receive(struct osc_service *service, struct osc_packet packet, const struct osc_peer *peer,
                         int64_t wall_ns)
{
	const bool is_tagged = osc_is_bundle(packet) && osc_bundle_wait_ns(packet, wall_ns);
	const bool must_wait = !is_tagged && (service->held.first || wall_ns < service->ahead_until_ns);

	if (!must_wait ||
	    bundle_queue_add(&service->held, service->ahead_until_ns, packet, peer, &(struct problem){ 0 }))
		obey(service, packet, peer, wall_ns);
}

static bool starts_with(struct osc_packet message, const char *address)
{
	return message.size > strlen(address) &&
	       !strncasecmp((const char *)message.bytes, address, strlen(address));
}

static bool loads_preset(struct osc_packet bundle)
{
	for (struct osc_packet element = { 0 }; osc_bundle_next(bundle, &element);)
		if (starts_with(element, "/preset/load") || starts_with(element, "/preset/exact"))
			return true;
	return false;
}

/* When the first bundle is to be obeyed, by the wall clock. */
static int64_t next_start_ns(const struct osc_service *service)
{
	const struct queued_bundle *first = service->queue.first;
	const int64_t lead_ns = live_timing_lead_ns(service->controls->state->live);

	if (!first)
		return INT64_MAX;
	return first->due_ns - lead_ns -
	       (lead_ns && loads_preset((struct osc_packet){ first->bytes, first->size }) ? LOAD_LEAD_NS : 0);
}

/* 0 means at once. */
static void set_due(const struct osc_service *service, int64_t due_ns)
{
	struct server_state *state = service->controls->state;

	if (due_ns || state->live->timing.due_ns)
		live_timing_set(state->live, state->preset,
		                (struct live_timing){
					due_ns, due_ns ? live_timing_frame_at(state->live, due_ns) : 0, 0 });
}

static void obey_due(struct osc_service *service, int64_t now_ns, int64_t wall_ns)
{
	/* The wall clock may have been set back. */
	if (service->ahead_until_ns > wall_ns + OSC_AHEAD_MAX_NS / 4)
		service->ahead_until_ns = 0;
	while (!is_loading(service)) {
		struct queued_bundle *next =
			bundle_queue_take(&service->held, service->ahead_until_ns ? wall_ns : INT64_MAX);
		const bool is_tagged = !next && next_start_ns(service) <= wall_ns;

		if (is_tagged) {
			next = bundle_queue_take(&service->queue, INT64_MAX);
			service->ahead_until_ns = MAX(service->ahead_until_ns, next->due_ns);
		}
		set_due(service, is_tagged ? next->due_ns - wall_ns + now_ns : 0);
		if (!next)
			return;
		obey(service, (struct osc_packet){ next->bytes, next->size }, &next->peer,
		     is_tagged ? MAX(next->due_ns, wall_ns) : wall_ns);
		free(next);
	}
}

int64_t osc_service_advance(struct osc_service *service, int64_t now_ns, int64_t wall_ns)
{
	obey_due(service, now_ns, wall_ns);
	if (now_ns >= service->next_feedback_ns) {
		service->next_feedback_ns = now_ns + FEEDBACK_INTERVAL_NS;
		control_state_update_meters(service->controls, now_ns);
		feedback_send(&service->feedback, service->controls);
		snapshots_expire(&service->snapshots, SNAPSHOT_IDLE_NS);
	}

	int64_t wait_ns = service->next_feedback_ns - now_ns;

	if (is_loading(service))
		return MIN(wait_ns, LOADER_POLL_NS);
	if (service->controls->next_preset.preset)
		wait_ns = MIN(wait_ns, BAR_POLL_NS);
	if (service->held.first)
		wait_ns = MIN(wait_ns, service->held.first->due_ns - wall_ns);
	return service->queue.first ? CLAMP(next_start_ns(service) - wall_ns, 0, wait_ns) : wait_ns;
}

void osc_service_destroy(struct osc_service *service)
{
	bundle_queue_clear(&service->queue);
	bundle_queue_clear(&service->held);
	snapshots_expire(&service->snapshots, 0);
}
