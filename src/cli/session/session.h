/* What "earshot run" and "earshot demo" share: the server that is given, found or started, and what it heard.
 */
#pragma once

#include "base/options.h"
#include "base/text.h"
#include "cli/common/channels_option.h"
#include "config.h"

#ifdef HAVE_SERVER
#include "cli/session/exit_stats.h"
#include "cli/session/own_server.h"
#endif

/* A subcommand's table of options starts with these. */
enum {
	SESSION_OUTPUT,
	SESSION_SERVER,
	SESSION_OSC,
	SESSION_PRESET,
	SESSION_MAP,
	SESSION_CHANNELS,
	SESSION_RECORD,
	SESSION_FORCE,
	SESSION_WEB,
	SESSION_WEB_HOST,
	N_SESSION_OPTIONS
};

#define SESSION_OPTION_SPECS                                                                                 \
	[SESSION_OUTPUT] = { "output", 'o', "OUT.wav", "write the sound to a file instead of playing it" },  \
	[SESSION_SERVER] = { "server", 0, "ADDR",                                                            \
		             "use this server (default: $EARSHOT_SERVER, then any here)" },                  \
	[SESSION_OSC] = { "osc", 0, "ADDR", "the server's OSC address, if it is not the usual one" },        \
	[SESSION_PRESET] = { "preset", 0, "NAME|FILE", "start a server with this preset" },                  \
	[SESSION_MAP] = { "map", 0, "PATTERN=EFFECT", "start a server with this rule; may be repeated" },    \
	[SESSION_CHANNELS] = CHANNELS_OPTION_SPEC,                                                           \
	[SESSION_RECORD] = { "record", 0, "FILE", "start a server that keeps the events there" },            \
	[SESSION_FORCE] = { "force", 0, NULL, "let --record replace a file" },                               \
	[SESSION_WEB] = { "web", 0, "[ADDR]",                                                                \
		          "start a server that a browser can listen to (default: port 7442)" },              \
	[SESSION_WEB_HOST] = { "web-host", 0, "NAME[:PORT]",                                                 \
		               "a further name for the page; may be repeated" }

/* Starts zeroed. Borrows the command line. */
struct session {
	const char *events; /* the server's addresses; osc stays NULL if it is not known */
#ifdef HAVE_SERVER
	const char *osc;
	struct own_server_spec wanted;
	struct own_server own;
	char implied_osc[ADDRESS_TEXT_SIZE];
	struct exit_stats exit_stats;
	bool pauses;
#endif
};

/* Takes the latest option, which is one of those above. Exits on wrong usage. */
void session_take_option(struct session *session, struct options *options, int index);

/* Marks a source as the run's own, so that the closing summary is of it. */
void session_note_source(struct session *session, struct text source);

/* These report their own failures, and return an exit status. Close only what opened, with the
 * wait status of what was heard. With --web on a terminal, both wait for the user. */
int session_open(struct session *session);
int session_close(struct session *session, int status);

/* Closes a session in which nothing ran: no figures, and no file that was not asked for. */
void session_abandon(struct session *session);
