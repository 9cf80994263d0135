/* /keep, and the addresses under it, by which a client copies the server's memory. */
#include "osc/keep_reply.h"
#include "server/commands/osc_request.h"

#include <errno.h>

enum { PAGE_HEAD_SIZE = 32 };

int osc_keep(const struct osc_request *request)
{
	const struct osc_message *message = request->message;
	const struct memory_reader *reader;
	double id, seconds;

	if (message->n_arguments != 2 || !osc_message_number(message, 0, &id) || id < 0 || id > INT32_MAX ||
	    !osc_message_number(message, 1, &seconds) || seconds <= 0)
		return problem_set(request->problem, -EINVAL,
		                   "it takes a number to know the answer by, and how many seconds to keep");

	const int error = live_memory_open(
		&request->controls->memory, request->controls->state, &request->peer->endpoint, (int32_t)id,
		(int64_t)MIN(seconds * NS_PER_S, (double)MEMORY_SPAN_NS), &reader, request->problem);

	if (error)
		return error;

	lo_message reply = lo_message_new();

	if (reply) {
		lo_message_add_int32(reply, reader->id);
		lo_message_add_int64(reply, (int64_t)reader->token);
		lo_message_add_int64(reply, (int64_t)reader->snapshot->size);
		lo_message_add_int64(reply, reader->snapshot->from_ns);
		lo_message_add_int64(reply, reader->snapshot->to_ns);
		lo_message_add_int64(reply, reader->snapshot->is_cut);
	}
	osc_peer_send(request->peer, "/keep", reply);
	return 0;
}

static struct memory_reader *find_reader(const struct osc_request *request)
{
	uint64_t token;

	return osc_message_count(request->message, 0, &token)
	               ? live_memory_find(&request->controls->memory, &request->peer->endpoint, token)
	               : NULL;
}

static int send_page(const struct osc_peer *peer, uint64_t offset, const uint8_t *bytes, size_t size)
{
	lo_message page = lo_message_new();
	lo_blob blob = lo_blob_new((int32_t)size, bytes);

	if (page && blob) {
		lo_message_add_int64(page, (int64_t)offset);
		lo_message_add_blob(page, blob);
	}
	lo_blob_free(blob);
	return osc_peer_send(peer, "/keep/read", page);
}

int osc_keep_read(const struct osc_request *request)
{
	const struct memory_reader *reader = find_reader(request);
	const size_t page_size = osc_peer_room(request->peer) - PAGE_HEAD_SIZE;
	uint8_t bytes[KEEP_BURST_SIZE];
	uint64_t offset;

	if (!reader)
		return problem_set(request->problem, -ENOENT,
		                   "no such copy is open: it ends after ten seconds without a read");
	if (!osc_message_count(request->message, 1, &offset) || offset >= reader->snapshot->size)
		return problem_set(request->problem, -EINVAL,
		                   "it takes a token, and an offset within the copy");

	const size_t size = memory_snapshot_read(reader->snapshot, offset, bytes, sizeof(bytes));

	/* The client asks again for what finds no room in the socket. */
	for (size_t at = 0;
	     at < size && !send_page(request->peer, offset + at, bytes + at, MIN(page_size, size - at));)
		at += page_size;
	return 0;
}

int osc_keep_close(const struct osc_request *request)
{
	struct memory_reader *reader = find_reader(request);

	if (reader)
		live_memory_close(reader);
	return 0;
}
