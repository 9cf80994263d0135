#include "patch/route/router.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "patch/preset/tuning.h"
#include "patch/route/habit.h"
#include "patch/route/midi_rate.h"
#include "patch/route/place.h"

#include <math.h>
#include <stdlib.h>

/* An odd cog stands out of a texture hundreds of times its rate: louder, a fourth down and far to its side,
 * while the crowds make way. Pitch rises with rate, so to go up would be to land on the texture. */
#define ODD_MILLIBELS 900
#define ODD_CENTS (-500)
#define ODD_PLACE 80
#define MAKING_WAY_MILLIBELS 900
#define MAKING_WAY_NS (3 * NS_PER_S)

_Static_assert((int)FLEET_SEPARATE_MAX == COG_VOICES, "cogs fuse once they outnumber the voices");

struct router {
	const struct preset *preset;
	struct router_output output;
	uint64_t generation; /* of the rules; a new cog's is 0 */
	struct text home;
	struct cogs *cogs;
	struct fleet fleet;
	int64_t making_way_until_ns;
	struct voice_alloc alloc;
	struct cue_budget budget;
	struct midi_notes notes;
	bool has_controllers;
	struct midi_rate rate[MIDI_KEYS];
	struct {
		uint64_t generation;
		struct habit habit;
		int8_t place; /* its owner's */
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
	router->budget.sink = output->sink;
	router->budget.context = output->context;
	router->notes.sink = output->note_sink;
	router->notes.context = output->context;
	router->cogs = cogs_new(seed);
	router->making_way_until_ns = INT64_MIN;
	if (!router->cogs || !fleet_init(&router->fleet)) {
		router_free(router);
		return NULL;
	}
	return router;
}

void router_free(struct router *router)
{
	if (!router)
		return;
	fleet_release(&router->fleet);
	cogs_free(router->cogs);
	free(router);
}

void router_set_home(struct router *router, const char *host)
{
	router->home = text_of(host);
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

static OUT_OF_LINE void update_mapping(struct router *router, struct cog *cog)
{
	const struct preset_master *master = &router->preset->master;
	const struct mapping mapping = router_mapping(router, cog);
	const int note = tuning_semitones(master->root, master->scale, cog->type);
	const struct sound sound = {
		.effect = (uint8_t)mapping.effect,
		.millibels = (int16_t)lroundf(100 * mapping.db),
		.note = (int8_t)note,
		.cents = (int16_t)lroundf(100 * ((float)note + mapping.pitch)),
		.place = (int8_t)lroundf(SOUND_PLACE_MAX * master->spread *
		                         place_of_source(cog->source, router->home)),
	};
	const uint64_t sound_bits = (uint64_t)(uint16_t)sound.cents << 32 |
	                            (uint64_t)(uint16_t)sound.millibels << 16 | sound.effect;

	cog->claim.source = random_hash(0, cog->source.bytes, cog->source.length);
	cog->mapping = mapping;
	cog->sound = sound;
	cog->is_silenced = strips_silence(router->preset->strip,
	                                  strips_holding(router->preset->strip, cog->type, cog->source));
	cog->group = random_hash(random_mix(sound_bits), cog->type.bytes, cog->type.length);
	cog->member.type_key = random_hash(0, cog->type.bytes, cog->type.length);
	cog->member.source_key = cog->claim.source;
	if (!cog->mapped_generation && router->output.newcomer)
		router->output.newcomer(router->output.context, cog->type, mapping.effect);
	cog->mapped_generation = router->generation;
}

/* A habit belongs to a voice, so cogs that share one sink together. */
static int habituation_millibels(struct router *router, const struct voice_claim *claim,
                                 const struct events *events)
{
	const float depth_db = router->preset->master.habituate;
	struct habit *habit = &router->of_voice[claim->voice].habit;

	if (depth_db == 0) {
		habit->has_begun = false;
		return 0;
	}
	if (router->of_voice[claim->voice].generation != claim->generation) {
		router->of_voice[claim->voice].generation = claim->generation;
		*habit = (struct habit){ 0 };
	}
	return (int)(100 * depth_db * habit_observe(habit, events));
}

static int8_t odd_place(const struct router *router, const struct cog *cog)
{
	const int8_t usual = cog->sound.place;
	const int side = (usual ? usual > 0 : cog->member.source_key & 1) ? 1 : -1;

	return (int8_t)(router->preset->master.spread > 0 ? side * MAX(abs(usual), ODD_PLACE) : usual);
}

/* Put together last of all: a struct that is written in parts and then read whole stalls the processor. */
static struct sound sound_of(struct router *router, const struct cog *cog, const struct verdict *verdict,
                             const struct events *events)
{
	const bool stands_out = verdict->odd && cog->claim.is_own;
	int millibels = cog->sound.millibels - habituation_millibels(router, &cog->claim, events);
	int cents = cog->sound.cents;
	int8_t note = cog->sound.note;
	int8_t *place = &router->of_voice[cog->claim.voice].place;

	if (stands_out) {
		millibels += ODD_MILLIBELS;
		cents += ODD_CENTS;
		router->making_way_until_ns = events->start_ns + events->span_ns + MAKING_WAY_NS;
	} else if (verdict->n_sources >= PEERS_MIN && events->start_ns < router->making_way_until_ns) {
		millibels -= MAKING_WAY_MILLIBELS;
	}
	/* A shared voice stays put: with its owner, or else where its effect is. */
	if (stands_out)
		*place = odd_place(router, cog);
	else if (cog->claim.is_own)
		*place = cog->sound.place;
	else if (verdict->is_fused)
		*place = 0;

	/* Leaping from one type's note to the next would only be noise. */
	if (cog->claim.voice >= COG_VOICES) {
		note = (int8_t)tuning_root_semitones(router->preset->master.root);
		cents = 100 * note;
	}
	return (struct sound){
		.effect = cog->sound.effect,
		.note = note,
		.millibels = (int16_t)millibels,
		.cents = (int16_t)cents,
		.place = *place,
	};
}

static OUT_OF_LINE void play_midi(struct router *router, const struct mapping *mapping,
                                  const struct events *events, const struct events *geared, int64_t now_ns)
{
	const int channel = mapping->channel.is_set ? mapping->channel.value - 1 : 0;

	router->has_controllers |= mapping->cc.is_set;
	if (mapping->cc.is_set)
		midi_rate_add(&router->rate[midi_key(channel, mapping->cc.value)], events);
	if (mapping->note.is_set && router->notes.sink)
		midi_notes_add(&router->notes, midi_key(channel, mapping->note.value), geared, now_ns);
}

/* An odd cog has no group, and fused ones are group only to each other. */
static uint64_t group_of(const struct cog *cog, const struct verdict *verdict)
{
	if (verdict->odd)
		return (cog->group ^ cog->member.source_key) | 1;
	return (verdict->is_fused ? ~cog->group : cog->group) | 1;
}

/* Gives the cog its voice. */
static struct sound cast(struct router *router, struct cog *cog, bool is_tracked,
                         const struct verdict *verdict, const struct events *events, int64_t now_ns)
{
	const struct voice_request call = {
		.now_ns = now_ns,
		.end_ns = events->start_ns + events->span_ns,
		.effect = cog->sound.effect,
		.is_repeated = cog->is_repeated,
		.may_own = is_tracked,
		.is_fused = verdict->is_fused && !verdict->odd,
	};

	cog->claim.group = group_of(cog, verdict);
	voice_alloc_choose(&router->alloc, &cog->claim, &call);
	return sound_of(router, cog, verdict, events);
}

static uint64_t play_cog(struct router *router, struct cog *cog, bool is_tracked, struct tick_group ticks,
                         int64_t now_ns)
{
	if (cog->mapped_generation != router->generation)
		update_mapping(router, cog);

	const struct verdict verdict = is_tracked
	                                       ? fleet_observe(&router->fleet, &cog->member, ticks.whole)
	                                       : fleet_verdict_on_type(&router->fleet, cog->member.type_key);
	uint64_t n_silent = ticks.whole->count;

	if (cog->is_silenced)
		return n_silent;

	const bool has_effect = cog->mapping.effect != EFFECT_NONE;
	const struct sound sound =
		has_effect ? cast(router, cog, is_tracked, &verdict, ticks.whole, now_ns) : cog->sound;

	for (const struct events *part = ticks.parts; part < ticks.parts + ticks.n_parts; part++) {
		const struct events *geared = part;
		struct events fewer;

		if (cog->mapping.ratio > 1) {
			fewer = *part;
			gearing_apply(&cog->gearing, cog->mapping.ratio, &fewer);
			geared = &fewer;
		}
		if (cog->mapping.cc.is_set || cog->mapping.note.is_set)
			play_midi(router, &cog->mapping, part, geared, now_ns);
		if (!has_effect || !geared->count)
			continue;
		cue_budget_add(&router->budget, geared, cog->claim.voice, sound, !cog->claim.is_own, now_ns);
		n_silent -= geared->count;
	}
	return n_silent;
}

static OUT_OF_LINE uint64_t play_untracked(struct router *router, struct tick_group ticks, int64_t now_ns)
{
	struct cog cog = { .type = ticks.whole->type, .source = ticks.whole->source };

	return play_cog(router, &cog, false, ticks, now_ns);
}

__attribute__((flatten)) uint64_t router_play_tick_group(struct router *router, struct tick_group ticks,
                                                         int64_t now_ns)
{
	const struct events *whole = ticks.whole;

	if (!whole->count)
		return 0;

	struct cog *cog = cogs_count(router->cogs, whole->type, whole->source, whole->count, now_ns);

	return cog ? play_cog(router, cog, true, ticks, now_ns) : play_untracked(router, ticks, now_ns);
}

/* Flattened, so that the loop over parts falls away for a file's single events. */
__attribute__((flatten)) uint64_t router_play(struct router *router, const struct events *events,
                                              int64_t now_ns)
{
	return router_play_tick_group(router, tick_group_of(events), now_ns);
}

void router_flush(struct router *router)
{
	cue_budget_flush(&router->budget);
}

void router_count(struct router *router, const struct events *events, int64_t now_ns)
{
	if (events->count)
		cogs_count(router->cogs, events->type, events->source, events->count, now_ns);
}

bool router_has_controllers(const struct router *router)
{
	return router->has_controllers;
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
