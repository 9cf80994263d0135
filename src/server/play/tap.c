#include "server/play/tap.h"

#include "base/macros.h"

void tap_write(struct tap *tap, float *const master[2], size_t n_frames, unsigned sample_rate)
{
	if (!tap->is_on)
		return;

	struct tap_block block = { .sample_rate = sample_rate };

	for (size_t from = 0; from < n_frames; from += TAP_BLOCK_FRAMES) {
		block.n_frames = (unsigned)MIN(n_frames - from, TAP_BLOCK_FRAMES);
		for (size_t i = 0; i < block.n_frames; i++) {
			block.frame[i][0] = master[0][from + i];
			block.frame[i][1] = master[1][from + i];
		}
		ring_write(&tap->blocks, &block);
	}
}
