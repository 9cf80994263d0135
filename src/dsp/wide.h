/* Two banks in one go, where the processor has AVX2. Every kind is compiled a second time, with LANES_WIDE
 * and twice the lanes. Lanes never mix, so that twin makes the same bytes as the kind does for each bank. */
#pragma once

#include "dsp/effect.h"

/* The arguments of a kind's render, for one bank. Untyped, as the two sides disagree on what lanes are. */
struct wide_half {
	void *state;
	const void *block;
	void *noise;
	void *out;
};

#ifdef __x86_64__

/* The twins of effect_kinds. Only wide_render() may call them. */
extern const struct effect_kind *const wide_kinds[];

/* [process] NULL if the kind has none that this processor can run. */
static inline const struct effect_kind *wide_twin(const struct effect_kind *kind)
{
	for (size_t i = 0; __builtin_cpu_supports("avx2") && effect_kinds[i]; i++)
		if (effect_kinds[i] == kind)
			return wide_kinds[i];
	return NULL;
}

/* [process] The blocks must agree in all that is not lanes. */
void wide_render(const struct effect_kind *twin, const struct wide_half *low, const struct wide_half *high);

#else

static inline const struct effect_kind *wide_twin(const struct effect_kind *kind)
{
	(void)kind;
	return NULL;
}

#define wide_render(twin, low, high) ((void)(twin), (void)(low), (void)(high))

#endif
