/* Controls: the OSC addresses that hold a value. One table serves setting, patterns and feedback. */
#pragma once

#include "server/control/control_state.h"

enum control_form {
	CONTROL_FADER, /* 0 to 1 */
	CONTROL_DECIBELS,
	CONTROL_SWITCH,
	CONTROL_CHOOSER, /* an index from 0, or a name */
	CONTROL_TRIGGER, /* cannot be read */
	CONTROL_STRING,  /* cannot be read */
	CONTROL_METER,   /* cannot be set */
	CONTROL_LABEL,   /* cannot be set */
};

struct control_value {
	float number;
	struct text string; /* NULL bytes for a number */
};

struct control;
struct control_group;

/* One control of one member of a group. */
struct control_place {
	struct control_state *controls;
	const struct control_group *group;
	const struct control *control;
	int member;
	unsigned id; /* below CONTROL_IDS */
	const char *address;
	char *scratch; /* CONTROL_TEXT_SIZE bytes, for a label */
};

enum { CONTROL_IDS = 2000, CONTROL_TEXT_SIZE = 64 };

struct control {
	const char *name; /* NULL for an effect's parameter */
	enum control_form form;
	struct control_value (*read)(const struct control_place *place);
	/* With the state locked, and a value of the right form. Returns 0, or -errno having changed nothing.
	 */
	int (*write)(const struct control_place *place, struct control_value value, struct problem *problem);
	bool remaps; /* whether writing it changes what cogs get */
	int param;   /* tells apart controls that share their functions */
};

/* /NAME/CONTROL, or /NAME/MEMBER/CONTROL. */
struct control_group {
	const char *name;
	int n_members;
	/* NULL for a group without members. Returns NULL for a member that is not there. */
	const char *(*member_name)(const struct control_state *controls, int member,
	                           char scratch[CONTROL_TEXT_SIZE]);
	const struct control *controls;
	size_t n_controls;
};

extern const struct control_group master_controls, time_controls, room_controls, effect_controls,
	slot_controls, preset_controls, strip_controls, scale_controls;

extern const struct control_group midi_controls;

/* [control] Visits every control that matches the address pattern, or all if that is empty. */
void control_walk(struct control_state *controls, struct text pattern,
                  void (*visit)(const struct control_place *place, void *context), void *context);

static inline struct control_value control_number(float number)
{
	return (struct control_value){ .number = number };
}

static inline struct control_value control_label(const char *string)
{
	return (struct control_value){ .string = text_of(string) };
}

/* Sets a chooser to an index among names, which end with NULL. Returns 0 or -ERANGE. */
int control_choose(const char *const *names, float index, int *choice, struct problem *problem);

/* Where a value in a range sits on a fader; and back. */
float control_share_of(float value, float min, float max, bool is_logarithmic);
float control_value_at(float share, float min, float max, bool is_logarithmic);

/* The same for a level. */
float control_share_of_db(float db);
float control_db_at(float share);

/* The unit and the range of one of that group's faders, other than a level. */
struct effect_param control_mixer_range(const struct control_place *place);
struct effect_param control_strip_range(const struct control_place *place);
