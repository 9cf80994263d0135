#include "score/wav.h"

#include <errno.h>
#include <fcntl.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_SAMPLES = 2048 * WAV_CHANNELS_MAX };

struct wav {
	SNDFILE *file;
	int fd;
	unsigned n_channels;
	size_t n_buffered; /* frames */
	float buffer[BUFFER_SAMPLES];
	char name[];
};

static int fail(const char *name, int error, struct problem *problem)
{
	if (error == ESPIPE)
		return problem_set(problem, -error,
		                   "cannot write %s: a WAV needs a file, not a pipe or terminal", name);
	return problem_set(problem, -error, "cannot write %s: %s", name, strerror(error));
}

/* errno must have been cleared before the call into libsndfile. */
static int fail_in_library(const char *name, struct problem *problem)
{
	return fail(name, errno ? errno : EIO, problem);
}

int wav_open(struct wav **out, const char *path, unsigned sample_rate, unsigned n_channels,
             struct problem *problem)
{
	const int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);

	return fd < 0 ? fail(path, errno, problem)
	              : wav_open_fd(out, fd, path, sample_rate, n_channels, problem);
}

int wav_open_fd(struct wav **out, int fd, const char *name, unsigned sample_rate, unsigned n_channels,
                struct problem *problem)
{
	/* Unlike SF_FORMAT_WAV, this has sizes that cannot wrap, and no chunk with the time of day. */
	SF_INFO info = { .samplerate = (int)sample_rate,
		         .channels = (int)n_channels,
		         .format = SF_FORMAT_RF64 | SF_FORMAT_FLOAT };
	const size_t name_size = strlen(name) + 1;
	struct wav *wav = calloc(1, sizeof(*wav) + name_size);

	errno = wav ? 0 : ENOMEM;
	if (wav && lseek(fd, 0, SEEK_SET) == 0)
		wav->file = sf_open_fd(fd, SFM_WRITE, &info, SF_FALSE);
	if (!wav || !wav->file) {
		const int error = fail_in_library(name, problem);

		free(wav);
		close(fd);
		return error;
	}
	sf_command(wav->file, SFC_RF64_AUTO_DOWNGRADE, NULL, SF_TRUE);
	wav->fd = fd;
	wav->n_channels = n_channels;
	memcpy(wav->name, name, name_size);
	*out = wav;
	return 0;
}

static int flush(struct wav *wav, struct problem *problem)
{
	const sf_count_t n_frames = (sf_count_t)wav->n_buffered;

	wav->n_buffered = 0;
	errno = 0;
	if (sf_writef_float(wav->file, wav->buffer, n_frames) != n_frames)
		return fail_in_library(wav->name, problem);
	return 0;
}

int wav_write(struct wav *wav, const float *const channel[], size_t start, size_t n_frames,
              struct problem *problem)
{
	int error = 0;

	for (size_t i = start; i < start + n_frames && !error; i++) {
		for (unsigned n = 0; n < wav->n_channels; n++)
			wav->buffer[wav->n_buffered * wav->n_channels + n] = channel[n][i];
		if ((++wav->n_buffered + 1) * wav->n_channels > BUFFER_SAMPLES)
			error = flush(wav, problem);
	}
	return error;
}

/* libsndfile tags RF64 as "extensible", which small readers refuse. Every reader knows plain float. */
static int tag_as_float(const struct wav *wav, struct problem *problem)
{
	static const char extensible[] = "fmt \x28\0\0\0\xfe\xff";
	static const char float_tag[2] = { 3, 0 };
	char header[128] = "";
	const ssize_t size = pread(wav->fd, header, sizeof(header), 0);
	const char *chunk = memmem(header, (size_t)MAX(size, 0), extensible, sizeof(extensible) - 1);

	if (chunk && pwrite(wav->fd, float_tag, sizeof(float_tag), chunk - header + 8) < 0)
		return fail(wav->name, errno, problem);
	return 0;
}

int wav_close(struct wav *wav, struct problem *problem)
{
	if (!wav)
		return 0;

	int error = flush(wav, problem);

	errno = 0;
	if (sf_close(wav->file) && !error)
		error = fail_in_library(wav->name, problem);
	if (!error)
		error = tag_as_float(wav, problem);
	if (close(wav->fd) && !error)
		error = fail(wav->name, errno, problem);
	free(wav);
	return error;
}
