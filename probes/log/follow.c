/* Follows files by name, and streams to their end. */
#include "probes/log/job.h"

#include "probes/log/input.h"
#include "probes/log/tee.h"
#include "probes/log/type_units.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* inotify gives lines their true time. Looking as well covers NFS, links, and directories yet to be made. */
#define LOOK_NS (100 * NS_PER_MS)
#define QUIET_NS NS_PER_S
#define LAST_READS_NS (500 * NS_PER_MS)

struct log {
	const char *path;
	struct input *current;
	struct input *rotated; /* its writer carries on there until told to reopen */
	bool is_stream, has_ended;
	int error; /* the latest reported */
};

struct follower {
	struct probe *probe;
	const struct job *job;
	struct log *logs;
	struct pollfd *fds; /* one for each log, and then inotify's */
	int inotify, status;
	int64_t now_ns;
	struct type_units units;
	bool is_stopping;
};

static void hear(void *context, struct single_event *event)
{
	struct follower *follower = context;

	type_units_apply(&follower->units, event);
	event->time_ns = follower->now_ns;
	probe_event(follower->probe, event);
}

static void take_line(struct follower *follower, struct input *input, struct text line)
{
	const struct event_sink event_sink = { hear, follower };
	struct record record;

	record_read(&record, line, &input->reader, &follower->job->durations);
	job_check_duration(&record, input->path);
	record_tell(&record, &event_sink);
	matches_tell(&follower->job->matches, line, &follower->job->durations, &event_sink);
}

static void take_bytes(struct follower *follower, struct input *input, struct text bytes)
{
	struct text line;

	follower->now_ns = clock_now_ns();
	if (follower->now_ns - input->heard_ns > QUIET_NS)
		stack_rest(&input->reader.stack);
	input->heard_ns = follower->now_ns;
	for (struct text rest = bytes; lines_next(&input->lines, &rest, &line);)
		take_line(follower, input, line);
	if (follower->job->tees && !tee_write(follower->probe, bytes))
		follower->is_stopping = true;
}

static void take_last_line(struct follower *follower, struct input *input)
{
	struct text line;

	follower->now_ns = clock_now_ns();
	if (input && lines_finish(&input->lines, &line))
		take_line(follower, input, line);
}

static void retire(struct follower *follower, struct input **input)
{
	take_last_line(follower, *input);
	input_close(*input);
	*input = NULL;
}

static void complain(struct log *log, int error)
{
	if (error != log->error)
		report("%s: %s%s", job_name_of(log->path), strerror(error),
		       log->is_stream ? "" : "; waiting for it");
	log->error = error;
}

/* Returns whether there may be more at once. */
static bool read_file(struct follower *follower, struct log *log, struct input *input)
{
	struct text bytes;
	bool is_truncated;

	if (!input || follower->is_stopping)
		return false;

	const int error = input_read_file(input, &bytes, &is_truncated);

	if (error)
		complain(log, -error);
	if (is_truncated)
		take_last_line(follower, input);
	if (bytes.length)
		take_bytes(follower, input, bytes);
	return is_truncated || bytes.length == INPUT_READ_SIZE;
}

static void read_stream(struct follower *follower, struct log *log)
{
	static char bytes[INPUT_READ_SIZE];
	const ssize_t size = read(log->current->fd, bytes, sizeof(bytes));

	if (size > 0) {
		take_bytes(follower, log->current, (struct text){ bytes, (size_t)size });
	} else if (!size || (errno != EINTR && errno != EAGAIN)) {
		if (size) {
			complain(log, errno);
			follower->status = EXIT_FAILED;
		}
		retire(follower, &log->current);
		log->has_ended = true;
	}
}

static bool is_same_file(const struct input *input, const struct stat *status)
{
	return input && input->status.st_ino == status->st_ino && input->status.st_dev == status->st_dev;
}

/* app.log may be renamed to app.log.1, which a glob gave us too. */
static bool is_followed(const struct follower *follower, const struct stat *status)
{
	for (size_t i = 0; i < follower->job->n_paths; i++)
		if (is_same_file(follower->logs[i].current, status) ||
		    is_same_file(follower->logs[i].rotated, status))
			return true;
	return false;
}

/* Opens what the name now stands for, if that is new. Returns 0 or an errno. */
static int look(struct follower *follower, struct log *log)
{
	const bool is_standard = !strcmp(log->path, "-");
	struct stat status;

	if (!is_standard && stat(log->path, &status))
		return errno;
	if (!is_standard && (is_same_file(log->current, &status) || is_followed(follower, &status)))
		return 0;

	struct input *input = input_open(log->path);

	if (!input)
		return errno;
	while (read_file(follower, log, log->rotated))
		;
	retire(follower, &log->rotated);
	log->rotated = log->current;
	log->current = input;
	log->error = 0;
	log->is_stream = is_standard || !S_ISREG(input->status.st_mode);
	if (!log->is_stream)
		inotify_add_watch(follower->inotify, log->path, IN_MODIFY);
	return 0;
}

