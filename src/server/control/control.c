#include "server/control/control.h"

#include "osc/pattern.h"
#include "patch/preset/preset_keys.h"

#include <assert.h>
#include <errno.h>
#include <math.h>

/* The level goes with the cube of the fader's travel. */
#define FADER_TOP_DB 6.0F
#define FADER_DB_PER_DECADE 60.0F

static const struct control_group *const groups[] = {
	&master_controls, &room_controls, &effect_controls, &strip_controls, &slot_controls,
	&preset_controls, &time_controls, &scale_controls,  &midi_controls,
};

struct walk {
	struct control_state *controls;
	void (*visit)(const struct control_place *place, void *context);
	void *context;
	struct text member, control; /* patterns */
};

static const char *name_of(const struct control_state *controls, const struct control *control, int member)
{
	if (control->name)
		return control->name;

	const struct effect_kind *kind = controls->state->preset->effect[member].kind;

	return (size_t)control->param < kind->n_params ? kind->params[control->param].name : NULL;
}

static void walk_member(const struct walk *walk, const struct control_group *group, int member,
                        unsigned first_id)
{
	char scratch[CONTROL_TEXT_SIZE];
	char address[3 * (OSC_PART_MAX + 1) + 1];
	const char *member_name =
		group->member_name ? group->member_name(walk->controls, member, scratch) : "";

	if (!member_name || (group->member_name && !osc_part_matches(walk->member, member_name)))
		return;

	const int stem = sprintf(address, "/%s%s%s/", group->name, *member_name ? "/" : "", member_name);

	for (unsigned i = 0; i < group->n_controls; i++) {
		const char *name = name_of(walk->controls, &group->controls[i], member);

		if (!name || !osc_part_matches(walk->control, name))
			continue;
		snprintf(address + stem, sizeof(address) - (size_t)stem, "%s", name);
		assert(first_id + i < CONTROL_IDS);
		walk->visit(&(struct control_place){ walk->controls, group, &group->controls[i], member,
		                                     first_id + i, address, scratch },
		            walk->context);
	}
}

/* Returns whether the pattern has the group's name, and as many parts as its addresses. */
static bool aim(struct walk *walk, const struct control_group *group, struct text pattern)
{
	struct text name;

	if (!pattern.length) {
		walk->member = walk->control = text_of("*");
		return true;
	}
	return osc_take_part(&pattern, &name) && osc_part_matches(name, group->name) &&
	       (!group->member_name || osc_take_part(&pattern, &walk->member)) &&
	       osc_take_part(&pattern, &walk->control) && !pattern.length;
}

void control_walk(struct control_state *controls, struct text pattern,
                  void (*visit)(const struct control_place *place, void *context), void *context)
{
	struct walk walk = { .controls = controls, .visit = visit, .context = context };
	unsigned id = 0;

	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		const bool is_wanted = aim(&walk, groups[i], pattern);

		for (int member = 0; member < groups[i]->n_members;
		     member++, id += (unsigned)groups[i]->n_controls)
			if (is_wanted)
				walk_member(&walk, groups[i], member, id);
	}
}

int control_choose(const char *const *names, float index, int *choice, struct problem *problem)
{
	int n_names = 0;

	while (names[n_names])
		n_names++;
	if (index >= (float)n_names)
		return problem_set(problem, -ERANGE, "it takes an index from 0 to %d", n_names - 1);
	*choice = (int)index;
	return 0;
}

float control_share_of(float value, float min, float max, bool is_logarithmic)
{
	const float share =
		is_logarithmic ? logf(value / min) / logf(max / min) : (value - min) / (max - min);

	return CLAMP(share, 0, 1);
}

float control_value_at(float share, float min, float max, bool is_logarithmic)
{
	const float value = is_logarithmic ? min * powf(max / min, share) : min + (max - min) * share;
	const double step = value != 0 ? pow(10, floor(log10(fabs((double)value))) - 4) : 1;
	const double rounded = round(value / step) * step;

	/* 440 Hz comes back as 440, and not as its neighbour among floats. */
	return CLAMP(fabs(rounded - value) < 6e-7 * fabsf(value) ? (float)rounded : value, min, max);
}

float control_share_of_db(float db)
{
	return db > PRESET_DB_MIN ? MIN(powf(10, (db - FADER_TOP_DB) / FADER_DB_PER_DECADE), 1) : 0;
}

float control_db_at(float share)
{
	return fmaxf(FADER_TOP_DB + FADER_DB_PER_DECADE * log10f(share), PRESET_DB_MIN);
}
