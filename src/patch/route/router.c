#include "patch/route/router.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "patch/preset/tuning.h"
#include "patch/route/focus.h"
#include "patch/route/gearing.h"
#include "patch/route/habit.h"
#include "patch/route/midi_rate.h"
#include "patch/route/place.h"
#include "patch/route/tail_voice.h"
#include "patch/route/variety.h"
#include "patch/route/voice_alloc.h"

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

/* How one cog is played. */
struct route {
	uint64_t serial;     /* the cog's */
	uint64_t generation; /* the router's, when this was worked out */
	struct sound sound;
	bool is_silenced; /* by a strip */
	bool is_direct;   /* its events go to an effect as they are, and nowhere else */
	uint64_t group;
	struct voice_claim claim;
	struct mapping mapping;
	enum unit unit;
	struct gearing gearing;
	uint32_t focus_generation; /* when in_focus was worked out */
	float in_focus;
};

struct router {
	struct variety variety;
	const struct preset *preset;
	struct router_output output;
	uint64_t generation; /* of the rules */
	struct text home;
	int64_t making_way_until_ns;
	struct focus focus;
	struct voice_alloc alloc;
	struct cue_budget budget;
	struct midi_notes notes;
	bool has_controllers;
	struct midi_rate rate[MIDI_KEYS];
	struct {
		uint64_t generation;
		int8_t place; /* its owner's */
		struct habit habit;
	} of_voice[VOICES_MAX];
	struct tail_voice tail[COG_VOICES];
	struct route of_cog[COGS_MAX + 1];
};

struct router *router_new(const struct preset *preset, const struct router_output *output)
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
	router->making_way_until_ns = INT64_MIN;
	return router;
}

