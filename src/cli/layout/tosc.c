#include "cli/layout/tosc.h"

#include "base/macros.h"
#include "base/random.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

enum { TEXT_MAX = 255 };

enum {
	PAGER = 1 << TOSC_PAGER,
	PAGE = 1 << TOSC_PAGE,
	METER = 1 << TOSC_METER,
	FADERS = 1 << TOSC_FADER | METER,
	TOGGLE = 1 << TOSC_TOGGLE,
	MOMENTARY = 1 << TOSC_TRIGGER | 1 << TOSC_CHOICE,
	BUTTONS = TOGGLE | MOMENTARY,
	CHOOSER = 1 << TOSC_CHOOSER,
	LABEL = 1 << TOSC_LABEL,
	ROOT = LABEL << 1,
	GROUPS = ROOT | PAGE,
	ALL = 2 * ROOT - 1,
};

#define WHITE "<r>1</r><g>1</g><b>1</b><a>1</a>"
#define GREY(level) "<r>" #level "</r><g>" #level "</g><b>" #level "</b><a>1</a>"

/* Where a property's value comes from. */
enum origin { FIXED, COLOR, RECT, NAME, ORIENTATION, NUMBER, TAB_HEIGHT, TEXT };

/* Every property that the editor saves, in its order, since nobody knows which the app can do without. */
static const struct property {
	const char *key;
	char type;
	int nodes;
	enum origin origin;
	const char *value;
} properties[] = {
	{ "background", 'b', ALL & ~(LABEL | PAGE), FIXED, "1" },
	{ "background", 'b', LABEL | PAGE, FIXED, "0" },
	{ "bar", 'b', FADERS, FIXED, "1" },
	{ "barDisplay", 'i', FADERS, FIXED, "0" },
	{ "buttonType", 'i', MOMENTARY, FIXED, "0" },
	{ "buttonType", 'i', TOGGLE, FIXED, "2" },
	{ "color", 'c', ALL, COLOR, NULL },
	{ "cornerRadius", 'f', ALL, FIXED, "1" },
	{ "cursor", 'b', FADERS & ~METER, FIXED, "1" },
	{ "cursor", 'b', METER, FIXED, "0" },
	{ "cursorDisplay", 'i', FADERS, FIXED, "0" },
	{ "font", 'i', LABEL, FIXED, "0" },
	{ "frame", 'r', ALL, RECT, NULL },
	{ "grabFocus", 'b', ALL & ~(GROUPS | PAGER), FIXED, "1" },
	{ "grabFocus", 'b', GROUPS | PAGER, FIXED, "0" },
	{ "grid", 'b', FADERS, FIXED, "0" },
	{ "gridColor", 'c', FADERS, FIXED, GREY(0) },
	{ "gridSteps", 'i', FADERS, FIXED, "13" },
	{ "interactive", 'b', ALL & ~(GROUPS | METER | LABEL), FIXED, "1" },
	{ "interactive", 'b', GROUPS | METER | LABEL, FIXED, "0" },
	{ "locked", 'b', ALL, FIXED, "0" },
	{ "name", 's', ALL & ~ROOT, NAME, NULL },
	{ "orientation", 'i', ALL, ORIENTATION, NULL },
	{ "outline", 'b', ALL & ~(GROUPS | PAGER | LABEL), FIXED, "1" },
	{ "outline", 'b', GROUPS | PAGER | LABEL, FIXED, "0" },
	{ "outlineStyle", 'i', ALL, FIXED, "0" },
	{ "pointerPriority", 'i', ALL, FIXED, "0" },
	{ "press", 'b', BUTTONS, FIXED, "1" },
	{ "radioType", 'i', CHOOSER, FIXED, "0" },
	{ "release", 'b', BUTTONS, FIXED, "1" },
	{ "response", 'i', FADERS, FIXED, "0" },
	{ "responseFactor", 'i', FADERS, FIXED, "100" },
	{ "shape", 'i', ALL, FIXED, "1" },
	{ "steps", 'i', CHOOSER, NUMBER, NULL },
	{ "tabColorOff", 'c', PAGE, FIXED, GREY(0.15) },
	{ "tabColorOn", 'c', PAGE, FIXED, GREY(0.35) },
	{ "tabLabel", 's', PAGE, TEXT, NULL },
	{ "tabLabels", 'b', PAGER, FIXED, "1" },
	{ "tabbar", 'b', PAGER, FIXED, "1" },
	{ "tabbarDoubleTap", 'b', PAGER, FIXED, "0" },
	{ "tabbarSize", 'i', PAGER, TAB_HEIGHT, NULL },
	{ "textAlignH", 'i', LABEL, FIXED, "2" },
	{ "textAlignV", 'i', LABEL, FIXED, "2" },
	{ "textClip", 'b', LABEL, FIXED, "1" },
	{ "textColor", 'c', LABEL, COLOR, NULL },
	{ "textColorOff", 'c', PAGE, FIXED, WHITE },
	{ "textColorOn", 'c', PAGE, FIXED, WHITE },
	{ "textLength", 'i', LABEL, FIXED, "0" },
	{ "textSize", 'i', LABEL, FIXED, "14" },
	{ "textSizeOff", 'i', PAGER, FIXED, "14" },
	{ "textSizeOn", 'i', PAGER, FIXED, "14" },
	{ "valuePosition", 'b', BUTTONS, FIXED, "0" },
	{ "visible", 'b', ALL, FIXED, "1" },
};

