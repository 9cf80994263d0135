#include "cli/ctl/request.h"

#include "base/number.h"
#include "base/words.h"

#include <limits.h>
#include <stdlib.h>

enum shape {
	STRINGS, /* the arguments as they are */
	RULE,    /* a pattern, then the rest as one string */
	LIST,    /* one value, or several as one string */
	MIXER,   /* EFFECT|master, then a value */
	EFFECT,  /* a name, a kind, and perhaps a file */
	PATH,    /* parts of the address, then a value if it has the most arguments */
};

static const struct verb {
	const char *name, *arguments, *address;
	enum shape shape;
	int least, most;
} verbs[] = {
	{ "map", "PATTERN EFFECT [KEY=VALUE]...", "/map", RULE, 2, INT_MAX },
	{ "unmap", "PATTERN", "/unmap", STRINGS, 1, 1 },
	{ "gain", "EFFECT|master 0..1", NULL, MIXER, 2, 2 },
	{ "db", "EFFECT|master DECIBELS", NULL, MIXER, 2, 2 },
	{ "pan", "EFFECT 0..1", NULL, MIXER, 2, 2 },
	{ "mute", "EFFECT|master [on|off]", NULL, MIXER, 1, 2 },
	{ "solo", "EFFECT [on|off]", NULL, MIXER, 1, 2 },
	{ "root", "NOTE", "/master/root", PATH, 1, 1 },
	{ "scale", "NAME|SEMITONE...", "/master/scale", LIST, 1, 13 },
	{ "master", "CONTROL VALUE", "/master", PATH, 2, 2 },
	{ "room", "CONTROL VALUE", "/room", PATH, 2, 2 },
	{ "time", "CONTROL VALUE", "/time", PATH, 2, 2 },
	{ "effect", "EFFECT CONTROL VALUE", "/effect", PATH, 3, 3 },
	{ "cog", "N CONTROL [VALUE]", "/cog", PATH, 2, 3 },
	{ "set", "ADDRESS [VALUE]", "", PATH, 1, 2 },
	{ "add", "NAME KIND [FILE]", "/add", EFFECT, 2, 3 },
	{ "remove", "EFFECT", "/remove", STRINGS, 1, 1 },
	{ "route", "EFFECT PORT [RIGHT-PORT]", "/route", STRINGS, 2, 3 },
	{ "unroute", "EFFECT", "/unroute", STRINGS, 1, 1 },
	{ "load", "NAME", "/preset/load", STRINGS, 1, 1 },
	{ "save", "NAME", "/preset/save", STRINGS, 1, 1 },
	{ "learn", "ADDRESS", "/midi/learn", STRINGS, 1, 1 },
	{ "bind", "MESSAGE ADDRESS", "/midi/bind", STRINGS, 2, 2 },
	{ "forget", "ADDRESS|MESSAGE|all", "/midi/forget", STRINGS, 1, 1 },
	{ "subscribe", "PORT", "/subscribe", PATH, 1, 1 },
};

static void add_value(lo_message message, const char *value)
{
	const struct text text = text_trim(text_of(value));
	double number;

	if (word_is(text, "on") || word_is(text, "off"))
		lo_message_add_int32(message, word_is(text, "on"));
	else if (!number_parse(text, &number))
		lo_message_add_double(message, number);
	else
		lo_message_add_string(message, value);
}

static void append(const struct options *options, char *buffer, size_t size, const char *joiner,
                   const char *part)
{
	const size_t used = strlen(buffer);

	if ((size_t)snprintf(buffer + used, size - used, "%s%s", joiner, part) >= size - used)
		options_refuse(options, "\"%.40s...\" is too long", part);
}

static void extend_address(struct ctl_request *request, const struct options *options, const char *part)
{
	append(options, request->address, sizeof(request->address), *part == '/' ? "" : "/", part);
}

static void add_joined(lo_message message, const struct options *options, int first)
{
	char joined[1024] = "";

	for (int i = first; i < options->n_operands; i++)
		append(options, joined, sizeof(joined), *joined ? " " : "", options->operands[i]);
	lo_message_add_string(message, joined);
}

/* The server has another working directory. What is not here may be in its presets folder. */
static void add_file(lo_message message, const char *file)
{
	char absolute[PATH_MAX];

	lo_message_add_string(message, realpath(file, absolute) ? absolute : file);
}

static void fill(struct ctl_request *request, const struct verb *verb, const struct options *options)
{
	char *const *arguments = options->operands + 1;
	const int n_arguments = options->n_operands - 1;

	if (verb->shape == RULE) {
		lo_message_add_string(request->message, arguments[0]);
		add_joined(request->message, options, 2);
	} else if (verb->shape == LIST && n_arguments > 1) {
		add_joined(request->message, options, 1);
	} else if (verb->shape == LIST) {
		add_value(request->message, arguments[0]);
	} else if (verb->shape == EFFECT) {
		lo_message_add_string(request->message, arguments[0]);
		lo_message_add_string(request->message, arguments[1]);
		if (n_arguments > 2)
			add_file(request->message, arguments[2]);
	} else if (verb->shape == MIXER) {
		if (!word_is(text_of(arguments[0]), "master"))
			extend_address(request, options, "effect");
		extend_address(request, options, arguments[0]);
		extend_address(request, options, verb->name);
		add_value(request->message, n_arguments > 1 ? arguments[1] : "on");
	}
	for (int i = 0; verb->shape == STRINGS && i < n_arguments; i++)
		lo_message_add_string(request->message, arguments[i]);
	for (int i = 0; verb->shape == PATH && i < verb->most; i++) {
		if (i < verb->most - 1)
			extend_address(request, options, arguments[i]);
		else
			add_value(request->message, i < n_arguments ? arguments[i] : "on");
	}
}

void ctl_request_parse(struct ctl_request *request, const struct options *options)
{
	const struct verb *verb = verbs;

	while (strcmp(verb->name, options->operands[0]) != 0)
		if (++verb == verbs + COUNT_OF(verbs))
			options_refuse(options, "unknown verb \"%s\"", options->operands[0]);
	if (options->n_operands - 1 < verb->least || options->n_operands - 1 > verb->most)
		options_refuse(options, "%s takes %s", verb->name, verb->arguments);
	snprintf(request->address, sizeof(request->address), "%s", verb->address ? verb->address : "");
	request->may_set_controls = verb->shape == LIST || verb->shape == MIXER || verb->shape == PATH;
	request->message = lo_message_new();
	if (request->message)
		fill(request, verb, options);
}
