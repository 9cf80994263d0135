/* A take as a standard MIDI file, with a track for each type. */
#include "base/clock.h"
#include "base/report.h"
#include "cli/common/input.h"
#include "cli/common/score_render.h"
#include "cli/export/formats.h"
#include "cli/export/key_set.h"
#include "cli/export/midi_take.h"
#include "patch/preset/tuning.h"
#include "patch/route/gearing.h"
#include "patch/route/midi_rate.h"
#include "patch/route/variety.h"
#include "wire/batch.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* As often as a live server looks. */
#define CONTROL_INTERVAL_NS (50 * NS_PER_MS)

enum { TRACKS_MAX = 128, MIDDLE_C = 60, DRUM_CHANNEL = 9 };

struct cog_state {
	size_t mix; /* under which the next three were worked out, plus one */
	struct mapping mapping;
	bool is_silenced;
	int note; /* in the key */
	struct gearing gearing;
};

struct exporter {
	struct score_render *mixes;
	const struct excerpt_range *range;
	struct key_set cogs, types;
	struct variety variety;
	struct midi_take take;
	struct midi_cable port; /* for the notes of rules, which share its limit as they do live */

	size_t n_tracks;
	struct text name[TRACKS_MAX];
	struct midi_cable *cable[TRACKS_MAX]; /* for notes in the key, once there are any */
	uint8_t channel[TRACKS_MAX];          /* of those */
	unsigned last_channel;

	size_t n_controllers;
	struct controller {
		struct midi_rate rate;
		uint16_t key, track;
		uint8_t value;
	} controller[MIDI_KEYS];
	uint16_t controller_of[MIDI_KEYS]; /* an index, plus one */
	int64_t control_ns;                /* when they are next looked at */
};

static int channel_of(const struct mapping *mapping)
{
	return mapping->channel.is_set ? mapping->channel.value - 1 : 0;
}

/* In turn, leaving out the drums' and, while there are others, those of the rules. */
static uint8_t next_channel(struct exporter *exporter)
{
	const struct rules *rules = &exporter->mixes->preset->rules;
	unsigned taken = 1U << DRUM_CHANNEL;

	for (size_t i = 0; i < rules->length; i++)
		if (rules->rule[i].mapping.note.is_set)
			taken |= 1U << channel_of(&rules->rule[i].mapping);
	if (taken == (1U << MIDI_CHANNELS) - 1)
		taken = 1U << DRUM_CHANNEL;
	do
		exporter->last_channel = (exporter->last_channel + 1) % MIDI_CHANNELS;
	while (taken >> exporter->last_channel & 1);
	return (uint8_t)exporter->last_channel;
}

/* Returns its index, or -ENOMEM. */
static int find_track(struct exporter *exporter, struct text type)
{
	const struct key *key = key_set_find(&exporter->types, type);

	if (key)
		return (int)key->number - 1;
	if (exporter->n_tracks >= TRACKS_MAX - 1) {
		exporter->name[TRACKS_MAX - 1] = text_of("other types");
		exporter->n_tracks = TRACKS_MAX;
		return TRACKS_MAX - 1;
	}
	key = key_set_add(&exporter->types, type, NULL);
	if (!key)
		return -ENOMEM;
	exporter->name[exporter->n_tracks] = key->text;
	return (int)exporter->n_tracks++;
}

/* NULL without memory. */
static struct cog_state *find_cog(struct exporter *exporter, const struct events *events)
{
	const struct preset *preset = exporter->mixes->preset;
	char name[1 + 2 * WIRE_TEXT_MAX] = { (char)events->type.length };
	char *end = name + 1;

	if (key_set_is_full(&exporter->cogs))
		key_set_clear(&exporter->cogs);
	text_append(&end, events->type);
	text_append(&end, events->source);

	struct key *key = key_set_add(&exporter->cogs, (struct text){ name, (size_t)(end - name) }, NULL);
	struct cog_state *cog = key ? (struct cog_state *)key->data : NULL;

	if (!cog || cog->mix == exporter->mixes->newest + 1)
		return cog;
	cog->mix = exporter->mixes->newest + 1;
	cog->mapping = preset_mapping(preset, events->type, events->source);
	cog->is_silenced =
		strips_silence(preset->strip, strips_holding(preset->strip, events->type, events->source));
	cog->note = MIDDLE_C +
	            tuning_semitones_at(preset->master.root, preset->master.scale,
	                                cog->mapping.variety
	                                        ? variety_choose(&exporter->variety, events->type).place
	                                        : tuning_place(events->type));
	return cog;
}

