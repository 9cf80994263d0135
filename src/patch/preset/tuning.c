#include "patch/preset/tuning.h"

#include "base/macros.h"
#include "base/random.h"
#include "base/words.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

/* With this one, the probes' types that share an effect have different notes, and test.tick has the root.
 * Another would retune everybody's types. */
#define WEIGHTS_SEED 223571

const char *const tuning_roots[] = { "C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B", NULL };
const char *const tuning_scales[] = {
	"pentatonic", "minor-pentatonic", "major",    "minor",  "dorian",
	"whole-tone", "chromatic",        "phrygian", "lydian", "mixolydian",
	"locrian",    "harmonic-minor",   NULL,
};

/* Each semitone from the root up, in or out. */
static const char *const scales[] = {
	"x.x.x..x.x..", "x..x.x.x..x.", "x.x.xx.x.x.x", "x.xx.x.xx.x.", "x.xx.x.x.xx.", "x.x.x.x.x.x.",
	"xxxxxxxxxxxx", "xx.x.x.xx.x.", "x.x.x.xx.x.x", "x.x.xx.x.xx.", "xx.x.xx.x.x.", "x.xx.x.xx..x",
};

_Static_assert(COUNT_OF(scales) + 1 == COUNT_OF(tuning_scales), "every scale has a name");

unsigned tuning_scale_mask(int scale)
{
	unsigned mask = 0;

	if (scale >= TUNING_OWN_SCALE)
		return (unsigned)(scale - TUNING_OWN_SCALE);
	for (int semitone = 0; semitone < 12; semitone++)
		mask |= (unsigned)(scales[scale][semitone] == 'x') << semitone;
	return mask;
}

int tuning_scale_of_mask(unsigned mask)
{
	for (int scale = 0; tuning_scales[scale]; scale++)
		if (tuning_scale_mask(scale) == (mask | 1))
			return scale;
	return TUNING_OWN_SCALE + (int)(mask | 1);
}

static bool is_separator(char byte)
{
	return byte == ' ' || byte == '\t' || byte == ',' || byte == ';';
}

static int parse_semitones(struct text list, int *scale, struct problem *problem)
{
	unsigned mask = 0;

	for (size_t at = 0; at < list.length; at++) {
		const size_t from = at;
		int semitone = 0;

		while (at < list.length && isdigit((unsigned char)list.bytes[at]) && semitone <= 12)
			semitone = 10 * semitone + list.bytes[at++] - '0';
		if (semitone > 12 || (at < list.length && !is_separator(list.bytes[at])))
			return problem_set(
				problem, -EINVAL,
				"a scale of your own lists semitones above the root, from 0 to 12, "
				"such as \"0 3 5 6 7 10\", not \"%.*s\"",
				WORD_QUOTED(list));
		mask |= (unsigned)(at > from) << semitone % 12;
	}
	*scale = tuning_scale_of_mask(mask);
	return 0;
}

int tuning_parse_scale(struct text text, int *scale, struct problem *problem)
{
	const struct text name = word_is(text, "ionian")    ? text_of("major")
	                         : word_is(text, "aeolian") ? text_of("minor")
	                                                    : text;

	if (text.length && isdigit((unsigned char)*text.bytes))
		return parse_semitones(text, scale, problem);
	for (int i = 0; tuning_scales[i]; i++) {
		if (word_is(name, tuning_scales[i])) {
			*scale = i;
			return 0;
		}
	}
	word_unknown(problem, "scale", text);
	for (int i = 0; tuning_scales[i]; i++)
		word_list(problem, tuning_scales[i]);
	word_list(problem, "or semitones such as \"0 3 7\"");
	return -EINVAL;
}

const char *tuning_format_scale(int scale, char text[TUNING_SCALE_TEXT_SIZE])
{
	int length = 0;

	if (scale < TUNING_OWN_SCALE)
		return tuning_scales[scale];
	for (int semitone = 0; semitone < 12; semitone++)
		if (tuning_scale_mask(scale) >> semitone & 1)
			length += snprintf(text + length, (size_t)(TUNING_SCALE_TEXT_SIZE - length), "%s%d",
			                   semitone ? " " : "", semitone);
	return text;
}

int tuning_place(struct text type)
{
	uint64_t seed = WEIGHTS_SEED;
	uint32_t sum = 0;

	for (size_t i = 0; i < type.length; i++)
		sum += (1 + random_below(&seed, TUNING_PLACES - 1)) *
		       word_lower((unsigned char)type.bytes[i]);
	return (int)(sum % TUNING_PLACES);
}

/* The nearest, so that no key takes an effect far from its register. */
int tuning_root_semitones(int root)
{
	return root > 6 ? root - 12 : root;
}

int tuning_semitones_at(int root, int scale, int place)
{
	unsigned mask = tuning_scale_mask(scale);
	const int length = __builtin_popcount(mask);
	const int step = (int)lround((double)place * length / TUNING_PLACES_PER_OCTAVE);

	for (int degree = step % length; degree; degree--)
		mask &= mask - 1;
	return tuning_root_semitones(root) + 12 * (step / length - 1) + __builtin_ctz(mask);
}

int tuning_semitones(int root, int scale, struct text type)
{
	return tuning_semitones_at(root, scale, tuning_place(type));
}
