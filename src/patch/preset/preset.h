/* A preset is the whole state of a mix: the master, the effects and the rules. It is plain data, but for the
 * samples that it holds: copy or remove an effect with preset_effect_assign(). */
#pragma once

#include "dsp/effect.h"
#include "engine/capacity.h"
#include "patch/preset/bindings.h"
#include "patch/preset/preset_time.h"
#include "patch/preset/rules.h"
#include "patch/preset/strip.h"
#include "wire/events.h"

enum { EFFECT_NAME_MAX = 42, ROUTE_MAX = 319 };

/* What has a route, besides the effects. A MIDI port has only the first side. */
enum bus_route { ROUTE_MASTER, ROUTE_ROOM, ROUTE_MIDI_OUT, ROUTE_MIDI_IN, N_BUS_ROUTES };

struct preset_room {
	float db, decay_s;
	bool mute, is_off_master;
};

struct preset_master {
	float db;
	bool mute;
	char route[N_BUS_ROUTES][2][ROUTE_MAX + 1]; /* as an effect's */
	int root, scale;                            /* indices into tuning_roots and tuning_scales */
	bool tuned;                                 /* whether steady tones keep to that key */
	float habituate;                            /* how many decibels a steady cog sinks */
	float spread;                               /* how far apart the sources sit, from 0 to 1 */
	struct preset_time time;
	struct preset_room room;

	float tail;  /* how many decibels a slow tail is above its cog; 0 is off */
	float focus; /* how many decibels the cogs behind an incident gain, and the rest lose */
};

struct preset_effect {
	const struct effect_kind *kind; /* NULL for a free slot */
	char name[EFFECT_NAME_MAX + 1];
	float db;
	float pan;   /* 0 is left, 0.5 centre */
	float send;  /* the share of its stem that goes to the room */
	float width; /* how far its sounds scatter around that, from 0 to 1 */
	bool mute, solo;
	bool is_off_master; /* it is only on its own ports */
	struct grid_setting grid;
	float param[EFFECT_PARAMS_MAX]; /* in their units */
	char route[2][ROUTE_MAX + 1];   /* the JACK ports for its left and right; empty for none */
	const struct sample *sample;    /* held, if the kind needs one; sample_path() is its file */
};

struct preset {
	struct preset_master master;
	struct preset_effect effect[EFFECTS_MAX];
	struct rules rules;
	struct strip strip[STRIPS_MAX];
	struct bindings bindings;
};

/* One effect of each kind that needs no file, named after it, and no rules. NULL without memory. */
struct preset *preset_new(void);
void preset_free(struct preset *preset);

/* Returns 0 if an effect may have that name, or -EINVAL. */
int preset_check_effect_name(struct text name, struct problem *problem);

/* NULL if there is none, and then the problem lists the kinds. */
const struct effect_kind *preset_find_kind(struct text name, struct problem *problem);

/* Adds an instance of a kind that needs no file, and returns its index, or -errno having changed nothing. */
int preset_add_effect(struct preset *preset, struct text name, struct text kind, struct problem *problem);

/* The same for any kind. One that needs a sample must be given it before the preset is played. */
int preset_declare_effect(struct preset *preset, struct text name, struct text kind, struct problem *problem);

/* Makes to a copy of from, in any preset, or a free slot if from is NULL. */
void preset_effect_assign(struct preset_effect *to, const struct preset_effect *from);

/* Letter case does not matter. Returns the effect's index, -ENOENT with the known ones listed,
 * or -ENODATA for the name of a kind that needs a file. */
int preset_find_effect(const struct preset *preset, struct text name, struct problem *problem);

/* The same for what a rule may name, which includes "none". Returns 0 or -errno. */
int preset_find_target(const struct preset *preset, struct text name, int *effect, struct problem *problem);

/* Frees its slot, and removes the rules that name it. */
void preset_remove_effect(struct preset *preset, int effect);

/* "none" for EFFECT_NONE. */
const char *preset_effect_name(const struct preset *preset, int effect);

/* Of the room's stem: "room", or "_room" if an effect has that name. */
const char *preset_room_name(const struct preset *preset);

/* What a cog gets. One that no rule matches gets the first effect, so that nothing is silent by accident. */
struct mapping preset_mapping(const struct preset *preset, struct text type, struct text source);

/* Whether the sound depends on the last minute, and not only on the last few seconds. */
static inline bool preset_remembers(const struct preset *preset)
{
	return preset->master.habituate > 0 || preset->master.tail > 0 || preset->master.focus > 0;
}

/* Gives events that came without a unit the one that the rules say. */
static inline void preset_give_unit(const struct preset *preset, struct events *events)
{
	if (!events->unit && preset->rules.may_give_units)
		events->unit = rules_unit(&preset->rules, events->type, events->source);
}
