#include "patch/route/variety.h"

#include "base/macros.h"
#include "base/random.h"
#include "base/words.h"
#include "dsp/effect.h"
#include "patch/preset/tuning.h"

#include <stdlib.h>

/* Three places are about a fifth. At least four places are that far from any other, and not an octave. */
enum { LEAP_MIN = 3, N_AVOIDED = 3 };

static const struct variety_choice *earlier(const struct variety *variety, size_t age)
{
	return &variety->choices[(variety->n_made - 1 - age) % VARIETY_TYPES_MAX];
}

static bool is_place_free(const struct variety *variety, int place)
{
	for (size_t age = 0; age < MIN(variety->n_made, N_AVOIDED); age++) {
		const int leap = abs(place - earlier(variety, age)->place);

		if (!leap || (!age && (leap < LEAP_MIN || leap % TUNING_PLACES_PER_OCTAVE == 0)))
			return false;
	}
	return true;
}

static bool is_timbre_free(const struct variety *variety, int timbre)
{
	for (size_t age = 0; age < MIN(variety->n_made, N_AVOIDED); age++)
		if (timbre == earlier(variety, age)->timbre)
			return false;
	return true;
}

struct variety_choice variety_choose(struct variety *variety, struct text type)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < type.length; i++)
		hash = random_mix(hash + word_lower((unsigned char)type.bytes[i]));
	for (size_t i = 0; i < MIN(variety->n_made, VARIETY_TYPES_MAX); i++)
		if (variety->choices[i].type_hash == hash)
			return variety->choices[i];

	struct variety_choice choice = { hash, tuning_place(type), 1 + (int)(hash % EFFECT_TIMBRES) };

	while (!is_place_free(variety, choice.place))
		choice.place = (choice.place + 1) % TUNING_PLACES;
	while (!is_timbre_free(variety, choice.timbre))
		choice.timbre = 1 + choice.timbre % EFFECT_TIMBRES;
	return variety->choices[variety->n_made++ % VARIETY_TYPES_MAX] = choice;
}