/* Up to that time, or until all have fallen to 0. */
static void follow_rates(struct exporter *exporter, int64_t until_ns)
{
	for (bool is_moving = true; exporter->control_ns < until_ns;
	     exporter->control_ns += CONTROL_INTERVAL_NS) {
		if (!is_moving) {
			exporter->control_ns = until_ns;
			return;
		}
		is_moving = false;
		for (struct controller *at = exporter->controller;
		     at < exporter->controller + exporter->n_controllers; at++) {
			const uint8_t value = midi_rate_value(&at->rate, exporter->control_ns);

			if (value != at->value)
				midi_take_add(&exporter->take,
				              midi_take_event(exporter->control_ns, at->track, MIDI_CONTROL,
				                              at->key, value));
			at->value = value;
			is_moving |= value != 0;
		}
	}
}

static void add_rate(struct exporter *exporter, uint16_t track, uint16_t key, const struct events *events)
{
	follow_rates(exporter, events->start_ns);
	if (!exporter->controller_of[key]) {
		exporter->controller[exporter->n_controllers] =
			(struct controller){ .key = key, .track = track };
		exporter->controller_of[key] = (uint16_t)++exporter->n_controllers;
	}
	midi_rate_add(&exporter->controller[exporter->controller_of[key] - 1].rate, events);
}

static int play_in_key(struct exporter *exporter, uint16_t track, int note, const struct events *events)
{
	if (!exporter->cable[track]) {
		exporter->cable[track] = calloc(1, sizeof(struct midi_cable));
		if (!exporter->cable[track])
			return -ENOMEM;
		exporter->cable[track]->notes.seed = track + 1U;
		exporter->channel[track] = next_channel(exporter);
	}
	midi_take_play(&exporter->take, exporter->cable[track], track,
	               midi_key(exporter->channel[track], note), events);
	return exporter->take.error;
}

static int add_events(void *context, const struct events *events)
{
	struct exporter *exporter = context;
	const double input_ns =
		(double)exporter->range->from_ns + (double)events->start_ns * exporter->range->speed;

	score_render_skip_to(exporter->mixes, (int64_t)MIN(input_ns, 0x1p62));

	struct cog_state *cog = find_cog(exporter, events);

	if (!cog)
		return -ENOMEM;

	const struct mapping *mapping = &cog->mapping;

	if (cog->is_silenced ||
	    (mapping->effect == EFFECT_NONE && !mapping->note.is_set && !mapping->cc.is_set))
		return 0;

	const int track = find_track(exporter, events->type);
	struct events geared = *events;

	if (track < 0)
		return track;
	if (mapping->cc.is_set)
		add_rate(exporter, (uint16_t)track, midi_key(channel_of(mapping), mapping->cc.value), events);
	if (mapping->ratio > 1)
		gearing_apply(&cog->gearing, mapping->ratio, &geared);
	if (mapping->note.is_set)
		midi_take_play(&exporter->take, &exporter->port, (uint16_t)track,
		               midi_key(channel_of(mapping), mapping->note.value), &geared);
	else if (mapping->effect != EFFECT_NONE)
		return play_in_key(exporter, (uint16_t)track, cog->note, &geared);
	return exporter->take.error;
}

static int write_take(struct exporter *exporter, struct score *score, struct problem *problem)
{
	const struct excerpt_range *range = exporter->range;
	const struct tempo_setting tempo = exporter->mixes->preset->master.time.tempo;
	const int64_t end_ns = (int64_t)MIN(
		input_has_end(range) ? input_output_seconds(range, range->to_ns) * NS_PER_S : INFINITY,
		0x1p62);
	int error = excerpt_play(score, range, add_events, exporter, problem);

	if (!error) {
		follow_rates(exporter, end_ns);
		error = midi_take_finish(&exporter->take, end_ns);
	}
	if (exporter->take.error == -E2BIG)
		return problem_set(
			problem, error,
			"too many notes: the limit is %d; take a part with --from and --to, or gear "
			"down with ratio=",
			MIDI_TAKE_EVENTS_MAX);
	if (error)
		return error == -ENOMEM ? problem_set(problem, error, "out of memory") : error;
	if (!exporter->take.length)
		report("this stretch holds no note");
	smf_write(&(struct smf){ tempo.bpm, (int)tempo.beats, input_has_end(range) ? end_ns : 0,
	                         exporter->name, exporter->n_tracks, exporter->take.events,
	                         exporter->take.length },
	          stdout);
	return 0;
}

int export_midi(struct selection *selection, struct problem *problem)
{
	struct exporter *exporter = calloc(1, sizeof(*exporter));

	if (!exporter)
		return problem_set(problem, -ENOMEM, "out of memory");
	exporter->mixes = selection->mixes;
	exporter->range = selection->range;
	exporter->cogs.data_size = sizeof(struct cog_state);
	exporter->last_channel = MIDI_CHANNELS - 1;
	score_render_begin(exporter->mixes, selection->score, selection->range->from_ns);
	score_render_skip_to(exporter->mixes, selection->range->from_ns);

	const int error = write_take(exporter, selection->score, problem);

	for (size_t track = 0; track < TRACKS_MAX; track++)
		free(exporter->cable[track]);
	key_set_clear(&exporter->cogs);
	key_set_clear(&exporter->types);
	free(exporter->take.events);
	free(exporter);
	return error;
}
