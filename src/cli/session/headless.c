/* A session in a build without the server: the events can only go to one elsewhere. */
#include "cli/session/session.h"

#include "base/report.h"
#include "cli/common/subprocess.h"
#include "lib/outlet.h"
#include "net/address_option.h"

void session_take_option(struct session *session, struct options *options, int index)
{
	if (index != SESSION_SERVER)
		options_refuse(options, "--%s needs the server, and this earshot was built without it",
		               options->spec->name);
	if (!options_address(options, EVENTS_PORT).port)
		options_refuse(options, "--server: no server listens on port 0");
	session->events = options->value;
}

int session_open(struct session *session)
{
	struct endpoint endpoint;
	struct problem problem;

	subprocess_reserve_standard_descriptors();
	session->events = outlet_choose_server(session->events);
	if (outlet_find_server(&endpoint, session->events, &problem))
		return report_failure("%s", problem.text);
	if (endpoint_is_loopback(&endpoint) && endpoint_is_vacant(&endpoint))
		report("nothing listens at %s, and this earshot has no server: give --server, or use "
		       "\"earshot run --via\" where the speakers are",
		       session->events);
	return EXIT_DONE;
}

void session_note_source(struct session *session, struct text source)
{
	(void)session;
	(void)source;
}

int session_close(struct session *session, int status)
{
	(void)status;
	report("the events went to the server at %s", session->events);
	return EXIT_DONE;
}

void session_abandon(struct session *session)
{
	(void)session;
}
