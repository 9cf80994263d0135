#include "score/recording/recorder.h"

#include "base/clock.h"
#include "base/seed.h"
#include "base/write_all.h"
#include "score/recording/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

/* So that a crash, or damage to a block, costs under a second. */
#define BLOCK_NS (NS_PER_S / 2)
#define PATIENCE_NS (5 * NS_PER_S)
#define READER_PATIENCE_NS (3 * NS_PER_S)
#define READER_RETRY_NS (10 * NS_PER_MS)

enum { WAITING_SIZE_MAX = 16 << 20 };

struct block {
	STAILQ_ENTRY(block) link;
	uint32_t number;
	size_t size;
	uint8_t bytes[];
};

struct recorder {
	const char *path;
	int fd;
	int64_t start_ns, sealed_ns;
	int64_t clock_ns, epoch_ns; /* the latest reading of the wall clock, or 0 */
	uint32_t n_blocks;
	pthread_t thread;

	pthread_mutex_t lock; /* guards these, and is never held while writing */
	pthread_cond_t has_work;
	STAILQ_HEAD(, block) waiting;
	size_t waiting_size, n_written;
	bool is_closing, has_overflowed;
	int error;

	struct recording_encoder encoder;
	uint8_t chunk[RECORDING_CHUNK_MAX];
};

/* Notes how the last write went. Returns NULL once there will be no more. */
static struct block *await_block(struct recorder *recorder, int error)
{
	pthread_mutex_lock(&recorder->lock);
	recorder->n_written++;
	if (error)
		recorder->error = error;
	while (STAILQ_EMPTY(&recorder->waiting) && !recorder->is_closing)
		pthread_cond_wait(&recorder->has_work, &recorder->lock);

	struct block *block = STAILQ_FIRST(&recorder->waiting);

	if (block) {
		STAILQ_REMOVE_HEAD(&recorder->waiting, link);
		recorder->waiting_size -= block->size;
	}
	pthread_mutex_unlock(&recorder->lock);
	return block;
}

/* It goes on after a failure, since a full disk may be emptied, and a reader finds the next whole block. */
static void *write_blocks(void *context)
{
	struct recorder *recorder = context;
	int error = 0;

	for (struct block *block; (block = await_block(recorder, error));) {
		const size_t size =
			recording_chunk(recorder->chunk, block->number, block->bytes, block->size);

		free(block);
		error = size ? write_all(recorder->fd, recorder->chunk, size) : -ENOMEM;
	}
	return NULL;
}

static void add_clock(struct recorder *recorder)
{
	if (recorder->epoch_ns)
		recording_encoder_add_clock(&recorder->encoder, recorder->clock_ns, recorder->epoch_ns);
}

static void seal(struct recorder *recorder)
{
	/* In every block, so that any of them can be lost. */
	add_clock(recorder);

	const size_t size = recorder->encoder.size;
	struct block *block = malloc(sizeof(*block) + size);

	if (block) {
		*block = (struct block){ .number = recorder->n_blocks, .size = size };
		memcpy(block->bytes, recorder->encoder.bytes, size);
	}
	recorder->n_blocks++;
	recording_encoder_clear(&recorder->encoder);
	pthread_mutex_lock(&recorder->lock);
	if (block && recorder->waiting_size < WAITING_SIZE_MAX) {
		STAILQ_INSERT_TAIL(&recorder->waiting, block, link);
		recorder->waiting_size += size;
		pthread_cond_signal(&recorder->has_work);
	} else {
		recorder->has_overflowed = true;
		free(block);
	}
	pthread_mutex_unlock(&recorder->lock);
}

static int refuse(const char *path, int error, struct problem *problem)
{
	return problem_set(problem, error, "cannot record to %s: %s", path,
	                   error == -EEXIST  ? "it exists, and only --force replaces it"
	                   : error == -ENXIO ? "nothing reads from it"
	                                     : strerror(-error));
}

static bool has_content(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_size;
}

int recorder_check_path(const char *path, bool may_replace, struct problem *problem)
{
	struct stat status;

	if (may_replace || stat(path, &status) || !has_content(&status))
		return 0;
	return refuse(path, -EEXIST, problem);
}

/* A plain open() would wait for ever for a pipe's reader, and the server has blocked its signals. */
static int open_soon(const char *path, int flags)
{
	const int64_t until_ns = clock_now_ns() + READER_PATIENCE_NS;
	int fd;

	while ((fd = open(path, flags | O_NONBLOCK, 0666)) < 0) {
		if (errno != ENXIO || clock_now_ns() > until_ns)
			return -errno;
		clock_sleep_until(clock_now_ns() + READER_RETRY_NS);
	}
	fcntl(fd, F_SETFL, 0);
	return fd;
}

static int create(const char *path, bool may_replace, struct problem *problem)
{
	const int fd = open_soon(path, O_WRONLY | O_CREAT | O_CLOEXEC | (may_replace ? O_TRUNC : 0));
	uint8_t header[RECORDING_HEADER_SIZE];
	struct stat status;

	if (fd < 0)
		return refuse(path, fd, problem);
	recording_mark_in_progress(fd);
	recording_header(header);

	const int error =
		!fstat(fd, &status) && has_content(&status) ? -EEXIST : write_all(fd, header, sizeof(header));

	if (!error)
		return fd;
	close(fd);
	return refuse(path, error, problem);
}

