#include "cli/common/score_render.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/report.h"
#include "cli/common/input.h"
#include "patch/file/preset_file.h"
#include "patch/preset/preset_map.h"

#include <errno.h>
#include <math.h>

/* Mixes that come closer than this, as they do when sped up, are skipped. A sample's fade fits in it. */
#define MIX_INTERVAL_NS (40 * NS_PER_MS)

enum {
	/* Played unheard before --from, so that the cut opens on the sound as it was by then. */
	LEAD_S = 10,
	/* A steady cog takes a minute to sink. */
	HABITUATING_LEAD_S = 70,
};

struct playing {
	struct score_render *rendering;
	const struct excerpt_range *range;
	const struct score_render_output *output;
	struct player *player;
	int64_t last_mix_ns;
	double n_frames, n_frames_expected;
};

int score_render_load(struct score_render *rendering, const struct preset_options *options,
                      struct problem *problem)
{
	rendering->options = options;
	return preset_options_load(options, &rendering->preset, problem);
}

/* Returns whether the preset has changed. */
static bool take_mix(struct score_render *rendering, int64_t until_ns)
{
	const struct preset_options *options = rendering->options;
	struct preset *preset;
	struct problem problem;
	struct text text;

	if (!rendering->mixes || !mix_spool_take(rendering->mixes, until_ns, &text))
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
	preset_free(rendering->fading[1]);
	rendering->fading[1] = rendering->fading[0];
	rendering->fading[0] = rendering->preset;
	rendering->preset = preset;
	return true;
}

void score_render_begin(struct score_render *rendering, struct score *score, int64_t from_ns)
{
	rendering->score = score;
	rendering->mixes = rendering->options->name ? NULL : score_mixes(score);
	take_mix(rendering, from_ns);
}

int64_t score_render_lead_ns(const struct score_render *rendering, const struct excerpt_range *range)
{
	const int longest_s = rendering->preset->master.habituate > 0 ? HABITUATING_LEAD_S : LEAD_S;

	return (int64_t)fmin(ceil(-input_output_seconds(range, 0)), longest_s) * NS_PER_S;
}

static int follow_mixes(struct playing *playing, int64_t until_ns)
{
	const struct excerpt_range *range = playing->range;
	const struct mix_spool *mixes = playing->rendering->mixes;
	int error = 0;

	while (!error && mixes && mixes->has_next) {
		const double due_ns =
			(double)range->lead_ns + input_output_seconds(range, mixes->next_ns) * NS_PER_S;

		if (due_ns > (double)until_ns || playing->last_mix_ns + MIX_INTERVAL_NS > until_ns)
			break;
		playing->last_mix_ns = MAX((int64_t)due_ns, playing->last_mix_ns + MIX_INTERVAL_NS);
		error = player_advance(playing->player, playing->last_mix_ns);

		const double input_ns = (double)range->from_ns +
		                        (double)(playing->last_mix_ns - range->lead_ns) * range->speed;

		if (take_mix(playing->rendering, MAX((int64_t)MIN(input_ns, 0x1p62), mixes->next_ns)))
			player_follow(playing->player, playing->rendering->preset);
	}
	return error;
}

static int add_events(void *context, const struct events *events)
{
	struct playing *playing = context;
	const struct mix_spool *mixes = playing->rendering->mixes;
	int error = mixes && mixes->has_next ? follow_mixes(playing, events->start_ns) : 0;

	if (!error && playing->output->take_events)
		error = playing->output->take_events(playing->output->context, events);
	return error ? error : player_add(playing->player, events);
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
		.last_mix_ns = -MIX_INTERVAL_NS,
		.n_frames_expected = MAX(seconds * output->sample_rate, 1),
	};

	playing.player =
		player_new(rendering->preset, output->sample_rate, output->with_stems, pass_audio, &playing);
	if (!playing.player)
		return problem_set(problem, -ENOMEM, "no memory for the effects");

	int error = excerpt_play(rendering->score, range, add_events, &playing, problem);

	if (!error)
		error = follow_mixes(&playing, (int64_t)(seconds * NS_PER_S));
	if (!error)
		error = output->end_frame == INT64_MAX ? player_finish(playing.player)
		                                       : player_finish_at(playing.player, output->end_frame);
	player_free(playing.player);
	progress_clear();
	return error == -ENOBUFS ? problem_set(problem, error, "too many events at once") : error;
}

void score_render_end(struct score_render *rendering)
{
	preset_free(rendering->preset);
	preset_free(rendering->fading[0]);
	preset_free(rendering->fading[1]);
	*rendering = (struct score_render){ 0 };
}