static const char *const type_names[] = {
	[TOSC_PAGER] = "PAGER",   [TOSC_PAGE] = "GROUP",    [TOSC_FADER] = "FADER",
	[TOSC_METER] = "FADER",   [TOSC_TOGGLE] = "BUTTON", [TOSC_TRIGGER] = "BUTTON",
	[TOSC_CHOICE] = "BUTTON", [TOSC_CHOOSER] = "RADIO", [TOSC_LABEL] = "LABEL",
};

/* What would end the section, or is no character in XML, is spelt as text_escape() spells the rest. */
static void write_text(FILE *out, const char *text)
{
	char shown[TEXT_ESCAPED_SIZE(TEXT_MAX)];

	fputs("<![CDATA[", out);
	for (const char *at = text_escape(text_of(text), shown, sizeof(shown)); *at;) {
		if (!strncmp(at, "]]>", 3) || !strncmp(at, "\uFFFE", 3) || !strncmp(at, "\uFFFF", 3)) {
			for (int i = 0; i < 3; i++)
				fprintf(out, "\\x%02x", (unsigned char)*at++);
		} else {
			fputc(*at++, out);
		}
	}
	fputs("]]>", out);
}

static double channel_of(uint32_t rgb, int shift)
{
	return (rgb >> shift & 0xFF) / 255.0;
}

static void write_property(FILE *out, const struct property *property, const struct tosc_node *node, int bit)
{
	const struct rect *rect = &node->rect;

	fprintf(out, "<property type='%c'><key><![CDATA[%s]]></key><value>", property->type, property->key);
	switch (property->origin) {
	case FIXED:
		fputs(property->value, out);
		break;
	case COLOR:
		fprintf(out, "<r>%.3g</r><g>%.3g</g><b>%.3g</b><a>1</a>", channel_of(node->rgb, 16),
		        channel_of(node->rgb, 8), channel_of(node->rgb, 0));
		break;
	case RECT:
		fprintf(out, "<x>%d</x><y>%d</y><w>%d</w><h>%d</h>", rect->x, rect->y, rect->w, rect->h);
		break;
	case NAME:
		write_text(out, node->address ? node->address : node->text);
		break;
	case ORIENTATION:
		fprintf(out, "%d", bit & (FADERS | CHOOSER) && rect->w > rect->h);
		break;
	case NUMBER:
		fprintf(out, "%d", node->number);
		break;
	case TAB_HEIGHT:
		fprintf(out, "%d", TOSC_TAB_HEIGHT);
		break;
	case TEXT:
		write_text(out, node->text);
		break;
	}
	fputs("</value></property>", out);
}

static void write_value(FILE *out, const char *key, const char *initial)
{
	fprintf(out,
	        "<value><key><![CDATA[%s]]></key><locked>0</locked>"
	        "<lockedDefaultCurrent>%d</lockedDefaultCurrent><default>",
	        key, !strcmp(key, "text"));
	write_text(out, initial);
	fputs("</default><defaultPull>0</defaultPull></value>", out);
}

static void write_partial(FILE *out, const char *type, const char *conversion, const char *value)
{
	fprintf(out, "<partial><type>%s</type><conversion>%s</conversion><value>", type, conversion);
	write_text(out, value);
	fputs("</value><scaleMin>0</scaleMin><scaleMax>1</scaleMax></partial>", out);
}

