#include "cli/layout/pages.h"

#include "cli/layout/builder.h"
#include "patch/preset/preset_keys.h"
#include "patch/preset/tuning.h"

enum { EFFECTS_PER_BANK = 8, COGS_PER_BANK = 4, CHOOSER_STEPS_MAX = 12, PRESET_COLUMNS = 4, PRESET_ROWS = 4 };
enum { CAPTION_LETTERS_MAX = 10 };

static const char *const snapshots[] = { "tablet-1", "tablet-2", "tablet-3", "tablet-4" };

static void add_level(struct builder *builder, struct rect room, const char *owner)
{
	add_control(builder, TOSC_TOGGLE, take_bottom(&room, ROW), RED, "mute",
	            words_of("%s/mute", owner).text);
	add_control(builder, TOSC_METER, take_right(&room, 24), GREEN, NULL,
	            words_of("%s/meter", owner).text);
	add_control(builder, TOSC_FADER, room, BLUE, NULL, words_of("%s/gain", owner).text);
}

static void add_channel(struct builder *builder, struct rect room, int effect)
{
	const char *name = builder->layout->preset->effect[effect].name;

	add_label(builder, take_top(&room, CAPTION), name, NULL);
	add_control(builder, TOSC_FADER, take_top(&room, ROW), GREY, "pan",
	            words_of("/effect/%s/pan", name).text);
	add_control(builder, TOSC_TOGGLE, take_top(&room, ROW), YELLOW, "solo",
	            words_of("/effect/%s/solo", name).text);
	add_level(builder, room, words_of("/effect/%s", name).text);
}

static void add_mixer(struct builder *builder, struct rect room)
{
	struct rect master = take_right(&room, 112);

	take_right(&room, 16);
	add_banks(builder, room, builder->n_effects, EFFECTS_PER_BANK, 1, add_channel);
	add_label(builder, take_top(&master, CAPTION), "master", NULL);
	add_level(builder, master, "/master");
}

static struct words cog_address(const struct builder *builder, const char *key)
{
	return words_of("/cog/%d/%s", builder->cog, key);
}

/* A chooser sends a slot's index, and another preset may put another effect there, so the server names it. */
static void add_slot_caption(struct builder *builder, struct rect rect, int slot)
{
	add_label(builder, rect, builder->layout->preset->effect[slot].name,
	          words_of("/slot/%d/name", slot).text);
}

static void add_effect_choice(struct builder *builder, struct rect rect, int slot)
{
	const struct words address = cog_address(builder, "effect");

	tosc_add(&builder->tosc,
	         (struct tosc_node){ TOSC_CHOICE, inset(rect), VIOLET, address.text, NULL, slot });
	add_slot_caption(builder, rect, slot);
}

static void add_effect_chooser(struct builder *builder, struct rect room)
{
	if (builder->n_effects > CHOOSER_STEPS_MAX) {
		add_banks(builder, room, builder->n_effects, EFFECTS_PER_BANK, 1, add_effect_choice);
		return;
	}
	room.h = 3 * ROW / 2;
	add_chooser(builder, room, builder->n_effects, cog_address(builder, "effect").text);
	for (int slot = 0; slot < builder->n_effects; slot++)
		add_slot_caption(builder, column(inset(room), slot, builder->n_effects), slot);
}

static void add_cog(struct builder *builder, struct rect room, int index)
{
	static const struct {
		const char *key;
		enum tosc_type type;
		uint32_t rgb;
		int width;
	} from_right[] = {
		{ "release", TOSC_TRIGGER, GREY, 72 }, { "solo", TOSC_TOGGLE, YELLOW, 56 },
		{ "mute", TOSC_TOGGLE, RED, 56 },      { "pitch", TOSC_FADER, BLUE, 160 },
		{ "ratio", TOSC_FADER, BLUE, 160 },
	};

	builder->cog = index + 1;
	take_top(&room, 8);

	struct rect top = take_top(&room, ROW);

	for (size_t i = 0; i < COUNT_OF(from_right); i++)
		add_control(builder, from_right[i].type, take_right(&top, from_right[i].width),
		            from_right[i].rgb, from_right[i].key,
		            cog_address(builder, from_right[i].key).text);
	add_control(builder, TOSC_METER, take_bottom(&top, 14), GREEN, NULL,
	            cog_address(builder, "meter").text);
	add_label(builder, take_right(&top, 110), "", cog_address(builder, "effect-name").text);
	add_label(builder, take_right(&top, 90), "", cog_address(builder, "rate").text);
	add_label(builder, top, words_of("cog %d", builder->cog).text, cog_address(builder, "name").text);
	add_effect_chooser(builder, room);
}

