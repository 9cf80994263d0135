#include "cli/run/via.h"

#include "base/clock.h"
#include "base/libc_compat.h"
#include "base/report.h"
#include "base/signals.h"
#include "cli/common/subprocess.h"
#include "cli/run/link.h"
#include "cli/run/remote.h"
#include "cli/run/target.h"
#include "cli/run/via_transport.h"
#include "cli/run/via_upload.h"
#include "lib/outlet.h"
#include "wire/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Logging in may take a password and a second factor. After a fault, the far end needs a moment to tidy up.
 */
enum { GREETING_PATIENCE_S = 120, TIDYING_MS = 3000, EXIT_SSH_FAILED = 255 };

struct via {
	const struct via_request *request;
	struct session *session;
	struct via_transport transport;
	struct via_upload upload;
	struct link link;
	struct outlet outlet;
	struct pollfd signals;
	bool asks_shell; /* and not earshot itself */
	bool has_heard, has_ended;
	int status; /* a wait status */
};

/* Only the far end knows its host's name. */
static void note_source(struct via *via, struct text datagram)
{
	struct wire_batch batch;

	if (!wire_batch_decode(&batch, (const uint8_t *)datagram.bytes, datagram.length))
		session_note_source(via->session, batch.source);
}

static int handle_message(void *owner, const struct message *message, struct problem *problem)
{
	struct via *via = owner;

	if (message->kind == MESSAGE_DATAGRAM && via->outlet.fd >= 0 &&
	    message->payload.length <= WIRE_DATAGRAM_MAX) {
		memcpy(via->outlet.datagram, message->payload.bytes, message->payload.length);
		outlet_send(&via->outlet, message->payload.length);
		note_source(via, message->payload);
		via->has_heard = true;
		return 0;
	}
	if (message->kind != MESSAGE_EXIT || message->number >= MESSAGE_EXIT_SIGNALLED + NSIG)
		return problem_set(problem, -EPROTO, "the far earshot spoke out of turn");
	via->has_ended = true;
	via->status = message->number < MESSAGE_EXIT_SIGNALLED
	                      ? W_EXITCODE((int)message->number, 0)
	                      : (int)message->number - MESSAGE_EXIT_SIGNALLED;
	return 0;
}

/* For while there is no far run to pass signals to. Returns -EINTR if one should end us. */
static int obey_signals(struct via *via)
{
	for (int number; (number = signals_take(via->signals.fd));) {
		if (number == SIGTSTP) {
			signals_suffer(number);
		} else if (number != SIGCHLD && number != SIGCONT) {
			via->status = number;
			return -EINTR;
		}
	}
	return 0;
}

static int await_greeting(struct via *via, struct problem *problem)
{
	struct link *link = &via->link;
	int64_t until_ns = clock_now_ns() + GREETING_PATIENCE_S * NS_PER_S;
	int error = via->asks_shell ? via_upload_start(&link->outgoing, problem) : 0;

	while (!error && link->reader.awaits_greeting) {
		const size_t unsent = link->outgoing.length;

		error = link_turn(link, &via->signals, 1, problem);
		if (link->outgoing.length < unsent)
			until_ns = clock_now_ns() + GREETING_PATIENCE_S * NS_PER_S;
		if (!error && via->asks_shell && *link->reader.reply)
			error = via_upload_answer(&via->upload, link->reader.reply, &link->outgoing, problem);
		*link->reader.reply = '\0';
		if (!error)
			error = obey_signals(via);
		if (!error)
			error = via_transport_lend_terminal(&via->transport, problem);
		if (!error && clock_now_ns() > until_ns)
			error = problem_set(problem, -ETIMEDOUT, "no word from earshot there within %d s",
			                    GREETING_PATIENCE_S);
	}
	via_transport_take_terminal_back(&via->transport);
	return error;
}

