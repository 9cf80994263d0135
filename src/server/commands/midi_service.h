/* Obeys the MIDI input. Messages only move knobs, which costs next to nothing; each bound knob is then obeyed
 * once, however often it has moved. All are [control]. */
#pragma once

#include "engine/midi.h"
#include "server/control/feedback.h"
#include "server/control/knob.h"

enum { MIDI_SOURCES = N_BINDING_KINDS * MIDI_KEYS };

/* Starts as zeros, but for the first two. */
struct midi_service {
	struct control_state *controls;
	struct feedback *feedback;
	struct midi_source {
		struct knob knob;
		uint32_t address_hash;     /* of what it last moved */
		bool is_bound, is_command; /* only while messages are read */
	} source[MIDI_SOURCES];
	size_t turn; /* the binding that is to be obeyed next */
	bool has_moves;
	struct command_press {
		bool is_waiting; /* only the latest does */
		struct binding_source source;
	} command;
	struct binding_source last_command;
	int64_t next_turn_ns, next_command_ns, next_report_ns, active_until_ns;
};

/* Takes about a millisecond at most, and returns how long until the next call. While a preset loads, messages
 * wait for it. */
int64_t midi_service_advance(struct midi_service *service, int64_t now_ns);
