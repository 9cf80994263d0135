#include "patch/route/player.h"

#include "base/clock.h"
#include "patch/preset/mix.h"
#include "patch/route/router.h"
#include "patch/route/tick_gatherer.h"

#include <errno.h>
#include <stdlib.h>

struct player {
	struct engine *engine;
	struct cogs *cogs;
	struct router *router;
	const struct preset *rules;
	struct insight *insight; /* NULL until a preset has a focus */
	player_output *output;
	void *context;
	double frames_per_ns;
	int64_t n_rendered;    /* the engine's latency included */
	int64_t idle_until_ns; /* no chunk falls due before this */
	int error;
	bool with_stems, shares_voices;
	struct mixer_outputs outputs;
	float audio[1 + N_STEMS][2][PLAYER_CHUNK_FRAMES];
	float speaker_audio[SPEAKERS_MAX][PLAYER_CHUNK_FRAMES];
	struct cog_hint hint[1 + UINT16_MAX]; /* by name_number */
	struct tick_gatherer gatherer;
};

static void add_cue(void *context, const struct cue *cue)
{
	struct player *player = context;

	if (engine_add_cue(player->engine, cue))
		player->error = -ENOBUFS;
}

static void analyse(struct player *player, struct observation observation)
{
	struct events with_unit;

	if (player->rules->rules.may_give_units && observation.cog && !observation.ticks.whole->unit) {
		with_unit = *observation.ticks.whole;
		with_unit.unit = router_unit(player->router, observation.cog);
		observation.ticks.whole = &with_unit;
	}
	insight_add(player->insight, &observation);
}

static void play_ticks(void *context, struct tick_group ticks)
{
	struct player *player = context;
	const uint16_t name_number = ticks.whole->name_number;
	const int64_t now_ns = ticks.parts[ticks.n_parts - 1].start_ns;
	struct observation observation = { .ticks = ticks };

	cogs_fill_observation(player->cogs, &observation, name_number ? &player->hint[name_number] : NULL,
	                      now_ns);
	player->shares_voices = cogs_length(player->cogs) > COG_VOICES;
	router_play(player->router, &observation, now_ns);
	if (player->insight)
		analyse(player, observation);
}

struct player *player_new(const struct preset *preset, unsigned sample_rate, bool with_stems,
                          player_output *output, void *context)
{
	struct player *player = calloc(1, sizeof(*player));

	if (!player)
		return NULL;
	player->rules = preset;
	player->output = output;
	player->context = context;
	player->with_stems = with_stems;
	player->frames_per_ns = sample_rate / (double)NS_PER_S;
	player->gatherer.output = play_ticks;
	player->gatherer.context = player;
	player->cogs = cogs_new(0);
	player->router = router_new(preset, &(struct router_output){ .sink = add_cue, .context = player });
	player->engine = calloc(1, engine_size());
	if (!player->cogs || !player->router || !player->engine) {
		player_free(player);
		return NULL;
	}
	engine_init(player->engine, sample_rate);
	player_set_effects(player, preset, 0);
	for (int side = 0; side < 2; side++)
		player->outputs.master[side] = player->audio[0][side];
	return player;
}

void player_free(struct player *player)
{
	if (player) {
		insight_free(player->insight);
		cogs_free(player->cogs);
		router_free(player->router);
		free(player->engine);
	}
	free(player);
}

static void put_out(struct player *player, size_t n_frames)
{
	struct player_chunk chunk = { .n_frames = n_frames };

	memcpy(chunk.master, player->outputs.master, sizeof(chunk.master));
	memcpy(chunk.speaker, player->outputs.speaker, sizeof(chunk.speaker));
	memcpy(chunk.stem, player->outputs.stem, sizeof(chunk.stem));
	player->error = player->output(player->context, &chunk);
}

static void flush(struct player *player)
{
	tick_gatherer_flush(&player->gatherer);
	router_flush(player->router);
}

