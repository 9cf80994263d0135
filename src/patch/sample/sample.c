#include "patch/sample/sample.h"

#include "patch/sample/sample_loop.h"

#include <errno.h>
#include <math.h>
#include <samplerate.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* As shares of the peak. A hit must speak on its event's frame, but may die away for as long as it likes. */
#define SILENT_START 1e-3F
#define SILENT_END 1e-4F
#define OFFSET_HZ 2.0
#define END_FADE_S 0.002
/* A steady sound is turned down to this power, or it would be far louder than a knock of the same peak. */
#define LOUDEST_POWER 0.16F

enum { BASE_RATE = SAMPLE_TOP_RATE / 2, BASE_LOOP_FRAMES = SAMPLE_LOOP_FRAMES / 2 };
/* Silence after the sound, for the converter to ring out in. */
enum { RING_OUT_FRAMES = 64 };

struct shared_sample {
	struct sample sample;
	atomic_uint n_holders;
	char *path;
	size_t size;
	float frames[];
};

struct span {
	float *frames;
	size_t length;
};

static float peak_of(struct span span)
{
	float peak = 0;

	for (size_t i = 0; i < span.length; i++)
		peak = MAX(peak, fabsf(span.frames[i]));
	return peak;
}

/* To a peak of 1, without the silence at either end. Leaves nothing if no frame is above the floor. */
static struct span trim(struct span span, float floor)
{
	const float peak = peak_of(span);

	if (peak <= floor)
		return (struct span){ span.frames, 0 };
	for (size_t i = 0; i < span.length; i++)
		span.frames[i] /= peak;
	for (; fabsf(span.frames[0]) < SILENT_START; span.length--)
		span.frames++;
	while (fabsf(span.frames[span.length - 1]) < SILENT_END)
		span.length--;
	return span;
}

static void remove_offset(struct span span, unsigned rate)
{
	double offset = 0;

	/* In a click, the mean is the sound itself. */
	for (size_t i = 0; span.length > rate / 100 && i < span.length; i++)
		offset += span.frames[i] / (double)span.length;
	for (size_t i = 0; i < span.length; i++) {
		offset += (span.frames[i] - offset) * (2 * M_PI * OFFSET_HZ / rate);
		span.frames[i] -= (float)offset;
	}
}

/* A recording that was cut off would end in a click. */
static void fade_end(struct span span, unsigned rate)
{
	const size_t length = MIN((size_t)(END_FADE_S * rate), span.length / 4);

	for (size_t i = 0; i < length; i++)
		span.frames[span.length - 1 - i] *= (float)i / (float)length;
}

/* Fills to, which starts as zeros. Returns 0 or -ENOMEM, the only way in which a valid ratio fails. */
static int convert(struct span from, struct span to, double ratio, int quality)
{
	SRC_DATA data = { .data_in = from.frames,
		          .input_frames = (long)from.length,
		          .data_out = to.frames,
		          .output_frames = (long)to.length,
		          .src_ratio = ratio };

	return src_simple(&data, quality, 1) ? -ENOMEM : 0;
}

static size_t octave_room(size_t base_length, int octave)
{
	return (2 * base_length >> octave) + 2 * (size_t)SAMPLE_MARGIN_FRAMES;
}

/* Takes room from *next. Uses base up, and leaves each octave's frame 0 at that frame of base. */
static int make_octaves(const float *octaves[SAMPLE_OCTAVES], float **next, struct span base, size_t start,
                        int quality)
{
	struct span half = { calloc(base.length, sizeof(float)), base.length };
	const size_t length = base.length;
	int error = half.frames ? 0 : -ENOMEM;

	for (int octave = 0; !error && octave < SAMPLE_OCTAVES; octave++) {
		const struct span doubled = { *next + SAMPLE_MARGIN_FRAMES, 2 * length >> octave };

		*next += octave_room(length, octave);
		octaves[octave] = doubled.frames + (2 * start >> octave);
		half.length = base.length / 2;
		memset(half.frames, 0, half.length * sizeof(float));
		error = convert(base, doubled, 2, quality);
		if (!error)
			error = convert(base, half, 0.5, quality);
		base.length = half.length;
		memcpy(base.frames, half.frames, half.length * sizeof(float));
	}
	free(half.frames);
	return error;
}

