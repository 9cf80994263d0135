#include "cli/common/score_render.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/report.h"
#include "cli/common/input.h"
#include "patch/file/preset_file.h"
#include "patch/preset/preset_map.h"
#include "patch/sample/sample.h"

#include <errno.h>
#include <math.h>

/* Mixes that come closer than this, as they do when sped up, are skipped. */
#define MIX_INTERVAL_NS (2 * NS_PER_MS)
/* A sample's fade fits in it. */
#define FADE_NS (80 * NS_PER_MS)
/* No event sounds longer than this after it arrived. */
#define WAIT_MAX_NS (6 * NS_PER_S)

_Static_assert(FADE_NS < (SCORE_RENDER_MIXES_MAX - 1) * MIX_INTERVAL_NS, "a full ring must outlast a fade");

enum {
	/* Played unheard before --from, so that the cut opens on the sound as it was by then. */
	LEAD_S = 10,
	/* A steady cog takes a minute to sink, and as long to show what is usual for it. */
	HABITUATING_LEAD_S = 70,
};

struct playing {
	struct score_render *rendering;
	const struct excerpt_range *range;
	const struct score_render_output *output;
	struct player *player;
	int64_t last_mix_ns;
	int64_t due_ns; /* no mix, goodbye or gap comes before this */
	size_t ruling;  /* the mix whose rules the player has */
	bool has_events;
	size_t n_gaps_noted;
	struct events goodbye;
	int goodbye_result; /* 1 while one is still to come, then 0 or -errno */
	struct problem *problem;
	double n_frames, n_frames_expected;
};

int score_render_load(struct score_render *rendering, const struct preset_options *options,
                      struct problem *problem)
{
	rendering->options = options;

	const int error = preset_options_load(options, &rendering->preset, problem);

	rendering->recent[0].preset = rendering->preset;
	return error;
}

static struct score_render_mix *mix_at(struct score_render *rendering, size_t index)
{
	return &rendering->recent[index % SCORE_RENDER_MIXES_MAX];
}

static void keep_mix(struct score_render *rendering, struct score_render_mix mix)
{
	for (; rendering->oldest < rendering->newest; rendering->oldest++) {
		const struct score_render_mix *successor = mix_at(rendering, rendering->oldest + 1);

		if (rendering->newest - rendering->oldest + 1 < SCORE_RENDER_MIXES_MAX &&
		    (successor->start.ns + WAIT_MAX_NS > mix.start.ns ||
		     successor->taken_ns + FADE_NS > mix.taken_ns))
			break;
		preset_free(mix_at(rendering, rendering->oldest)->preset);
	}
	*mix_at(rendering, ++rendering->newest) = mix;
	rendering->preset = mix.preset;
}

/* Each mix loads its files anew, and the engine would cut off a sample that seems to have been replaced. */
static void share_samples(struct preset *preset, const struct preset *former)
{
	for (size_t i = 0; i < EFFECTS_MAX; i++) {
		const struct sample *loaded = preset->effect[i].sample;
		const struct sample *playing = former->effect[i].sample;

		if (loaded && playing && !strcmp(sample_path(loaded), sample_path(playing))) {
			preset->effect[i].sample = sample_hold(playing);
			sample_release(loaded);
		}
	}
}

/* Returns whether the preset has changed. */
static bool take_mix(struct score_render *rendering, int64_t until_ns, int64_t now_ns)
{
	const struct preset_options *options = rendering->options;
	struct preset *preset;
	struct problem problem;
	struct mix_start start;
	struct text text;

	if (!rendering->mixes || !mix_spool_take(rendering->mixes, until_ns, &start, &text))
		return false;

	int error = preset_parse(&preset, text, "the recorded mix", &problem);

	for (size_t i = 0; !error && i < options->n_maps; i++)
		error = preset_map_option(preset, options->map[i], &problem);
	if (error) {
		if (!rendering->has_warned)
			report("%s; that mix is passed over", problem.text);
		rendering->has_warned = true;
		preset_free(preset);
		return false;
	}
	share_samples(preset, rendering->preset);
	rendering->fade_s = preset_time_recorded_fade_s(text);
	keep_mix(rendering, (struct score_render_mix){ preset, start, now_ns });
	return true;
}