int recorder_open(struct recorder **out, const char *path, bool may_replace, int64_t start_ns,
                  struct problem *problem)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder)
		return problem_set(problem, -ENOMEM, "out of memory");
	recorder->path = path;
	recorder->encoder.seed = seed_new();
	recorder->start_ns = recorder->sealed_ns = start_ns;
	recorder->fd = create(path, may_replace, problem);
	pthread_mutex_init(&recorder->lock, NULL);
	pthread_cond_init(&recorder->has_work, NULL);
	STAILQ_INIT(&recorder->waiting);

	int error = MIN(recorder->fd, 0);

	if (!error && pthread_create(&recorder->thread, NULL, write_blocks, recorder)) {
		close(recorder->fd);
		error = problem_set(problem, -EAGAIN, "cannot start a thread to record");
	}
	if (error)
		free(recorder);
	else
		*out = recorder;
	return error;
}

void recorder_add(struct recorder *recorder, const struct events *events)
{
	if (events->count)
		recording_encoder_add_parts(&recorder->encoder, events, 1, recorder->start_ns);
	if (recording_encoder_is_full(&recorder->encoder))
		seal(recorder);
}

void recorder_add_mix(struct recorder *recorder, int64_t ns, struct text preset)
{
	if (preset.length <= RECORDING_MIX_MAX)
		recording_encoder_add_mix(&recorder->encoder, MAX(ns - recorder->start_ns, 0), preset);
	if (recording_encoder_is_full(&recorder->encoder))
		seal(recorder);
}

void recorder_add_edit(struct recorder *recorder, int64_t ns, struct text home)
{
	recording_encoder_add_edit(&recorder->encoder, MAX(ns - recorder->start_ns, 0), home);
	if (recording_encoder_is_full(&recorder->encoder))
		seal(recorder);
}

void recorder_add_gap(struct recorder *recorder, struct gap gap)
{
	recording_encoder_add_gap(&recorder->encoder, (struct gap){ MAX(gap.from_ns - recorder->start_ns, 0),
	                                                            MAX(gap.to_ns - recorder->start_ns, 0) });
	if (recording_encoder_is_full(&recorder->encoder))
		seal(recorder);
}

void recorder_add_goodbye(struct recorder *recorder, int64_t ns, struct text source)
{
	recording_encoder_add_goodbye(&recorder->encoder, MAX(ns - recorder->start_ns, 0), source);
	if (recording_encoder_is_full(&recorder->encoder))
		seal(recorder);
}

void recorder_add_stacks(struct recorder *recorder, int64_t ns, struct text source, struct text pack)
{
	recording_encoder_add_stacks(&recorder->encoder, MAX(ns - recorder->start_ns, 0), source, pack);
	if (recording_encoder_is_full(&recorder->encoder))
		seal(recorder);
}

void recorder_set_clock(struct recorder *recorder, int64_t ns, int64_t epoch_ns)
{
	const int64_t clock_ns = MAX(ns - recorder->start_ns, 0);
	const bool is_step = clock_is_step(epoch_ns - clock_ns, recorder->epoch_ns - recorder->clock_ns);

	recorder->clock_ns = clock_ns;
	recorder->epoch_ns = epoch_ns;
	if (is_step)
		add_clock(recorder);
	if (recording_encoder_is_full(&recorder->encoder))
		seal(recorder);
}

void recorder_advance(struct recorder *recorder, int64_t now_ns)
{
	if (now_ns - recorder->sealed_ns < BLOCK_NS)
		return;
	recorder->sealed_ns = now_ns;
	if (recorder->encoder.size)
		seal(recorder);
}

int recorder_check(struct recorder *recorder, struct problem *problem)
{
	pthread_mutex_lock(&recorder->lock);

	const int error = recorder->error ? recorder->error : -ENOBUFS * recorder->has_overflowed;

	pthread_mutex_unlock(&recorder->lock);
	if (error)
		problem_set(problem, error, "part of the recording %s is lost: %s", recorder->path,
		            error == -ENOBUFS ? "the disk is too slow" : strerror(-error));
	return error;
}

/* Returns whether the thread ended. */
static bool await_writer(struct recorder *recorder)
{
	for (size_t n_written = 0;;) {
		const struct timespec until = clock_timespec_of(clock_read_ns(CLOCK_REALTIME) + PATIENCE_NS);

		pthread_mutex_lock(&recorder->lock);

		const bool is_stuck = n_written && n_written == recorder->n_written;

		n_written = recorder->n_written;
		recorder->is_closing = true;
		pthread_cond_signal(&recorder->has_work);
		pthread_mutex_unlock(&recorder->lock);
		if (is_stuck || !pthread_timedjoin_np(recorder->thread, NULL, &until))
			return !is_stuck;
	}
}

int recorder_close(struct recorder *recorder, struct problem *problem)
{
	if (!recorder)
		return 0;
	recording_encoder_add_end(&recorder->encoder);
	seal(recorder);
	/* A thread that is stuck in a write still uses the recorder, which is left to it. */
	if (!await_writer(recorder))
		return problem_set(problem, -ETIMEDOUT,
		                   "the end of the recording %s is lost: the disk takes nothing",
		                   recorder->path);
	if (close(recorder->fd) && !recorder->error)
		recorder->error = -errno;

	const int error = recorder_check(recorder, problem);

	free(recorder);
	return error;
}