static void write_message(FILE *out, const struct tosc_node *node, int bit)
{
	const bool sends = !(bit & (METER | LABEL));
	char number[16];

	fprintf(out,
	        "<messages><osc><enabled>1</enabled><send>%d</send><receive>%d</receive>"
	        "<feedback>0</feedback><noDuplicates>0</noDuplicates><connections>1111111111</connections>",
	        sends, !(bit & MOMENTARY));
	if (sends)
		fprintf(out,
		        "<triggers><trigger><var><![CDATA[x]]></var><condition>%s</condition></trigger>"
		        "</triggers>",
		        bit & MOMENTARY ? "RISE" : "ANY");
	fputs("<path>", out);
	write_partial(out, "CONSTANT", "STRING", node->address);
	fputs("</path><arguments>", out);
	snprintf(number, sizeof(number), "%d", node->number);
	if (node->type == TOSC_CHOICE)
		write_partial(out, "CONSTANT", "INTEGER", number);
	else if (bit & LABEL)
		write_partial(out, "VALUE", "STRING", "text");
	else
		write_partial(out, "VALUE", bit & CHOOSER ? "INTEGER" : "FLOAT", "x");
	fputs("</arguments></osc></messages>", out);
}

/* A version 4 UUID, from a fixed seed so that equal layouts are equal files. */
static void write_id(struct tosc *tosc)
{
	const uint64_t high = random_next(&tosc->id_seed), low = random_next(&tosc->id_seed);

	fprintf(tosc->out, "%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64,
	        high >> 32, high >> 16 & 0xFFFF, high & 0xFFF, low >> 52, low & 0xFFFFFFFFFFFF);
}

static void open_node(struct tosc *tosc, const struct tosc_node *node, int bit)
{
	FILE *out = tosc->out;

	fputs("<node ID='", out);
	write_id(tosc);
	fprintf(out, "' type='%s'>%s<properties>", type_names[node->type],
	        bit & ROOT ? "<includes></includes>" : "");
	for (size_t i = 0; i < COUNT_OF(properties); i++)
		if (properties[i].nodes & bit)
			write_property(out, &properties[i], node, bit);
	fputs("</properties><values>", out);
	if (bit & LABEL)
		write_value(out, "text", node->text);
	else if (!(bit & GROUPS))
		write_value(out, bit & PAGER ? "page" : "x", "0");
	write_value(out, "touch", "false");
	fputs("</values>", out);
	if (node->address)
		write_message(out, node, bit);
}

int tosc_init(struct tosc *tosc, struct rect canvas)
{
	*tosc = (struct tosc){ 0 };
	tosc->out = open_memstream(&tosc->xml, &tosc->size);
	if (!tosc->out)
		return -ENOMEM;
	fputs("<?xml version='1.0' encoding='UTF-8'?><lexml version='6'>", tosc->out);
	open_node(tosc, &(struct tosc_node){ .type = TOSC_PAGE, .rect = canvas, .text = "" }, ROOT);
	fputs("<children>", tosc->out);
	return 0;
}

void tosc_add(struct tosc *tosc, struct tosc_node node)
{
	open_node(tosc, &node, 1 << node.type);
	fputs("</node>", tosc->out);
}

void tosc_enter(struct tosc *tosc, struct tosc_node node)
{
	open_node(tosc, &node, 1 << node.type);
	fputs("<children>", tosc->out);
}

void tosc_leave(struct tosc *tosc)
{
	fputs("</children></node>", tosc->out);
}

int tosc_finish(struct tosc *tosc, unsigned char **bytes, size_t *size)
{
	tosc_leave(tosc);
	fputs("</lexml>", tosc->out);

	const bool has_failed = ferror(tosc->out);
	const bool is_whole = !fclose(tosc->out) && !has_failed;
	uLongf packed = compressBound(tosc->size);

	*bytes = is_whole ? malloc(packed) : NULL;
	if (*bytes && compress(*bytes, &packed, (const Bytef *)tosc->xml, tosc->size) != Z_OK) {
		free(*bytes);
		*bytes = NULL;
	}
	*size = packed;
	free(tosc->xml);
	return *bytes ? 0 : -ENOMEM;
}