static void report_banner(const struct via *via)
{
	const struct text line = message_reader_banner(&via->link.reader);
	char shown[TEXT_ESCAPED_SIZE(sizeof(via->link.reader.banner))];

	if (via->link.reader.banner_size)
		report("skipped a login banner or other text on the link (%zu bytes): \"%s\"",
		       via->link.reader.banner_size, text_escape(line, shown, sizeof(shown)));
}

static void explain_early_end(const struct via *via, int status, struct problem *problem)
{
	const int code = WEXITSTATUS(status);

	if (WIFSIGNALED(status))
		problem_set(problem, 0, "it was ended by a signal (%s) before earshot answered",
		            strsignal(WTERMSIG(status)));
	else if (via->upload.n_sent)
		problem_set(problem, 0,
		            "it exited with status %d before the probes that were sent could start", code);
	else if ((code == EXIT_NOT_FOUND || code == EXIT_NOT_EXECUTABLE) && !via_upload_is_possible())
		problem_set(problem, 0,
		            "earshot was not found there (status %d), and this copy has no static probes to "
		            "send: "
		            "\"./bootstrap install\" in Earshot's sources adds them",
		            code);
	else if (code == EXIT_NOT_FOUND || code == EXIT_NOT_EXECUTABLE)
		problem_set(problem, 0,
		            "earshot was not found there (status %d), nor a shell to bring it: check the "
		            "command, "
		            "and that it passes on its input (-i), or install Earshot there",
		            code);
	else
		problem_set(problem, 0,
		            "it exited with status %d before earshot answered: check that it connects, "
		            "and that earshot is installed there",
		            code);
}

static void send_word(struct link *link, const char *word)
{
	for (size_t left = strlen(word) + 1; left;) {
		const struct text piece = { word, MIN(left, MESSAGE_PAYLOAD_MAX) };

		link_send(link, MESSAGE_ARGUMENTS, piece);
		word += piece.length;
		left -= piece.length;
	}
}

/* The link closes it, and the other end of a pipe must see that. */
static int take_over(int fd)
{
	const int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null >= 0) {
		dup2(null, fd);
		close(null);
	}
	return copy;
}

static void start_remote_run(struct via *via)
{
	const struct via_request *request = via->request;

	for (const char *const *word = request->options; *word; word++)
		send_word(&via->link, *word);
	if (request->command) {
		send_word(&via->link, "--");
		for (char *const *word = request->command; *word; word++)
			send_word(&via->link, *word);
		via->link.source = take_over(STDIN_FILENO);
		via->link.sink = take_over(STDOUT_FILENO);
	}
	link_send(&via->link, MESSAGE_START, text_of(""));
	via->link.is_patient = false;
}

static int relay(struct via *via, struct problem *problem)
{
	bool is_due_to_stop = false;
	int error = 0;

	start_remote_run(via);
	while (!error && !via->has_ended) {
		error = link_turn(&via->link, &via->signals, 1, problem);
		if (is_due_to_stop && !via->link.outgoing.length) {
			signals_suffer(SIGTSTP);
			link_send_number(&via->link, MESSAGE_SIGNAL, SIGCONT);
			via->link.heard_ns = clock_now_ns();
			is_due_to_stop = false;
		}
		for (int number; via->signals.revents && (number = signals_take(via->signals.fd));) {
			if (number != SIGCHLD && number != SIGCONT)
				link_send_number(&via->link, MESSAGE_SIGNAL, (uint32_t)number);
			is_due_to_stop |= number == SIGTSTP;
		}
	}
	return via->has_ended ? 0 : error;
}

/* The command's last output is with us, and the last of its standard error may be with the transport. */
static int deliver_the_rest(struct via *via)
{
	int error = 0;

	via_transport_hang_up(&via->transport);
	while (!error && link_drain(&via->link, &via->signals))
		error = obey_signals(via);
	while (!error && via->has_ended && !child_has_ended(via->transport.pid)) {
		poll(&via->signals, 1, TIDYING_MS);
		error = obey_signals(via);
	}
	if (via->link.sink_error) {
		report("cannot write to standard output: %s", strerror(-via->link.sink_error));
		via->status = W_EXITCODE(EXIT_FAILED, 0);
	}
	return error;
}

