/* Observations in, cues out: finds the cog's rule and its voice. One thread at a time. */
#pragma once

#include "insight/insight.h"
#include "patch/preset/preset.h"
#include "patch/route/cue_budget.h"
#include "patch/route/midi_notes.h"

/* Called when a cog is first tracked, and for every event of one that there is no room to track. */
typedef void router_newcomer(void *context, struct text type, int effect);

struct router_output {
	cue_sink *sink;
	router_newcomer *newcomer; /* or NULL */
	void *context;
	midi_note_sink *note_sink; /* or NULL, for no MIDI */
};

struct router;

/* Borrows the preset. NULL without memory. */
struct router *router_new(const struct preset *preset, const struct router_output *output);
void router_free(struct router *router);

/* Borrows the name of the host whose sources sit in the middle. Call it before any events. */
void router_set_home(struct router *router, const char *host);

/* Call it when the preset has changed. */
void router_remap(struct router *router);

/* Borrows another preset instead. */
void router_follow(struct router *router, const struct preset *preset);

/* now_ns is on the events' clock. Returns how many of the events are meant to make no sound;
 * the rest reach the sink, by the next flush. */
uint64_t router_play(struct router *router, const struct observation *observation, int64_t now_ns);
void router_flush(struct router *router);

/* Brings the cogs behind the insight's open incidents forward. Call it after insight_advance(). */
void router_follow_incidents(struct router *router, const struct insight *insight, int64_t now_ns);

/* Whether any event has gone to a MIDI controller. Until then all are at 0. */
bool router_has_controllers(const struct router *router);

/* The value that each MIDI controller should have now. */
void router_controllers(const struct router *router, int64_t now_ns, uint8_t value[MIDI_KEYS]);

/* What a tracked cog's next event will get. */
struct mapping router_mapping(const struct router *router, const struct cog *cog);

/* The unit that the rules give the cog. */
enum unit router_unit(const struct router *router, const struct cog *cog);
