#include "cli/common/profiling.h"

#include "base/macros.h"
#include "base/seed.h"

#include <errno.h>

bool source_set_has(const struct source_set *set, struct text name)
{
	for (size_t i = 0; i < set->length; i++)
		if (text_equal(kept_text(&set->name[i]), name))
			return true;
	return false;
}

void source_set_add(struct source_set *set, struct text name)
{
	if (set->length < SOURCE_SET_MAX && !source_set_has(set, name))
		kept_text_set(&set->name[set->length++], text_shorten(name, WIRE_TEXT_MAX));
}

static int out_of_memory(struct problem *problem)
{
	return problem_set(problem, -ENOMEM, "no memory for a profile");
}

static int read_stacks(struct profiles *profiles, struct score *score, const struct source_set *only,
                       struct problem *problem)
{
	struct stack_sample sample;
	int result = score_rewind_stacks(score, problem);

	if (result)
		return result;
	while ((result = score_next_stack(score, &sample, problem)) > 0)
		if ((!only || source_set_has(only, sample.source)) &&
		    timeline_add(&profiles->timeline, &sample))
			return out_of_memory(problem);
	return !result && profiles_finish(profiles) ? out_of_memory(problem) : result;
}

int profiling_read(struct profiles **out, struct score *score, int64_t from_ns, int64_t to_ns,
                   const struct source_set *only, struct problem *problem)
{
	const struct stack_extent *extent = &score_outline(score)->stacks;
	const int64_t first_ns = MAX(from_ns, extent->first_ns);
	struct profiles *profiles =
		profiles_new(first_ns, MAX(MIN(to_ns, extent->last_ns), first_ns), seed_new());
	const int error = profiles ? read_stacks(profiles, score, only, problem) : out_of_memory(problem);

	if (error)
		profiles_free(profiles);
	*out = error ? NULL : profiles;
	return error;
}
