#include "cli/report/take.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/progress.h"
#include "cli/common/input.h"
#include "cli/common/profiling.h"
#include "cli/report/flame.h"
#include "cli/report/lane_set.h"
#include "cli/report/sound.h"
#include "cli/report/take_json.h"
#include "cli/what/findings_file.h"
#include "findings/incident_json.h"
#include "wire/run_split.h"

#include <errno.h>

enum {
	/* A browser holds all of the sound in memory. */
	MINUTES_MAX = 120,
	LANES_BUDGET = 15 << 20,
	STACKS_BUDGET = 5 << 20,
	EVENTS_PER_PROGRESS = 65536,
};

struct writing {
	struct take *take;
	struct blocks *blocks;
	FILE *json;
	struct problem *problem;
	struct findings findings;
	struct incidents incidents;
	struct score_render rendering;
	struct lane_set lanes;
	struct pyramid_plan plan;
	struct pyramid *pyramid; /* NULL during the survey */
	unsigned n_read;
	bool has_cut_stacks;
};

static double sound_seconds(const struct take *take)
{
	return input_output_seconds(&take->range, take->end_ns);
}

int take_open(struct take *take, struct problem *problem)
{
	struct excerpt_range *range = &take->range;
	int error = preset_options_load(take->options, &take->preset, problem);

	if (!error)
		error = input_open(&take->score, take->path, problem);
	if (!error)
		error = input_place_range(take->score, range, take->path, problem);
	if (error)
		return error;

	const struct score_outline *outline = score_outline(take->score);
	const int64_t last_ns = MAX(outline->last_ns, outline->stacks.last_ns);

	if (range->from_ns > last_ns && !input_has_end(range))
		return input_check_range(take->score, range, take->path, problem);
	take->end_ns =
		range->from_ns >= last_ns && input_has_end(range) ? range->to_ns : MIN(range->to_ns, last_ns);
	take->end_ns = MAX(take->end_ns, range->from_ns + NS_PER_MS);
	if (take->has_sound && sound_seconds(take) > MINUTES_MAX * 60)
		return problem_set(problem, -EFBIG,
		                   "%s would make %.0f minutes of sound (%s), and a report holds %d; "
		                   "use --from, --to, --speed or --no-sound",
		                   input_name(take->path), ceil(sound_seconds(take) / 60), outline->bounds,
		                   MINUTES_MAX);
	return profiling_read(&take->profiles, take->score, range->from_ns, range->to_ns, NULL, problem);
}

void take_close(struct take *take)
{
	profiles_free(take->profiles);
	score_close(take->score);
	preset_free(take->preset);
}

static int take_events(void *context, const struct events *given)
{
	struct writing *writing = context;
	const int64_t left_ns = writing->plan.length_ns - given->start_ns;
	struct events events = *given;

	if (events.span_ns > left_ns) {
		struct events run = events;

		events = run_split_head(&run, left_ns, run.span_ns, &(uint64_t){ 0 });
	}
	if (++writing->n_read % EVENTS_PER_PROGRESS == 0)
		progress_show(
			"drawing",
			((double)events.start_ns / (double)writing->plan.length_ns + !!writing->pyramid) / 2);
	if (!events.count)
		return 0;
	preset_give_unit(writing->take->preset, &events);

	const int lane = writing->pyramid ? lane_set_add(&writing->lanes, &events)
	                                  : lane_set_survey(&writing->lanes, &events);

	if (lane < 0)
		return report_lacks_memory(writing->problem);
	return writing->pyramid ? pyramid_add(writing->pyramid, (uint32_t)lane, &events) : 0;
}

/* At the input's own speed, so that rates are the true ones. */
static int read_events(struct writing *writing)
{
	const struct take *take = writing->take;
	const struct excerpt_range part = { take->range.from_ns, take->range.to_ns, .speed = 1 };
	const int error = excerpt_play(take->score, &part, take_events, writing, writing->problem);

	progress_clear();
	return error ? error : score_rewind(take->score, writing->problem);
}

static int find_incidents(struct writing *writing)
{
	const struct take *take = writing->take;
	struct problem *problem = writing->problem;
	struct pyramid_plan *plan = &writing->plan;
	int error = findings_read(&writing->findings, take->score, &take->range, take->options, problem);

	if (!error && writing->findings.from_ns <= writing->findings.to_ns)
		error = findings_group(&writing->findings, &writing->incidents, problem);
	if (!error)
		error = score_rewind(take->score, problem);
	if (!error && score_mixes(take->score))
		error = mix_spool_rewind(score_mixes(take->score), problem);
	for (; plan->n_moments < MIN(writing->incidents.length, PYRAMID_MOMENTS_MAX); plan->n_moments++)
		plan->moment_ns[plan->n_moments] =
			MAX(writing->incidents.incident[plan->n_moments].start_ns - take->range.from_ns, 0);
	return error;
}

