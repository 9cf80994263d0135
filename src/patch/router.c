#include "patch/router.h"

#include "base/random.h"
#include "patch/habit.h"
#include "patch/midi_rate.h"
#include "patch/tuning.h"

#include <math.h>
#include <stdlib.h>

struct router {
	const struct preset *preset;
	struct router_output output;
	uint64_t generation; /* of the rules; a new cog's is 0 */
	struct cogs *cogs;
	struct casting casting;
	struct throttle throttle;
	struct midi_notes notes;
	struct midi_rate rate[MIDI_KEYS];
	struct {
		uint64_t tenure;
		struct habit habit;
	} of_voice[VOICES_MAX];
};

struct router *router_new(const struct preset *preset, const struct router_output *output, uint64_t seed)
{
	struct router *router = calloc(1, sizeof(*router));

	if (!router)
		return NULL;
	router->preset = preset;
	router->output = *output;
	router->generation = 1;
	router->throttle.sink = output->sink;
	router->throttle.context = output->context;
	router->notes.sink = output->note_sink;
	router->notes.context = output->context;
	router->cogs = cogs_new(seed);
	if (!router->cogs) {
		free(router);
		return NULL;
	}
	return router;
}

void router_free(struct router *router)
{
	if (router)
		cogs_free(router->cogs);
	free(router);
}

void router_remap(struct router *router)
{
	router->generation++;
}

void router_follow(struct router *router, const struct preset *preset)
{
	router->preset = preset;
	router_remap(router);
}

struct mapping router_mapping(const struct router *router, const struct cog *cog)
{
	if (cog->mapped_generation == router->generation)
		return cog->mapping;
	return preset_mapping(router->preset, cog->type, cog->source);
}

static void update_mapping(struct router *router, struct cog *cog)
{
	if (cog->mapped_generation == router->generation)
		return;

	const struct preset_master *master = &router->preset->master;
	const struct mapping mapping = router_mapping(router, cog);
	const int note = tuning_semitones(master->root, master->scale, cog->type);
	const struct sound sound = {
		.effect = (uint8_t)mapping.effect,
		.millibels = (int16_t)lroundf(100 * mapping.db),
		.note = (int8_t)note,
		.cents = (int16_t)lroundf(100 * ((float)note + mapping.pitch)),
	};
	const uint64_t sound_bits = (uint64_t)(uint16_t)sound.cents << 32 |
	                            (uint64_t)(uint16_t)sound.millibels << 16 | sound.effect;

	cog->part.source = random_hash(0, cog->source.bytes, cog->source.length);
	cog->mapping = mapping;
	cog->sound = sound;
	cog->is_silenced = strips_silence(router->preset->strip,
	                                  strips_holding(router->preset->strip, cog->type, cog->source));
	cog->part.kin = random_hash(random_mix(sound_bits), cog->type.bytes, cog->type.length) | 1;
	if (!cog->mapped_generation && router->output.newcomer)
		router->output.newcomer(router->output.context, cog->type, mapping.effect);
	cog->mapped_generation = router->generation;
}

/* A habit belongs to a voice, so cogs that share one sink together. */
static int habituation_millibels(struct router *router, const struct part *part, const struct events *events)
{
	const float depth_db = router->preset->master.habituate;
	struct habit *habit = &router->of_voice[part->voice].habit;

	if (depth_db == 0) {
		habit->has_begun = false;
		return 0;
	}
	if (router->of_voice[part->voice].tenure != part->tenure) {
		router->of_voice[part->voice].tenure = part->tenure;
		*habit = (struct habit){ 0 };
	}
	return (int)(100 * depth_db * habit_observe(habit, events));
}

static struct sound sound_of(struct router *router, const struct cog *cog, const struct events *events)
{
	struct sound sound = cog->sound;

	/* Leaping from one type's note to the next would only be noise. */
	if (cog->part.voice >= COG_VOICES) {
		sound.note = (int8_t)tuning_root_semitones(router->preset->master.root);
		sound.cents = (int16_t)(100 * sound.note);
	}
	sound.millibels = (int16_t)(sound.millibels - habituation_millibels(router, &cog->part, events));
	return sound;
}

static void play_midi(struct router *router, const struct mapping *mapping, const struct events *events,
                      const struct events *geared, int64_t now_ns)
{
	const int channel = mapping->channel.is_set ? mapping->channel.value - 1 : 0;

	if (mapping->cc.is_set)
		midi_rate_add(&router->rate[midi_key(channel, mapping->cc.value)], events);
	if (mapping->note.is_set && router->notes.sink)
		midi_notes_add(&router->notes, midi_key(channel, mapping->note.value), geared, now_ns);
}

static uint64_t play_cog(struct router *router, struct cog *cog, bool is_tracked, const struct events *events,
                         int64_t now_ns)
{
	update_mapping(router, cog);
	if (cog->is_silenced)
		return events->count;

	struct events geared = *events;

	if (cog->mapping.ratio > 1)
		gearing_apply(&cog->gearing, cog->mapping.ratio, &geared);
	play_midi(router, &cog->mapping, events, &geared, now_ns);
	if (cog->mapping.effect == EFFECT_NONE)
		return events->count;

	const struct casting_call call = {
		.now_ns = now_ns,
		.end_ns = events->start_ns + events->span_ns,
		.effect = cog->sound.effect,
		.is_repeated = cog->is_repeated,
		.may_own = is_tracked,
	};

	casting_choose(&router->casting, &cog->part, &call);

	const struct sound sound = sound_of(router, cog, events);

	if (geared.count)
		throttle_add(&router->throttle, &geared, cog->part.voice, sound, !cog->part.is_own, now_ns);
	return events->count - geared.count;
}

uint64_t router_play(struct router *router, const struct events *events, int64_t now_ns)
{
	if (!events->count)
		return 0;

	struct cog *cog = cogs_count(router->cogs, events->type, events->source, events->count, now_ns);

	if (cog)
		return play_cog(router, cog, true, events, now_ns);
	return play_cog(router, &(struct cog){ .type = events->type, .source = events->source }, false,
	                events, now_ns);
}

void router_flush(struct router *router)
{
	throttle_flush(&router->throttle);
}

void router_count(struct router *router, const struct events *events, int64_t now_ns)
{
	if (events->count)
		cogs_count(router->cogs, events->type, events->source, events->count, now_ns);
}

void router_controllers(const struct router *router, int64_t now_ns, uint8_t value[MIDI_KEYS])
{
	for (unsigned key = 0; key < MIDI_KEYS; key++)
		value[key] = midi_rate_value(&router->rate[key], now_ns);
}

const struct cogs *router_cogs(const struct router *router)
{
	return router->cogs;
}
