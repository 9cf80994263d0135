#include "server/commands/midi_service.h"

#include "base/random.h"
#include "base/report.h"
#include "patch/file/preset_path.h"
#include "patch/preset/bindings_edit.h"
#include "server/commands/midi_target.h"
#include "server/commands/osc_dispatch.h"
#include "server/commands/osc_midi.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* The process callback cannot wake this thread, so it polls: often, while anybody is playing. */
#define TURN_INTERVAL_NS (5 * NS_PER_MS)
#define ACTIVE_NS (30 * NS_PER_S)
#define TURN_NS NS_PER_MS
/* OSC waits while a preset is loaded or saved. */
#define COMMAND_INTERVAL_NS (250 * NS_PER_MS)
#define REPORT_INTERVAL_NS (5 * NS_PER_S)
/* One step of a controller. */
#define TAKEOVER_TOLERANCE 0.008F
#define LOAD_PREFIX "/preset/load/"

enum { BEND_MAX = (1 << 14) - 1 };

static struct midi_source *state_of(struct midi_service *service, struct binding_source source)
{
	return &service->source[source.kind * MIDI_KEYS + midi_key(source.channel, source.number)];
}

static const struct bindings *bindings_of(const struct midi_service *service)
{
	return &service->controls->state->preset->bindings;
}

static void mark_bound(struct midi_service *service, bool is_bound)
{
	const struct bindings *bindings = bindings_of(service);

	for (size_t i = 0; i < bindings->length; i++) {
		struct midi_source *state = state_of(service, bindings->binding[i].source);

		state->is_bound = is_bound;
		state->is_command = is_bound && osc_is_button(bindings->binding[i].address);
	}
}

/* Returns false for a message that does nothing. */
static bool decode(struct midi_message message, struct binding_source *source, float *position)
{
	*source = (struct binding_source){ BINDING_CC, message.status % MIDI_CHANNELS, message.data[0] };
	*position = knob_position_of(message.data[1], MIDI_VALUE_MAX);
	switch (message.status & MIDI_STATUS_MASK) {
	case MIDI_CONTROL:
		return message.data[0] <= MIDI_CC_MAX;
	case MIDI_NOTE_ON:
		source->kind = BINDING_NOTE;
		return message.data[1];
	case MIDI_BEND:
		*source = (struct binding_source){ BINDING_BEND, source->channel, 0 };
		*position = knob_position_of(message.data[0] | (unsigned)message.data[1] << 7, BEND_MAX);
		return true;
	case MIDI_PROGRAM:
		source->kind = BINDING_PROGRAM;
		*position = 1;
		return true;
	default:
		return false;
	}
}

static bool is_button(struct binding_source source)
{
	return source.kind == BINDING_NOTE || source.kind == BINDING_PROGRAM;
}

static void take_message(struct midi_service *service, struct midi_message message)
{
	struct binding_source source;
	float position;

	if (!decode(message, &source, &position))
		return;

	struct midi_source *state = state_of(service, source);
	const bool is_learnt = osc_midi_would_learn(&service->controls->learn, source);

	if (is_learnt) {
		mark_bound(service, false);
		osc_midi_learn_source(service->controls, source);
		mark_bound(service, true);
	}
	(is_button(source) ? knob_press : knob_move)(&state->knob, position);

	const bool is_command = state->is_bound ? state->is_command : source.kind == BINDING_PROGRAM;

	if (is_command && !is_learnt && state->knob.n_presses)
		service->command = (struct command_press){ true, source };
	if (is_command || is_learnt || !state->is_bound)
		knob_settle(&state->knob);
	service->has_moves |= state->knob.has_moved;
}

static void take_messages(struct midi_service *service, int64_t now_ns)
{
	struct ring *messages = &service->controls->state->live->midi_in.messages;
	size_t n = ring_length(messages);
	struct midi_message message;

	if (!n)
		return;
	service->active_until_ns = now_ns + ACTIVE_NS;
	mark_bound(service, true);
	for (; n && ring_read(messages, &message); n--)
		take_message(service, message);
	mark_bound(service, false);
}

static void complain(struct midi_service *service, struct binding_source source,
                     const struct problem *problem)
{
	struct midi_learn *learn = &service->controls->learn;
	char text[BINDING_SOURCE_TEXT_SIZE];

	binding_source_format(source, text);
	if (!midi_learn_is_waiting(learn))
		snprintf(learn->status, sizeof(learn->status), "%s: %.*s", text,
		         (int)text_shorten(text_of(problem->text), BINDING_ADDRESS_MAX).length,
		         problem->text);
	if (clock_now_ns() < service->next_report_ns)
		return;
	service->next_report_ns = clock_now_ns() + REPORT_INTERVAL_NS;
	report("MIDI %s: %s", text, problem->text);
}

static void finish_command(void *context, int error, struct problem *problem)
{
	struct midi_service *service = context;

	service->next_command_ns = clock_now_ns() + COMMAND_INTERVAL_NS;
	if (error)
		complain(service, service->last_command, problem);
}

static int set(struct midi_service *service, const char *address, float value, struct problem *problem)
{
	static const struct osc_peer nobody = { .fd = -1, .endpoint.v4.sin_family = AF_INET };

	return midi_target_set(address, value,
	                       (struct osc_request){ .controls = service->controls,
	                                             .feedback = service->feedback,
	                                             .is_from_tool = true,
	                                             .peer = &nobody,
	                                             .problem = problem,
	                                             .on_loaded = { finish_command, service } });
}