static void add_cogs(struct builder *builder, struct rect room)
{
	add_banks(builder, room, STRIPS_MAX, 1, COGS_PER_BANK, add_cog);
}

static void add_parameters(struct builder *builder, struct rect room, int index)
{
	const struct preset_effect *effect = &builder->layout->preset->effect[index];
	const struct rect heading = column(room, 0, 1 + EFFECT_PARAMS_MAX);

	add_label(builder, heading, effect->name, NULL);
	for (size_t i = 0; i < effect->kind->n_params; i++) {
		const char *name = effect->kind->params[i].name;

		add_control(builder, TOSC_FADER, column(room, 1 + (int)i, 1 + EFFECT_PARAMS_MAX), BLUE, name,
		            words_of("/effect/%s/%s", effect->name, name).text);
	}
}

static void add_effects(struct builder *builder, struct rect room)
{
	add_banks(builder, room, builder->n_effects, 1, EFFECTS_PER_BANK, add_parameters);
}

/* "minor-pentatonic" becomes "min pen", to fit its step. */
static struct words caption_of(const char *name)
{
	const char *hyphen = strchr(name, '-');

	return hyphen && strlen(name) > CAPTION_LETTERS_MAX ? words_of("%.3s %.3s", name, hyphen + 1)
	                                                    : words_of("%s", name);
}

static void add_named_chooser(struct builder *builder, struct rect room, const char *address,
                              const char *const names[])
{
	int n_names = 0;

	while (names[n_names])
		n_names++;
	add_chooser(builder, room, n_names, address);
	for (int i = 0; i < n_names; i++)
		add_label(builder, column(inset(room), i, n_names), caption_of(names[i]).text, NULL);
}

/* Side by side, each captioned with its key. */
static void add_faders(struct builder *builder, struct rect room, const char *owner, const char *const keys[],
                       int n_keys)
{
	for (int i = 0; i < n_keys; i++)
		add_control(builder, TOSC_FADER, column(room, i, n_keys), BLUE, keys[i],
		            words_of("%s/%s", owner, keys[i]).text);
}

static void add_send(struct builder *builder, struct rect room, int effect)
{
	const char *name = builder->layout->preset->effect[effect].name;
	const struct words owner = words_of("/effect/%s", name);

	add_control(builder, TOSC_TOGGLE, take_right(&room, 128), YELLOW, "stem only",
	            words_of("%s/direct", owner.text).text);
	add_faders(builder, take_right(&room, 3 * room.w / 4), owner.text,
	           (const char *[]){ "send", "width" }, 2);
	add_label(builder, room, name, NULL);
}

static void add_room(struct builder *builder, struct rect room)
{
	struct rect channel = take_right(&room, 160);

	take_right(&room, 16);
	add_banks(builder, room, builder->n_effects, 1, EFFECTS_PER_BANK, add_send);
	add_label(builder, take_top(&channel, CAPTION), "room", NULL);
	add_control(builder, TOSC_FADER, take_top(&channel, ROW), GREY, "decay", "/room/decay");
	add_control(builder, TOSC_TOGGLE, take_top(&channel, ROW), YELLOW, "stem only", "/room/direct");
	add_level(builder, channel, "/room");
}

static void add_grid(struct builder *builder, struct rect room, int effect)
{
	const char *name = builder->layout->preset->effect[effect].name;

	add_control(builder, TOSC_FADER, take_right(&room, 220), BLUE, "swing",
	            words_of("/effect/%s/swing", name).text);
	add_named_chooser(builder, take_right(&room, 640), words_of("/effect/%s/grid", name).text,
	                  preset_grids);
	add_label(builder, room, name, NULL);
}

static void add_time(struct builder *builder, struct rect room)
{
	struct rect top = take_top(&room, 3 * ROW / 2);

	add_control(builder, TOSC_TOGGLE, take_right(&top, 220), YELLOW, "presets on the bar",
	            "/time/on-bar");
	add_named_chooser(builder, take_right(&top, 640), "/time/sync", preset_syncs);
	add_label(builder, top, "", "/time/playing");
	add_faders(builder, take_top(&room, 3 * ROW / 2), "/time", (const char *[]){ "tempo", "fade" }, 2);
	take_top(&room, 16);
	add_banks(builder, room, builder->n_effects, 1, EFFECTS_PER_BANK, add_grid);
}

