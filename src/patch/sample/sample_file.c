#include "patch/sample/sample_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHANNELS_MAX = 1024 /* libsndfile's */, CHUNK_VALUES = 8 * CHANNELS_MAX, ALL_CHANNELS = -1 };

/* A mix with less than this share of the loudest channel's energy has cancelled, or is mostly empty. */
#define CANCELLED_SHARE 0.05
/* A program that writes to a pipe cannot know the size, and claims at least this. */
#define UNKNOWN_SIZE 0x7f000000

struct reading {
	SNDFILE *file;
	SF_INFO info;
	float *frames;
	size_t n_frames, room;
	double mix_energy, energy[CHANNELS_MAX];
};

static void take_frame(struct reading *reading, const float *values, int channel)
{
	double mix = 0;

	for (int i = 0; i < reading->info.channels; i++) {
		mix += (double)values[i] / reading->info.channels;
		reading->energy[i] += (double)values[i] * values[i];
	}
	reading->mix_energy += mix * mix;
	reading->frames[reading->n_frames++] = channel == ALL_CHANNELS ? (float)mix : values[channel];
}

static void read_frames(struct reading *reading, int channel)
{
	const size_t n_channels = (size_t)reading->info.channels;
	float chunk[CHUNK_VALUES];
	sf_count_t n_read;

	reading->n_frames = 0;
	do {
		const size_t wanted = MIN(CHUNK_VALUES / n_channels, reading->room - reading->n_frames);

		n_read = wanted ? sf_readf_float(reading->file, chunk, (sf_count_t)wanted) : 0;
		for (sf_count_t i = 0; i < n_read; i++)
			take_frame(reading, chunk + (size_t)i * n_channels, channel);
	} while (n_read > 0 && !sf_error(reading->file));
}

/* libsndfile reads what is left of a WAV, AIFF or Ogg file that was cut short, and only logs that it was. */
static bool is_cut_short(const struct reading *reading)
{
	static const char *const chunks[] = { "data : ", "SSND : " };
	char log[4096] = "";

	sf_command(reading->file, SFC_GET_LOG_INFO, log, sizeof(log));
	for (size_t i = 0; i < COUNT_OF(chunks); i++) {
		char *at = strstr(log, chunks[i]);
		const long long claimed = at ? strtoll(at + strlen(chunks[i]), &at, 10) : 0;

		if (claimed > 0 && claimed < UNKNOWN_SIZE && at == strstr(at, " (should be"))
			return true;
	}
	if (reading->info.frames == SF_COUNT_MAX)
		return (reading->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG;
	return (sf_count_t)reading->n_frames < reading->info.frames;
}

static int read_mono(struct reading *reading, struct problem *problem)
{
	const SF_INFO *info = &reading->info;
	const sf_count_t limit = (sf_count_t)SAMPLE_SECONDS_MAX * info->samplerate;
	int loudest = 0;

	if (info->frames > limit && info->frames != SF_COUNT_MAX)
		return problem_set(problem, -EFBIG, "it lasts %.7g s, and the limit is %d s",
		                   (double)info->frames / info->samplerate, SAMPLE_SECONDS_MAX);
	reading->room = (size_t)MIN(info->frames, limit) + 1;
	reading->frames = malloc(reading->room * sizeof(float));
	if (!reading->frames)
		return problem_set(problem, -ENOMEM, "out of memory");
	read_frames(reading, ALL_CHANNELS);
	if (reading->n_frames == reading->room)
		return problem_set(problem, -EFBIG, "it lasts longer than the limit of %d s",
		                   SAMPLE_SECONDS_MAX);
	if (sf_error(reading->file) || is_cut_short(reading))
		return problem_set(problem, -EINVAL, "it is damaged or cut short");
	if (!reading->n_frames)
		return problem_set(problem, -ENODATA, "it is empty");
	if (!isfinite(reading->mix_energy))
		return problem_set(problem, -EINVAL, "it holds values that are not numbers, or are infinite");
	for (int i = 1; i < info->channels; i++)
		if (reading->energy[i] > reading->energy[loudest])
			loudest = i;
	if (reading->mix_energy < CANCELLED_SHARE * reading->energy[loudest] &&
	    !sf_seek(reading->file, 0, SEEK_SET))
		read_frames(reading, loudest);
	return 0;
}

static int decode(const struct sample **out, int fd, const char *path, struct problem *problem)
{
	struct reading reading = { 0 };

	/* It closes fd, even when it fails. */
	reading.file = sf_open_fd(fd, SFM_READ, &reading.info, SF_TRUE);
	if (!reading.file)
		return problem_set(problem, -EINVAL, "it cannot be read as WAV, FLAC, AIFF or Ogg: %s",
		                   sf_strerror(NULL));

	int error = read_mono(&reading, problem);

	if (!error)
		error = sample_new(out, reading.frames, reading.n_frames, (unsigned)reading.info.samplerate,
		                   path, problem);
	free(reading.frames);
	sf_close(reading.file);
	return error;
}

static int load_path(const struct sample **out, const char *path, struct problem *problem)
{
	char absolute[PATH_MAX];
	struct stat status;

	/* Before it is opened: that would wait on a FIFO, and can set a device off. */
	if (stat(path, &status) || !realpath(path, absolute))
		return problem_set(problem, -errno, "%s", strerror(errno));
	if (!S_ISREG(status.st_mode))
		return problem_set(problem, -EINVAL, "it is %s, not a sound file",
		                   S_ISDIR(status.st_mode) ? "a directory" : "a pipe, socket or device");
	if (!status.st_size)
		return problem_set(problem, -ENODATA, "it is empty");

	const int fd = open(absolute, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? problem_set(problem, -errno, "%s", strerror(errno))
	              : decode(out, fd, absolute, problem);
}

int sample_load(const struct sample **out, struct text name, const char *beside, struct problem *problem)
{
	const char *slash = strrchr(beside, '/');
	const char *home = getenv("HOME");
	struct text directory = { beside, slash ? (size_t)(slash + 1 - beside) : 0 };
	char path[PATH_MAX];

	if (!name.length)
		return problem_set(problem, -EINVAL, "file needs the path of a sound file");
	if (name.bytes[0] == '/') {
		directory.length = 0;
	} else if (home && name.length > 1 && !memcmp(name.bytes, "~/", 2)) {
		directory = text_of(home);
		name = (struct text){ name.bytes + 1, name.length - 1 };
	}

	const int length = snprintf(path, sizeof(path), "%.*s%.*s", (int)directory.length, directory.bytes,
	                            (int)name.length, name.bytes);
	const int error = length < PATH_MAX ? load_path(out, path, problem)
	                                    : problem_set(problem, -ENAMETOOLONG, "the path is too long");

	return error ? problem_prefix(problem, error, "%.600s: ", path) : 0;
}
