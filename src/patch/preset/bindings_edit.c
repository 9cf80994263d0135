#include "patch/preset/bindings_edit.h"

#include "base/ini.h"
#include "base/words.h"
#include "engine/midi.h"

#include <ctype.h>
#include <errno.h>

static const char *const kinds[N_BINDING_KINDS] = { "cc", "note", "bend", "program" };

/* Takes a run of letters or of digits off the front. */
static struct text take(struct text *rest, int (*belongs)(int))
{
	size_t length = 0;

	*rest = text_trim(*rest);
	while (length < rest->length && belongs((unsigned char)rest->bytes[length]))
		length++;

	const struct text taken = { rest->bytes, length };

	*rest = text_from(*rest, length);
	return taken;
}

/* -1 if there is none of up to three digits. */
static int take_number(struct text *rest)
{
	const struct text digits = take(rest, isdigit);
	int number = 0;

	if (!digits.length || digits.length > 3)
		return -1;
	for (size_t i = 0; i < digits.length; i++)
		number = 10 * number + digits.bytes[i] - '0';
	return number;
}

int binding_source_parse(struct binding_source *source, struct text text, struct problem *problem)
{
	struct text rest = text;
	const struct text name = take(&rest, isalpha);
	int kind = 0;

	while (kind < N_BINDING_KINDS && !word_is(name, kinds[kind]))
		kind++;

	const int number = kind == BINDING_BEND ? 0 : take_number(&rest);
	const int most = kind == BINDING_CC ? MIDI_CC_MAX : MIDI_VALUE_MAX;
	int channel = 1;

	if (text_trim(rest).length)
		channel = word_is(take(&rest, isalpha), "channel") ? take_number(&rest) : -1;
	if (kind == N_BINDING_KINDS || number < 0 || channel < 0 || text_trim(rest).length)
		return problem_set(problem, -EINVAL,
		                   "\"%.*s\" is no MIDI message: write \"cc N\", \"note N\", \"bend\" or "
		                   "\"program N\", and then \"channel N\" unless it is 1",
		                   WORD_QUOTED(text));
	if (number > most)
		return problem_set(problem, -ERANGE, "%s takes a number from 0 to %d, not %d", kinds[kind],
		                   most, number);
	if (channel < 1 || channel > MIDI_CHANNELS)
		return problem_set(problem, -ERANGE, "channel takes a number from 1 to %d, not %d",
		                   MIDI_CHANNELS, channel);
	*source = (struct binding_source){ (uint8_t)kind, (uint8_t)(channel - 1), (uint8_t)number };
	return 0;
}

const char *binding_source_format(struct binding_source source, char text[BINDING_SOURCE_TEXT_SIZE])
{
	if (source.kind == BINDING_BEND)
		snprintf(text, BINDING_SOURCE_TEXT_SIZE, "bend channel %d", source.channel + 1);
	else
		snprintf(text, BINDING_SOURCE_TEXT_SIZE, "%s %d channel %d", kinds[source.kind],
		         source.number, source.channel + 1);
	return text;
}

int binding_check_address(struct text address, struct problem *problem)
{
	char shown[TEXT_ESCAPED_SIZE(BINDING_ADDRESS_MAX)];

	if (address.length > BINDING_ADDRESS_MAX)
		return problem_set(problem, -E2BIG, "a binding's address holds %d bytes at most",
		                   BINDING_ADDRESS_MAX);
	text_escape(address, shown, sizeof(shown));
	if (*shown != '/' || !text_equal(address, text_of(shown)))
		return problem_set(problem, -EINVAL, "\"%s\" is no OSC address, such as /master/gain", shown);
	return 0;
}

const struct binding *bindings_find(const struct bindings *bindings, struct binding_source source)
{
	for (const struct binding *at = bindings->binding; at < bindings->binding + bindings->length; at++)
		if (at->source.kind == source.kind && at->source.channel == source.channel &&
		    at->source.number == source.number)
			return at;
	return NULL;
}

int bindings_set(struct bindings *bindings, struct binding_source source, struct text address,
                 struct problem *problem)
{
	const struct binding *former = bindings_find(bindings, source);
	const int error = binding_check_address(address, problem);

	if (error)
		return error;
	if (!former && bindings->length == BINDINGS_MAX)
		return problem_set(problem, -ENOSPC, "too many MIDI bindings: the limit is %d; forget some",
		                   BINDINGS_MAX);

	const size_t index = former ? (size_t)(former - bindings->binding) : bindings->length++;

	bindings->binding[index] = (struct binding){ .source = source };
	text_copy(bindings->binding[index].address, address);
	return 0;
}

int bindings_parse(struct bindings *bindings, struct text source, struct text address,
                   struct problem *problem)
{
	struct binding_source parsed = { 0 };
	const int error = binding_source_parse(&parsed, source, problem);

	return error ? error : bindings_set(bindings, parsed, address, problem);
}

int bindings_overlay(struct bindings *bindings, const struct bindings *more, struct problem *problem)
{
	int error = 0;

	for (size_t i = 0; !error && i < more->length; i++)
		error = bindings_set(bindings, more->binding[i].source, text_of(more->binding[i].address),
		                     problem);
	return error;
}

size_t bindings_remove_source(struct bindings *bindings, struct binding_source source)
{
	const struct binding *found = bindings_find(bindings, source);

	if (!found)
		return 0;

	const size_t index = (size_t)(found - bindings->binding);

	memmove(&bindings->binding[index], found + 1, (--bindings->length - index) * sizeof(*found));
	return 1;
}

size_t bindings_remove_address(struct bindings *bindings, struct text address)
{
	const size_t n_before = bindings->length;

	bindings->length = 0;
	for (size_t i = 0; i < n_before; i++)
		if (!word_is(address, bindings->binding[i].address))
			bindings->binding[bindings->length++] = bindings->binding[i];
	return n_before - bindings->length;
}

int bindings_write(const struct bindings *bindings, FILE *out, struct problem *problem)
{
	char source[BINDING_SOURCE_TEXT_SIZE];
	int error = 0;

	if (bindings->length)
		fputs("\n[midi]\n", out);
	for (size_t i = 0; !error && i < bindings->length; i++)
		error = ini_write(out, binding_source_format(bindings->binding[i].source, source),
		                  bindings->binding[i].address, problem);
	return error;
}
