/* Which MIDI message moves which control: a preset's [midi] section. Plain data. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { BINDINGS_MAX = 256, BINDING_ADDRESS_MAX = 127 };

enum binding_kind { BINDING_CC, BINDING_NOTE, BINDING_BEND, BINDING_PROGRAM, N_BINDING_KINDS };

/* A knob, key, wheel or program button. */
struct binding_source {
	uint8_t kind;
	uint8_t channel; /* from 0 */
	uint8_t number;  /* 0 for a pitch bend */
};

/* No two have the same source. */
struct bindings {
	size_t length;
	struct binding {
		struct binding_source source;
		char address[BINDING_ADDRESS_MAX + 1]; /* OSC's; what it names may be absent for now */
	} binding[BINDINGS_MAX];
};
