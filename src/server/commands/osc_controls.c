/* Setting and reading controls, and subscribing to them. */
#include "osc/pattern.h"
#include "server/commands/osc_request.h"
#include "server/control/control_units.h"
#include "server/control/feedback.h"

#include <errno.h>
#include <math.h>

/* A controller's fader may overshoot by its rounding. */
#define FADER_SLACK 0.001

struct setting {
	const struct osc_request *request;
	bool is_pattern, remaps;
	int error, n_obeyed;
};

static int convert_number(const struct control *control, double number, struct control_value *value,
                          struct problem *problem)
{
	if (control->form == CONTROL_FADER && (number < -FADER_SLACK || number > 1 + FADER_SLACK))
		return problem_set(problem, -ERANGE, "it takes a number from 0 to 1, not %g", number);
	if (control->form == CONTROL_CHOOSER && (number < 0 || fabs(number - round(number)) > FADER_SLACK))
		return problem_set(problem, -ERANGE, "it takes an index from 0, not %g", number);
	if (control->form == CONTROL_FADER)
		number = CLAMP(number, 0, 1);
	else if (control->form == CONTROL_CHOOSER)
		number = round(number);
	else if (control->form != CONTROL_DECIBELS)
		number = number != 0;
	*value = control_number((float)CLAMP(number, -1e9, 1e9));
	return 0;
}

static int convert(const struct control_place *place, const struct osc_message *message,
                   struct control_value *value, struct problem *problem)
{
	const struct control *control = place->control;
	const bool has_unit = control->form == CONTROL_FADER || control->form == CONTROL_DECIBELS;
	const bool takes_string = control->form == CONTROL_CHOOSER || control->form == CONTROL_STRING;
	struct text quantity;
	double number = 1;

	if (!control->write)
		return problem_set(problem, -EPERM, "it can only be read");
	if (control->form == CONTROL_TRIGGER && !message->n_arguments)
		return convert_number(control, number, value, problem);
	if (message->n_arguments == 1 && takes_string && osc_message_string(message, 0, &value->string))
		return 0;
	if (message->n_arguments == 1 && has_unit && osc_message_string(message, 0, &quantity)) {
		const int error = control_parse_quantity(place, quantity, &number, problem);

		return error ? error : convert_number(control, number, value, problem);
	}
	if (control->form == CONTROL_STRING)
		return problem_set(problem, -EINVAL, "it takes one string");
	if (message->n_arguments != 1 || !osc_message_number(message, 0, &number))
		return problem_set(problem, -EINVAL, "it takes one finite number");
	return convert_number(control, number, value, problem);
}

static void set(const struct control_place *place, void *context)
{
	struct setting *setting = context;
	const struct osc_request *request = setting->request;
	struct control_value value = { 0 };
	int error = convert(place, request->message, &value, request->problem);

	if (!error && (place->control->form != CONTROL_TRIGGER || value.number != 0)) {
		server_state_lock_to_edit(place->controls->state);
		error = place->control->write(place, value, request->problem);
		if (place->control->remaps)
			router_remap(place->controls->state->router);
		server_state_unlock(place->controls->state);
		setting->remaps |= place->control->remaps;
	}
	/* Whoever sends a pattern still has to learn which controls it moved. */
	if (!setting->is_pattern && !request->is_from_tool && place->control->write)
		feedback_note(request->feedback, request->peer, place, !error);
	setting->n_obeyed += !error;
	if (error)
		setting->error = error;
}

static int explain_unknown(const struct osc_request *request)
{
	struct text rest = text_of(request->message->address);
	struct text group;
	struct text name;

	if (osc_take_part(&rest, &group) && text_equal(group, text_of("effect")) &&
	    osc_take_part(&rest, &name) && !osc_has_wildcard(name) &&
	    preset_find_effect(request->controls->state->preset, name, request->problem) < 0)
		return -ENOENT;
	return problem_set(request->problem, -ENOENT, "there is no such address");
}

int osc_set(const struct osc_request *request)
{
	const struct text address = text_of(request->message->address);
	struct setting setting = { .request = request, .is_pattern = osc_has_wildcard(address) };

	control_walk(request->controls, address, set, &setting);
	if (setting.n_obeyed)
		return setting.remaps ? control_state_follow(request->controls, request->problem) : 0;
	return setting.error ? setting.error : explain_unknown(request);
}

static void add_pair(const struct control_place *place, void *reply)
{
	if (place->control->read) {
		lo_message_add_string(reply, place->address);
		feedback_add_value(reply, place, place->control->read(place));
	}
}

static void add_described(const struct control_place *place, void *reply)
{
	char text[CONTROL_TEXT_SIZE];

	if (place->control->read) {
		lo_message_add_string(reply, place->address);
		lo_message_add_string(reply, control_describe(place, text));
	}
}

static int answer_values(const struct osc_request *request, const char *address,
                         void (*add)(const struct control_place *place, void *reply))
{
	struct text pattern = text_of("");

	if (request->message->n_arguments > 1 ||
	    (request->message->n_arguments && !osc_message_string(request->message, 0, &pattern)))
		return problem_set(request->problem, -EINVAL, "it takes an address pattern, or nothing");

	const int error = osc_check_pattern(pattern, request->problem);

	if (error)
		return error;

	lo_message reply = lo_message_new();

	if (!reply)
		return problem_set(request->problem, -ENOMEM, "out of memory");
	control_walk(request->controls, pattern, add, reply);
	if (lo_message_get_argc(reply)) {
		osc_peer_send(request->peer, address, reply);
		return 0;
	}
	lo_message_free(reply);
	return problem_set(request->problem, -ENOENT, "no control has that address");
}

int osc_get(const struct osc_request *request)
{
	return answer_values(request, "/get", add_pair);
}

int osc_get_text(const struct osc_request *request)
{
	return answer_values(request, "/get/text", add_described);
}

int osc_subscribe(const struct osc_request *request)
{
	double number = 1;

	if (request->message->n_arguments > 1 ||
	    (request->message->n_arguments && !osc_message_number(request->message, 0, &number)) ||
	    number < 0 || number > UINT16_MAX || (number > 1 && number != floor(number)))
		return problem_set(request->problem, -EINVAL, "it takes a port, or a trigger");
	if (number == 0)
		return 0;

	const uint16_t usual =
		request->reply_port ? request->reply_port : endpoint_port(&request->peer->endpoint);
	const uint16_t port = number > 1 ? (uint16_t)number : usual;

	feedback_resend_all(
		feedback_subscribe(request->feedback, request->peer, port, port == request->reply_port));
	return 0;
}

int osc_unsubscribe(const struct osc_request *request)
{
	const int press = osc_press(request);

	if (press > 0)
		feedback_unsubscribe(request->feedback, request->peer);
	return MIN(press, 0);
}