void score_render_begin(struct score_render *rendering, struct score *score, int64_t from_ns)
{
	rendering->score = score;
	rendering->mixes = rendering->options->name ? NULL : score_mixes(score);
	/* It stands in for the preset that was loaded, which played no part. */
	if (take_mix(rendering, MAX(from_ns - WAIT_MAX_NS, 0), 0))
		preset_free(mix_at(rendering, rendering->oldest++)->preset);
}

void score_render_skip_to(struct score_render *rendering, int64_t ns)
{
	if (take_mix(rendering, ns, 0))
		while (rendering->oldest < rendering->newest)
			preset_free(mix_at(rendering, rendering->oldest++)->preset);
}

int64_t score_render_lead_ns(const struct score_render *rendering, const struct excerpt_range *range)
{
	const int longest_s = preset_remembers(rendering->preset) ? HABITUATING_LEAD_S : LEAD_S;

	return (int64_t)fmin(ceil(-input_output_seconds(range, 0)), longest_s) * NS_PER_S;
}

static int64_t player_ns(const struct playing *playing, int64_t input_ns)
{
	const double ns =
		(double)playing->range->lead_ns + input_output_seconds(playing->range, input_ns) * NS_PER_S;

	return (int64_t)CLAMP(ns, 0, 0x1p62);
}

/* In the player's time. INT64_MAX if there is none. */
static int64_t next_mix_ns(const struct playing *playing)
{
	const struct mix_spool *mixes = playing->rendering->mixes;

	if (!mixes || !mixes->has_next)
		return INT64_MAX;

	return MAX(player_ns(playing, mixes->next.ns), playing->last_mix_ns + MIX_INTERVAL_NS);
}

static void set_rules(struct playing *playing, size_t mix)
{
	playing->ruling = mix;
	player_set_rules(playing->player, mix_at(playing->rendering, mix)->preset);
}

static int follow_mixes(struct playing *playing, int64_t until_ns)
{
	const struct excerpt_range *range = playing->range;
	struct score_render *rendering = playing->rendering;
	int error = 0;

	for (int64_t ns; !error && (ns = next_mix_ns(playing)) <= until_ns;) {
		const double input_ns = (double)range->from_ns + (double)(ns - range->lead_ns) * range->speed;

		playing->last_mix_ns = ns;
		error = player_advance(playing->player, ns);
		if (take_mix(rendering, MAX((int64_t)MIN(input_ns, 0x1p62), rendering->mixes->next.ns), ns))
			player_set_effects(playing->player, rendering->preset, rendering->fade_s);
		if (playing->ruling < rendering->oldest)
			set_rules(playing, rendering->oldest);
	}
	return error;
}

static bool arrived_under(const struct events *events, const struct mix_start *start,
                          const struct excerpt_range *range)
{
	return events->edit >= start->edit ||
	       (double)(events->start_ns - range->lead_ns) / NS_PER_S >=
	               input_output_seconds(range, MIN(start->events_ns, INT64_MAX / 2));
}

static void choose_rules(struct playing *playing, const struct events *events)
{
	struct score_render *rendering = playing->rendering;
	size_t mix = rendering->newest;

	while (mix > rendering->oldest &&
	       !arrived_under(events, &mix_at(rendering, mix)->start, playing->range))
		mix--;
	if (mix != playing->ruling)
		set_rules(playing, mix);
}

/* Without these, a program that left or a server that did not listen would make an incident. */
static void note_absences(struct playing *playing, int64_t until_ns)
{
	struct score *score = playing->rendering->score;
	const struct score_outline *outline = score_outline(score);
	int64_t ns;

	while (playing->goodbye_result > 0 &&
	       (ns = player_ns(playing, playing->goodbye.start_ns)) < until_ns) {
		player_note_goodbye(playing->player, playing->goodbye.source, ns);
		playing->goodbye_result = score_next_goodbye(score, &playing->goodbye, playing->problem);
	}
	for (; playing->n_gaps_noted < outline->n_gaps; playing->n_gaps_noted++) {
		const struct gap *gap = &outline->gap[playing->n_gaps_noted];

		if ((ns = player_ns(playing, gap->from_ns)) > until_ns)
			break;
		player_note_gap(playing->player, (struct gap){ ns, player_ns(playing, gap->to_ns) });
	}
}

