#include "cli/session/scene_player.h"

#include "base/report.h"
#include "cli/common/programs.h"
#include "cli/run/target.h"

int scene_player_play(struct session *session, const char *name, const char *seconds)
{
	char program[PATH_MAX];
	const char *const argv[] = { program, seconds ? "--seconds" : NULL, seconds, NULL };
	struct target target;
	struct problem problem;

	if (programs_find_scene(name, program, &problem))
		return report_failure("%s", problem.text);
	target_init(&target, (char *const *)argv);
	if (session_open(session))
		return EXIT_FAILED;
	if (target_prepare(&target, session->events, &problem) || target_release(&target, &problem)) {
		session_abandon(session);
		return report_failure("%s", problem.text);
	}
	target_wait(&target);

	const int status = target_reap(&target);
	const int closed = session_close(session, status);
	const int played = target_pass_on_status(status);

	return played ? played : closed;
}
