#include "server/web_service/web_frames.h"

#include "base/seed.h"
#include "patch/file/preset_path.h"
#include "patch/preset/preset_keys.h"

#include <inttypes.h>
#include <stdlib.h>

/* With many lanes and many rules, the labels follow an edit over several frames. */
#define LABELLING_NS (2 * NS_PER_MS)
/* Presets can be added to their directories at any time. */
#define LISTING_NS (10 * NS_PER_S)

enum { QUALITY_STEPS = 10000 };

struct web_frames {
	struct control_state *controls;
	uint64_t number;
	int64_t bin, first_whole_bin;
	bool is_key;
	uint64_t told_mix; /* the edit, plus one */
	char told_preset[NAME_MAX + 1];
	int64_t listed_ns;
	size_t next_labelled;
	struct lane_harvest harvest;
};

static int64_t bin_at(const struct server_state *state, int64_t ns)
{
	return (ns - state->started_ns) / LANE_BIN_NS;
}

/* Under a long delay, bins are whole well before they sound. */
static int64_t horizon_at(const struct server_state *state, int64_t now_ns)
{
	return bin_at(state, now_ns + MAX(state->delay_ns - 2 * LANE_BIN_NS, 0));
}

/* With the state locked. A cog that is silent for now then has its effect and its switches too. */
static void name_known_cogs(struct server_state *state)
{
	struct watched cog;

	for (size_t i = 0; i < MIN(insight_length(state->insight), LANE_SOURCES_MAX / 2); i++)
		if (insight_at(state->insight, i, &cog))
			lane_tally_name(state->lanes, cog.type, cog.is_crowd ? text_of("") : cog.source,
			                text_of(""), false);
}

struct web_frames *web_frames_new(struct control_state *controls, int64_t now_ns)
{
	struct server_state *state = controls->state;
	struct web_frames *frames = calloc(1, sizeof(*frames));
	struct lane_tally *tally =
		frames ? lane_tally_new(state->started_ns, horizon_at(state, now_ns), seed_new()) : NULL;

	if (!tally) {
		free(frames);
		return NULL;
	}
	server_state_lock(state);
	state->lanes = tally;
	name_known_cogs(state);
	server_state_unlock(state);
	frames->controls = controls;
	frames->bin = bin_at(state, now_ns) - 1;
	frames->first_whole_bin = bin_at(state, clock_now_ns() + state->delay_ns) + 1;
	frames->is_key = true;
	/* So that no page takes the first for the one after the last that it had. */
	frames->number = seed_new() >> 16;
	return frames;
}

void web_frames_free(struct web_frames *frames)
{
	if (!frames)
		return;

	struct server_state *state = frames->controls->state;
	struct lane_tally *tally = state->lanes;

	server_state_lock(state);
	state->lanes = NULL;
	server_state_unlock(state);
	lane_tally_free(tally);
	free(frames);
}

void web_frames_start_over(struct web_frames *frames)
{
	frames->is_key = true;
}

int64_t web_frames_due_ns(const struct web_frames *frames)
{
	return frames->controls->state->started_ns + (frames->bin + 1) * LANE_BIN_NS;
}

static void relabel(struct tallied_lane *lane, const struct server_state *state)
{
	const struct tallied_lane *cog = lane->level == LANE_DETAIL ? lane->parent : lane;
	const struct text type = cog->parent ? cog->parent->name : cog->name;
	const struct text source = cog->parent ? cog->name : text_of("");
	const struct preset *preset = state->preset;
	const unsigned holding = strips_holding(preset->strip, type, source);
	const char *effect = preset_effect_name(preset, preset_mapping(preset, type, source).effect);
	struct lane_label *label = &lane->label;
	bool is_muted = false, is_soloed = false;

	for (unsigned i = 0; i < STRIPS_MAX; i++) {
		is_muted |= holding >> i & 1 && preset->strip[i].mute;
		is_soloed |= holding >> i & 1 && preset->strip[i].solo;
	}
	label->is_told &= is_muted == label->is_muted && is_soloed == label->is_soloed &&
	                  !strcmp(effect, label->effect);
	label->is_muted = is_muted;
	label->is_soloed = is_soloed;
	label->mix = state->n_preset_edits + 1;
	snprintf(label->effect, sizeof(label->effect), "%s", effect);
}

static void relabel_some(struct web_frames *frames)
{
	const struct server_state *state = frames->controls->state;
	const struct lane_harvest *harvest = &frames->harvest;
	const int64_t until_ns = clock_now_ns() + LABELLING_NS;

	for (size_t i = 0; i < harvest->n_lanes; i++) {
		struct tallied_lane *lane = harvest->lane[frames->next_labelled++ % harvest->n_lanes];

		if (lane->label.mix == state->n_preset_edits + 1)
			continue;
		relabel(lane, state);
		if (clock_now_ns() > until_ns)
			break;
	}
}

static const char *json_of(bool is_so)
{
	return is_so ? "true" : "false";
}

