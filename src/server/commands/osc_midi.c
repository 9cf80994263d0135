#include "server/commands/osc_midi.h"

#include "base/report.h"
#include "base/words.h"
#include "patch/file/preset_path.h"
#include "patch/preset/bindings_edit.h"
#include "server/commands/midi_target.h"

#include <errno.h>

/* Or a learn that was left open would catch a stray note in the middle of a show. */
#define LEARN_PATIENCE_NS (60 * NS_PER_S)

/* They come before a program change. */
enum { CC_BANK = 0, CC_BANK_FINE = 32 };

static void wait_for(struct midi_learn *learn, enum learn_touch touch, const struct midi_target *target)
{
	*learn = (struct midi_learn){ .touch = touch, .until_ns = clock_now_ns() + LEARN_PATIENCE_NS };
	if (!target) {
		snprintf(learn->status, sizeof(learn->status), "touch the control to %s",
		         touch == TOUCH_LEARNS ? "learn" : "forget");
		return;
	}
	learn->is_fader = target->form == CONTROL_FADER;
	memcpy(learn->address, target->address, sizeof(learn->address));
	snprintf(learn->status, sizeof(learn->status), "move a MIDI control for %s", target->address);
}

/* A mistyped name should show now, and not when the button is pressed. */
static int find_existing(struct midi_target *target, struct control_state *controls, struct text address,
                         struct problem *problem)
{
	char name[PRESET_NAME_MAX + 1], path[PATH_MAX];
	int error = midi_target_find(target, controls, address, problem);

	if (error || !target->is_command || !text_starts(address, "/preset/"))
		return error;
	error = preset_name_check(name, text_of(strchr(target->address + strlen("/preset/"), '/') + 1),
	                          problem);
	return error || text_starts(address, "/preset/save/") ? error : preset_path_find(path, name, problem);
}

int osc_midi_learn(const struct osc_request *request)
{
	struct midi_target target;
	struct text address;

	if (request->message->n_arguments != 1 || !osc_message_string(request->message, 0, &address)) {
		const int press = osc_press(request);

		if (press > 0)
			wait_for(&request->controls->learn, TOUCH_LEARNS, NULL);
		return MIN(press, 0);
	}

	const int error = find_existing(&target, request->controls, address, request->problem);

	if (!error)
		wait_for(&request->controls->learn, TOUCH_IGNORED, &target);
	return error;
}

int osc_midi_cancel(const struct osc_request *request)
{
	const int press = osc_press(request);

	if (press > 0)
		request->controls->learn = (struct midi_learn){ 0 };
	return MIN(press, 0);
}

int osc_midi_bind(const struct osc_request *request)
{
	struct server_state *state = request->controls->state;
	struct text source, address;
	struct midi_target target;

	if (request->message->n_arguments != 2 || !osc_message_string(request->message, 0, &source) ||
	    !osc_message_string(request->message, 1, &address))
		return problem_set(request->problem, -EINVAL,
		                   "it takes two strings: a MIDI message, such as \"cc 7\", and an address");

	int error = find_existing(&target, request->controls, address, request->problem);

	if (error)
		return error;
	server_state_lock_to_edit(state);
	error = bindings_parse(&state->preset->bindings, source, text_of(target.address), request->problem);
	server_state_unlock(state);
	return error;
}

/* Returns how many went. */
static size_t forget_address(struct control_state *controls, struct text address)
{
	struct bindings *bindings = &controls->state->preset->bindings;
	struct midi_target target;
	const bool exists = !midi_target_find(&target, controls, address, &(struct problem){ 0 });

	server_state_lock_to_edit(controls->state);

	size_t n_gone = bindings_remove_address(bindings, address);

	if (exists)
		n_gone += bindings_remove_address(bindings, text_of(target.address));
	server_state_unlock(controls->state);
	return n_gone;
}