/* The first chunk is the engine's latency, which is thrown away. */
static void render_chunk(struct player *player, int64_t most_frames)
{
	const bool is_latency = !player->n_rendered;
	const size_t n_frames =
		is_latency ? ENGINE_LATENCY_FRAMES : (size_t)MIN(most_frames, PLAYER_CHUNK_FRAMES);

	flush(player);
	engine_render(player->engine, n_frames, &player->outputs);
	player->n_rendered += (int64_t)n_frames;
	if (!is_latency && !player->error)
		put_out(player, n_frames);
}

int player_advance(struct player *player, int64_t ns)
{
	const int64_t frame = (int64_t)((double)ns * player->frames_per_ns);

	/* The caller may free the rules next. */
	tick_gatherer_flush(&player->gatherer);
	while (!player->error && player->n_rendered + PLAYER_CHUNK_FRAMES <= frame)
		render_chunk(player, PLAYER_CHUNK_FRAMES);
	player->idle_until_ns =
		(int64_t)((double)(player->n_rendered + PLAYER_CHUNK_FRAMES - 1) / player->frames_per_ns);
	return player->error;
}

static void follow_incidents(struct player *player, int64_t ns)
{
	if (!player->insight && player->rules->master.focus > 0) {
		player->insight = insight_new(player->cogs, ns, 0);
		if (!player->insight)
			player->error = -ENOMEM;
	}
	if (player->insight) {
		insight_advance(player->insight, ns);
		router_follow_incidents(player->router, player->insight, ns);
	}
}

void player_note_goodbye(struct player *player, struct text source, int64_t ns)
{
	tick_gatherer_flush(&player->gatherer);
	if (player->insight)
		insight_goodbye(player->insight, source, ns);
}

void player_note_gap(struct player *player, struct gap gap)
{
	tick_gatherer_flush(&player->gatherer);
	if (player->insight) {
		insight_advance(player->insight, gap.from_ns);
		blind_spots_note_gap(insight_blind_spots(player->insight), gap);
	}
}

int player_add(struct player *player, const struct events *events)
{
	if (events->start_ns >= player->idle_until_ns) {
		player_advance(player, events->start_ns);
		follow_incidents(player, events->start_ns);
	}
	/* Cogs that share a voice must reach it in the order of their events. */
	if (player->shares_voices) {
		tick_gatherer_flush(&player->gatherer);
		play_ticks(player, tick_group_of(events));
	} else {
		tick_gatherer_add(&player->gatherer, events);
	}
	return player->error;
}

void player_set_effects(struct player *player, const struct preset *preset, float fade_s)
{
	mix_apply(preset, player->engine, fade_s);
	for (size_t stem = 0; player->with_stems && stem < N_STEMS; stem++)
		for (int side = 0; side < 2 && (stem == STEM_ROOM || preset->effect[stem].kind); side++)
			player->outputs.stem[stem][side] = player->audio[1 + stem][side];
}

void player_set_rules(struct player *player, const struct preset *preset)
{
	tick_gatherer_flush(&player->gatherer);
	player->rules = preset;
	router_follow(player->router, preset);
}

void player_set_home(struct player *player, const char *host)
{
	router_set_home(player->router, host);
}

void player_set_downbeat(struct player *player, int64_t ns)
{
	engine_clock(player->engine)->frame = (double)ns * player->frames_per_ns;
}

void player_set_speakers(struct player *player, unsigned n_speakers)
{
	engine_set_speakers(player->engine, n_speakers);
	for (unsigned i = 0; i < n_speakers; i++)
		player->outputs.speaker[i] = player->speaker_audio[i];
}

int player_ring_until(struct player *player, int64_t ns)
{
	const double frame = (double)ns * player->frames_per_ns;

	flush(player);
	while (!player->error && !engine_is_idle(player->engine)) {
		if ((double)(player->n_rendered + PLAYER_CHUNK_FRAMES) > frame)
			return 1;
		render_chunk(player, PLAYER_CHUNK_FRAMES);
	}
	return player->error;
}

int player_finish_at(struct player *player, int64_t frame)
{
	while (!player->error && player->n_rendered < frame + ENGINE_LATENCY_FRAMES)
		render_chunk(player, frame + ENGINE_LATENCY_FRAMES - player->n_rendered);
	return player->error;
}

int player_finish(struct player *player)
{
	return player_ring_until(player, INT64_MAX);
}
