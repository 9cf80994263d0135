/* A standard MIDI file of format 1, at one tempo. */
#pragma once

#include "base/text.h"

#include <stdint.h>

struct smf_event {
	int64_t ns;
	uint16_t track; /* an index into the names */
	uint8_t message[3];
};

struct smf {
	float bpm;
	int beats;         /* in a bar */
	int64_t length_ns; /* the least */
	const struct text *names;
	size_t n_tracks;
	const struct smf_event *events; /* by track, and then by time */
	size_t n_events;
};

/* A track for the tempo comes before the named ones. The caller checks the stream. */
void smf_write(const struct smf *smf, FILE *out);