static int forget(struct control_state *controls, struct text what, struct problem *problem)
{
	struct bindings *bindings = &controls->state->preset->bindings;
	const bool is_all = word_is(what, "all");
	struct binding_source source = { 0 };
	bool has_found = is_all;

	if (text_starts(what, "/")) {
		has_found = forget_address(controls, what);
	} else if (!is_all && binding_source_parse(&source, what, problem)) {
		return -EINVAL;
	} else {
		server_state_lock_to_edit(controls->state);
		if (is_all)
			bindings->length = 0;
		else
			has_found = bindings_remove_source(bindings, source);
		server_state_unlock(controls->state);
	}
	if (has_found)
		return 0;

	char text[BINDING_SOURCE_TEXT_SIZE];

	/* With its channel: the same number may be bound on another. */
	if (!text_starts(what, "/"))
		what = text_of(binding_source_format(source, text));
	return problem_set(problem, -ENOENT, "%.*s is not bound", WORD_QUOTED(what));
}

int osc_midi_forget(const struct osc_request *request)
{
	struct text what;

	if (request->message->n_arguments == 1 && osc_message_string(request->message, 0, &what))
		return forget(request->controls, what, request->problem);

	const int press = osc_press(request);

	if (press > 0)
		wait_for(&request->controls->learn, TOUCH_FORGETS, NULL);
	return MIN(press, 0);
}

int osc_midi_bindings(const struct osc_request *request)
{
	const struct bindings *bindings = &request->controls->state->preset->bindings;
	char source[BINDING_SOURCE_TEXT_SIZE];
	lo_message reply = lo_message_new();

	if (!reply)
		return problem_set(request->problem, -ENOMEM, "out of memory");
	for (size_t i = 0; i < bindings->length; i++) {
		lo_message_add_string(reply, binding_source_format(bindings->binding[i].source, source));
		lo_message_add_string(reply, bindings->binding[i].address);
	}
	osc_peer_send(request->peer, "/midi/bindings", reply);
	return 0;
}

void osc_midi_note_touch(struct control_state *controls, const char *address)
{
	struct midi_learn *learn = &controls->learn;
	struct midi_target target;

	if (learn->touch == TOUCH_IGNORED ||
	    midi_target_find(&target, controls, text_of(address), &(struct problem){ 0 }))
		return;
	/* Another touch corrects a slip of the finger. */
	if (learn->touch == TOUCH_LEARNS) {
		wait_for(learn, TOUCH_LEARNS, &target);
		return;
	}
	*learn = (struct midi_learn){ 0 };
	snprintf(learn->status, sizeof(learn->status), "%s %s", target.address,
	         forget_address(controls, text_of(address)) ? "is forgotten" : "is not bound");
}

bool osc_midi_would_learn(const struct midi_learn *learn, struct binding_source source)
{
	if (!*learn->address)
		return false;
	if (source.kind == BINDING_CC && (source.number == CC_BANK || source.number == CC_BANK_FINE))
		return learn->is_fader;
	return source.kind != BINDING_PROGRAM || !learn->is_fader;
}

void osc_midi_learn_source(struct control_state *controls, struct binding_source source)
{
	struct bindings *bindings = &controls->state->preset->bindings;
	const struct midi_learn asked = controls->learn;
	struct midi_learn *learn = &controls->learn;
	char text[BINDING_SOURCE_TEXT_SIZE];
	struct problem problem;

	server_state_lock_to_edit(controls->state);
	bindings_remove_address(bindings, text_of(asked.address));

	const int error = bindings_set(bindings, source, text_of(asked.address), &problem);

	server_state_unlock(controls->state);
	*learn = (struct midi_learn){ 0 };
	if (error)
		snprintf(learn->status, sizeof(learn->status), "%.150s", problem.text);
	else
		snprintf(learn->status, sizeof(learn->status), "%s = %s", binding_source_format(source, text),
		         asked.address);
	report("MIDI learn: %s", learn->status);
}

void osc_midi_expire(struct control_state *controls, int64_t now_ns)
{
	if (midi_learn_is_waiting(&controls->learn) && now_ns >= controls->learn.until_ns)
		controls->learn = (struct midi_learn){ .status = "gave up waiting after a minute" };
}
