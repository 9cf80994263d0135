/* The parts that a layout's pages are made of, and the sharing out of room. */
#pragma once

#include "base/macros.h"
#include "cli/layout/tosc.h"

/* In points, on a small tablet held sideways. A finger needs 44, which a ROW leaves after its margins. */
enum { WIDTH = 1024, HEIGHT = 768, MARGIN = 2, ROW = 48, CAPTION = 28 };

enum {
	WHITE = 0xFFFFFF,
	GREY = 0x909090,
	RED = 0xE5484D,
	YELLOW = 0xC9A100,
	GREEN = 0x30A46C,
	BLUE = 0x3E8BDD,
	VIOLET = 0x8E6BD8,
};

struct layout;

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

struct words words_of(const char *format, ...) PRINTF_LIKE(1, 2);
struct rect take_top(struct rect *room, int h);
struct rect take_bottom(struct rect *room, int h);
struct rect take_right(struct rect *room, int w);
struct rect column(struct rect room, int index, int count);
struct rect row(struct rect room, int index, int count);
struct rect inset(struct rect rect);

/* Without an address, the text is fixed. */
void add_label(struct builder *builder, struct rect rect, const char *text, const char *address);

void add_control(struct builder *builder, enum tosc_type type, struct rect rect, uint32_t rgb,
                 const char *caption, const char *address);
void enter_pager(struct builder *builder, struct rect rect);

/* Returns the room on the page. */
struct rect enter_page(struct builder *builder, struct rect pager, const char *tab);

/* Lays items out in a grid, with a tab for each gridful if one does not hold them all. */
void add_banks(struct builder *builder, struct rect room, int n_items, int n_columns, int n_rows,
               void (*add_item)(struct builder *, struct rect, int index));

void add_chooser(struct builder *builder, struct rect rect, int n_steps, const char *address);
