/* Plays a score into audio, following the mixes that it was recorded with unless --preset names another. */
#pragma once

#include "cli/common/preset_options.h"
#include "patch/route/player.h"
#include "score/excerpt.h"

enum { SCORE_RENDER_MIXES_MAX = 256 };

/* Starts as zeros. */
struct score_render {
	struct preset *preset; /* as it is now */
	const struct preset_options *options;
	struct score *score;
	struct mix_spool *mixes; /* or NULL */
	float fade_s;            /* to the newest mix */
	bool has_warned;

	/* A ring, which ends with the present one. Events that arrived under the others may be still to
	 * sound, and the engine may be reading their samples. */
	struct score_render_mix {
		struct preset *preset;
		struct mix_start start;
		int64_t taken_ns; /* in the player's time */
	} recent[SCORE_RENDER_MIXES_MAX];
	size_t oldest, newest; /* these never wrap */
};

/* These return 0 or -errno. Loading comes first, so that a bad preset is refused before a long read. */
int score_render_load(struct score_render *rendering, const struct preset_options *options,
                      struct problem *problem);

/* Borrows the score, and takes up its mix as it was shortly before from_ns. */
void score_render_begin(struct score_render *rendering, struct score *score, int64_t from_ns);

/* For a caller that makes no sound: takes up the mix as it was at that time of the score. */
void score_render_skip_to(struct score_render *rendering, int64_t ns);

/* How long to play unheard before from_ns: whole seconds. */
int64_t score_render_lead_ns(const struct score_render *rendering, const struct excerpt_range *range);

struct score_render_output {
	unsigned sample_rate;
	unsigned n_speakers; /* in the ring, or 0 */
	bool with_stems;
	int64_t end_frame; /* INT64_MAX for when the sound has died away */
	player_output *take_audio;
	excerpt_output *take_events; /* or NULL; sees each before it is played */
	void *context;
};

/* Shows its progress, and warns if the range holds no event. */
int score_render_play(struct score_render *rendering, const struct excerpt_range *range,
                      const struct score_render_output *output, struct problem *problem);
void score_render_end(struct score_render *rendering);