/* The loop is converted as the middle of two rounds, so that its ends meet in every octave. */
static int fill(struct shared_sample *shared, struct span base, struct span rounds)
{
	const struct loudest loudest = sample_find_loudest(base.frames, base.length);
	const float gain = MIN(1 / peak_of(base), sqrtf(LOUDEST_POWER / loudest.power));
	float *next = shared->frames;

	sample_make_loop(rounds.frames, BASE_LOOP_FRAMES, base.frames, base.length, loudest.frame);
	for (size_t i = BASE_LOOP_FRAMES; i < rounds.length; i++)
		rounds.frames[i] = rounds.frames[i - BASE_LOOP_FRAMES];
	for (size_t i = 0; i < base.length; i++)
		base.frames[i] *= gain;
	shared->sample.n_frames = (int32_t)(2 * base.length);
	shared->sample.strongest_hz = sample_strongest_hz(rounds.frames, BASE_LOOP_FRAMES / 2, BASE_RATE);

	const int error = make_octaves(shared->sample.hit, &next, base, 0, SRC_SINC_MEDIUM_QUALITY);

	return error ? error
	             : make_octaves(shared->sample.loop, &next, rounds, BASE_LOOP_FRAMES / 2,
	                            SRC_SINC_FASTEST);
}

static int make(const struct sample **out, struct span base, const char *path)
{
	struct span rounds = { .length = 2 * (size_t)BASE_LOOP_FRAMES };
	size_t size = sizeof(struct shared_sample);

	for (int octave = 0; octave < SAMPLE_OCTAVES; octave++)
		size += (octave_room(base.length, octave) + octave_room(rounds.length, octave)) *
		        sizeof(float);

	struct shared_sample *shared = calloc(1, size);

	if (!shared)
		return -ENOMEM;
	shared->n_holders = 1;
	shared->size = size;
	shared->path = strdup(path);
	rounds.frames = calloc(rounds.length, sizeof(float));

	const int error = shared->path && rounds.frames ? fill(shared, base, rounds) : -ENOMEM;

	free(rounds.frames);
	if (error) {
		sample_release(&shared->sample);
		return error;
	}
	mlock(shared, size);
	*out = &shared->sample;
	return 0;
}

int sample_new(const struct sample **out, float *frames, size_t n_frames, unsigned rate, const char *path,
               struct problem *problem)
{
	const double ratio = rate ? (double)BASE_RATE / rate : 0;
	struct span sound = trim((struct span){ frames, n_frames }, 0);

	if (!src_is_valid_ratio(ratio))
		return problem_set(problem, -EINVAL, "a sample rate of %u Hz cannot be converted", rate);
	remove_offset(sound, rate);
	sound = trim(sound, SILENT_END);
	fade_end(sound, rate);

	struct span base = { .length = (size_t)((double)sound.length * ratio) + RING_OUT_FRAMES };

	base.frames = calloc(base.length, sizeof(float));

	int error = base.frames ? convert(sound, base, ratio, SRC_SINC_MEDIUM_QUALITY) : -ENOMEM;

	if (!error)
		error = peak_of(base) > SILENT_END ? make(out, base, path) : -ENODATA;
	free(base.frames);
	if (error)
		return problem_set(problem, error,
		                   error == -ENODATA ? "it holds only silence" : "out of memory");
	return 0;
}

const struct sample *sample_hold(const struct sample *sample)
{
	if (sample)
		((struct shared_sample *)sample)->n_holders++;
	return sample;
}

void sample_release(const struct sample *sample)
{
	struct shared_sample *shared = (struct shared_sample *)sample;

	if (!shared || --shared->n_holders)
		return;
	munlock(shared, shared->size);
	free(shared->path);
	free(shared);
}

const char *sample_path(const struct sample *sample)
{
	return ((const struct shared_sample *)sample)->path;
}
