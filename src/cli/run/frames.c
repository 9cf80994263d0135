#include "cli/run/frames.h"

#include "base/random.h"
#include "wire/bincode.h"

#include <errno.h>

enum { CHECKED_SIZE = 5, JUNK_SHOWN = 40 };

static uint32_t check_of(const void *bytes, size_t size)
{
	return (uint32_t)random_hash(1, bytes, size);
}

void frame_write_header(uint8_t header[FRAME_HEADER_SIZE], enum frame_kind kind, struct text payload)
{
	uint8_t *at = bincode_write_u32(header, (uint32_t)payload.length);

	*at++ = (uint8_t)kind;
	*at++ = (uint8_t)check_of(header, CHECKED_SIZE);
	bincode_write_u32(at, check_of(payload.bytes, payload.length));
}

uint8_t *frames_room(struct frame_reader *reader, size_t *size)
{
	memmove(reader->bytes, reader->bytes + reader->start, reader->end - reader->start);
	reader->end -= reader->start;
	reader->start = 0;
	*size = sizeof(reader->bytes) - reader->end;
	return reader->bytes + reader->end;
}

struct text frames_banner(const struct frame_reader *reader)
{
	struct text text =
		text_trim((struct text){ reader->banner, MIN(reader->banner_size, sizeof(reader->banner)) });
	const char *newline = memchr(text.bytes, '\n', text.length);

	if (newline)
		text.length = (size_t)(newline - text.bytes);
	return text_trim(text);
}

static int find_greeting(struct frame_reader *reader, struct problem *problem)
{
	const size_t whole = strlen(FRAMES_GREETING), stem = strlen(FRAMES_GREETING_STEM);

	for (; reader->start < reader->end; reader->start++) {
		const uint8_t *at = reader->bytes + reader->start;
		const size_t left = reader->end - reader->start;

		if (!memcmp(at, FRAMES_GREETING, MIN(left, whole))) {
			reader->awaits_greeting = left < whole;
			reader->start += left < whole ? 0 : whole;
			return 0;
		}
		if (left > stem && !memcmp(at, FRAMES_GREETING, stem))
			return problem_set(
				problem, -EPROTO, "%s",
				at[stem] == (uint8_t)FRAMES_GREETING[stem] && at[stem + 1] == '\r'
					? "the link goes through a terminal: leave out -t"
					: "the far earshot is of another version: install the same");
		if (reader->banner_size == FRAMES_BANNER_MAX)
			return problem_set(problem, -EPROTO,
			                   "over %d KiB of junk came on the link, and no word from earshot",
			                   FRAMES_BANNER_MAX / 1024);
		if (reader->banner_size < sizeof(reader->banner))
			reader->banner[reader->banner_size] = (char)*at;
		reader->banner_size++;
	}
	return 0;
}

static int refuse_junk(const struct frame_reader *reader, struct problem *problem)
{
	const struct text junk = { (const char *)reader->bytes + reader->start,
		                   MIN(reader->end - reader->start, JUNK_SHOWN) };
	char shown[TEXT_ESCAPED_SIZE(JUNK_SHOWN)];

	return problem_set(problem, -EPROTO, "junk came on the link (\"%s\"): nothing else may write to it",
	                   text_escape(junk, shown, sizeof(shown)));
}

int frames_next(struct frame_reader *reader, struct frame *frame, struct problem *problem)
{
	const int error = reader->awaits_greeting ? find_greeting(reader, problem) : 0;

	if (error || reader->awaits_greeting)
		return error;

	const uint8_t *header = reader->bytes + reader->start;
	struct bincode_reader fields = { header, reader->end - reader->start, false };
	const uint32_t length = bincode_read_u32(&fields);
	const uint8_t kind = bincode_read_u8(&fields), header_check = bincode_read_u8(&fields);
	const uint32_t payload_check = bincode_read_u32(&fields);
	const bool holds_number = kind == FRAME_TAKEN || kind == FRAME_SIGNAL || kind == FRAME_EXIT;

	if (fields.failed)
		return 0;
	if (length > FRAME_PAYLOAD_MAX || kind >= N_FRAME_KINDS ||
	    (holds_number && length != sizeof(uint32_t)) ||
	    header_check != (uint8_t)check_of(header, CHECKED_SIZE))
		return refuse_junk(reader, problem);
	if (fields.left < length)
		return 0;
	if (payload_check != check_of(fields.at, length))
		return refuse_junk(reader, problem);
	*frame = (struct frame){ (enum frame_kind)kind, { (const char *)fields.at, length }, 0 };
	frame->number = holds_number ? bincode_read_u32(&fields) : 0;
	reader->start += FRAME_HEADER_SIZE + length;
	return 1;
}
