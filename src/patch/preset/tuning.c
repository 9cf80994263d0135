#include "patch/preset/tuning.h"

#include "base/macros.h"
#include "base/random.h"
#include "base/words.h"

#include <math.h>

/* With this one, the probes' types that share an effect have different notes, and test.tick has the root.
 * Another would retune everybody's types. */
#define WEIGHTS_SEED 223571

const char *const tuning_roots[] = { "C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B", NULL };
const char *const tuning_scales[] = {
	"pentatonic", "minor-pentatonic", "major", "minor", "dorian", "whole-tone", "chromatic", NULL,
};

static const struct {
	int length;
	int semitones[12];
} scales[] = {
	{ 5, { 0, 2, 4, 7, 9 } },
	{ 5, { 0, 3, 5, 7, 10 } },
	{ 7, { 0, 2, 4, 5, 7, 9, 11 } },
	{ 7, { 0, 2, 3, 5, 7, 8, 10 } },
	{ 7, { 0, 2, 3, 5, 7, 9, 10 } },
	{ 6, { 0, 2, 4, 6, 8, 10 } },
	{ 12, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 } },
};

_Static_assert(COUNT_OF(scales) + 1 == COUNT_OF(tuning_scales), "every scale has a name");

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
	const int length = scales[scale].length;
	const int step = (int)lround((double)place * length / TUNING_PLACES_PER_OCTAVE);

	return tuning_root_semitones(root) + 12 * (step / length - 1) +
	       scales[scale].semitones[step % length];
}

int tuning_semitones(int root, int scale, struct text type)
{
	return tuning_semitones_at(root, scale, tuning_place(type));
}
