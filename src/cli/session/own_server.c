#include "cli/session/own_server.h"

#include "base/clock.h"
#include "cli/common/programs.h"
#include "cli/serve/audio_system.h"
#include "cli/session/private_jack.h"
#include "net/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SERVE_PATIENCE_S = 20, JACKD_PATIENCE_S = 8, JACKD_RETRY_MS = 50, WAV_NAMES_MAX = 10000 };

struct attempt {
	const struct own_server_spec *spec;
	const char *events, *osc; /* NULL for the default port */
	const char *variable;
	const char *web;
};

static int spawn(struct own_server *server, const struct attempt *attempt, struct problem *problem)
{
	const struct preset_options *mix = &attempt->spec->mix;
	char self[PATH_MAX];
	const char *argv[2 * (OPTIONS_MAX + COUNT_OF(mix->map))] = { self, "serve", "--quiet" };
	const char **end = subprocess_add_option(argv + 3, "--control-fd", SUBPROCESS_CHANNEL);
	const struct subprocess_spec spec = { .argv = argv,
		                              .variable = attempt->variable,
		                              .ends_with_channel = true };
	const int error = programs_find_self(self, problem);

	end = subprocess_add_option(end, "--listen", attempt->events);
	end = subprocess_add_option(end, "--osc", attempt->osc);
	end = subprocess_add_option(end, "-o", *server->wav ? server->wav : NULL);
	end = subprocess_add_option(end, "--record", attempt->spec->recording);
	if (attempt->spec->replaces_recording)
		*end++ = "--force";
	end = subprocess_add_option(end, "--web", attempt->web);
	for (size_t i = 0; i < attempt->spec->web.n_hosts; i++)
		end = subprocess_add_option(end, "--web-host", attempt->spec->web.hosts[i]);
	end = subprocess_add_option(end, "--channels", attempt->spec->channels);
	end = subprocess_add_option(end, "--preset", mix->name);
	for (size_t i = 0; i < mix->n_maps; i++)
		end = subprocess_add_option(end, "--map", mix->map[i]);
	return error ? error : subprocess_start(&server->serve, &spec, problem);
}

/* The answer is "ready EVENTS OSC", with both links after it if it has a page, or "failed CAUSE MESSAGE". */
static int read_answer(struct own_server *server, struct problem *problem)
{
	char line[sizeof(problem->text)];
	char *rest = line;
	const int error = subprocess_read_line(&server->serve, line, sizeof(line),
	                                       clock_now_ns() + SERVE_PATIENCE_S * NS_PER_S);
	const char *verdict = strsep(&rest, " ");
	const char *word = strsep(&rest, " ");

	if (error == -ETIMEDOUT)
		return problem_set(problem, error, "the server was not ready within %d s", SERVE_PATIENCE_S);
	if (error || !rest)
		return problem_set(problem, -EPIPE, "the server ended before it was ready");
	if (!strcmp(verdict, "ready")) {
		snprintf(server->events, sizeof(server->events), "%s", word);
		snprintf(server->osc, sizeof(server->osc), "%s", strsep(&rest, " "));
		snprintf(server->full_link, sizeof(server->full_link), "%s", rest ? strsep(&rest, " ") : "");
		snprintf(server->look_link, sizeof(server->look_link), "%s", rest ? rest : "");
		return 0;
	}
	if (!strcmp(word, "port"))
		return problem_set(problem, -EADDRINUSE, "%s", rest);
	return problem_set(problem, strcmp(word, "audio") ? -EINVAL : -ENODEV, "%s", rest);
}

static const char *choose_web_address(const struct own_server_spec *spec)
{
	struct listener trial;

	if (!spec->web.is_on || spec->web_address)
		return spec->web_address;
	if (listener_open_stream(&trial, &(struct address){ .port = WEB_PORT }, "", &(struct problem){ 0 }))
		return "0";
	listener_close(&trial);
	return "localhost";
}

/* The default ports if they are free, so that probes and "earshot ctl" need no flag. But a server that writes
 * a file keeps its events port to itself: another run would find it there, and play into the wrong file. */
static int serve(struct own_server *server, const struct own_server_spec *spec, const char *variable,
                 struct problem *problem)
{
	const char *web = choose_web_address(spec);
	const struct attempt attempts[] = {
		{ spec, NULL, spec->osc, variable, web },
		{ spec, "0", spec->osc, variable, web },
		{ spec, "0", "0", variable, web },
	};
	const size_t n_attempts = COUNT_OF(attempts) - (spec->osc ? 1 : 0);
	int error = -EADDRINUSE;

