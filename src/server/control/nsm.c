#include "server/control/nsm.h"

#include "base/clock.h"
#include "base/report.h"
#include "osc/message.h"
#include "patch/file/preset_save.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define SCHEME "osc.udp://"
#define ANNOUNCE "/nsm/server/announce"
#define OPEN "/nsm/client/open"
#define SAVE "/nsm/client/save"

enum { API_MAJOR = 1, API_MINOR = 1, STATUS_PRIORITY = 1 };
enum { WELCOME_PATIENCE_S = 5, OPEN_PATIENCE_S = 60, DATAGRAM_MAX = 2 * PATH_MAX, DATAGRAMS_AT_ONCE = 16 };

static int find_manager(struct endpoint *manager, const char *url, struct problem *problem)
{
	char place[300];
	struct address address;

	if (strncmp(url, SCHEME, strlen(SCHEME)) != 0)
		return problem_set(problem, -EINVAL, "it does not start with " SCHEME);
	url += strlen(SCHEME);
	snprintf(place, sizeof(place), "%.*s", (int)strcspn(url, "/"), url);

	const int error = address_parse(&address, place, 0, problem);

	return error ? error : MIN(address_resolve(&address, manager, 1, problem), 0);
}

/* Not connected: a manager that is reached at its host's name may answer from another of its addresses. */
static int open_socket(const struct endpoint *manager)
{
	const bool is_v4 = manager->any.sa_family == AF_INET;
	const int fd = socket(manager->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct endpoint own = *manager;

	if (fd < 0)
		return -errno;
	endpoint_set_port(&own, 0);
	if (endpoint_is_loopback(&own) && bind(fd, &own.any, own.size)) {
		const int error = -errno;

		close(fd);
		return error;
	}
	/* So that a manager that has gone shows at once. */
	setsockopt(fd, is_v4 ? IPPROTO_IP : IPPROTO_IPV6, is_v4 ? IP_RECVERR : IPV6_RECVERR, &(int){ 1 },
	           sizeof(int));
	return fd;
}

static bool is_manager(const struct nsm *nsm, const struct endpoint *sender)
{
	const struct endpoint *manager = &nsm->manager.endpoint;

	return endpoint_port(sender) == endpoint_port(manager) &&
	       (endpoint_same_host(sender, manager) || endpoint_is_loopback(sender));
}

/* Returns 0 and a message to release, -EBADMSG for a datagram to skip, or another -errno. */
static int receive(const struct nsm *nsm, struct osc_message *message, uint8_t bytes[DATAGRAM_MAX])
{
	struct endpoint sender = { .size = sizeof(sender.v6) };
	const ssize_t size = recvfrom(nsm->manager.fd, bytes, DATAGRAM_MAX, 0, &sender.any, &sender.size);

	*message = (struct osc_message){ .address = "" };
	if (size < 0)
		return -errno;
	if (!is_manager(nsm, &sender))
		return -EBADMSG;
	return osc_message_decode(message, bytes, (size_t)size, &(struct problem){ 0 });
}

static const char *string_at(const struct osc_message *message, int index)
{
	struct text text;

	return osc_message_string(message, index, &text) ? text.bytes : "";
}

static void answer(const struct nsm *nsm, const char *address, int code, const char *text)
{
	lo_message message = lo_message_new();

	if (!message)
		return;
	lo_message_add_string(message, address);
	if (code)
		lo_message_add_int32(message, code);
	lo_message_add_string(message, text);
	osc_peer_send(&nsm->manager, code ? "/error" : "/reply", message);
}

static int announce(const struct nsm *nsm)
{
	lo_message message = lo_message_new();

	if (message)
		lo_message_add(message, "sssiii", "Earshot", ":message:", program_invocation_name, API_MAJOR,
		               API_MINOR, (int)getpid());
	return osc_peer_send(&nsm->manager, ANNOUNCE, message);
}

static void take_open(struct nsm *nsm, const char *folder, const char *client_id)
{
	if (!*folder || !*client_id || strlen(folder) >= sizeof(nsm->folder) ||
	    strlen(client_id) >= sizeof(nsm->client_id)) {
		answer(nsm, OPEN, NSM_GENERAL, "the path or the client's id is missing or too long");
		return;
	}
	snprintf(nsm->folder, sizeof(nsm->folder), "%s", folder);
	snprintf(nsm->preset_path, sizeof(nsm->preset_path), "%s/session.ini", folder);
	snprintf(nsm->client_id, sizeof(nsm->client_id), "%s", client_id);
}

static int take_announce_reply(struct nsm *nsm, struct problem *problem)
{
	_Alignas(8) uint8_t bytes[DATAGRAM_MAX];
	struct osc_message message;
	int error = receive(nsm, &message, bytes);

	if (error)
		return error == -EBADMSG || error == -EAGAIN
		               ? 0
		               : problem_set(problem, error, "%s", strerror(-error));
	if (!strcmp(message.address, OPEN))
		take_open(nsm, string_at(&message, 0), string_at(&message, 2));
	else if (!strcmp(message.address, "/reply") && !strcmp(string_at(&message, 0), ANNOUNCE))
		nsm->is_welcome = true;
	else if (!strcmp(message.address, "/error") && !strcmp(string_at(&message, 0), ANNOUNCE))
		error = problem_set(problem, -EPERM, "it refuses: %s", string_at(&message, 2));
	osc_message_release(&message);
	return error;
}

static int wait_for_open(struct nsm *nsm, struct problem *problem)
{
	const int64_t start_ns = clock_now_ns();
	int error = announce(nsm);

	if (error)
		return problem_set(problem, error, "%s", strerror(-error));
	while (!error && !*nsm->client_id) {
		const int patience_s = nsm->is_welcome ? OPEN_PATIENCE_S : WELCOME_PATIENCE_S;
		const int64_t left_ns = start_ns + patience_s * NS_PER_S - clock_now_ns();

		if (left_ns <= 0)
			return problem_set(problem, -ETIMEDOUT, "it opened no session within %d s",
			                   patience_s);
		poll(&(struct pollfd){ nsm->manager.fd, POLLIN, 0 }, 1, (int)(left_ns / NS_PER_MS) + 1);
		error = take_announce_reply(nsm, problem);
	}
	return error;
}

int nsm_join(struct nsm *nsm, const char *url, struct problem *problem)
{
	*nsm = (struct nsm){ .manager.fd = -1 };

	int error = find_manager(&nsm->manager.endpoint, url, problem);

	if (error)
		return error;
	nsm->manager.fd = open_socket(&nsm->manager.endpoint);
	if (nsm->manager.fd < 0)
		return problem_set(problem, nsm->manager.fd, "%s", strerror(-nsm->manager.fd));
	error = wait_for_open(nsm, problem);
	if (error) {
		close(nsm->manager.fd);
		nsm->manager.fd = -1;
	}
	return error;
}

void nsm_answer_open(const struct nsm *nsm, int code, const char *text)
{
	answer(nsm, OPEN, code, text);

	lo_message status = code ? NULL : lo_message_new();

	if (status) {
		lo_message_add(status, "is", STATUS_PRIORITY, text);
		osc_peer_send(&nsm->manager, "/nsm/client/message", status);
	}
}

int nsm_save(const struct nsm *nsm, const struct preset *preset, struct problem *problem)
{
	return preset_save(preset, nsm->preset_path, PRESET_LINKS_SAMPLES, problem);
}

static void obey_save(const struct nsm *nsm, const struct preset *preset)
{
	struct problem problem;

	if (nsm_save(nsm, preset, &problem)) {
		report("%s", problem.text);
		answer(nsm, SAVE, NSM_GENERAL, problem.text);
	} else {
		answer(nsm, SAVE, 0, "saved");
	}
}

void nsm_attend(const struct nsm *nsm, const struct preset *preset)
{
	_Alignas(8) uint8_t bytes[DATAGRAM_MAX];

	for (int i = 0; i < DATAGRAMS_AT_ONCE; i++) {
		struct osc_message message;
		const int error = receive(nsm, &message, bytes);

		if (error == -EAGAIN)
			break;
		if (error)
			continue;
		if (!strcmp(message.address, SAVE))
			obey_save(nsm, preset);
		else if (!strcmp(message.address, OPEN))
			answer(nsm, OPEN, NSM_GENERAL, "Earshot must be restarted to open another session");
		osc_message_release(&message);
	}
}