static int reserve_lanes(struct writing *writing, const struct change *changes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (lane_set_reserve(&writing->lanes, &changes[i]))
			return report_lacks_memory(writing->problem);
	return 0;
}

static int choose_lanes(struct writing *writing, const struct comparison *comparison)
{
	const struct incidents *incidents = &writing->incidents;
	int error =
		comparison ? reserve_lanes(writing, comparison->causes.change, comparison->causes.length) : 0;

	for (size_t i = 0; !error && i < incidents->length; i++)
		error = reserve_lanes(writing, incidents->incident[i].causes,
		                      incidents->incident[i].n_causes);
	if (!error)
		error = read_events(writing);
	return !error && lane_set_choose(&writing->lanes) ? report_lacks_memory(writing->problem) : error;
}

static int write_lanes(struct writing *writing)
{
	writing->plan.budget = LANES_BUDGET;
	writing->plan.has_overview = true;
	writing->pyramid = pyramid_new(&writing->plan, writing->blocks, writing->problem);

	int error = writing->pyramid ? read_events(writing) : report_lacks_memory(writing->problem);

	fputs(",\n\"levels\":", writing->json);
	if (!error)
		error = pyramid_finish(writing->pyramid, writing->json);
	fputs(",\n\"lanes\":", writing->json);
	lane_set_write_json(&writing->lanes, writing->rendering.preset, writing->json);
	pyramid_free(writing->pyramid);
	return error;
}

static int write_stacks(struct writing *writing)
{
	const struct take *take = writing->take;

	if (!score_outline(take->score)->stacks.has_stacks)
		return 0;
	writing->plan.budget = STACKS_BUDGET;
	writing->plan.has_overview = false;
	fputs(",\n\"stacks\":", writing->json);
	return flame_write(take->score, &take->range, &writing->plan, writing->blocks,
	                   &writing->has_cut_stacks, writing->json, writing->problem);
}

static void write_warning(const char *sentence, FILE *json)
{
	text_write_json(text_of(sentence), json);
	putc(',', json);
}

static void write_warnings(const struct writing *writing)
{
	static const char *const levels[N_LANE_LEVELS] = { "types", "sources", "details" };
	char sentence[160];

	fputs(",\n\"warnings\":[", writing->json);
	for (int level = 0; level < N_LANE_LEVELS; level++) {
		snprintf(sentence, sizeof(sentence),
		         "A report has lanes for %d %s, so the least busy share lanes called \"other\".",
		         LANES_MAX, levels[level]);
		if (writing->lanes.has_folded[level])
			write_warning(sentence, writing->json);
	}
	if (writing->has_cut_stacks)
		write_warning("There were too many different stacks, so the later ones end early in the "
		              "flame graph.",
		              writing->json);
	/* The page drops an empty one. */
	text_write_json(text_of(score_outline(writing->take->score)->warning.text), writing->json);
	putc(']', writing->json);
}

static int write_members(struct writing *writing, const struct comparison *comparison)
{
	const struct take *take = writing->take;
	int error = score_render_load(&writing->rendering, take->options, writing->problem);

	if (!error)
		error = find_incidents(writing);
	if (!error)
		error = choose_lanes(writing, comparison);
	if (error)
		return error;
	score_render_begin(&writing->rendering, take->score, take->range.from_ns);
	take_json_write_outline(score_outline(take->score), basename(input_name(take->path)),
	                        take->range.from_ns, take->end_ns, writing->json);
	fputs(",\"profile\":", writing->json);
	take_json_write_profile(take->profiles, writing->json);
	fputs(",\n\"what\":", writing->json);
	incidents_write_json(&writing->findings, &writing->incidents, writing->json);
	error = write_lanes(writing);
	if (!error)
		error = write_stacks(writing);
	write_warnings(writing);
	if (error || !take->has_sound)
		return error;
	fputs(",\n\"sound\":", writing->json);
	return sound_write(&writing->rendering, take->range, sound_seconds(take), writing->blocks,
	                   writing->json, writing->problem);
}

int take_write(struct take *take, const struct comparison *comparison, struct blocks *blocks, FILE *json,
               struct problem *problem)
{
	struct writing writing = {
		.take = take,
		.blocks = blocks,
		.json = json,
		.problem = problem,
		.plan.length_ns = take->end_ns - take->range.from_ns,
	};

	lane_set_init(&writing.lanes);
	putc('{', json);

	const int error = write_members(&writing, comparison);

	putc('}', json);
	lane_set_release(&writing.lanes);
	score_render_end(&writing.rendering);
	incidents_free(&writing.incidents);
	findings_free(&writing.findings);
	return error;
}
