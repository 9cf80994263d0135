#include "cli/run/message.h"

#include "base/random.h"
#include "wire/bincode.h"

#include <errno.h>

enum { CHECKED_SIZE = 5, JUNK_SHOWN = 40 };

static uint32_t check_of(const void *bytes, size_t size)
{
	return (uint32_t)random_hash(1, bytes, size);
}

void message_write_header(uint8_t header[MESSAGE_HEADER_SIZE], enum message_kind kind, struct text payload)
{
	uint8_t *at = bincode_write_u32(header, (uint32_t)payload.length);

	*at++ = (uint8_t)kind;
	*at++ = (uint8_t)check_of(header, CHECKED_SIZE);
	bincode_write_u32(at, check_of(payload.bytes, payload.length));
}

uint8_t *message_reader_room(struct message_reader *reader, size_t *size)
{
	memmove(reader->bytes, reader->bytes + reader->start, reader->end - reader->start);
	reader->end -= reader->start;
	reader->start = 0;
	*size = sizeof(reader->bytes) - reader->end;
	return reader->bytes + reader->end;
}

struct text message_reader_banner(const struct message_reader *reader)
{
	struct text text =
		text_trim((struct text){ reader->banner, MIN(reader->banner_size, sizeof(reader->banner)) });
	const char *newline = memchr(text.bytes, '\n', text.length);

	if (newline)
		text.length = (size_t)(newline - text.bytes);
	return text_trim(text);
}

/* Returns the size of the reply that comes next, 0 if none does, or -EAGAIN if more bytes must tell. */
static int read_reply(struct message_reader *reader)
{
	static const char mark[] = "\177" MESSAGE_REPLY_WORDS;
	const size_t skipped = strlen(mark), longest = skipped + sizeof(reader->reply);
	const size_t left = MIN(reader->end - reader->start, longest);
	const char *at = (const char *)reader->bytes + reader->start;

	if (memcmp(at, mark, MIN(left, skipped)) != 0)
		return 0;

	const char *newline = memchr(at, '\n', left);

	if (!newline)
		return left < longest ? -EAGAIN : 0;

	const size_t length = (size_t)(newline - at);

	memcpy(reader->reply, at + skipped, length - skipped);
	reader->reply[length - skipped] = '\0';
	return (int)length + 1;
}

static int find_greeting(struct message_reader *reader, struct problem *problem)
{
	const size_t whole = strlen(MESSAGE_GREETING), stem = strlen(MESSAGE_GREETING_STEM);

	for (; reader->start < reader->end; reader->start++) {
		const uint8_t *at = reader->bytes + reader->start;
		const size_t left = reader->end - reader->start;
		const int reply_size = read_reply(reader);

		if (reply_size < 0)
			return 0;
		if (reply_size) {
			reader->start += (size_t)reply_size - 1;
			continue;
		}
		if (!memcmp(at, MESSAGE_GREETING, MIN(left, whole))) {
			reader->awaits_greeting = left < whole;
			reader->start += left < whole ? 0 : whole;
			return 0;
		}
		if (left > stem && !memcmp(at, MESSAGE_GREETING, stem))
			return problem_set(
				problem, -EPROTO, "%s",
				at[stem] == (uint8_t)MESSAGE_GREETING[stem] && at[stem + 1] == '\r'
					? "the link goes through a terminal: leave out -t"
					: "the far earshot is of another version: install the same");
		if (reader->banner_size == MESSAGE_BANNER_MAX)
			return problem_set(problem, -EPROTO,
			                   "over %d KiB of junk came on the link, and no word from earshot",
			                   MESSAGE_BANNER_MAX / 1024);
		if (reader->banner_size < sizeof(reader->banner))
			reader->banner[reader->banner_size] = (char)*at;
		reader->banner_size++;
	}
	return 0;
}

static int refuse_junk(const struct message_reader *reader, struct problem *problem)
{
	const struct text junk = { (const char *)reader->bytes + reader->start,
		                   MIN(reader->end - reader->start, JUNK_SHOWN) };
	char shown[TEXT_ESCAPED_SIZE(JUNK_SHOWN)];

	return problem_set(problem, -EPROTO, "junk came on the link (\"%s\"): nothing else may write to it",
	                   text_escape(junk, shown, sizeof(shown)));
}

int message_reader_next(struct message_reader *reader, struct message *message, struct problem *problem)
{
	const int error = reader->awaits_greeting ? find_greeting(reader, problem) : 0;

	if (error || reader->awaits_greeting)
		return error;

	const uint8_t *header = reader->bytes + reader->start;
	struct bincode_reader fields = { header, reader->end - reader->start, false };
	const uint32_t length = bincode_read_u32(&fields);
	const uint8_t kind = bincode_read_u8(&fields), header_check = bincode_read_u8(&fields);
	const uint32_t payload_check = bincode_read_u32(&fields);
	const bool holds_number = kind == MESSAGE_TAKEN || kind == MESSAGE_SIGNAL || kind == MESSAGE_EXIT;

	if (fields.failed)
		return 0;
	if (length > MESSAGE_PAYLOAD_MAX || kind >= N_MESSAGE_KINDS ||
	    (holds_number && length != sizeof(uint32_t)) ||
	    header_check != (uint8_t)check_of(header, CHECKED_SIZE))
		return refuse_junk(reader, problem);
	if (fields.left < length)
		return 0;
	if (payload_check != check_of(fields.at, length))
		return refuse_junk(reader, problem);
	*message = (struct message){ (enum message_kind)kind, { (const char *)fields.at, length }, 0 };
	message->number = holds_number ? bincode_read_u32(&fields) : 0;
	reader->start += MESSAGE_HEADER_SIZE + length;
	return 1;
}
