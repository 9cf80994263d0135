#include "cli/layout/builder.h"

#include <stdarg.h>
#include <stdio.h>

struct words words_of(const char *format, ...)
{
	struct words words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	return words;
}

struct rect take_top(struct rect *room, int h)
{
	room->y += h;
	room->h -= h;
	return (struct rect){ room->x, room->y - h, room->w, h };
}

struct rect take_bottom(struct rect *room, int h)
{
	room->h -= h;
	return (struct rect){ room->x, room->y + room->h, room->w, h };
}

struct rect take_right(struct rect *room, int w)
{
	room->w -= w;
	return (struct rect){ room->x + room->w, room->y, w, room->h };
}

struct rect column(struct rect room, int index, int count)
{
	const int from = room.w * index / count;

	return (struct rect){ room.x + from, room.y, room.w * (index + 1) / count - from, room.h };
}

struct rect row(struct rect room, int index, int count)
{
	return (struct rect){ room.x, room.y + room.h / count * index, room.w, room.h / count };
}

struct rect inset(struct rect rect)
{
	return (struct rect){ rect.x + MARGIN, rect.y + MARGIN, rect.w - 2 * MARGIN, rect.h - 2 * MARGIN };
}

void add_label(struct builder *builder, struct rect rect, const char *text, const char *address)
{
	tosc_add(&builder->tosc, (struct tosc_node){ TOSC_LABEL, inset(rect), WHITE, address, text, 0 });
}

void add_control(struct builder *builder, enum tosc_type type, struct rect rect, uint32_t rgb,
                 const char *caption, const char *address)
{
	tosc_add(&builder->tosc, (struct tosc_node){ type, inset(rect), rgb, address, NULL, 0 });
	if (caption)
		add_label(builder, rect, caption, NULL);
}

void enter_pager(struct builder *builder, struct rect rect)
{
	tosc_enter(&builder->tosc, (struct tosc_node){ .type = TOSC_PAGER, .rect = rect, .text = "pages" });
}

struct rect enter_page(struct builder *builder, struct rect pager, const char *tab)
{
	const struct rect page = { 0, TOSC_TAB_HEIGHT, pager.w, pager.h - TOSC_TAB_HEIGHT };

	tosc_enter(&builder->tosc, (struct tosc_node){ .type = TOSC_PAGE, .rect = page, .text = tab });
	return (struct rect){ 0, 0, page.w, page.h };
}

void add_banks(struct builder *builder, struct rect room, int n_items, int n_columns, int n_rows,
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

void add_chooser(struct builder *builder, struct rect rect, int n_steps, const char *address)
{
	tosc_add(&builder->tosc,
	         (struct tosc_node){ TOSC_CHOOSER, inset(rect), VIOLET, address, NULL, n_steps });
}