static void write_labels(const struct web_frames *frames, FILE *out)
{
	const struct lane_harvest *harvest = &frames->harvest;
	const char *comma = "";

	fputs(",\"labels\":[", out);
	for (size_t i = 0; i < harvest->n_lanes; i++) {
		struct tallied_lane *lane = harvest->lane[i];
		struct lane_label *label = &lane->label;

		if (label->is_told && label->unit == lane->taken_unit && !frames->is_key)
			continue;
		label->is_told = true;
		label->unit = lane->taken_unit;
		fprintf(out, "%s[%" PRIu64 ",%" PRIu64 ",", comma, lane->id,
		        lane->parent ? lane->parent->id : 0);
		text_write_json(lane->name, out);
		fprintf(out, ",%d,\"%s\",%s,%s]", (int)label->unit, label->effect, json_of(label->is_muted),
		        json_of(label->is_soloed));
		comma = ",";
	}
	fputs("],\"gone\":[", out);
	for (size_t i = 0; i < harvest->n_gone; i++)
		fprintf(out, "%s%" PRIu64, i ? "," : "", harvest->gone[i]);
	fprintf(out, "],\"partial\":[%s,%s,%s]", json_of(harvest->is_partial[LANE_TYPE]),
	        json_of(harvest->is_partial[LANE_SOURCE]), json_of(harvest->is_partial[LANE_DETAIL]));
}

static void write_rows(const struct web_frames *frames, FILE *out)
{
	fputs(",\"rows\":[", out);
	for (size_t i = 0; i < frames->harvest.n_rows; i++) {
		const struct lane_row *row = &frames->harvest.row[i];
		const double count = row->figures.count;

		fprintf(out, "%s%" PRIu64 ",%" PRId64 ",", i ? "," : "", row->id, row->bin - frames->bin);
		/* Most are whole, and those print faster. */
		if (count < 1e15 && fabs(count - round(count)) < 1e-9 * count)
			fprintf(out, "%lld", llround(count));
		else
			fprintf(out, "%.7g", count);
		fprintf(out, ",%ld,%ld", lround(row->figures.quality_sum / count * QUALITY_STEPS),
		        lroundf(row->figures.peak * QUALITY_STEPS));
	}
	fputc(']', out);
}

static void write_channel(const char *name, const char *description, float db, bool mute, bool solo,
                          FILE *out)
{
	fprintf(out, "{\"name\":\"%s\",\"description\":", name);
	text_write_json(text_of(description), out);
	if (db > PRESET_DB_MIN)
		fprintf(out, ",\"db\":%.2f", db);
	fprintf(out, ",\"mute\":%s,\"solo\":%s}", json_of(mute), json_of(solo));
}

struct listing {
	FILE *out;
	size_t length;
};

static void write_preset_name(void *context, const char *name)
{
	struct listing *listing = context;

	fputs(listing->length++ ? "," : "", listing->out);
	text_write_json(text_of(name), listing->out);
}

static void write_mix(struct web_frames *frames, int64_t now_ns, FILE *out)
{
	const struct control_state *controls = frames->controls;
	const struct preset *preset = controls->state->preset;

	if (frames->is_key || now_ns - frames->listed_ns > LISTING_NS ||
	    strcmp(frames->told_preset, controls->preset_name) != 0) {
		frames->listed_ns = now_ns;
		memcpy(frames->told_preset, controls->preset_name, sizeof(frames->told_preset));
		fputs(",\"presets\":{\"current\":", out);
		text_write_json(text_of(controls->preset_name), out);
		fputs(",\"known\":[", out);
		preset_path_list(write_preset_name, &(struct listing){ out, 0 });
		fputs("]}", out);
	}
	if (frames->is_key || frames->told_mix != controls->state->n_preset_edits + 1) {
		frames->told_mix = controls->state->n_preset_edits + 1;
		fputs(",\"channels\":[", out);
		write_channel("", "", preset->master.db, preset->master.mute, false, out);
		for (const struct preset_effect *at = preset->effect; at < preset->effect + EFFECTS_MAX;
		     at++) {
			if (at->kind) {
				fputc(',', out);
				write_channel(at->name, at->kind->description, at->db, at->mute, at->solo,
				              out);
			}
		}
		fputc(']', out);
	}
	fprintf(out, ",\"meters\":[%.2f", meters_read(&controls->meters, METER_MASTER));
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind)
			fprintf(out, ",%.2f", meters_read(&controls->meters, i));
	fputc(']', out);
}

static void write_times(const struct web_frames *frames, int64_t now_ns, FILE *out)
{
	const struct server_state *state = frames->controls->state;
	const int64_t origin_ns = server_state_time_of_day_ns(state);
	const time_t now = (origin_ns + now_ns - state->started_ns) / NS_PER_S;
	struct tm local = { 0 };

	localtime_r(&now, &local);
	fprintf(out, ",\"bin\":%" PRId64 ",\"clock\":%" PRId64, frames->bin,
	        origin_ns / NS_PER_MS + local.tm_gmtoff * 1000);
	if (state->memory)
		fprintf(out, ",\"remembered\":%.3f",
		        (double)memory_from_ns(state->memory, now_ns) / NS_PER_S);
	if (frames->is_key) {
		fprintf(out, ",\"key\":{\"server\":\"%" PRId64 "\",\"whole\":%" PRId64 ",\"host\":",
		        state->started_ns, MAX(frames->first_whole_bin, horizon_at(state, now_ns)));
		text_write_json(text_of(state->host), out);
		fputc('}', out);
	}
}

bool web_frames_write(struct web_frames *frames, int64_t now_ns, FILE *out)
{
	struct server_state *state = frames->controls->state;
	const bool is_key = frames->is_key;

	server_state_lock(state);
	lane_tally_harvest(state->lanes, horizon_at(state, now_ns), &frames->harvest);
	server_state_unlock(state);
	frames->bin = bin_at(state, now_ns);
	relabel_some(frames);
	fprintf(out, "{\"kind\":\"frame\",\"number\":%" PRIu64, frames->number++);
	write_times(frames, now_ns, out);
	write_labels(frames, out);
	write_rows(frames, out);
	write_mix(frames, now_ns, out);
	fputc('}', out);
	frames->is_key = false;
	return is_key;
}
