#include "cli/serve/nsm_session.h"

#include "base/report.h"
#include "cli/serve/audio_system.h"
#include "cli/serve/saved_options.h"
#include "cli/serve/serve.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { ADDRESSES_SIZE = 2 * sizeof(struct address) + 64 };

/* The options that a session keeps. It decides the others itself. */
#define KEEPABLE                                                                                             \
	(~(1U << SERVE_NAME | 1U << SERVE_NO_CONNECT | 1U << SERVE_PRESET | 1U << SERVE_MAP |                \
	   1U << SERVE_OUTPUT | 1U << SERVE_SUPERVISED | 1U << SERVE_CONTROL_FD))

bool nsm_session_join(struct nsm *nsm, const struct server_settings *settings)
{
	const char *url = getenv("NSM_URL");
	struct problem problem;

	/* A server of another program's, or one that writes a file, is no part of a session. */
	if (!url || !*url || settings->wav || settings->lifeline_fd >= 0)
		return false;
	/* Starting again later would announce this process twice. A failure recurs, and is told then. */
	if (audio_system_may_restart())
		audio_system_choose(&problem);
	if (!nsm_join(nsm, url, &problem))
		return true;
	report("running without the session manager at %s: %s", url, problem.text);
	return false;
}

static int refuse(const struct nsm *nsm, enum nsm_error code, const struct problem *problem)
{
	nsm_answer_open(nsm, code, problem->text);
	return report_failure("%s", problem->text);
}

static void confirm(const struct nsm *nsm, const struct server *server)
{
	char events[ENDPOINT_TEXT_SIZE];
	char osc[ENDPOINT_TEXT_SIZE];
	char text[ADDRESSES_SIZE];

	snprintf(text, sizeof(text), "events on %s, OSC on %s",
	         endpoint_format(server_events_endpoint(server), events),
	         endpoint_format(server_osc_endpoint(server), osc));
	nsm_answer_open(nsm, 0, text);
}

static void add_address(char lines[ADDRESSES_SIZE], enum serve_option option, const char *host,
                        const struct endpoint *bound)
{
	const size_t used = strlen(lines);
	const bool is_v6 = strchr(host, ':');

	snprintf(lines + used, ADDRESSES_SIZE - used, "%s = %s%s%s%s%u\n", serve_usage.options[option].name,
	         is_v6 ? "[" : "", host, is_v6 ? "]" : "", *host ? ":" : "", endpoint_port(bound));
}

/* With the ports that it got, so that probes and tablets find the same server there next time. The hosts are
 * those asked for: one that --tablet has opened must close again without it. */
static void keep_options(const char *path, int argc, char **argv, const struct server *server)
{
	char lines[ADDRESSES_SIZE] = "";
	struct serve_request asked;
	struct options options;
	struct problem problem;

	serve_request_init(&asked);
	serve_request_read(&asked, argc, argv);
	add_address(lines, SERVE_LISTEN, asked.settings.events.host, server_events_endpoint(server));
	add_address(lines, SERVE_OSC, asked.settings.osc.host, server_osc_endpoint(server));
	options_init(&options, &serve_usage, argc, argv);
	if (saved_options_write(path, lines, &options, KEEPABLE & ~(1U << SERVE_LISTEN | 1U << SERVE_OSC),
	                        &problem))
		report("%s", problem.text);
}

static bool is_absence(int error)
{
	return error == -ENOENT || error == -ENOTDIR;
}

/* Returns 0 or an nsm_error. */
static int open_preset(struct preset **out, const struct nsm *nsm, struct preset_options *mix,
                       struct problem *problem)
{
	if (!access(nsm->preset_path, F_OK) || !is_absence(-errno)) {
		mix->name = nsm->preset_path;
		return preset_options_load(mix, out, problem) ? NSM_BAD_PROJECT : 0;
	}
	if (preset_options_load(mix, out, problem) || nsm_save(nsm, *out, problem)) {
		preset_free(*out);
		return NSM_CREATE_FAILED;
	}
	mix->name = nsm->preset_path;
	return 0;
}

int nsm_session_run(const struct nsm *nsm, int argc, char **argv)
{
	struct serve_request request;
	struct saved_options kept;
	struct problem problem;
	struct preset *preset;
	struct server *server;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/options.ini", nsm->folder);

	const int unread = saved_options_read(&kept, path, &serve_usage, KEEPABLE, &problem);

	if (unread && !is_absence(unread))
		return refuse(nsm, NSM_BAD_PROJECT, &problem);
	serve_request_init(&request);
	serve_request_read(&request, kept.argc, kept.argv);
	serve_request_read(&request, argc, argv);
	request.settings.jack = (struct jack_settings){ .name = nsm->client_id };
	request.settings.nsm = nsm;

	const int code = open_preset(&preset, nsm, &request.mix, &problem);

	if (code)
		return refuse(nsm, (enum nsm_error)code, &problem);
	if (serve_start(&server, preset, &request, &problem))
		return refuse(nsm, NSM_GENERAL, &problem);
	if (unread)
		keep_options(path, argc, argv, server);
	confirm(nsm, server);
	return serve_run(server);
}
