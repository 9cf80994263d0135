#include "server/commands/osc_service.h"

#include "server/commands/osc_dispatch.h"

#include <stdlib.h>

#define FEEDBACK_INTERVAL_NS (50 * NS_PER_MS)

/* So that one datagram cannot draw a flood. */
enum { ERRORS_MAX = 8 };

/* One datagram on its way through. */
struct visit {
	struct osc_service *service;
	const struct osc_peer *peer;
	int64_t wall_ns;
	bool is_from_tool;
	int n_errors;
	struct problem problem;
};

static void refuse(struct visit *visit)
{
	if (visit->n_errors++ < ERRORS_MAX)
		feedback_send_error(&visit->service->feedback, visit->peer, visit->problem.text);
}

static int obey(struct visit *visit, const struct osc_message *message)
{
	struct osc_service *service = visit->service;
	const struct osc_request request = {
		.controls = service->controls,
		.feedback = &service->feedback,
		.reply_port = service->reply_port,
		.message = message,
		.peer = visit->peer,
		.is_from_tool = visit->is_from_tool,
		.problem = &visit->problem,
	};
	const int error = osc_dispatch(&request);

	if (error)
		return problem_prefix(&visit->problem, error, "%.80s: ", message->address);
	feedback_hear(&service->feedback, visit->peer);
	if (service->reply_port && strcmp(message->address, "/unsubscribe") != 0)
		feedback_subscribe(&service->feedback, visit->peer, service->reply_port, true);
	return 0;
}

static void take_message(struct visit *visit, struct osc_packet packet)
{
	struct osc_message message;
	int error = osc_message_decode(&message, packet.bytes, packet.size, &visit->problem);

	if (!error && !osc_is_answer(&message))
		error = obey(visit, &message);
	osc_message_release(&message);
	if (error)
		refuse(visit);
}

static bool holds_sync(struct osc_packet bundle)
{
	for (struct osc_packet element = { 0 }; osc_bundle_next(bundle, &element);)
		if (element.size >= sizeof("/sync") && !memcmp(element.bytes, "/sync", sizeof("/sync")))
			return true;
	return false;
}

static void take(struct visit *visit, struct osc_packet packet);

static void take_elements(struct visit *visit, struct osc_packet bundle)
{
	visit->is_from_tool |= holds_sync(bundle);
	for (struct osc_packet element = { 0 }; osc_bundle_next(bundle, &element);)
		take(visit, element);
}

static void take(struct visit *visit, struct osc_packet packet)
{
	if (!osc_is_bundle(packet)) {
		take_message(visit, packet);
		return;
	}

	const int64_t wait_ns = osc_bundle_wait_ns(packet, visit->wall_ns);

	if (!wait_ns)
		take_elements(visit, packet);
	else if (bundle_queue_add(&visit->service->queue, visit->wall_ns + wait_ns, packet, visit->peer,
	                          &visit->problem))
		refuse(visit);
}

void osc_service_receive(struct osc_service *service, struct osc_packet packet, const struct osc_peer *peer,
                         int64_t wall_ns)
{
	struct visit visit = { .service = service, .peer = peer, .wall_ns = wall_ns };

	if (osc_is_bundle(packet) && osc_bundle_check(packet, wall_ns, &visit.problem))
		refuse(&visit);
	else
		take(&visit, packet);
}

int64_t osc_service_advance(struct osc_service *service, int64_t now_ns, int64_t wall_ns)
{
	for (struct queued_bundle *due; (due = bundle_queue_take(&service->queue, wall_ns)); free(due))
		take_elements(&(struct visit){ .service = service, .peer = &due->peer, .wall_ns = wall_ns },
		              (struct osc_packet){ due->bytes, due->size });
	if (now_ns >= service->next_feedback_ns) {
		service->next_feedback_ns = now_ns + FEEDBACK_INTERVAL_NS;
		control_state_update_meters(service->controls, now_ns);
		feedback_send(&service->feedback, service->controls);
	}

	const int64_t wait_ns = service->next_feedback_ns - now_ns;

	return service->queue.first ? MIN(wait_ns, service->queue.first->due_ns - wall_ns) : wait_ns;
}

void osc_service_destroy(struct osc_service *service)
{
	bundle_queue_clear(&service->queue);
}