/* A choice that is refused, as a free slot is, is passed over. */
static int step_chooser(struct midi_service *service, const struct midi_target *target, unsigned n_steps,
                        struct problem *problem)
{
	const unsigned n = (unsigned)target->n_choices;
	const unsigned next = (unsigned)(target->value + 1) + n_steps - 1;
	int error = -ENOENT;

	for (unsigned i = 0; error && i < n; i++)
		error = set(service, target->address, (float)((next + i) % n), problem);
	return error;
}

static float share_of(const struct midi_target *target)
{
	return target->n_choices ? (MAX(target->value, 0) + 0.5F) / (float)target->n_choices : target->value;
}

/* Sets a fader or a chooser, each choice having an equal part of the travel. */
static int turn(struct midi_service *service, struct midi_target *target, struct knob *knob,
                struct problem *problem)
{
	const float n = (float)target->n_choices;
	const float tolerance = n > 0 ? 0.5F / n : TAKEOVER_TOLERANCE;
	const float value = n > 0 ? MIN(floorf(knob->position * n), n - 1) : knob->position;
	const struct midi_target before = *target;

	if (!knob_takes_over(knob, share_of(target), tolerance))
		return 0;

	const int error = value == target->value ? 0 : set(service, target->address, value, problem);

	/* The control may have rounded it. */
	midi_target_find(target, service->controls, text_of(before.address), &(struct problem){ 0 });
	knob->left_at = share_of(target);
	return error;
}

static int obey(struct midi_service *service, const struct binding *binding, struct midi_source *state,
                struct problem *problem)
{
	const uint32_t hash = (uint32_t)random_hash(0, binding->address, strlen(binding->address));
	const bool is_key = is_button(binding->source);
	struct knob *knob = &state->knob;
	struct midi_target target;
	const int error = midi_target_find(&target, service->controls, text_of(binding->address), problem);

	knob->is_in_control &= hash == state->address_hash;
	state->address_hash = hash;
	if (error || target.is_command)
		return error;
	if (target.form == CONTROL_TRIGGER)
		return knob->n_presses ? set(service, target.address, 1, problem) : 0;
	if (target.form == CONTROL_SWITCH && is_key)
		return knob->n_presses % 2 ? set(service, target.address, 1 - target.value, problem) : 0;
	if (target.form == CONTROL_SWITCH)
		return knob->has_crossed ? set(service, target.address, roundf(knob->position), problem) : 0;
	if (!is_key)
		return turn(service, &target, knob, problem);
	return target.form == CONTROL_CHOOSER ? step_chooser(service, &target, knob->n_presses, problem)
	                                      : set(service, target.address, knob->position, problem);
}

/* They take turns, so that a restless one cannot keep the others waiting. */
static void obey_moves(struct midi_service *service, int64_t until_ns)
{
	const struct bindings *bindings = bindings_of(service);
	struct problem problem;

	for (size_t n = bindings->length; n; n--) {
		const struct binding *binding = &bindings->binding[service->turn++ % bindings->length];
		struct midi_source *state = state_of(service, binding->source);

		if (!state->knob.has_moved)
			continue;
		if (obey(service, binding, state, &problem))
			complain(service, binding->source, &problem);
		knob_settle(&state->knob);
		if (clock_now_ns() >= until_ns)
			return;
	}
	service->has_moves = false;
}

struct numbered_preset {
	unsigned long number;
	char address[sizeof(LOAD_PREFIX) + NAME_MAX];
};

static void match_number(void *context, const char *name)
{
	struct numbered_preset *wanted = context;
	char *end;

	if (!*wanted->address && isdigit((unsigned char)*name) && strtoul(name, &end, 10) == wanted->number &&
	    strchr("-_ ", *end))
		snprintf(wanted->address, sizeof(wanted->address), LOAD_PREFIX "%s", name);
}

static int run_command(struct midi_service *service, struct binding_source source, struct problem *problem)
{
	const struct binding *binding = bindings_find(bindings_of(service), source);
	struct numbered_preset preset = { .number = source.number };

	/* It may have been bound anew while it waited. */
	if (binding || source.kind != BINDING_PROGRAM)
		return binding && osc_is_button(binding->address) ? set(service, binding->address, 1, problem)
		                                                  : 0;
	preset_path_list(match_number, &preset);
	if (*preset.address)
		return set(service, preset.address, 1, problem);
	return problem_set(problem, -ENOENT, "it is not bound, and no preset has a name like %d-night",
	                   source.number);
}

int64_t midi_service_advance(struct midi_service *service, int64_t now_ns)
{
	struct control_state *controls = service->controls;
	struct problem problem;

	if (now_ns < service->next_turn_ns)
		return service->next_turn_ns - now_ns;
	if (controls->loader.is_busy)
		return TURN_INTERVAL_NS;
	osc_midi_expire(controls, now_ns);
	take_messages(service, now_ns);
	if (service->has_moves)
		obey_moves(service, clock_now_ns() + TURN_NS);
	if (service->command.is_waiting && now_ns >= service->next_command_ns) {
		service->command.is_waiting = false;
		service->last_command = service->command.source;
		finish_command(service, run_command(service, service->last_command, &problem), &problem);
	}
	if (now_ns >= service->active_until_ns)
		return INT64_MAX;
	service->next_turn_ns = now_ns + TURN_INTERVAL_NS;
	return TURN_INTERVAL_NS;
}