void router_free(struct router *router)
{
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

static bool is_current(const struct router *router, const struct cog *cog)
{
	const struct route *route = &router->of_cog[cog->index];

	return route->serial == cog->serial && route->generation == router->generation;
}

struct mapping router_mapping(const struct router *router, const struct cog *cog)
{
	if (is_current(router, cog))
		return router->of_cog[cog->index].mapping;
	return preset_mapping(router->preset, cog->type, cog->source);
}

enum unit router_unit(const struct router *router, const struct cog *cog)
{
	if (is_current(router, cog))
		return router->of_cog[cog->index].unit;
	return rules_unit(&router->preset->rules, cog->type, cog->source);
}

static OUT_OF_LINE void update_route(struct router *router, const struct cog *cog)
{
	struct route *route = &router->of_cog[cog->index];
	const struct preset_master *master = &router->preset->master;
	const struct mapping mapping = router_mapping(router, cog);
	const struct variety_choice choice =
		mapping.variety ? variety_choose(&router->variety, cog->type)
				: (struct variety_choice){ .place = tuning_place(cog->type) };
	const int note = tuning_semitones_at(master->root, master->scale, choice.place);
	const struct sound sound = {
		.effect = (uint8_t)mapping.effect,
		.millibels = (int16_t)lroundf(100 * mapping.db),
		.note = (int8_t)note,
		.cents = (int16_t)lroundf(100 * ((float)note + mapping.pitch)),
		.place = (int8_t)lroundf(SOUND_PLACE_MAX * master->spread *
		                         place_of_source(cog->source, router->home)),
		.timbre = (uint8_t)choice.timbre,
	};
	const uint64_t sound_bits = (uint64_t)sound.timbre << 48 | (uint64_t)(uint16_t)sound.cents << 32 |
	                            (uint64_t)(uint16_t)sound.millibels << 16 | sound.effect;

	if (route->serial != cog->serial) {
		*route = (struct route){ .serial = cog->serial, .claim.source = cog->member.source_key };
		if (router->output.newcomer)
			router->output.newcomer(router->output.context, cog->type, mapping.effect);
	}
	route->generation = router->generation;
	route->mapping = mapping;
	route->unit = rules_unit(&router->preset->rules, cog->type, cog->source);
	route->sound = sound;
	route->is_silenced = strips_silence(router->preset->strip,
	                                    strips_holding(router->preset->strip, cog->type, cog->source));
	route->is_direct = !route->is_silenced && mapping.effect != EFFECT_NONE && mapping.ratio <= 1 &&
	                   mapping.floor == 0 && !mapping.cc.is_set && !mapping.note.is_set;
	route->group = random_hash(random_mix(sound_bits), cog->type.bytes, cog->type.length);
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

static int8_t odd_place(const struct router *router, const struct route *route)
{
	const int8_t usual = route->sound.place;
	const int side = (usual ? usual > 0 : route->claim.source & 1) ? 1 : -1;

	return (int8_t)(router->preset->master.spread > 0 ? side * MAX(abs(usual), ODD_PLACE) : usual);
}

/* The cogs behind an incident come forward, however long it lasts, and all but errors make way for them. */
static OUT_OF_LINE int focus_millibels(const struct router *router, struct route *route,
                                       const struct cog *cog, int sunk_millibels)
{
	const struct focus *focus = &router->focus;
	const float most = 100 * router->preset->master.focus;

	if (route->mapping.plain)
		return 0;
	if (route->focus_generation != focus->generation || !cog_is_tracked(cog)) {
		route->focus_generation = focus->generation;
		route->in_focus = focus_on(focus, cog, route->claim.is_own);
	}

	const float in_focus = route->claim.voice < COG_VOICES ? route->in_focus : 0;

	/* An error is in front already. */
	if (route->mapping.floor > 0)
		return (int)(in_focus * (float)sunk_millibels);
	return (int)(in_focus * (most + (float)sunk_millibels) - (focus->depth - in_focus) * most);
}

/* Put together last of all: a struct that is written in parts and then read whole stalls the processor. */
static struct sound sound_of(struct router *router, struct route *route,
                             const struct observation *observation)
{
	const struct verdict *verdict = &observation->verdict;
	const struct events *events = observation->ticks.whole;
	const bool stands_out = verdict->odd && route->claim.is_own;
	const int sunk = habituation_millibels(router, &route->claim, events);
	const int focused =
		router->focus.n_causes ? focus_millibels(router, route, observation->cog, sunk) : 0;
	int millibels = route->sound.millibels - sunk;
	int cents = route->sound.cents;
	int8_t note = route->sound.note;
	int8_t *place = &router->of_voice[route->claim.voice].place;

	if (stands_out) {
		millibels += MAX(ODD_MILLIBELS, focused);
		cents += ODD_CENTS;
		router->making_way_until_ns = events->start_ns + events->span_ns + MAKING_WAY_NS;
	} else if (verdict->n_sources >= PEERS_MIN && events->start_ns < router->making_way_until_ns) {
		millibels += MIN(-MAKING_WAY_MILLIBELS, focused) + MAX(focused, 0);
	} else {
		millibels += focused;
	}
	/* A shared voice stays put: with its owner, or else where its effect is. */
	if (stands_out)
		*place = odd_place(router, route);
	else if (route->claim.is_own)
		*place = route->sound.place;
	else if (verdict->is_fused)
		*place = 0;

	/* Leaping from one type's note to the next would only be noise. */
	if (route->claim.voice >= COG_VOICES) {
		note = (int8_t)tuning_root_semitones(router->preset->master.root);
		cents = 100 * note;
	}
	return (struct sound){
		.effect = route->sound.effect,
		.note = note,
		.millibels = (int16_t)millibels,
		.cents = (int16_t)cents,
		.place = *place,
		.timbre = route->claim.voice < COG_VOICES ? route->sound.timbre : 0,
	};
}

static OUT_OF_LINE void play_midi(struct router *router, const struct mapping *mapping,
                                  const struct events *events, const struct events *geared, int64_t now_ns)
{
	const int channel = mapping->channel.is_set ? mapping->channel.value - 1 : 0;

	router->has_controllers |= mapping->cc.is_set;
	if (mapping->cc.is_set)
		midi_rate_add(&router->rate[midi_key(channel, mapping->cc.value)], events);
	router->notes.effect = (uint8_t)mapping->effect;
	if (mapping->note.is_set && router->notes.sink)
		midi_notes_add(&router->notes, midi_key(channel, mapping->note.value), geared, now_ns);
}

/* An odd cog is in a group of its own, and fused ones are grouped only with each other. */
static uint64_t group_of(const struct route *route, const struct verdict *verdict)
{
	if (verdict->odd)
		return (route->group ^ route->claim.source) | 1;
	return (verdict->is_fused ? ~route->group : route->group) | 1;
}

static struct sound choose_voice(struct router *router, struct route *route,
                                 const struct observation *observation, int64_t now_ns)
{
	const struct verdict *verdict = &observation->verdict;
	const struct events *events = observation->ticks.whole;
	const struct voice_request request = {
		.now_ns = now_ns,
		.end_ns = events->start_ns + events->span_ns,
		.effect = route->sound.effect,
		.is_repeated = observation->cog->is_repeated,
		.may_own = cog_is_tracked(observation->cog),
		.is_fused = verdict->is_fused && !verdict->odd,
	};

	route->claim.group = group_of(route, verdict);
	voice_alloc_choose(&router->alloc, &route->claim, &request);
	return sound_of(router, route, observation);
}

static inline void play(struct router *router, const struct events *events, const struct voice_claim *claim,
                        struct sound sound, bool is_copy, int64_t now_ns)
{
	if (router->budget.voice[claim->voice].is_copy != is_copy)
		cue_budget_set_copying(&router->budget, claim->voice, is_copy);
	cue_budget_add(&router->budget, events, claim->voice, sound, !claim->is_own, now_ns);
}

static struct events above_floor(struct events events, float floor)
{
	events.mean = floor + (1 - floor) * events.mean;
	events.peak = floor + (1 - floor) * events.peak;
	return events;
}

static OUT_OF_LINE void play_slow(struct router *router, const struct route *route, struct tail_voice *voice,
                                  struct events slow, int64_t now_ns)
{
	voice->claim.group = random_mix(route->group) | 1;
	voice->claim.source = route->claim.source;
	if (!tail_voice_choose(voice, &router->alloc, route->sound.effect, &slow, now_ns))
		return;

	struct sound sound = tail_voice_sound(router->preset, &route->mapping, route->sound);

	sound.place = router->of_voice[route->claim.voice].place;
	slow = above_floor(slow, TAIL_VOICE_FLOOR);
	play(router, &slow, &voice->claim, sound, true, now_ns);
}

/* As with a habit, cogs that share a voice share what is usual. */
static inline void play_tail(struct router *router, const struct route *route, const struct events *events,
                             int64_t now_ns)
{
	struct tail_voice *voice = &router->tail[route->claim.voice];
	struct events slow;

	if (voice->generation != route->claim.generation)
		*voice = (struct tail_voice){ .generation = route->claim.generation };
	if (tail_observe(&voice->tail, events, &slow))
		play_slow(router, route, voice, slow, now_ns);
}

static OUT_OF_LINE uint64_t play_any(struct router *router, struct route *route,
                                     const struct observation *observation, int64_t now_ns)
{
	const struct tick_group ticks = observation->ticks;
	uint64_t n_silent = ticks.whole->count;

	if (route->is_silenced)
		return n_silent;

	const bool has_effect = route->mapping.effect != EFFECT_NONE;
	const struct sound sound =
		has_effect ? choose_voice(router, route, observation, now_ns) : route->sound;
	const bool has_tail = router->preset->master.tail > 0 && !route->mapping.plain &&
	                      route->mapping.floor == 0 && route->claim.voice < COG_VOICES;

	for (const struct events *part = ticks.parts; part < ticks.parts + ticks.n_parts; part++) {
		const struct events *geared = part;
		struct events fewer;

		if (route->mapping.ratio > 1) {
			fewer = *part;
			gearing_apply(&route->gearing, route->mapping.ratio, &fewer);
			geared = &fewer;
		}
		if (route->mapping.cc.is_set || route->mapping.note.is_set)
			play_midi(router, &route->mapping, part, geared, now_ns);
		if (!has_effect || !geared->count)
			continue;
		if (route->mapping.floor > 0) {
			fewer = above_floor(*geared, route->mapping.floor);
			geared = &fewer;
		}
		play(router, geared, &route->claim, sound, false, now_ns);
		if (has_tail)
			play_tail(router, route, geared, now_ns);
		n_silent -= geared->count;
	}
	return n_silent;
}

/* Whether play_any() would leave the cog its own voice, and its sound as the rule gave it. */
static bool is_ordinary(const struct router *router, const struct route *route,
                        const struct observation *observation)
{
	return route->is_direct && !observation->verdict.odd && !observation->verdict.is_fused &&
	       !router->focus.n_causes && router->preset->master.habituate == 0 &&
	       observation->ticks.whole->start_ns >= router->making_way_until_ns &&
	       voice_alloc_still_owns(&router->alloc, &route->claim, group_of(route, &observation->verdict));
}

uint64_t router_play(struct router *router, const struct observation *observation, int64_t now_ns)
{
	if (!observation->cog)
		return 0;
	if (!is_current(router, observation->cog))
		update_route(router, observation->cog);

	struct route *route = &router->of_cog[observation->cog->index];

	if (!is_ordinary(router, route, observation))
		return play_any(router, route, observation, now_ns);

	const struct events *whole = observation->ticks.whole;
	const unsigned voice = route->claim.voice;
	uint64_t n_silent = whole->count;

	voice_alloc_renew(&router->alloc.slot[voice], whole->start_ns + whole->span_ns,
	                  !observation->cog->is_repeated);
	router->of_voice[voice].habit.has_begun = false;
	router->of_voice[voice].place = route->sound.place;
	for (size_t i = 0; i < observation->ticks.n_parts; i++) {
		const struct events *part = &observation->ticks.parts[i];

		if (!part->count)
			continue;
		play(router, part, &route->claim, route->sound, false, now_ns);
		if (router->preset->master.tail > 0 && !route->mapping.plain)
			play_tail(router, route, part, now_ns);
		n_silent -= part->count;
	}
	return n_silent;
}

void router_flush(struct router *router)
{
	cue_budget_flush(&router->budget);
}

void router_follow_incidents(struct router *router, const struct insight *insight, int64_t now_ns)
{
	if (router->preset->master.focus > 0)
		focus_follow(&router->focus, insight, now_ns);
	else
		focus_clear(&router->focus);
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
