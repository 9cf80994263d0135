#include "base/random.h"
#include "cli/run/message.h"
#include "tests/unit/unit.h"

#include <errno.h>

enum { N_MESSAGES = 20, PAYLOAD_MAX = 300 };

static struct message_reader reader;
static struct problem problem;
static uint8_t stream[2 * MESSAGE_BANNER_MAX];
static size_t stream_size;
static uint64_t sent, received;

static void begin(const char *text)
{
	stream_size = strlen(text);
	memcpy(stream, text, stream_size);
	sent = 0;
}

static void add_message(uint64_t *seed)
{
	char *payload = (char *)stream + stream_size + MESSAGE_HEADER_SIZE;
	const size_t size = random_below(seed, PAYLOAD_MAX);

	for (size_t i = 0; i < size; i++)
		payload[i] = (char)random_next(seed);
	message_write_header(stream + stream_size, MESSAGE_DATA, (struct text){ payload, size });
	stream_size += MESSAGE_HEADER_SIZE + size;
	sent = random_hash(sent, payload, size);
}

/* In pieces of random sizes. Returns the number of messages, or the error. */
static int read_all(uint64_t seed)
{
	struct message message;
	int n_messages = 0, result = 0;

	reader = (struct message_reader){ .awaits_greeting = true };
	received = 0;
	for (size_t done = 0; done < stream_size && !result;) {
		size_t room;
		uint8_t *at = message_reader_room(&reader, &room);
		const size_t wanted = 1 + random_below(&seed, 40), size = MIN(wanted, stream_size - done);

		assert_true(room >= size);
		memcpy(at, stream + done, size);
		reader.end += size;
		done += size;
		for (; (result = message_reader_next(&reader, &message, &problem)) > 0; n_messages++)
			received = random_hash(received, message.payload.bytes, message.payload.length);
	}
	return result ? result : n_messages;
}

static void messages_follow_a_banner_however_they_are_cut(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round;

		begin("\r\nWelcome!\r\n\177earshot" MESSAGE_GREETING);
		for (int i = 0; i < N_MESSAGES; i++)
			add_message(&seed);
		assert_int_equal(read_all(seed), N_MESSAGES);
		assert_int_equal(received, sent);
		assert_int_equal(reader.banner_size, 20);
		assert_true(text_equal(message_reader_banner(&reader), text_of("Welcome!")));
	}
}

static void any_changed_bit_is_junk(void **state)
{
	uint64_t seed = 1;

	(void)state;
	begin(MESSAGE_GREETING);
	add_message(&seed);
	for (size_t bit = 8 * strlen(MESSAGE_GREETING); bit < 8 * stream_size; bit++) {
		stream[bit / 8] ^= (uint8_t)(1U << bit % 8);
		assert_int_equal(read_all(bit), -EPROTO);
		stream[bit / 8] ^= (uint8_t)(1U << bit % 8);
	}
}

static void a_reply_is_no_banner_however_it_is_cut(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 200; seed++) {
		begin("Hi\177" MESSAGE_REPLY_WORDS "is Linux x86_64\n" MESSAGE_GREETING);
		assert_int_equal(read_all(seed), 0);
		assert_false(reader.awaits_greeting);
		assert_int_equal(reader.banner_size, 2);
		assert_string_equal(reader.reply, "is Linux x86_64");
	}
}

static void assert_refused(const char *cause)
{
	assert_int_equal(read_all(1), -EPROTO);
	assert_non_null(strstr(problem.text, cause));
}

static void refusals_name_their_cause(void **state)
{
	(void)state;
	begin(MESSAGE_GREETING_STEM "2\n");
	assert_refused("another version");
	begin(MESSAGE_GREETING_STEM "1\r\n");
	assert_refused("terminal");
	begin(MESSAGE_GREETING "You have mail.\n");
	assert_refused("\"You have m");
	memset(stream, 'y', sizeof(stream));
	stream_size = sizeof(stream);
	assert_refused("64 KiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(messages_follow_a_banner_however_they_are_cut),
		cmocka_unit_test(a_reply_is_no_banner_however_it_is_cut),
		cmocka_unit_test(any_changed_bit_is_junk),
		cmocka_unit_test(refusals_name_their_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
