#include "server/intake/loads.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

/* This keeps the receiver's work to about 370,000 ticks a second. Parts also last while their cues wait. */
#define FADE_NS (NS_PER_S / 5)

/* Sources are told apart by hash alone, so that endless names take no more room. */
enum { SLOTS = 65536, RANKS_PER_OCTAVE = 2, RANKS = 32 };

struct loads {
	uint64_t seed;
	int64_t fade_ns, as_of_ns;
	float of_rank[RANKS]; /* the parts of all the sources that are about equally loud; quietest first */
	struct load slot[SLOTS];
};

struct loads *loads_new(int64_t delay_ns, uint64_t seed)
{
	struct loads *loads = calloc(1, sizeof(*loads));

	if (loads) {
		loads->seed = seed;
		loads->fade_ns = delay_ns + FADE_NS;
	}
	return loads;
}

void loads_free(struct loads *loads)
{
	free(loads);
}

/* Brings a time forward, and returns by how much. */
static float advance(int64_t *as_of_ns, int64_t now_ns)
{
	const int64_t elapsed_ns = MAX(now_ns - *as_of_ns, 0);

	*as_of_ns += elapsed_ns;
	return (float)elapsed_ns;
}

struct load *loads_find(struct loads *loads, struct text source, int64_t now_ns)
{
	struct load *load = &loads->slot[random_hash(loads->seed, source.bytes, source.length) % SLOTS];
	const float elapsed_ns = advance(&load->as_of_ns, now_ns);

	load->parts *= expf(-elapsed_ns / (float)loads->fade_ns);
	load->merging *= expf(-elapsed_ns / (float)FADE_NS);
	return load;
}

bool loads_add(struct loads *loads, struct load *load, size_t n_parts, float budget_share)
{
	load->parts += (float)n_parts;
	if (load->parts < LOAD_QUIET)
		return false;

	const int rank = (int)fminf(RANKS_PER_OCTAVE * log2f(load->parts / LOAD_QUIET), RANKS - 1);
	const float left = expf(-advance(&loads->as_of_ns, load->as_of_ns) / (float)loads->fade_ns);
	float no_louder = 0;

	for (int i = 0; i < RANKS; i++) {
		loads->of_rank[i] = loads->of_rank[i] * left + (i == rank ? (float)n_parts : 0);
		no_louder += i <= rank ? loads->of_rank[i] : 0;
	}
	/* A source that is calming down has left some of its parts in the ranks above. */
	return fmaxf(no_louder, load->parts) > budget_share * LOADS_BUDGET;
}