static void add_master(struct builder *builder, struct rect room)
{
	add_label(builder, take_top(&room, CAPTION), "root and scale", NULL);
	add_named_chooser(builder, take_top(&room, 3 * ROW / 2), "/master/root", tuning_roots);
	add_named_chooser(builder, take_top(&room, 3 * ROW / 2), "/master/scale", tuning_scales);
	add_label(builder, take_top(&room, CAPTION), "or a scale of your own, in semitones above the root",
	          NULL);

	const struct rect notes = take_top(&room, 3 * ROW / 2);

	add_control(builder, TOSC_TOGGLE, column(notes, 0, 12), YELLOW, "tuned", "/master/tuned");
	for (int note = 1; note < 12; note++)
		add_control(builder, TOSC_TOGGLE, column(notes, note, 12), VIOLET, words_of("%d", note).text,
		            words_of("/scale/%d/on", note).text);
	take_top(&room, CAPTION);
	add_faders(builder, take_top(&room, 2 * ROW), "/master", (const char *[]){ "habituate", "spread" },
	           2);
	add_faders(builder, take_top(&room, 2 * ROW), "/master", (const char *[]){ "tail", "focus" }, 2);
	take_top(&room, CAPTION);

	const struct rect buttons = take_top(&room, 3 * ROW / 2);

	add_control(builder, TOSC_TRIGGER, column(buttons, 0, 3), GREEN, "MIDI learn", "/midi/learn");
	add_control(builder, TOSC_TRIGGER, column(buttons, 1, 3), GREY, "cancel learning", "/midi/cancel");
	add_control(builder, TOSC_TRIGGER, column(buttons, 2, 3), GREY, "release all cogs", "/cog/*/release");
	add_label(builder, take_top(&room, ROW), "", "/midi/status");
}

static void add_preset(struct builder *builder, struct rect rect, int index)
{
	const char *name = builder->layout->preset_name[index];

	add_control(builder, TOSC_TRIGGER, rect, GREEN, name, words_of("/preset/load/%s", name).text);
}

static void add_presets(struct builder *builder, struct rect room)
{
	const struct rect saves = take_bottom(&room, 3 * ROW / 2);

	/* A slip of the finger must not overwrite what it meant to load. */
	take_bottom(&room, ROW);

	const struct rect loads = take_bottom(&room, 2 * ROW);

	take_bottom(&room, ROW);
	add_banks(builder, room, (int)builder->layout->n_presets, PRESET_COLUMNS, PRESET_ROWS, add_preset);
	for (int i = 0, n = COUNT_OF(snapshots); i < n; i++) {
		add_control(builder, TOSC_TRIGGER, column(saves, i, n), RED,
		            words_of("save %s", snapshots[i]).text,
		            words_of("/preset/save/%s", snapshots[i]).text);
		add_control(builder, TOSC_TRIGGER, column(loads, i, n), GREEN, snapshots[i],
		            words_of("/preset/load/%s", snapshots[i]).text);
	}
}

bool layout_is_snapshot(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(snapshots); i++)
		if (!strcmp(name, snapshots[i]))
			return true;
	return false;
}

int layout_encode(const struct layout *layout, unsigned char **bytes, size_t *size)
{
	static const struct {
		const char *tab;
		void (*add)(struct builder *, struct rect);
	} pages[] = {
		{ "Mixer", add_mixer },     { "Cogs", add_cogs }, { "Effects", add_effects },
		{ "Room", add_room },       { "Time", add_time }, { "Master", add_master },
		{ "Presets", add_presets },
	};
	struct builder builder = { .layout = layout };
	struct rect room = { 0, 0, WIDTH, HEIGHT };
	const int error = tosc_init(&builder.tosc, room);

	if (error)
		return error;
	while (builder.n_effects < EFFECTS_MAX && layout->preset->effect[builder.n_effects].kind)
		builder.n_effects++;

	struct rect header = take_top(&room, ROW);

	add_control(&builder, TOSC_TRIGGER, take_right(&header, 112), GREEN, "sync", "/subscribe");
	add_label(&builder, take_right(&header, 700), "", "/error");
	add_label(&builder, header, layout->title, "/preset/name");
	enter_pager(&builder, room);
	for (size_t i = 0; i < COUNT_OF(pages); i++) {
		pages[i].add(&builder, enter_page(&builder, room, pages[i].tab));
		tosc_leave(&builder.tosc);
	}
	tosc_leave(&builder.tosc);
	return tosc_finish(&builder.tosc, bytes, size);
}
