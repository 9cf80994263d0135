#include "score/recording/recording_file.h"

#include "base/clock.h"
#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* No text starts with the first byte, and a transfer as text would change the last three. */
#define MAGIC "\216EART\r\n\032"
#define MARKER "\216BLK"

enum { MAGIC_SIZE = 8, MARKER_SIZE = 4, CHUNK_HEAD_SIZE = 24, CRC_SIZE = 4 };

struct recording_reader {
	int fd;
	const char *name;
	bool is_at_end, is_closed, is_in_progress;
	uint32_t next_number;
	size_t n_holes;
	uint64_t n_names; /* in the blocks before this one */
	int64_t latest_ns, first_hole_ns;
	size_t start, end; /* of what is unread in the buffer */
	struct recording_decoder decoder;
	uint8_t block[RECORDING_BLOCK_MAX];
	uint8_t buffer[2 * RECORDING_CHUNK_MAX];
};

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
	return (uint32_t)crc32_z(0, bytes, size);
}

void recording_header(uint8_t out[RECORDING_HEADER_SIZE])
{
	uint8_t *end = bincode_write_u32(mempcpy(out, MAGIC, MAGIC_SIZE), RECORDING_VERSION);

	bincode_write_u32(end, checksum(out, RECORDING_HEADER_SIZE - CRC_SIZE));
}

size_t recording_chunk(uint8_t out[RECORDING_CHUNK_MAX], uint32_t number, const uint8_t *block, size_t size)
{
	uLongf stored_size = RECORDING_CHUNK_MAX - CHUNK_HEAD_SIZE;
	uint8_t *at = mempcpy(out, MARKER, MARKER_SIZE);

	if (compress2(out + CHUNK_HEAD_SIZE, &stored_size, block, size, Z_BEST_SPEED) != Z_OK)
		return 0;
	at = bincode_write_u32(at, number);
	at = bincode_write_u32(at, (uint32_t)stored_size);
	at = bincode_write_u32(at, (uint32_t)size);
	at = bincode_write_u32(at, checksum(out + CHUNK_HEAD_SIZE, stored_size));
	bincode_write_u32(at, checksum(out, CHUNK_HEAD_SIZE - CRC_SIZE));
	return CHUNK_HEAD_SIZE + stored_size;
}

static bool peek_at_pipe(int fd, char *byte)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return false;

	const bool has_byte = tee(fd, ends[1], 1, 0) == 1 && read(ends[0], byte, 1) == 1;

	close(ends[0]);
	close(ends[1]);
	return has_byte;
}

bool recording_is_next(int fd)
{
	const off_t at = lseek(fd, 0, SEEK_CUR);
	char byte = 0;

	if (at >= 0)
		return pread(fd, &byte, 1, at) == 1 && byte == MAGIC[0];
	return (peek_at_pipe(fd, &byte) || recv(fd, &byte, 1, MSG_PEEK) == 1) && byte == MAGIC[0];
}

int recording_protect(const char *path, struct problem *problem)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;

	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[MAGIC_SIZE];

	if (fd < 0)
		return 0;

	const bool is_recording =
		read(fd, start, MAGIC_SIZE) == MAGIC_SIZE && !memcmp(start, MAGIC, MAGIC_SIZE);

	close(fd);
	return is_recording ? problem_set(problem, -EEXIST, "will not write %s: it is a recording", path) : 0;
}

void recording_mark_in_progress(int fd)
{
	fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
}

static bool is_in_progress(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && !fcntl(fd, F_OFD_GETLK, &lock) &&
	       lock.l_type != F_UNLCK;
}

/* Afterwards the buffer holds that much, or all that is left. */
static int fill(struct recording_reader *reader, size_t size, struct problem *problem)
{
	if (reader->start + size > sizeof(reader->buffer)) {
		memmove(reader->buffer, reader->buffer + reader->start, reader->end - reader->start);
		reader->end -= reader->start;
		reader->start = 0;
	}
	while (!reader->is_at_end && reader->end - reader->start < size) {
		const ssize_t n_read =
			read(reader->fd, reader->buffer + reader->end, sizeof(reader->buffer) - reader->end);

		if (n_read < 0 && errno != EINTR)
			return problem_set(problem, -errno, "cannot read %s: %s", reader->name,
			                   strerror(errno));
		reader->is_at_end = !n_read;
		reader->end += n_read > 0 ? (size_t)n_read : 0;
	}
	return 0;
}

static void note_hole(struct recording_reader *reader)
{
	if (!reader->n_holes++)
		reader->first_hole_ns = reader->latest_ns;
}

