#include "cli/serve/audio_system.h"

#include "audio/jack_metadata.h"
#include "audio/jack_worker.h"

#include <dlfcn.h>
#include <errno.h>
#include <jack/jack.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PIPEWIRE_JACK "/pipewire-0.3/jack"

static void ignore_message(const char *message)
{
	(void)message;
}

/* [jack] */
static void knock(void *has_answered)
{
	jack_set_error_function(ignore_message);
	jack_set_info_function(ignore_message);

	jack_client_t *client = jack_metadata_open_client("earshot-knock", JackNullOption, NULL);

	if (client)
		jack_metadata_close_client(client);
	*(bool *)has_answered = client != NULL;
}

static bool socket_answers(const char *directory, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return false;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", directory, name);

	const bool answers = !connect(fd, (const struct sockaddr *)&address, sizeof(address));

	close(fd);
	return answers;
}

static const char *variable_or(const char *name, const char *fallback)
{
	const char *value = getenv(name);

	return value && *value ? value : fallback;
}

/* Looks where PipeWire's own clients do. */
static bool pipewire_answers(void)
{
	const char *name = variable_or("PIPEWIRE_REMOTE", "pipewire-0");
	const char *directory = variable_or("PIPEWIRE_RUNTIME_DIR", getenv("XDG_RUNTIME_DIR"));

	if (*name == '/')
		return socket_answers("", name + 1);
	return (directory && socket_answers(directory, name)) || socket_answers("/run/pipewire", name);
}

/* Distributions keep PipeWire's libjack out of the loader's way, below their library directory. */
static bool find_pipewire_jack(char directory[PATH_MAX])
{
	char loaded[PATH_MAX] = "";
	Dl_info library;

	if (dladdr(dlsym(RTLD_NEXT, "jack_client_open"), &library))
		snprintf(loaded, sizeof(loaded), "%s", library.dli_fname);

	const char *const parents[] = { dirname(loaded), "/usr/lib64", "/usr/lib", "/usr/local/lib" };

	for (size_t i = 0; i < COUNT_OF(parents); i++) {
		char file[PATH_MAX + sizeof("/libjack.so.0")];

		snprintf(directory, PATH_MAX, "%.4000s" PIPEWIRE_JACK, parents[i]);
		snprintf(file, sizeof(file), "%s/libjack.so.0", directory);
		if (*directory == '/' && !access(file, R_OK))
			return true;
	}
	return false;
}

static bool read_first_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return false;

	const bool has_line = fgets(line, size, file) != NULL;

	fclose(file);
	return has_line;
}

/* PipeWire's stand-in for PulseAudio writes the same file, so the process's name decides. */
static bool pulseaudio_runs(void)
{
	char path[PATH_MAX];
	char line[32];

	snprintf(path, sizeof(path), "%s/pulse/pid", variable_or("XDG_RUNTIME_DIR", "/run"));
	if (!read_first_line(path, line, sizeof(line)))
		return false;
	snprintf(path, sizeof(path), "/proc/%ld/comm", strtol(line, NULL, 10));
	return read_first_line(path, line, sizeof(line)) && !strcmp(line, "pulseaudio\n");
}

bool audio_system_has_pipewire(void)
{
	char directory[PATH_MAX];

	return pipewire_answers() && (!pulseaudio_runs() || find_pipewire_jack(directory));
}

/* Returns only on failure, with errno set. */
static void execute_self(void)
{
	char program[PATH_MAX];
	char **argv = NULL;
	size_t argc = 0;
	FILE *file = realpath("/proc/self/exe", program) ? fopen("/proc/self/cmdline", "re") : NULL;

	if (!file)
		return;
	for (char **grown; (grown = reallocarray(argv, argc + 1, sizeof(*argv))); argc++) {
		size_t size = 0;

		argv = grown;
		argv[argc] = NULL;
		if (getdelim(&argv[argc], &size, '\0', file) < 0) {
			free(argv[argc]);
			argv[argc] = NULL;
			execv(program, argv);
			break;
		}
	}

	const int error = errno;

	while (argc)
		free(argv[--argc]);
	free(argv);
	fclose(file);
	errno = error;
}

static int switch_to_pipewire(struct problem *problem)
{
	const char *old_path = variable_or("LD_LIBRARY_PATH", "");
	char directory[PATH_MAX];
	char *path;

	/* The first test also keeps a process from starting itself again for ever. */
	if (strstr(old_path, PIPEWIRE_JACK) || strstr(jack_get_version_string(), "PipeWire"))
		return problem_set(problem, -ENODEV,
		                   "PipeWire is running but takes no JACK client: "
		                   "restart it, or start a JACK server");
	if (!find_pipewire_jack(directory))
		return problem_set(problem, -ENODEV,
		                   "PipeWire is running without its JACK library: "
		                   "install the package pipewire-jack");
	if (asprintf(&path, "%s%s%s", directory, *old_path ? ":" : "", old_path) >= 0) {
		const int failed = setenv("LD_LIBRARY_PATH", path, 1);

		free(path);
		if (!failed)
			execute_self();
	}
	return problem_set(problem, -ENODEV,
	                   "cannot start again with PipeWire's JACK library (%s): try pw-jack",
	                   strerror(errno));
}

bool audio_system_may_restart(void)
{
	return !strstr(jack_get_version_string(), "PipeWire") && audio_system_has_pipewire();
}

int audio_system_choose(struct problem *problem)
{
	static bool has_answered;
	const int error = jack_worker_run_once(knock, &has_answered, problem);

	if (error || has_answered)
		return error;
	if (audio_system_has_pipewire())
		return switch_to_pipewire(problem);
	return problem_set(problem, -ENODEV,
	                   "neither the JACK server \"%s\" nor PipeWire is running: start one "
	                   "(such as \"jackd -d alsa\"), or use --web or \"earshot run\", which need neither",
	                   variable_or("JACK_DEFAULT_SERVER", "default"));
}
