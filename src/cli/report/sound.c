#include "cli/report/sound.h"

#include <errno.h>
#include <sndfile.h>
#include <stdint.h>
#include <stdlib.h>

/* About 100 kbit/s. Any lower smears single clicks. */
#define VORBIS_QUALITY 0.3

enum { BLOCK_FRAMES = 256 };

struct sound {
	SNDFILE *file;
	FILE *out;
	sf_count_t length;
	uint32_t group; /* the length % 3 bytes that wait to be written */
};

static void write_group(struct sound *sound, int n_bytes)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const uint32_t bits = sound->group << (8 * (3 - n_bytes));

	for (int i = 0; i < 4; i++)
		putc(i <= n_bytes ? digits[(bits >> (18 - 6 * i)) & 63] : '=', sound->out);
	sound->group = 0;
}

static sf_count_t write_bytes(const void *bytes, sf_count_t count, void *context)
{
	struct sound *sound = context;

	for (sf_count_t i = 0; i < count; i++) {
		sound->group = sound->group << 8 | ((const uint8_t *)bytes)[i];
		if (++sound->length % 3 == 0)
			write_group(sound, 3);
	}
	return count;
}

static sf_count_t tell(void *context)
{
	return ((struct sound *)context)->length;
}

/* Ogg is written straight through. */
static sf_count_t seek(sf_count_t offset, int whence, void *context)
{
	(void)offset;
	(void)whence;
	return tell(context);
}

int sound_open(struct sound **sound, FILE *out, struct problem *problem)
{
	SF_VIRTUAL_IO io = { .get_filelen = tell, .seek = seek, .write = write_bytes, .tell = tell };
	SF_INFO info = { .samplerate = SOUND_RATE,
		         .channels = 2,
		         .format = SF_FORMAT_OGG | SF_FORMAT_VORBIS };
	double quality = VORBIS_QUALITY;
	struct sound *made = calloc(1, sizeof(*made));

	if (!made)
		return problem_set(problem, -ENOMEM, "no memory to compress the sound");
	made->out = out;
	made->file = sf_open_virtual(&io, SFM_WRITE, &info, made);
	if (!made->file) {
		free(made);
		return problem_set(problem, -ENOTSUP, "libsndfile cannot write Ogg Vorbis: %s",
		                   sf_strerror(NULL));
	}
	sf_command(made->file, SFC_SET_VBR_ENCODING_QUALITY, &quality, sizeof(quality));
	*sound = made;
	return 0;
}

int sound_write(struct sound *sound, const float *left, const float *right, size_t n_frames,
                struct problem *problem)
{
	float frames[2 * BLOCK_FRAMES];

	for (size_t done = 0; done < n_frames; done += BLOCK_FRAMES) {
		const size_t length = MIN(n_frames - done, BLOCK_FRAMES);

		for (size_t i = 0; i < length; i++) {
			frames[2 * i] = left[done + i];
			frames[2 * i + 1] = right[done + i];
		}
		if (sf_writef_float(sound->file, frames, (sf_count_t)length) != (sf_count_t)length)
			return problem_set(problem, -EIO, "cannot compress the sound: %s",
			                   sf_strerror(sound->file));
	}
	return 0;
}

void sound_close(struct sound *sound)
{
	if (!sound)
		return;
	sf_close(sound->file);
	if (sound->length % 3)
		write_group(sound, (int)(sound->length % 3));
	free(sound);
}
