#include "cli/ctl/keep.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/report.h"
#include "base/scratch.h"
#include "base/seed.h"
#include "cli/common/outputs.h"
#include "osc/client.h"
#include "osc/keep_reply.h"
#include "score/memory/memory_saver.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define PATIENCE_NS (5 * NS_PER_S)

enum { RETRY_MS = 200 };

struct copy {
	struct osc_client client;
	struct memory_saver *saver;
	uint64_t field[KEEP_IS_CUT + 1]; /* the answer to /keep */
	uint64_t offset;                 /* all before it has come */
	uint64_t n_events;
};

static int open_copy(struct copy *copy, int64_t length_ns, struct problem *problem)
{
	lo_message question = lo_message_new();
	struct osc_message answer;

	if (question) {
		lo_message_add_int32(question, (int32_t)(seed_new() & INT32_MAX));
		lo_message_add_double(question, (double)length_ns / NS_PER_S);
	}

	int error = osc_client_ask(&copy->client, "/keep", question, &answer, problem);

	if (error)
		return error;
	for (int i = KEEP_TOKEN; i <= KEEP_IS_CUT; i++)
		if (!osc_message_count(&answer, i, &copy->field[i]) || copy->field[i] > INT64_MAX)
			error = problem_set(problem, -EBADMSG, "the server's answer to /keep makes no sense");
	osc_message_release(&answer);
	return error;
}

static void send_token(struct copy *copy, const char *address)
{
	lo_message message = lo_message_new();

	if (message) {
		lo_message_add_int64(message, (int64_t)copy->field[KEEP_TOKEN]);
		lo_message_add_int64(message, (int64_t)copy->offset);
	}
	osc_peer_send(&copy->client.server, address, message);
}

static int take_refusal(struct copy *copy, size_t size, struct problem *problem)
{
	struct osc_message answer;
	struct text reason;
	int error = 0;

	if (osc_message_decode(&answer, copy->client.bytes, size, problem))
		return 0;
	if (!strcmp(answer.address, "/error") && osc_message_string(&answer, 0, &reason))
		error = problem_set(problem, -EPERM, "%s", reason.bytes);
	osc_message_release(&answer);
	return error;
}

/* Only the page that comes next is of use. Sets *end to where any page ends. It is read here, since liblo
 * trusts a blob's length. */
static int take_answer(struct copy *copy, size_t size, uint64_t *end, struct problem *problem)
{
	struct {
		char start[16];
		uint64_t offset;
		uint32_t length;
	} __attribute__((packed)) head;

	memcpy(&head, copy->client.bytes, sizeof(head));
	if (size < sizeof(head) || memcmp(head.start, "/keep/read\0\0,hb", sizeof(head.start)) != 0)
		return take_refusal(copy, size, problem);

	const size_t length = MIN(be32toh(head.length), size - sizeof(head));

	*end = be64toh(head.offset) + length;
	if (be64toh(head.offset) != copy->offset)
		return 0;
	copy->offset += length;
	return memory_saver_add(copy->saver, copy->client.bytes + sizeof(head), length, problem);
}

/* Returns once the last page has come, or none comes. */
static int read_burst(struct copy *copy, struct problem *problem)
{
	const uint64_t burst_end = MIN(copy->offset + KEEP_BURST_SIZE, copy->field[KEEP_SIZE]);
	const int64_t until_ns = clock_now_ns() + PATIENCE_NS;
	struct pollfd polled = { copy->client.server.fd, POLLIN, 0 };
	uint64_t end = 0;
	int error = 0;

	send_token(copy, "/keep/read");
	while (!error && end != burst_end && clock_now_ns() < until_ns && poll(&polled, 1, RETRY_MS) > 0) {
		const ssize_t size =
			recv(polled.fd, copy->client.bytes, sizeof(copy->client.bytes), MSG_DONTWAIT);

		if (size < 0)
			return problem_set(problem, -ECONNREFUSED,
			                   "the server went away before all was copied");
		error = take_answer(copy, (size_t)size, &end, problem);
	}
	return error;
}