static void look_again(struct follower *follower, struct log *log)
{
	const int error = look(follower, log);
	struct stat status;

	if (error && error != ENOENT)
		complain(log, error);
	/* Holding a deleted file would keep its space from being freed. */
	if (log->rotated && !fstat(log->rotated->fd, &status) && !status.st_nlink &&
	    status.st_size <= log->rotated->offset && clock_now_ns() - log->rotated->heard_ns > QUIET_NS)
		retire(follower, &log->rotated);
}

static int start(struct follower *follower, struct log *log)
{
	const int error = look(follower, log);
	char directory[PATH_MAX];

	if (error && error != ENOENT)
		return report_failure("%s: %s", job_name_of(log->path), strerror(error));
	if (error)
		complain(log, error);
	if (log->is_stream)
		return EXIT_DONE;
	if (log->current && !follower->job->is_from_start)
		input_skip_to_end(log->current);
	snprintf(directory, sizeof(directory), "%s", log->path);
	inotify_add_watch(follower->inotify, dirname(directory), IN_CREATE | IN_MOVED_TO);
	return EXIT_DONE;
}

/* Returns whether a name may have changed, which is so for any event but a plain write. */
static bool drain_inotify(int fd)
{
	_Alignas(struct inotify_event) char bytes[4096];
	const ssize_t size = read(fd, bytes, sizeof(bytes));

	for (ssize_t at = 0; at < size; at += (ssize_t)sizeof(struct inotify_event)) {
		struct inotify_event event;

		memcpy(&event, bytes + at, sizeof(event));
		if (event.mask != IN_MODIFY || event.len)
			return true;
	}
	return false;
}

/* One read from each, so that no log starves another. Returns whether a file has more. */
static bool read_all(struct follower *follower, bool looks)
{
	bool has_more = false;

	for (size_t i = 0; i < follower->job->n_paths && !follower->is_stopping; i++) {
		struct log *log = &follower->logs[i];

		if (log->is_stream) {
			if (follower->fds[i].revents && !log->has_ended)
				read_stream(follower, log);
			continue;
		}
		if (looks)
			look_again(follower, log);
		has_more |= read_file(follower, log, log->rotated);
		has_more |= !log->is_stream && read_file(follower, log, log->current);
	}
	return has_more;
}

/* Returns false if all have ended. */
static bool list_fds(struct follower *follower, bool *has_files)
{
	bool is_any_open = false;

	*has_files = false;
	for (size_t i = 0; i < follower->job->n_paths; i++) {
		const struct log *log = &follower->logs[i];
		const int fd = log->is_stream && !log->has_ended ? log->current->fd : -1;

		follower->fds[i] = (struct pollfd){ .fd = fd, .events = POLLIN };
		is_any_open |= !log->has_ended;
		*has_files |= !log->is_stream;
	}
	follower->fds[follower->job->n_paths] = (struct pollfd){ .fd = follower->inotify, .events = POLLIN };
	return is_any_open;
}

/* What was written before the signal still counts, but an endless writer cannot keep us. */
static void read_what_is_left(struct follower *follower)
{
	const int64_t until_ns = clock_now_ns() + LAST_READS_NS;
	bool has_files;

	while (!follower->is_stopping && list_fds(follower, &has_files) && clock_now_ns() < until_ns) {
		const bool has_bytes = poll(follower->fds, follower->job->n_paths, 0) > 0;

		if (!read_all(follower, true) && !has_bytes)
			break;
	}
}

static void follow(struct follower *follower)
{
	const size_t n = follower->job->n_paths;
	int64_t look_ns = 0;
	bool has_more = false;
	bool has_files;

	while (!follower->is_stopping && list_fds(follower, &has_files)) {
		const int64_t until_ns = has_more ? 0 : has_files ? look_ns : PROBE_FOREVER;

		if (!probe_wait(follower->probe, until_ns, follower->fds, n + 1))
			break;

		const int64_t now_ns = clock_now_ns();
		const bool looks =
			(follower->fds[n].revents && drain_inotify(follower->inotify)) || now_ns >= look_ns;

		if (looks)
			look_ns = now_ns + LOOK_NS;
		has_more = read_all(follower, looks);
	}
	read_what_is_left(follower);
}

int follow_run(struct probe *probe, const struct job *job)
{
	struct follower follower = { .probe = probe,
		                     .job = job,
		                     .logs = calloc(job->n_paths, sizeof(struct log)),
		                     .fds = calloc(job->n_paths + 1, sizeof(struct pollfd)),
		                     .inotify = -1 };

	if (!follower.logs || !follower.fds) {
		follower.status = report_failure("out of memory");
		goto done;
	}
	if (job->n_paths > 1 || strcmp(job->paths[0], "-") != 0)
		follower.inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	for (size_t i = 0; i < job->n_paths && !follower.status; i++) {
		follower.logs[i].path = job->paths[i];
		follower.status = start(&follower, &follower.logs[i]);
	}
	if (!follower.status) {
		probe_ready(probe);
		follow(&follower);
	}
	for (size_t i = 0; i < job->n_paths; i++) {
		retire(&follower, &follower.logs[i].rotated);
		retire(&follower, &follower.logs[i].current);
	}
	if (follower.inotify >= 0)
		close(follower.inotify);
done:
	free(follower.fds);
	free(follower.logs);
	return follower.status;
}
