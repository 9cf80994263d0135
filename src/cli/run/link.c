#include "cli/run/link.h"

#include "base/clock.h"
#include "wire/bincode.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* Batches wait behind a piece of data, so pieces are small. */
enum { PIECE_SIZE = 16384, HEARTBEAT_MS = 1000 };

enum { IN, OUT, SOURCE, SINK, N_FDS };

void link_init(struct link *link, int in, int out)
{
	*link = (struct link){
		.in = in, .out = out, .source = -1, .sink = -1, .is_patient = true, .source_left = SIZE_MAX
	};
	link->heard_ns = link->spoke_ns = clock_now_ns();
	fcntl(in, F_SETFL, fcntl(in, F_GETFL) | O_NONBLOCK);
	fcntl(out, F_SETFL, fcntl(out, F_GETFL) | O_NONBLOCK);
}

static void let_go(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void link_close(struct link *link)
{
	let_go(&link->source);
	let_go(&link->sink);
	queue_free(&link->outgoing);
	queue_free(&link->for_sink);
}

void link_send(struct link *link, enum message_kind kind, struct text payload)
{
	uint8_t header[MESSAGE_HEADER_SIZE];

	assert(payload.length <= MESSAGE_PAYLOAD_MAX);
	message_write_header(header, kind, payload);
	if (queue_add(&link->outgoing, (struct text){ (const char *)header, sizeof(header) }) ||
	    queue_add(&link->outgoing, payload))
		link->error = -ENOMEM;
	link->spoke_ns = clock_now_ns();
}

void link_send_number(struct link *link, enum message_kind kind, uint32_t number)
{
	uint8_t bytes[sizeof(number)];

	bincode_write_u32(bytes, number);
	link_send(link, kind, (struct text){ (const char *)bytes, sizeof(bytes) });
}

static bool may_retry(void)
{
	return errno == EAGAIN || errno == EINTR;
}

static void end_source(struct link *link)
{
	let_go(&link->source);
	link_send(link, MESSAGE_DATA_END, text_of(""));
}

static void read_source(struct link *link)
{
	char piece[PIECE_SIZE];
	const ssize_t size = read(link->source, piece, MIN(sizeof(piece), link->source_left));

	if (size > 0) {
		link->in_flight += (size_t)size;
		link->source_left -= link->source_left == SIZE_MAX ? 0 : (size_t)size;
		link_send(link, MESSAGE_DATA, (struct text){ piece, (size_t)size });
	} else if (!size || !may_retry()) {
		end_source(link);
	}
}

/* The sink may be shared with other programs, so it stays blocking, and gets no more than poll() promised. */
static void write_sink(struct link *link)
{
	const struct text due = queue_text(&link->for_sink);
	const ssize_t size = write(link->sink, due.bytes, MIN(due.length, PIPE_BUF));

	if (size >= 0) {
		queue_drop(&link->for_sink, (size_t)size);
		link->taken += (size_t)size;
	} else if (!may_retry()) {
		link->sink_error = errno == EPIPE ? 0 : -errno;
		let_go(&link->sink);
		queue_free(&link->for_sink);
		link_send(link, MESSAGE_REFUSED, text_of(""));
	}
}

/* If the other end has gone, reading tells, after its last words. */
static void write_out(struct link *link)
{
	const struct text due = queue_text(&link->outgoing);
	const ssize_t size = due.length ? write(link->out, due.bytes, due.length) : 0;

	if (size >= 0 || !may_retry())
		queue_drop(&link->outgoing, size >= 0 ? (size_t)size : due.length);
}

static int handle_message(struct link *link, const struct message *message, struct problem *problem)
{
	switch (message->kind) {
	case MESSAGE_ALIVE:
		return 0;
	case MESSAGE_DATA:
		if (link->for_sink.length + message->payload.length > LINK_WINDOW)
			return problem_set(problem, -EPROTO,
			                   "the other end of the link sent more than it may");
		if (link->sink >= 0 && queue_add(&link->for_sink, message->payload))
			link->error = -ENOMEM;
		return 0;
	case MESSAGE_DATA_END:
		link->data_has_ended = true;
		return 0;
	case MESSAGE_TAKEN:
		link->in_flight -= MIN(message->number, link->in_flight);
		return 0;
	case MESSAGE_REFUSED:
		let_go(&link->source);
		return 0;
	default:
		return link->handle(link->owner, message, problem);
	}
}

static int read_in(struct link *link, struct problem *problem)
{
	size_t room;
	uint8_t *at = message_reader_room(&link->reader, &room);
	const ssize_t size = read(link->in, at, room);
	struct message message;
	int result;

	if (size < 0 && may_retry())
		return 0;
	if (size <= 0)
		return problem_set(problem, -EPIPE, "the link was dropped");
	link->reader.end += (size_t)size;
	link->heard_ns = clock_now_ns();
	while ((result = message_reader_next(&link->reader, &message, problem)) > 0) {
		result = handle_message(link, &message, problem);
		if (result)
			break;
	}
	return result;
}

static void do_chores(struct link *link)
{
	if (link->source >= 0 && !link->source_left)
		end_source(link);
	if (link->data_has_ended && !link->for_sink.length)
		let_go(&link->sink);
	if (link->taken >= PIECE_SIZE) {
		link_send_number(link, MESSAGE_TAKEN, (uint32_t)link->taken);
		link->taken = 0;
	}
	/* Before the greeting, whatever logs us in might read it. */
	if (!link->reader.awaits_greeting && !link->outgoing.length &&
	    clock_now_ns() - link->spoke_ns >= HEARTBEAT_MS * NS_PER_MS)
		link_send(link, MESSAGE_ALIVE, text_of(""));
	write_out(link);
}

int link_turn(struct link *link, struct pollfd *fds, size_t n_fds, struct problem *problem)
{
	const bool may_send =
		link->in_flight + PIECE_SIZE <= LINK_WINDOW && link->outgoing.length < PIECE_SIZE;
	struct pollfd all[N_FDS + LINK_OWN_FDS_MAX] = {
		[IN] = { link->in, POLLIN, 0 },
		[OUT] = { link->outgoing.length ? link->out : -1, POLLOUT, 0 },
		[SOURCE] = { may_send ? link->source : -1, POLLIN, 0 },
		[SINK] = { link->for_sink.length ? link->sink : -1, POLLOUT, 0 },
	};

	assert(n_fds <= LINK_OWN_FDS_MAX);
	memcpy(all + N_FDS, fds, n_fds * sizeof(*fds));
	poll(all, N_FDS + n_fds, link->source >= 0 && !link->source_left ? 0 : HEARTBEAT_MS);
	memcpy(fds, all + N_FDS, n_fds * sizeof(*fds));
	if (all[SOURCE].revents)
		read_source(link);
	if (all[SINK].revents)
		write_sink(link);

	const int error = all[IN].revents ? read_in(link, problem) : 0;

	if (error)
		return error;
	do_chores(link);
	if (link->error)
		return problem_set(problem, link->error, "out of memory");
	if (!link->is_patient && !all[IN].revents &&
	    clock_now_ns() - link->heard_ns > LINK_SILENCE_S * NS_PER_S)
		return problem_set(problem, -ETIMEDOUT, "the link was dropped: nothing came for %d s",
		                   LINK_SILENCE_S);
	return 0;
}

bool link_drain(struct link *link, struct pollfd *interruption)
{
	struct pollfd fds[] = { { link->sink, POLLOUT, 0 }, *interruption };

	if (link->for_sink.length && poll(fds, COUNT_OF(fds), -1) > 0 && fds[0].revents)
		write_sink(link);
	*interruption = fds[1];
	return link->for_sink.length > 0;
}
