#include "server/commands/osc_service.h"

#include "server/commands/osc_dispatch.h"

#include <stdlib.h>

#define FEEDBACK_INTERVAL_NS (50 * NS_PER_MS)
#define SNAPSHOT_IDLE_NS (10 * NS_PER_S)
#define LOADER_POLL_NS NS_PER_MS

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

void osc_service_receive(struct osc_service *service, struct osc_packet packet, const struct osc_peer *peer,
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

int64_t osc_service_advance(struct osc_service *service, int64_t now_ns, int64_t wall_ns)
{
	for (struct queued_bundle *due;
	     !is_loading(service) && (due = bundle_queue_take(&service->queue, wall_ns)); free(due))
		osc_service_receive(service, (struct osc_packet){ due->bytes, due->size }, &due->peer,
		                    wall_ns);
	if (now_ns >= service->next_feedback_ns) {
		service->next_feedback_ns = now_ns + FEEDBACK_INTERVAL_NS;
		control_state_update_meters(service->controls, now_ns);
		feedback_send(&service->feedback, service->controls);
		snapshots_expire(&service->snapshots, SNAPSHOT_IDLE_NS);
	}

	const int64_t wait_ns = service->next_feedback_ns - now_ns;

	if (is_loading(service))
		return MIN(wait_ns, LOADER_POLL_NS);
	return service->queue.first ? MIN(wait_ns, service->queue.first->due_ns - wall_ns) : wait_ns;
}

void osc_service_destroy(struct osc_service *service)
{
	bundle_queue_clear(&service->queue);
	snapshots_expire(&service->snapshots, 0);
}