static int check_header(struct recording_reader *reader, struct problem *problem)
{
	struct bincode_reader fields = { reader->buffer, reader->end, false };

	bincode_take(&fields, MAGIC_SIZE);

	const uint32_t version = bincode_read_u32(&fields);
	const bool is_intact =
		bincode_read_u32(&fields) == checksum(reader->buffer, RECORDING_HEADER_SIZE - CRC_SIZE);

	if (memcmp(reader->buffer, MAGIC, MIN(reader->end, MAGIC_SIZE)) != 0 &&
	    !memmem(reader->buffer, reader->end, MARKER, MARKER_SIZE))
		return problem_set(problem, -EINVAL, "%s is neither a recording nor a CSV file",
		                   reader->name);
	if (is_intact && version > RECORDING_VERSION)
		return problem_set(problem, -ENOTSUP,
		                   "%s is a recording of version %u, which needs a newer Earshot",
		                   reader->name, version);
	reader->start = MIN(reader->end, RECORDING_HEADER_SIZE);
	return 0;
}

int recording_open(struct recording_reader **out, int fd, const char *name, struct problem *problem)
{
	struct recording_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return problem_set(problem, -ENOMEM, "no memory to read %s", name);
	reader->fd = fd;
	reader->name = name;
	/* Before reading: a writer that finishes meanwhile has not crashed. */
	reader->is_in_progress = is_in_progress(fd);

	int error = fill(reader, RECORDING_HEADER_SIZE + MARKER_SIZE, problem);

	if (!error)
		error = check_header(reader, problem);
	if (error)
		free(reader);
	else
		*out = reader;
	return error;
}

void recording_close(struct recording_reader *reader)
{
	free(reader);
}

/* Returns 1 if a whole chunk is next, and starts on its block; 0 if not; or -errno. */
static int try_chunk(struct recording_reader *reader, struct problem *problem)
{
	const uint8_t *head = reader->buffer + reader->start;
	struct bincode_reader fields = { head + MARKER_SIZE, CHUNK_HEAD_SIZE - MARKER_SIZE, false };
	const uint32_t number = bincode_read_u32(&fields);
	const uint32_t stored_size = bincode_read_u32(&fields);
	uLongf size = bincode_read_u32(&fields);
	const uint32_t stored_sum = bincode_read_u32(&fields);

	if (memcmp(head, MARKER, MARKER_SIZE) != 0 ||
	    bincode_read_u32(&fields) != checksum(head, CHUNK_HEAD_SIZE - CRC_SIZE) ||
	    stored_size > RECORDING_CHUNK_MAX - CHUNK_HEAD_SIZE || size > RECORDING_BLOCK_MAX)
		return 0;

	const int error = fill(reader, CHUNK_HEAD_SIZE + stored_size, problem);
	const uint8_t *stored = reader->buffer + reader->start + CHUNK_HEAD_SIZE;

	if (error || reader->end - reader->start < CHUNK_HEAD_SIZE + stored_size ||
	    stored_sum != checksum(stored, stored_size) ||
	    uncompress(reader->block, &size, stored, stored_size) != Z_OK)
		return error;
	if (number != reader->next_number)
		note_hole(reader);
	reader->next_number = number + 1;
	reader->start += CHUNK_HEAD_SIZE + stored_size;
	reader->n_names += reader->decoder.names.length;
	recording_decoder_init(&reader->decoder, reader->block, size);
	return 1;
}

static OUT_OF_LINE int find_block(struct recording_reader *reader, struct problem *problem)
{
	for (;; reader->start++) {
		int result = fill(reader, CHUNK_HEAD_SIZE, problem);

		if (result || reader->end - reader->start < CHUNK_HEAD_SIZE)
			return result;
		result = try_chunk(reader, problem);
		if (result)
			return result;
	}
}

int recording_next(struct recording_reader *reader, struct events *events, struct problem *problem)
{
	for (;;) {
		const int item = recording_decoder_next(&reader->decoder, events);

		if (item == RECORDING_EVENTS)
			reader->latest_ns = MAX(reader->latest_ns, events->start_ns);
		if (item > RECORDING_NOTHING && item != RECORDING_END)
			return item;
		reader->is_closed |= item == RECORDING_END;
		if (item < 0)
			note_hole(reader);

		const int found = find_block(reader, problem);

		if (found <= 0)
			return found;
	}
}

uint64_t recording_name_serial(const struct recording_reader *reader)
{
	return 1 + reader->n_names + reader->decoder.cog;
}

void recording_warn(const struct recording_reader *reader, struct problem *warning)
{
	char holes[96] = "";
	char end[96] = "";

	if (reader->n_holes)
		snprintf(holes, sizeof(holes), "%zu damaged or missing %s left out, from %.1f s",
		         reader->n_holes, reader->n_holes == 1 ? "part is" : "parts are",
		         (double)reader->first_hole_ns / NS_PER_S);
	if (!reader->is_closed && !reader->is_in_progress)
		snprintf(end, sizeof(end), "the recording was cut short, after %.1f s",
		         (double)reader->latest_ns / NS_PER_S);
	if (*holes || *end)
		problem_set(warning, 0, "%s: %s%s%s", reader->name, holes, *holes && *end ? "; " : "", end);
}