static int open_outlet(struct via *via, const char *server, struct problem *problem)
{
	struct endpoint endpoint;
	int error = outlet_find_server(&endpoint, server, problem);

	if (error)
		return error;
	error = outlet_open_udp(&via->outlet, &endpoint);
	return error ? problem_set(problem, error, "cannot open a socket: %s", strerror(-error)) : 0;
}

static void hear(struct via *via)
{
	struct session *session = via->session;
	struct problem problem;
	int error = open_outlet(via, session->events, &problem);

	if (!error)
		error = relay(via, &problem);
	if (error)
		report("--via %s: %s", via->request->via, problem.text);
	via_transport_stop(&via->transport, deliver_the_rest(via) ? 0 : TIDYING_MS);
	outlet_close(&via->outlet);
	if (via->has_heard || !via->status)
		session_close(session, via->status);
	else
		session_abandon(session);
}

/* The session comes second, so that a mistyped host starts and replaces nothing. Returns false if no shell
 * answered but earshot still might: an image may have no sh, and sudo or a key may allow only earshot. */
static bool greet_and_hear(struct via *via)
{
	struct problem problem;
	const int error = await_greeting(via, &problem);
	const bool lacks_shell = via->asks_shell && !via->upload.has_shell;

	report_banner(via);
	if (!error && !lacks_shell && !session_open(via->session)) {
		hear(via);
		return true;
	}

	const int status =
		via_transport_stop(&via->transport, error == -EPIPE || via->upload.n_files ? TIDYING_MS : 0);

	if (lacks_shell &&
	    (!error || (error == -EPIPE && WIFEXITED(status) && WEXITSTATUS(status) != EXIT_SSH_FAILED)))
		return false;
	if (error == -EPIPE)
		explain_early_end(via, status, &problem);
	if (error && error != -EINTR)
		report("--via %s: %s", via->request->via, problem.text);
	return true;
}

/* Returns as greet_and_hear() does. */
static bool connect_and_hear(struct via *via, bool asks_shell)
{
	const char *words = asks_shell ? VIA_UPLOAD_SHELL : "earshot run --" REMOTE_OPTION;
	struct problem problem;

	if (via_transport_start(&via->transport, via->request->via, words, &problem)) {
		report("%s", problem.text);
		return true;
	}
	via->asks_shell = asks_shell;
	link_init(&via->link, via->transport.from, via->transport.to);
	via->link.reader.awaits_greeting = true;
	via->link.handle = handle_message;
	via->link.owner = via;

	const bool is_done = greet_and_hear(via);

	link_close(&via->link);
	return is_done;
}

int via_run(struct session *session, const struct via_request *request)
{
	static const int passed_on[] = { SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
		                         SIGUSR2, SIGTSTP, SIGCONT, SIGCHLD, 0 };
	static struct via via;
	sigset_t unwanted;

	subprocess_reserve_standard_descriptors();
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&unwanted);
	sigaddset(&unwanted, SIGPIPE);
	sigaddset(&unwanted, SIGTTIN); /* in the background, the terminal is then an input that has ended */
	sigaddset(&unwanted, SIGTTOU);
	sigprocmask(SIG_BLOCK, &unwanted, NULL);
	via.request = request;
	via.session = session;
	via.upload.probes = request->probes;
	via.upload.needs_log = request->needs_log;
	via.status = W_EXITCODE(EXIT_FAILED, 0);
	via.outlet.fd = -1;
	via.signals = (struct pollfd){ signals_divert(passed_on), POLLIN, 0 };
	if (via.signals.fd < 0) {
		report("cannot wait for signals: %s", strerror(-via.signals.fd));
	} else if (!connect_and_hear(&via, via_upload_is_possible())) {
		report("no shell answered there: connecting again, to run earshot itself");
		connect_and_hear(&via, false);
	}
	return via.status;
}
