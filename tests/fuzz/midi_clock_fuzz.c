/* Any MIDI, at any times, leaves a clock that runs forward at a playable tempo. A message takes six bytes:
 * two of frames since the last, one for its size, and three of its own. */
#include "server/play/midi_clock.h"

#include <assert.h>
#include <math.h>

enum { RATE = 48000, MESSAGE_SIZE = 6, QUARTERS_PER_BAR = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct beat_clock clock = { .bars_per_frame = 1e-5, .quarters_per_bar = QUARTERS_PER_BAR };
	struct midi_clock midi = { 0 };
	int64_t frame = 0;

	for (; size >= MESSAGE_SIZE; size -= MESSAGE_SIZE, data += MESSAGE_SIZE) {
		frame += data[0] << 8 | data[1];
		midi_clock_take(&midi, frame, data + 3, data[2] % 4, RATE);
		midi_clock_steer(&midi, &clock, QUARTERS_PER_BAR, frame, 0);

		const double bpm = clock.bars_per_frame * QUARTERS_PER_BAR * RATE * 60;

		assert(bpm > 4.99 && bpm < 1000.01);
		assert(isfinite(beat_clock_bars_at(&clock, (double)frame)));
	}
	return 0;
}
