#include "cli/common/outputs.h"

#include "base/macros.h"
#include "score/recording/recording_file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { INPUTS_MAX = 8, LINKS_MAX = 40 };

struct output {
	char place[PATH_MAX], draft[PATH_MAX];
	dev_t device;
};

/* The signal handler reads these, so signals are held back while they change. */
static struct output outputs[OUTPUTS_MAX];
static size_t n_outputs;
static const char *new_directory;

static struct stat inputs[INPUTS_MAX];
static size_t n_inputs;

static void remove_drafts(void)
{
	for (size_t i = 0; i < n_outputs; i++)
		unlink(outputs[i].draft);
	if (new_directory)
		rmdir(new_directory);
}

static void die_cleanly(int number)
{
	remove_drafts();
	signal(number, SIG_DFL);
	raise(number);
}

/* Returns the mask to restore. */
static sigset_t hold_signals(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXCPU };
	sigset_t held, before;

	sigemptyset(&held);
	for (size_t i = 0; i < COUNT_OF(fatal); i++) {
		struct sigaction action;

		if (!sigaction(fatal[i], NULL, &action) && action.sa_handler == SIG_DFL)
			sigaction(fatal[i], &(struct sigaction){ .sa_handler = die_cleanly }, NULL);
		sigaddset(&held, fatal[i]);
	}
	pthread_sigmask(SIG_BLOCK, &held, &before);
	return before;
}

static void release_signals(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}

static int fail(const char *path, int error, struct problem *problem)
{
	return problem_set(problem, -error, "cannot write %s: %s", path, strerror(error));
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

void outputs_protect(const struct stat *input)
{
	assert(n_inputs < INPUTS_MAX);
	inputs[n_inputs++] = *input;
}

int outputs_make_directory(const char *path, struct problem *problem)
{
	const sigset_t before = hold_signals();
	const int error = mkdir(path, 0777) ? errno : 0;

	if (!error)
		new_directory = path;
	release_signals(&before);
	if (error && error != EEXIST)
		return problem_set(problem, -error, "cannot create %s: %s", path, strerror(error));
	return 0;
}

/* The functions down to create_draft() return false with errno set. */
static bool join(char out[PATH_MAX], const char *directory, const char *name)
{
	errno = ENAMETOOLONG;
	return snprintf(out, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

/* Like realpath(), but the file need not exist, even at the end of a link. */
static bool find_place(const char *path, char directory[PATH_MAX], char place[PATH_MAX])
{
	char next[PATH_MAX];

	if (!join(next, *path == '/' ? "" : ".", path))
		return false;
	for (int i = 0; i < LINKS_MAX; i++) {
		char target[PATH_MAX] = "";
		char *slash = strrchr(next, '/');

		*slash = '\0';
		if (!realpath(next, directory) || !join(place, directory, slash + 1))
			return false;
		if (readlink(place, target, sizeof(target) - 1) < 0)
			return errno == EINVAL || errno == ENOENT;
		if (!join(next, *target == '/' ? "" : directory, target))
			return false;
	}
	errno = ELOOP;
	return false;
}

static bool create_draft(struct output *output, const char *directory, mode_t mode, int *fd)
{
	struct stat status;

	if (!join(output->draft, directory, ".earshot-XXXXXX"))
		return false;

	const sigset_t before = hold_signals();

	*fd = mkostemp(output->draft, O_CLOEXEC);
	n_outputs += *fd >= 0;
	release_signals(&before);
	if (*fd < 0)
		return false;
	/* Some file systems have no modes, which is no reason to fail. */
	fchmod(*fd, mode);
	output->device = fstat(*fd, &status) ? 0 : status.st_dev;
	return true;
}

static int open_draft(const char *path, mode_t mode, struct problem *problem)
{
	assert(n_outputs < OUTPUTS_MAX);

	struct output *output = &outputs[n_outputs];
	char directory[PATH_MAX];
	int fd;

	if (!find_place(path, directory, output->place))
		return fail(path, errno, problem);
	for (size_t i = 0; i < n_outputs; i++)
		if (!strcmp(outputs[i].place, output->place))
			return problem_set(problem, -EEXIST, "two of the outputs would be %s", path);
	return create_draft(output, directory, mode, &fd) ? fd : fail(path, errno, problem);
}

static bool are_recordings_allowed;

void outputs_allow_recordings(void)
{
	are_recordings_allowed = true;
}

int outputs_open(const char *path, struct problem *problem)
{
	const mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	if (stat(path, &status))
		return errno == ENOENT ? open_draft(path, 0666 & ~mask, problem) : fail(path, errno, problem);
	for (size_t i = 0; i < n_inputs; i++)
		if (S_ISREG(status.st_mode) && is_same_file(&status, &inputs[i]))
			return problem_set(problem, -EEXIST, "will not write %s: it is also an input", path);
	if (!are_recordings_allowed && recording_protect(path, problem))
		return -EEXIST;
	/* A file with no name left, reached through /dev/stdout, has no place to be put in. */
	if (S_ISREG(status.st_mode) && status.st_nlink)
		return access(path, W_OK) ? fail(path, errno, problem)
		                          : open_draft(path, status.st_mode & 0777, problem);

	const int fd = open(path, O_RDWR | O_TRUNC | O_NOCTTY | O_CLOEXEC);

	return fd < 0 ? fail(path, errno, problem) : fd;
}

int outputs_check_room(uint64_t size, struct problem *problem)
{
	for (size_t i = 0; i < n_outputs; i++) {
		struct statvfs disk;
		double needed = 0;

		if (statvfs(outputs[i].draft, &disk) || !disk.f_blocks)
			continue;
		for (size_t other = 0; other < n_outputs; other++)
			needed += outputs[other].device == outputs[i].device ? (double)size : 0;

		const double room = (double)disk.f_bavail * (double)disk.f_frsize;

		if (needed > room)
			return problem_set(problem, -ENOSPC,
			                   "no space for %s: %.0f MB are needed, and %.0f MB are free",
			                   outputs[i].place, needed / 1e6, room / 1e6);
	}
	return 0;
}

int outputs_commit(struct problem *problem)
{
	const sigset_t before = hold_signals();
	int error = 0;

	while (n_outputs && !error) {
		const struct output *output = &outputs[n_outputs - 1];

		if (rename(output->draft, output->place))
			error = fail(output->place, errno, problem);
		else
			n_outputs--;
	}
	new_directory = NULL;
	release_signals(&before);
	return error;
}

void outputs_discard(void)
{
	const sigset_t before = hold_signals();

	remove_drafts();
	n_outputs = 0;
	new_directory = NULL;
	release_signals(&before);
}
