#include "cli/report/mp3.h"

#include "base/macros.h"
#include "base/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { KBIT_MIN = 32, KBIT_MAX = 320, CHUNK_FRAMES = 256, BLOCK_SIZE = 384 << 10 };

static int fail(int error, struct problem *problem)
{
	return scratch_fail("keep the report's sound", error, problem);
}

/* libsndfile does not notice every write that fails, and a FILE remembers. */
static sf_count_t write_bytes(const void *bytes, sf_count_t count, void *file)
{
	return (sf_count_t)fwrite(bytes, 1, (size_t)count, file);
}

static sf_count_t tell(void *file)
{
	return ftello(file);
}

static sf_count_t seek(sf_count_t offset, int whence, void *file)
{
	return fseeko(file, offset, whence) ? -1 : ftello(file);
}

int mp3_open(struct mp3 *mp3, int kbit_per_s, struct problem *problem)
{
	SF_VIRTUAL_IO io = { .get_filelen = tell, .seek = seek, .write = write_bytes, .tell = tell };
	SF_INFO info = { .samplerate = MP3_RATE,
		         .channels = 2,
		         .format = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III };
	double compression = (double)(KBIT_MAX - kbit_per_s) / (KBIT_MAX - KBIT_MIN);
	int mode = SF_BITRATE_MODE_CONSTANT;
	const int fd = scratch_open();

	if (fd < 0)
		return fail(fd, problem);
	mp3->scratch = fdopen(fd, "w+");
	if (!mp3->scratch) {
		close(fd);
		return report_lacks_memory(problem);
	}
	mp3->file = sf_open_virtual(&io, SFM_WRITE, &info, mp3->scratch);
	if (!mp3->file)
		return problem_set(problem, -ENOTSUP, "libsndfile cannot write MP3, so use --no-sound: %s",
		                   sf_strerror(NULL));
	sf_command(mp3->file, SFC_SET_BITRATE_MODE, &mode, sizeof(mode));
	sf_command(mp3->file, SFC_SET_COMPRESSION_LEVEL, &compression, sizeof(compression));
	return 0;
}

int mp3_write(struct mp3 *mp3, const float *left, const float *right, size_t n_frames,
              struct problem *problem)
{
	float frames[2 * CHUNK_FRAMES];

	for (size_t done = 0; done < n_frames; done += CHUNK_FRAMES) {
		const size_t length = MIN(n_frames - done, CHUNK_FRAMES);

		for (size_t i = 0; i < length; i++) {
			frames[2 * i] = left[done + i];
			frames[2 * i + 1] = right[done + i];
		}

		const sf_count_t n_written = sf_writef_float(mp3->file, frames, (sf_count_t)length);

		if (ferror(mp3->scratch))
			return fail(errno ? -errno : -EIO, problem);
		if (n_written != (sf_count_t)length)
			return problem_set(problem, -EIO, "cannot compress the sound: %s",
			                   sf_strerror(mp3->file));
	}
	return 0;
}

int mp3_store(struct mp3 *mp3, struct blocks *blocks, FILE *json, struct problem *problem)
{
	/* This fills in the first frame, which tells a decoder how much delay the encoder added. */
	sf_close(mp3->file);
	mp3->file = NULL;
	if (fseeko(mp3->scratch, 0, SEEK_SET) || ferror(mp3->scratch))
		return fail(errno ? -errno : -EIO, problem);

	char *bytes = malloc(BLOCK_SIZE);
	int block = bytes ? 0 : report_lacks_memory(problem);

	putc('[', json);
	for (size_t i = 0, size = BLOCK_SIZE; bytes && block >= 0 && size == BLOCK_SIZE; i++) {
		size = fread(bytes, 1, BLOCK_SIZE, mp3->scratch);
		block = ferror(mp3->scratch)
		                ? fail(-EIO, problem)
		                : blocks_add(blocks, (struct text){ bytes, size }, BLOCK_LATE, problem);
		fprintf(json, "%s%d", i ? "," : "", block);
	}
	putc(']', json);
	free(bytes);
	return MIN(block, 0);
}

void mp3_release(struct mp3 *mp3)
{
	if (mp3->file)
		sf_close(mp3->file);
	if (mp3->scratch)
		fclose(mp3->scratch);
}
