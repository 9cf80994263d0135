#include "patch/sample/sample_loop.h"

#include "base/macros.h"
#include "base/random.h"

#include <math.h>

enum { GRAIN_FRAMES = 1024, HOP_FRAMES = GRAIN_FRAMES / 4, BODY_FRAMES = 4096, N_CANDIDATES = 32 };

/* In standard deviations. The loop of a click is all spikes, which would fill the limiter. */
#define HIGHEST_PEAK 3.0F

#define LOWEST_HZ 50.0
enum { N_OCTAVES = 7, STEPS_PER_OCTAVE = 96, CYCLES_HEARD = 100 };

struct loudest sample_find_loudest(const float *frames, size_t n_frames)
{
	struct loudest loudest = { 0 };
	double energy = 0;

	for (size_t i = 0; i < n_frames; i++) {
		const float leaving = i >= GRAIN_FRAMES ? frames[i - GRAIN_FRAMES] : 0;

		energy += (double)frames[i] * frames[i] - (double)leaving * leaving;
		if ((float)(energy / GRAIN_FRAMES) > loudest.power)
			loudest = (struct loudest){ i - MIN(i, GRAIN_FRAMES) / 2,
				                    (float)(energy / GRAIN_FRAMES) };
	}
	return loudest;
}

/* A smooth hump, close to a Hann window and far quicker. */
static float window(int at)
{
	const float x = (float)at * (2.0F / GRAIN_FRAMES) - 1;

	return (1 - x * x) * (1 - x * x);
}

struct grain {
	float frames[GRAIN_FRAMES];
	float energy;
};

static struct grain cut_grain(const float *frames, size_t n_frames, size_t middle)
{
	struct grain grain = { .energy = 0 };

	for (size_t i = 0; i < GRAIN_FRAMES; i++) {
		const size_t at = middle + i - GRAIN_FRAMES / 2; /* wraps round to far past the end */

		grain.frames[i] = at < n_frames ? frames[at] * window((int)i) : 0;
		grain.energy += grain.frames[i] * grain.frames[i];
	}
	return grain;
}

static void set_power(float *loop, size_t length)
{
	double mean = 0;
	double power = 1e-30;

	for (size_t i = 0; i < length; i++)
		mean += loop[i] / (double)length;
	for (size_t i = 0; i < length; i++)
		power += (loop[i] - mean) * (loop[i] - mean) / (double)length;
	for (size_t i = 0; i < length; i++)
		loop[i] = (float)((loop[i] - mean) / sqrt(power));
}

/* Overlaps grains from about the loudest place, all at one level. Each is the best of a few at continuing the
 * wave that is there, so that a note stays a note. */
void sample_make_loop(float *loop, size_t length, const float *frames, size_t n_frames, size_t loudest_frame)
{
	const size_t body_frames = MIN(BODY_FRAMES, n_frames - loudest_frame + HOP_FRAMES);
	const float faint = cut_grain(frames, n_frames, loudest_frame).energy / 8 + 1e-20F;
	uint64_t seed = 1;

	for (size_t start = 0; start < length; start += HOP_FRAMES) {
		struct grain best = { .energy = 0 };
		float best_fit = -INFINITY;

		for (int n = 0; n < N_CANDIDATES; n++) {
			const size_t middle = loudest_frame + (start ? random_next(&seed) % body_frames : 0);
			const struct grain grain = cut_grain(frames, n_frames, middle);
			float fit = 0;

			for (size_t i = 0; i < GRAIN_FRAMES; i++)
				fit += grain.frames[i] * loop[(start + i) % length];
			fit /= sqrtf(MAX(grain.energy, faint));
			if (fit > best_fit) {
				best = grain;
				best_fit = fit;
			}
		}
		for (size_t i = 0; i < GRAIN_FRAMES; i++)
			loop[(start + i) % length] += best.frames[i] / sqrtf(MAX(best.energy, faint));
	}
	set_power(loop, length);
	for (size_t i = 0; i < length; i++)
		loop[i] = MAX(MIN(loop[i], HIGHEST_PEAK), -HIGHEST_PEAK);
	set_power(loop, length);
}

/* By Goertzel's filter, in stretches short enough that no note falls between two steps of the search. */
static double power_at(const float *loop, size_t length, double cycles_per_frame)
{
	const size_t stretch = MIN((size_t)(CYCLES_HEARD / cycles_per_frame), length);
	const size_t n_stretches = length / stretch;
	const double turn = 2 * cos(2 * M_PI * cycles_per_frame);
	double sum = 0;

	for (size_t n = 0; n < n_stretches; n++) {
		double last = 0;
		double before = 0;

		for (size_t i = 0; i < stretch; i++) {
			const double next = loop[n * stretch + i] - before + turn * last;

			before = last;
			last = next;
		}
		sum += last * last + before * before - turn * last * before;
	}
	return sum / (double)(n_stretches * stretch * stretch);
}

float sample_strongest_hz(const float *loop, size_t length, unsigned rate)
{
	double strongest_hz = LOWEST_HZ;
	double most = 0;

	for (int step = 0; step <= N_OCTAVES * STEPS_PER_OCTAVE; step++) {
		const double hz = LOWEST_HZ * exp2((double)step / STEPS_PER_OCTAVE);
		const double power = power_at(loop, length, hz / rate);

		if (power > most) {
			most = power;
			strongest_hz = hz;
		}
	}
	return (float)strongest_hz;
}
