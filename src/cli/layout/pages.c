#include "cli/layout/pages.h"

#include "cli/layout/tosc.h"
#include "patch/preset/tuning.h"

#include <stdarg.h>

/* In points, on a small tablet held sideways. A finger needs 44, which a ROW leaves after its margins. */
enum { WIDTH = 1024, HEIGHT = 768, MARGIN = 2, ROW = 48, CAPTION = 28 };

enum { EFFECTS_PER_BANK = 8, COGS_PER_BANK = 4, CHOOSER_STEPS_MAX = 12, PRESET_COLUMNS = 4, PRESET_ROWS = 4 };

enum {
	WHITE = 0xFFFFFF,
	GREY = 0x909090,
	RED = 0xE5484D,
	YELLOW = 0xC9A100,
	GREEN = 0x30A46C,
	BLUE = 0x3E8BDD,
	VIOLET = 0x8E6BD8,
};

static const char *const snapshots[] = { "tablet-1", "tablet-2", "tablet-3", "tablet-4" };

struct builder {
	struct tosc tosc;
	const struct layout *layout;
	int n_effects;
	int cog; /* whose controls are being added, from 1 */
};

/* Returned by value, so that words_of(...).text can be an argument. */
struct words {
	char text[320];
};

static struct words words_of(const char *format, ...) PRINTF_LIKE(1, 2);
static struct words words_of(const char *format, ...)
{
	struct words words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	return words;
}

static struct rect take_top(struct rect *room, int h)
{
	room->y += h;
	room->h -= h;
	return (struct rect){ room->x, room->y - h, room->w, h };
}

static struct rect take_bottom(struct rect *room, int h)
{
	room->h -= h;
	return (struct rect){ room->x, room->y + room->h, room->w, h };
}

static struct rect take_right(struct rect *room, int w)
{
	room->w -= w;
	return (struct rect){ room->x + room->w, room->y, w, room->h };
}

static struct rect column(struct rect room, int index, int count)
{
	const int from = room.w * index / count;

	return (struct rect){ room.x + from, room.y, room.w * (index + 1) / count - from, room.h };
}

static struct rect row(struct rect room, int index, int count)
{
	return (struct rect){ room.x, room.y + room.h / count * index, room.w, room.h / count };
}

static struct rect inset(struct rect rect)
{
	return (struct rect){ rect.x + MARGIN, rect.y + MARGIN, rect.w - 2 * MARGIN, rect.h - 2 * MARGIN };
}

/* Without an address, the text is fixed. */
static void add_label(struct builder *builder, struct rect rect, const char *text, const char *address)
{
	tosc_add(&builder->tosc, (struct tosc_node){ TOSC_LABEL, inset(rect), WHITE, address, text, 0 });
}

static void add_control(struct builder *builder, enum tosc_type type, struct rect rect, uint32_t rgb,
                        const char *caption, const char *address)
{
	tosc_add(&builder->tosc, (struct tosc_node){ type, inset(rect), rgb, address, NULL, 0 });
	if (caption)
		add_label(builder, rect, caption, NULL);
}

static void enter_pager(struct builder *builder, struct rect rect)
{
	tosc_enter(&builder->tosc, (struct tosc_node){ .type = TOSC_PAGER, .rect = rect, .text = "pages" });
}

/* Returns the room on the page. */
static struct rect enter_page(struct builder *builder, struct rect pager, const char *tab)
{
	const struct rect page = { 0, TOSC_TAB_HEIGHT, pager.w, pager.h - TOSC_TAB_HEIGHT };

	tosc_enter(&builder->tosc, (struct tosc_node){ .type = TOSC_PAGE, .rect = page, .text = tab });
	return (struct rect){ 0, 0, page.w, page.h };
}

/* Lays items out in a grid, with a tab for each gridful if one does not hold them all. */
static void add_banks(struct builder *builder, struct rect room, int n_items, int n_columns, int n_rows,
                      void (*add_item)(struct builder *, struct rect, int index))
{
	const int per_bank = n_columns * n_rows;
	const bool has_tabs = n_items > per_bank;

	if (has_tabs)
		enter_pager(builder, room);
	for (int first = 0; first < n_items; first += per_bank) {
		const int n = MIN(per_bank, n_items - first);
		const struct words tab =
			n > 1 ? words_of("%d to %d", first + 1, first + n) : words_of("%d", first + 1);
		const struct rect bank = has_tabs ? enter_page(builder, room, tab.text) : room;

		for (int i = 0; i < n; i++)
			add_item(builder, column(row(bank, i / n_columns, n_rows), i % n_columns, n_columns),
			         first + i);
		if (has_tabs)
			tosc_leave(&builder->tosc);
	}
	if (has_tabs)
		tosc_leave(&builder->tosc);
}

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

static void add_chooser(struct builder *builder, struct rect rect, int n_steps, const char *address)
{
	tosc_add(&builder->tosc,
	         (struct tosc_node){ TOSC_CHOOSER, inset(rect), VIOLET, address, NULL, n_steps });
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

static void add_key_chooser(struct builder *builder, struct rect room, const char *key,
                            const char *const names[])
{
	int n_names = 0;

	while (names[n_names])
		n_names++;
	add_label(builder, take_top(&room, ROW), key, NULL);
	add_chooser(builder, room, n_names, words_of("/master/%s", key).text);
	for (int i = 0; i < n_names; i++)
		add_label(builder, column(inset(room), i, n_names), names[i], NULL);
}

static void add_master(struct builder *builder, struct rect room)
{
	add_key_chooser(builder, take_top(&room, 3 * ROW), "root", tuning_roots);
	add_key_chooser(builder, take_top(&room, 3 * ROW), "scale", tuning_scales);
	add_label(builder, take_top(&room, ROW), "habituate: how far steady cogs sink", NULL);
	add_control(builder, TOSC_FADER, take_top(&room, 2 * ROW), BLUE, NULL, "/master/habituate");
	take_top(&room, ROW);
	add_control(builder, TOSC_TRIGGER, column(take_top(&room, 2 * ROW), 1, 3), GREY, "release all cogs",
	            "/cog/*/release");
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
		{ "Mixer", add_mixer },   { "Cogs", add_cogs },       { "Effects", add_effects },
		{ "Master", add_master }, { "Presets", add_presets },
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
