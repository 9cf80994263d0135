/* Whatever comes on the link of --via, it reads the same however it is cut up, and the reader never sticks.
 */
#include "base/random.h"
#include "cli/run/message.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns a digest of the messages and of the outcome. */
static uint64_t read_in_pieces(struct text stream, size_t piece, bool awaits_greeting)
{
	static struct message_reader reader;
	struct problem problem = { "" };
	struct message message;
	uint64_t digest = 0;
	int result = 0;

	reader.awaits_greeting = awaits_greeting;
	reader.start = reader.end = reader.banner_size = 0;
	for (size_t done = 0; done < stream.length && !result;) {
		size_t room;
		uint8_t *at = message_reader_room(&reader, &room);
		const size_t size = MIN(MIN(piece, room), stream.length - done);

		assert(room);
		memcpy(at, stream.bytes + done, size);
		reader.end += size;
		done += size;
		while ((result = message_reader_next(&reader, &message, &problem)) > 0) {
			assert(message.kind < N_MESSAGE_KINDS &&
			       message.payload.length <= MESSAGE_PAYLOAD_MAX);
			digest = random_hash(digest + message.kind, message.payload.bytes,
			                     message.payload.length);
		}
	}
	assert(!result == !*problem.text);
	assert(message_reader_banner(&reader).length <= reader.banner_size);
	return digest + reader.banner_size + (result != 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t framed[MESSAGE_HEADER_SIZE + MESSAGE_PAYLOAD_MAX];
	const struct text raw = { (const char *)data, size };

	if (!size || size > MESSAGE_PAYLOAD_MAX)
		return 0;

	/* The fuzzer cannot guess the checks, so the input is also put behind a true header. */
	const struct text payload = { raw.bytes + 1, MIN(size - 1, data[0] / 16U) };
	const struct text stream = { (const char *)framed, MESSAGE_HEADER_SIZE + size - 1 };

	message_write_header(framed, (enum message_kind)(data[0] % 16), payload);
	memcpy(framed + MESSAGE_HEADER_SIZE, data + 1, size - 1);
	assert(read_in_pieces(raw, SIZE_MAX, true) == read_in_pieces(raw, 1 + size % 7, true));
	assert(read_in_pieces(stream, SIZE_MAX, false) == read_in_pieces(stream, 1 + size % 7, false));
	return 0;
}
