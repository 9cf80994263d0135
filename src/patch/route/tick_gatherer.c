#include "patch/route/tick_gatherer.h"

#include "base/macros.h"

static void give_out(struct tick_gatherer *gatherer, struct gathered_group *group)
{
	const size_t n_ticks = group->n_ticks;
	struct events parts[TICK_GROUP_TICKS_MAX];
	float quality_sum = 0;
	float peak = 0;

	if (!n_ticks)
		return;
	for (size_t i = 0; i < n_ticks; i++) {
		const struct gathered_tick tick = group->tick[i];

		parts[i] = group->first;
		parts[i].start_ns = group->first.start_ns + tick.offset_ns;
		parts[i].mean = parts[i].peak = tick.quality;
		quality_sum += tick.quality;
		peak = MAX(peak, tick.quality);
	}

	struct events whole = group->first;

	whole.count = n_ticks;
	whole.span_ns = group->tick[n_ticks - 1].offset_ns;
	whole.mean = MIN(quality_sum / (float)n_ticks, peak);
	whole.peak = peak;
	group->n_ticks = 0;
	gatherer->output(gatherer->context, (struct tick_group){ &whole, parts, n_ticks });
}

static inline bool is_plain_tick(const struct events *events)
{
	return events->count == 1 && !events->span_ns && !events->note.length && events->peak == events->mean;
}

static OUT_OF_LINE void begin_anew(struct tick_gatherer *gatherer, struct gathered_name *name,
                                   const struct events *events)
{
	const bool is_held =
		events->name_number && is_plain_tick(events) && events->start_ns < name->busy_until_ns;

	name->busy_until_ns = events->start_ns + TICK_GROUP_NS;
	if (name->group)
		give_out(gatherer, name->group);
	else if (is_held && gatherer->n_groups < GATHERED_NAMES_MAX)
		name->group = &gatherer->group[gatherer->n_groups++];
	if (!is_held || !name->group) {
		gatherer->output(gatherer->context, tick_group_of(events));
		return;
	}
	name->group->first = *events;
	name->group->tick[0] = (struct gathered_tick){ 0, events->mean };
	name->group->n_ticks = 1;
}

void tick_gatherer_add(struct tick_gatherer *gatherer, const struct events *events)
{
	struct gathered_name *name = &gatherer->name[events->name_number];
	struct gathered_group *group = name->group;

	if (!group || !group->n_ticks || group->n_ticks == TICK_GROUP_TICKS_MAX || !is_plain_tick(events) ||
	    events->unit != group->first.unit || events->start_ns - group->first.start_ns > TICK_GROUP_NS) {
		begin_anew(gatherer, name, events);
		return;
	}
	name->busy_until_ns = events->start_ns + TICK_GROUP_NS;
	group->tick[group->n_ticks++] =
		(struct gathered_tick){ (uint32_t)(events->start_ns - group->first.start_ns), events->mean };
}

void tick_gatherer_flush(struct tick_gatherer *gatherer)
{
	for (struct gathered_group *group = gatherer->group; group < gatherer->group + gatherer->n_groups;
	     group++) {
		gatherer->name[group->first.name_number].group = NULL;
		give_out(gatherer, group);
	}
	gatherer->n_groups = 0;
}