static OUT_OF_LINE int catch_up(struct playing *playing, int64_t until_ns)
{
	const struct score_outline *outline = score_outline(playing->rendering->score);
	const int error = follow_mixes(playing, until_ns);

	note_absences(playing, until_ns);

	const int64_t mix_ns = next_mix_ns(playing);
	const int64_t goodbye_ns =
		playing->goodbye_result > 0 ? player_ns(playing, playing->goodbye.start_ns) : INT64_MAX;
	const int64_t gap_ns = playing->n_gaps_noted < outline->n_gaps
	                               ? player_ns(playing, outline->gap[playing->n_gaps_noted].from_ns)
	                               : INT64_MAX;

	playing->due_ns = MIN(mix_ns, MIN(goodbye_ns, gap_ns));
	return error;
}

static int add_events(void *context, const struct events *events)
{
	struct playing *playing = context;
	int error = events->start_ns < playing->due_ns ? 0 : catch_up(playing, events->start_ns);

	choose_rules(playing, events);
	playing->has_events |= events->start_ns + events->span_ns >= playing->range->lead_ns;
	if (!error && playing->output->take_events)
		error = playing->output->take_events(playing->output->context, events);
	return error ? error : player_add(playing->player, events);
}

/* A fader may move while the last sound rings. */
static int finish(struct playing *playing)
{
	const struct score_render_output *output = playing->output;
	int result;

	if (output->end_frame != INT64_MAX) {
		result = follow_mixes(playing,
		                      (int64_t)((double)output->end_frame / output->sample_rate * NS_PER_S));
		return result ? result : player_finish_at(playing->player, output->end_frame);
	}
	while ((result = player_ring_until(playing->player, next_mix_ns(playing))) > 0) {
		result = follow_mixes(playing, next_mix_ns(playing));
		if (result)
			break;
	}
	return result;
}

static void warn_of_silence(const struct score_outline *outline)
{
	if (outline->has_events)
		report("this stretch holds no event: those of the input lie from %.10g to %.10g s",
		       (double)outline->first_ns / NS_PER_S, (double)outline->last_ns / NS_PER_S);
	else
		report("the input holds no event, so this is silence");
}

static int pass_audio(void *context, const struct player_chunk *chunk)
{
	struct playing *playing = context;

	playing->n_frames += (double)chunk->n_frames;
	progress_show("rendering", playing->n_frames / playing->n_frames_expected);
	return playing->output->take_audio(playing->output->context, chunk);
}

int score_render_play(struct score_render *rendering, const struct excerpt_range *range,
                      const struct score_render_output *output, struct problem *problem)
{
	const int64_t last_ns =
		input_has_end(range) ? range->to_ns : score_outline(rendering->score)->last_ns;
	const double seconds = (double)range->lead_ns / NS_PER_S + input_output_seconds(range, last_ns);
	struct playing playing = {
		.rendering = rendering,
		.range = range,
		.output = output,
		.problem = problem,
		.ruling = rendering->newest,
		.last_mix_ns = -MIX_INTERVAL_NS,
		.n_frames_expected = MAX(seconds * output->sample_rate, 1),
	};

	playing.player =
		player_new(rendering->preset, output->sample_rate, output->with_stems, pass_audio, &playing);
	if (!playing.player)
		return problem_set(problem, -ENOMEM, "no memory for the effects");
	player_set_downbeat(playing.player, range->lead_ns);
	player_set_speakers(playing.player, output->n_speakers);
	if (rendering->mixes)
		player_set_home(playing.player, score_outline(rendering->score)->home);

	playing.goodbye_result = score_next_goodbye(rendering->score, &playing.goodbye, problem);

	int error = excerpt_play(rendering->score, range, add_events, &playing, problem);

	if (!error)
		error = MIN(playing.goodbye_result, 0);
	if (!error)
		error = finish(&playing);
	player_free(playing.player);
	progress_clear();
	if (!error && !playing.has_events)
		warn_of_silence(score_outline(rendering->score));
	return error == -ENOBUFS ? problem_set(problem, error, "too many events at once") : error;
}

void score_render_end(struct score_render *rendering)
{
	for (size_t i = rendering->oldest; i <= rendering->newest; i++)
		preset_free(mix_at(rendering, i)->preset);
	*rendering = (struct score_render){ 0 };
}
