#include "patch/preset/preset_merge.h"

#include "base/words.h"
#include "patch/preset/bindings_edit.h"

#include <errno.h>
#include <stdlib.h>

static void take_over(struct preset_effect *slot, const struct preset_effect *live,
                      const struct preset_effect *loaded)
{
	preset_effect_assign(slot, loaded);
	/* The names may differ in case, and a port's name must not change. */
	memcpy(slot->name, live->name, sizeof(slot->name));
	if (!*loaded->route[0] && !*loaded->route[1])
		memcpy(slot->route, live->route, sizeof(slot->route));
}

static int free_slot(const struct preset *preset, int wanted)
{
	if (!preset->effect[wanted].kind)
		return wanted;
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (!preset->effect[i].kind)
			return i;
	return -ENOSPC;
}

/* Fills slot_of with where each of the loaded effects went. */
static int merge_effects(struct preset *merged, const struct preset *live, const struct preset *loaded,
                         int slot_of[EFFECTS_MAX], struct problem *problem)
{
	for (int i = 0; i < EFFECTS_MAX; i++) {
		preset_effect_assign(&merged->effect[i], &live->effect[i]);
		merged->effect[i].solo = false;
	}
	for (int i = 0; i < EFFECTS_MAX; i++) {
		const struct preset_effect *effect = &loaded->effect[i];

		if (!effect->kind)
			continue;

		const int kept = preset_find_effect(live, text_of(effect->name), problem);

		slot_of[i] = kept >= 0 ? kept : free_slot(merged, i);
		if (slot_of[i] < 0)
			return problem_set(
				problem, -ENOSPC,
				"no room for the effect \"%s\": the limit is %d, with those that earlier "
				"presets have left; remove some",
				effect->name, EFFECTS_MAX);
		if (kept >= 0)
			take_over(&merged->effect[kept], &live->effect[kept], effect);
		else
			preset_effect_assign(&merged->effect[slot_of[i]], effect);
	}
	return 0;
}

static int first_effect(const struct preset *preset)
{
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind)
			return i;
	return EFFECT_NONE;
}

static int moved(int effect, const int slot_of[EFFECTS_MAX])
{
	return effect < 0 ? effect : slot_of[effect];
}

static int merge_rules(struct preset *merged, const struct preset *loaded, const int slot_of[EFFECTS_MAX],
                       struct problem *problem)
{
	const struct mapping unmatched = { .effect = moved(first_effect(loaded), slot_of) };
	int error = 0;

	/* What no rule matches gets the first effect, and that may now be another. */
	if (unmatched.effect != first_effect(merged))
		error = rules_add(&merged->rules, text_of("*"), &unmatched, problem);
	for (size_t i = 0; !error && i < loaded->rules.length; i++) {
		const struct rule *rule = &loaded->rules.rule[i];
		struct mapping mapping = rule->mapping;

		mapping.effect = moved(mapping.effect, slot_of);
		error = rules_add(&merged->rules, text_of(rule->pattern), &mapping, problem);
	}
	return error;
}

static bool is_pinned(const struct preset *preset, const char *pattern)
{
	for (int i = 0; i < STRIPS_MAX; i++)
		if (word_is(text_of(pattern), preset->strip[i].pin.pattern))
			return true;
	return false;
}

static void merge_strips(struct preset *merged, const struct preset *live, const struct preset *loaded)
{
	for (int i = 0; i < STRIPS_MAX; i++) {
		if (!strip_is_free(&loaded->strip[i]))
			merged->strip[i] = loaded->strip[i];
		else if (!is_pinned(loaded, live->strip[i].pin.pattern))
			merged->strip[i].pin = live->strip[i].pin;
	}
}

static void keep_bus_routes(struct preset_master *merged, const struct preset_master *live)
{
	for (int bus = 0; bus < N_BUS_ROUTES; bus++)
		if (!*merged->route[bus][0] && !*merged->route[bus][1])
			memcpy(merged->route[bus], live->route[bus], sizeof(live->route[bus]));
}

int preset_merge(struct preset **out, const struct preset *live, const struct preset *loaded,
                 struct problem *problem)
{
	struct preset *merged = calloc(1, sizeof(*merged));
	int slot_of[EFFECTS_MAX] = { 0 };

	*out = NULL;
	if (!merged)
		return problem_set(problem, -ENOMEM, "out of memory");
	merged->master = loaded->master;
	if (!loaded->master.time.is_set)
		merged->master.time = live->master.time;
	keep_bus_routes(&merged->master, &live->master);
	merge_strips(merged, live, loaded);

	int error = merge_effects(merged, live, loaded, slot_of, problem);

	if (!error)
		error = merge_rules(merged, loaded, slot_of, problem);
	/* The knobs and the program buttons must go on working, whichever preset one of them loads. */
	merged->bindings = live->bindings;
	if (!error)
		error = bindings_overlay(&merged->bindings, &loaded->bindings, problem);
	if (error)
		preset_free(merged);
	else
		*out = merged;
	return error;
}

int preset_make_exact(struct preset *merged, const struct preset *loaded, struct problem *problem)
{
	int slot_of[EFFECTS_MAX] = { 0 };

	for (int i = 0; i < EFFECTS_MAX; i++) {
		struct preset_effect *effect = &merged->effect[i];
		const int own =
			effect->kind ? preset_find_effect(loaded, text_of(effect->name), problem) : -ENOENT;

		if (own < 0) {
			preset_effect_assign(effect, NULL);
			continue;
		}
		slot_of[own] = i;
		memcpy(effect->route, loaded->effect[own].route, sizeof(effect->route));
	}
	for (int bus = 0; bus < N_BUS_ROUTES; bus++)
		if (bus != ROUTE_MASTER)
			memcpy(merged->master.route[bus], loaded->master.route[bus],
			       sizeof(loaded->master.route[bus]));
	merged->master.time = loaded->master.time;
	memcpy(merged->strip, loaded->strip, sizeof(merged->strip));
	merged->rules.length = 0;
	return merge_rules(merged, loaded, slot_of, problem);
}