	for (size_t i = *server->wav ? 1 : 0; i < n_attempts && error == -EADDRINUSE; i++) {
		error = spawn(server, &attempts[i], problem);
		if (!error)
			error = read_answer(server, problem);
		if (error)
			subprocess_stop(&server->serve);
	}
	return error;
}

/* Only a client can tell when jackd is ready, so the server tries until it gets in. */
static int serve_on_device(struct own_server *server, const struct own_server_spec *spec, const char *device,
                           struct problem *problem)
{
	const int64_t until_ns = clock_now_ns() + JACKD_PATIENCE_S * NS_PER_S;
	char variable[PATH_MAX];
	int error = private_jack_start(&server->jackd, device, problem);

	if (error)
		return error;
	snprintf(variable, sizeof(variable), "JACK_DEFAULT_SERVER=%s", private_jack_name());
	for (error = -ENODEV; error == -ENODEV && clock_now_ns() < until_ns;) {
		clock_sleep_until(clock_now_ns() + JACKD_RETRY_MS * NS_PER_MS);
		if (child_has_ended(server->jackd.pid))
			break;
		error = serve(server, spec, variable, problem);
	}
	if (error)
		subprocess_stop(&server->jackd);
	return error;
}

static int serve_on_a_card(struct own_server *server, const struct own_server_spec *spec,
                           struct problem *problem)
{
	char devices[PRIVATE_JACK_DEVICES_MAX][PRIVATE_JACK_DEVICE_SIZE];
	const size_t n_devices = private_jack_list_devices(devices);
	int error = -ENODEV;

	for (size_t i = 0; i < n_devices && error == -ENODEV; i++)
		error = serve_on_device(server, spec, devices[i], problem);
	return error;
}

/* Creates earshot.wav, or else earshot-2.wav and so on. */
static bool claim_wav_name(const char *directory, char path[PATH_MAX])
{
	char absolute[PATH_MAX];

	if (!directory || !realpath(directory, absolute))
		return false;
	for (int number = 1; number <= WAV_NAMES_MAX; number++) {
		char suffix[16] = "";

		if (number > 1)
			snprintf(suffix, sizeof(suffix), "-%d", number);
		if (snprintf(path, PATH_MAX, "%s/earshot%s.wav", absolute, suffix) >= PATH_MAX)
			return false;

		const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

		if (fd >= 0)
			return !close(fd);
		if (errno != EEXIST)
			return false;
	}
	return false;
}

static int serve_into_new_file(struct own_server *server, const struct own_server_spec *spec,
                               struct problem *problem)
{
	if (!claim_wav_name(".", server->wav) && !claim_wav_name(getenv("TMPDIR"), server->wav) &&
	    !claim_wav_name(P_tmpdir, server->wav))
		return problem_set(problem, -EACCES,
		                   "%s. No WAV file can be made here or in " P_tmpdir ": name one with -o",
		                   server->why_not_aloud.text);
	server->wav_is_unasked = true;

	const int error = serve(server, spec, NULL, problem);

	if (error)
		unlink(server->wav);
	return error;
}

int own_server_start(struct own_server *server, const struct own_server_spec *spec, struct problem *problem)
{
	*server = (struct own_server){ 0 };
	if (spec->output && snprintf(server->wav, sizeof(server->wav), "%s", spec->output) >= PATH_MAX)
		return problem_set(problem, -ENAMETOOLONG, "the name of the WAV file is too long");

	int error = serve(server, spec, NULL, problem);

	if (error != -ENODEV || spec->output)
		return error;
	/* A jackd would find the card busy, or take it from every other program on the desktop. */
	if (audio_system_has_pipewire()) {
		server->why_not_aloud = *problem;
	} else {
		error = serve_on_a_card(server, spec, problem);
		problem_set(&server->why_not_aloud, error, "no sound device works here");
	}
	return error == -ENODEV ? serve_into_new_file(server, spec, problem) : error;
}

int own_server_stop(struct own_server *server, struct problem *problem)
{
	const int status = subprocess_stop(&server->serve);

	subprocess_stop(&server->jackd);
	if (WIFSIGNALED(status))
		return problem_set(problem, -EIO, "the server was ended by a signal (%s)",
		                   strsignal(WTERMSIG(status)));
	return status ? problem_set(problem, -EIO, "the server failed") : 0;
}