static int read_copy(struct copy *copy, struct problem *problem)
{
	int64_t heard_ns = clock_now_ns();
	int error = 0;

	while (!error && copy->offset < copy->field[KEEP_SIZE]) {
		const uint64_t before = copy->offset;

		error = read_burst(copy, problem);
		if (copy->offset > before)
			heard_ns = clock_now_ns();
		else if (!error && clock_now_ns() - heard_ns > PATIENCE_NS)
			error = problem_set(problem, -ETIMEDOUT,
			                    "the server stopped answering before all was copied");
		progress_show("copying", (double)copy->offset / (double)copy->field[KEEP_SIZE]);
	}
	progress_clear();
	return error;
}

static int check_path(const struct keep_request *request, struct problem *problem)
{
	struct stat status;

	if (request->may_replace || stat(request->path, &status) || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return 0;
	return problem_set(problem, -EEXIST, "will not write %s: it exists, and only --force replaces it",
	                   request->path);
}

static int write_copy(struct copy *copy, const struct keep_request *request, int fd, struct problem *problem)
{
	int error = open_copy(copy, request->length_ns, problem);

	if (error)
		return error;
	copy->saver = memory_saver_new(fd, request->path, (int64_t)copy->field[KEEP_FROM_NS]);
	error = copy->saver ? read_copy(copy, problem) : problem_set(problem, -ENOMEM, "out of memory");
	send_token(copy, "/keep/close");
	if (!error)
		error = memory_saver_finish(copy->saver, &copy->n_events, problem);
	memory_saver_free(copy->saver);
	return error;
}

static int save(struct copy *copy, const struct keep_request *request, struct problem *problem)
{
	int error = check_path(request, problem);

	outputs_allow_recordings();

	const int fd = error ? error : outputs_open(request->path, problem);

	if (fd < 0)
		return fd;
	error = write_copy(copy, request, fd, problem);
	if (close(fd) && !error)
		error = problem_set(problem, -errno, "cannot write %s: %s", request->path, strerror(errno));
	return error ? error : outputs_commit(problem);
}

int keep_save(const struct address *osc, const struct keep_request *request)
{
	struct copy copy = { 0 };
	struct problem problem;
	int error = osc_client_open(&copy.client, osc, &problem);

	/* A limit on file size then shows as a failed write. */
	signal(SIGXFSZ, SIG_IGN);
	if (!error)
		error = save(&copy, request, &problem);
	outputs_discard();
	osc_client_close(&copy.client);
	if (error)
		return report_failure("%s", problem.text);

	const double seconds = ((double)copy.field[KEEP_TO_NS] - (double)copy.field[KEEP_FROM_NS]) / NS_PER_S;

	if (request->as_json)
		printf("{\"seconds\": %.3f, \"events\": %" PRIu64 "}\n", seconds, copy.n_events);
	else
		report("kept the last %.0f s in %s: %" PRIu64 " event%s", seconds, request->path,
		       copy.n_events, copy.n_events == 1 ? "" : "s");
	if (copy.field[KEEP_IS_CUT])
		report("the server had no room to remember more; see --memory in earshot-serve(1)");
	return EXIT_DONE;
}

int keep_open(struct score **out, const struct address *osc, int64_t length_ns, struct problem *problem)
{
	const struct keep_request request = { .path = "the copy of the server's memory",
		                              .length_ns = length_ns };
	const int fd = scratch_open();
	struct copy copy = { 0 };

	if (fd < 0)
		return scratch_fail("copy the server's memory", fd, problem);
	signal(SIGXFSZ, SIG_IGN);

	int error = osc_client_open(&copy.client, osc, problem);

	if (!error)
		error = write_copy(&copy, &request, fd, problem);
	osc_client_close(&copy.client);
	lseek(fd, 0, SEEK_SET);
	if (!error)
		error = score_open(out, fd, request.path, problem);
	close(fd);
	return error;
}
