/* TouchOSC's layout file: a tree of nodes, as XML in one zlib stream. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { TOSC_TAB_HEIGHT = 48 };

enum tosc_type {
	TOSC_PAGER,   /* holds pages */
	TOSC_PAGE,    /* holds anything else; its text is on its tab */
	TOSC_FADER,   /* sends and shows 0 to 1, along its longer side */
	TOSC_METER,   /* only shows it */
	TOSC_TOGGLE,  /* sends and shows 0 or 1 */
	TOSC_TRIGGER, /* sends 1 when pressed */
	TOSC_CHOICE,  /* sends its number when pressed */
	TOSC_CHOOSER, /* a row of that number of steps; sends and shows an index */
	TOSC_LABEL,   /* shows its text until its address, if any, gets another; touches pass through it */
};

/* Within the parent. */
struct rect {
	int x, y, w, h;
};

struct tosc_node {
	enum tosc_type type;
	struct rect rect;
	uint32_t rgb;
	const char *address; /* or NULL */
	const char *text;    /* any bytes */
	int number;
};

struct tosc {
	FILE *out;
	char *xml;
	size_t size;
	uint64_t id_seed;
};

/* Starts a layout of that size. Returns 0, and then tosc_finish() must follow, or -errno. */
int tosc_init(struct tosc *tosc, struct rect canvas);

void tosc_add(struct tosc *tosc, struct tosc_node node);

/* What is added between these goes into the pager or page. It must not stay empty. */
void tosc_enter(struct tosc *tosc, struct tosc_node node);
void tosc_leave(struct tosc *tosc);

/* Gives the file's bytes, for the caller to free. Returns 0 or -ENOMEM. */
int tosc_finish(struct tosc *tosc, unsigned char **bytes, size_t *size);
