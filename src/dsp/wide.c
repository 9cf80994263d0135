#include "dsp/wide.h"

#ifdef LANES_WIDE

#include <immintrin.h>
#include <string.h>

enum { HALF_LANES = N_LANES / 2 };

static void join(void *wide, const float *low, const float *high, size_t size)
{
	lanes *to = wide;

#pragma GCC unroll 4
	for (size_t i = 0; i < size / sizeof(lanes); i++)
		to[i] = _mm256_set_m128(_mm_load_ps(high + i * HALF_LANES),
		                        _mm_load_ps(low + i * HALF_LANES));
}

static void split(const void *wide, float *low, float *high, size_t size)
{
	const float *from = wide;

#pragma GCC unroll 4
	for (size_t i = 0; i < size / sizeof(lanes); i++) {
		_mm_store_ps(low + i * HALF_LANES, _mm_load_ps(from + i * N_LANES));
		_mm_store_ps(high + i * HALF_LANES, _mm_load_ps(from + i * N_LANES + HALF_LANES));
	}
}

void wide_render(const struct effect_kind *twin, const struct wide_half *low, const struct wide_half *high)
{
	const size_t lanes_size = offsetof(struct effect_block, frame_s);
	const size_t shared_size = offsetof(struct effect_block, sample) + sizeof(void *) - lanes_size;
	lanes state[2 * (size_t)EFFECT_STATE_MAX / sizeof(lanes)];
	struct effect_block block;
	lanes noise;
	lanes out[BLOCK_FRAMES];

	join(state, low->state, high->state, twin->state_size);
	join(&noise, low->noise, high->noise, sizeof(noise));
	join(&block, low->block, high->block, lanes_size);
	memcpy((char *)&block + lanes_size, (const char *)low->block + lanes_size / 2, shared_size);

	lanes_bits bits = (lanes_bits)noise;

	twin->render(state, &block, &bits, out);
	split(state, low->state, high->state, twin->state_size);
	split(&bits, low->noise, high->noise, sizeof(bits));
	split(out, low->out, high->out, sizeof(out));
}

#endif
