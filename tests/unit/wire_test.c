#include "unit.h"

#include "base/macros.h"
#include "base/random.h"
#include "wire/encoder.h"
#include "wire/plain.h"
#include "wire/quality.h"

#include <errno.h>
#include <stdlib.h>

enum { RUNS_MAX = 4, TICKS_MAX = 8, SPAN_NS = 5000000 };

struct datagram {
	size_t size;
	uint8_t bytes[WIRE_DATAGRAM_MAX + 16];
};

struct content {
	struct wire_batch batch;
	size_t n_runs;
	struct wire_run run[RUNS_MAX];
	struct wire_tick tick[RUNS_MAX][TICKS_MAX];
};

#define TEXT(literal)                                                                                        \
	{                                                                                                    \
		literal, sizeof(literal) - 1                                                                 \
	}
#define HEAD(number, name, span)                                                                             \
	{                                                                                                    \
		.sender = 0x1122334455667788, .sequence = (number), .source = TEXT(name),                    \
		.start_ns = 5000000000, .span_ns = (span)                                                    \
	}

/* What the last column of vectors.tsv says. */
static const struct {
	const char *name;
	struct content content;
} batches[] = {
	{ "no-runs", { .batch = HEAD(0, "web-1", SPAN_NS) } },
	{ "exact",
	  { .batch = HEAD(1, "web-1", SPAN_NS),
	    .n_runs = 1,
	    .run = { { .type = TEXT("db.query"), .count = 2, .mean = 0.5f, .peak = 0.75f, .n_ticks = 2 } },
	    .tick = { { { 0, 0.25f }, { 2500000, 0.75f } } } } },
	{ "summary",
	  { .batch = HEAD(2, "web-1", 100000000),
	    .n_runs = 1,
	    .run = { { .type = TEXT("mem.alloc"), .count = 250000, .mean = 0.125f, .peak = 1 } } } },
	{ "two-runs",
	  { .batch = HEAD(3, "köln-7/nginx", 10000000),
	    .n_runs = 2,
	    .run = { { .type = TEXT("http.2xx"), .count = 40, .mean = 0.25f, .peak = 0.5f, .n_ticks = 1 },
	             { .type = TEXT("http.5xx"),
	               .count = 1,
	               .mean = 1,
	               .peak = 1,
	               .note = TEXT("GET /cart"),
	               .n_ticks = 1 } },
	    .tick = { { { 1000, 0.5f } }, { { 9999999, 1 } } } } },
};

static const struct {
	const char *name;
	int n_events;
	struct wire_plain_event event[3];
} plains[] = {
	{ "actor", 1, { { "actor.message", 0.5f } } },
	{ "all-zero", 1, { { "actor.message", 0 } } },
	{ "filesystem", 1, { { "fs.io", 1 } } },
	{ "own-variant", 1, { { "type.2", 0.25f } } },
	{ "three", 3, { { "actor.message", 0.125f }, { "fs.io", 0.75f }, { "actor.message", 1 } } },
};

static struct datagram datagram;

/* Loads the named row into datagram. Returns how many rows the format has. */
static size_t load_vector(const char *format, const char *name)
{
	FILE *file = fopen(TEST_DATA_DIR "/vectors.tsv", "r");
	char row_format[16], row_name[32], hex[1024];
	size_t n_rows = 0;

	assert_non_null(file);
	datagram.size = 0;
	while (fscanf(file, "%15s %31s %1023s %*[^\n]", row_format, row_name, hex) == 3) {
		if (strcmp(row_format, format) != 0)
			continue;
		n_rows++;
		for (const char *at = hex; *at && !strcmp(row_name, name); at += 2)
			datagram.bytes[datagram.size++] =
				(uint8_t)strtoul((char[]){ at[0], at[1], 0 }, NULL, 16);
	}
	fclose(file);
	assert_true(datagram.size);
	return n_rows;
}

static void encode(const struct content *content)
{
	struct wire_encoder encoder;

	wire_encoder_init(&encoder, datagram.bytes, WIRE_DATAGRAM_MAX, &content->batch);
	for (size_t i = 0; i < content->n_runs; i++)
		assert_int_equal(wire_encoder_add(&encoder, &content->run[i], content->tick[i]), 0);
	datagram.size = wire_encoder_finish(&encoder);
}

static int decode(struct wire_batch *batch)
{
	return wire_batch_decode(batch, datagram.bytes, datagram.size);
}

static void assert_run(const struct wire_run *run, const struct wire_run *wanted,
                       const struct wire_tick *ticks)
{
	assert_true(text_equal(run->type, wanted->type) && text_equal(run->note, wanted->note));
	assert_true(run->unit == wanted->unit && text_equal(run->detail, wanted->detail));
	assert_int_equal(run->count, wanted->count);
	assert_true(run->mean == wanted->mean && run->peak == wanted->peak);
	assert_int_equal(run->n_ticks, wanted->n_ticks);
	for (size_t i = 0; i < run->n_ticks; i++) {
		assert_int_equal(wire_run_tick(run, i).offset_ns, ticks[i].offset_ns);
		assert_true(wire_run_tick(run, i).quality == ticks[i].quality);
	}
}

static void assert_decodes_as(const struct content *content)
{
	struct wire_batch batch;
	struct wire_run run;
	uint64_t n_events = 0;

	assert_int_equal(decode(&batch), 0);
	assert_int_equal(batch.sender, content->batch.sender);
	assert_int_equal(batch.sequence, content->batch.sequence);
	assert_true(text_equal(batch.source, content->batch.source));
	assert_int_equal(batch.start_ns, content->batch.start_ns);
	assert_int_equal(batch.span_ns, content->batch.span_ns);
	assert_int_equal(batch.goodbye, content->batch.goodbye);
	assert_int_equal(batch.is_for_source, content->batch.is_for_source);
	for (size_t i = 0; i < content->n_runs; i++) {
		assert_true(wire_batch_next_run(&batch, &run));
		assert_run(&run, &content->run[i], content->tick[i]);
		n_events = saturating_add(n_events, run.count);
	}
	assert_false(wire_batch_next_run(&batch, &run));
	assert_int_equal(batch.n_events, n_events);
}

static void assert_invalid(const struct content *content)
{
	struct wire_batch batch;

	encode(content);
	assert_int_equal(decode(&batch), -EBADMSG);
}

static void plain_vectors_mean_what_they_say(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(plains); i++) {
		assert_int_equal(load_vector("plain", plains[i].name), COUNT_OF(plains));
		assert_false(wire_is_batch(datagram.bytes, datagram.size));
		assert_int_equal(wire_plain_count(datagram.bytes, datagram.size), plains[i].n_events);
		for (size_t k = 0; k < (size_t)plains[i].n_events; k++) {
			const struct wire_plain_event event = wire_plain_event(datagram.bytes, k);

			assert_string_equal(event.type, plains[i].event[k].type);
			assert_true(event.quality == plains[i].event[k].quality);
		}
	}
}

static void batch_vectors_decode_and_encode_to_the_byte(void **state)
{
	static struct datagram vector;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(batches); i++) {
		assert_int_equal(load_vector("batch", batches[i].name), COUNT_OF(batches));
		assert_decodes_as(&batches[i].content);
		vector = datagram;
		encode(&batches[i].content);
		assert_int_equal(datagram.size, vector.size);
		assert_memory_equal(datagram.bytes, vector.bytes, vector.size);
	}
}

static int count_plain_ending_with(uint32_t tag, float quality)
{
	bincode_write_f32(bincode_write_u32(bincode_write_u64(datagram.bytes, 0), tag), quality);
	return wire_plain_count(datagram.bytes, 16);
}

static void one_bad_plain_event_spoils_the_datagram(void **state)
{
	(void)state;
	assert_int_equal(count_plain_ending_with(65536, 0), -EBADMSG);
	assert_int_equal(count_plain_ending_with(0, NAN), -EBADMSG);
	assert_int_equal(count_plain_ending_with(65535, INFINITY), 2);
	assert_string_equal(wire_plain_event(datagram.bytes, 1).type, "type.65535");
	assert_true(wire_plain_event(datagram.bytes, 1).quality == 1);
	assert_int_equal(wire_plain_count(datagram.bytes, 0), -EBADMSG);
	assert_int_equal(wire_plain_count(datagram.bytes, 15), -EBADMSG);
}

static void one_bad_field_in_the_last_run_spoils_the_batch(void **state)
{
	struct content bad[6];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		bad[i] = batches[3].content;
	bad[0].run[1].mean = NAN;
	bad[1].run[1].peak = NAN;
	bad[2].tick[1][0].quality = NAN;
	bad[3].tick[1][0].offset_ns = bad[3].batch.span_ns;
	bad[4].run[1].type.length = 0;
	bad[5].run[1].count = 0;
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_invalid(&bad[i]);
}

static void qualities_out_of_range_are_clamped(void **state)
{
	struct content content = batches[1].content;

	(void)state;
	content.run[0].mean = -INFINITY;
	content.run[0].peak = content.tick[0][1].quality = 7;
	encode(&content);
	content.run[0].mean = 0;
	content.run[0].peak = content.tick[0][1].quality = 1;
	assert_decodes_as(&content);
}

static void long_names_are_shortened_by_senders_and_refused_by_the_server(void **state)
{
	struct content content = batches[0].content;
	struct wire_batch batch;
	char name[WIRE_TEXT_MAX + 1];

	(void)state;
	for (size_t i = 0; i < sizeof(name); i++)
		name[i] = "ö"[i % 2];
	content.batch.source = (struct text){ name, sizeof(name) };
	encode(&content);
	content.batch.source.length = 254;
	assert_decodes_as(&content);
	for (size_t length = WIRE_TEXT_MAX; length <= sizeof(name); length++) {
		uint8_t *after_source =
			bincode_write_text(datagram.bytes + 16, (struct text){ name, length });

		memset(after_source, 0, 20);
		datagram.size = (size_t)(after_source + 20 - datagram.bytes);
		assert_int_equal(decode(&batch), length == WIRE_TEXT_MAX ? 0 : -EBADMSG);
	}
}

static bool says_goodbye_with(const char *fields, size_t size)
{
	struct wire_batch batch;

	encode(&batches[1].content);
	memcpy(datagram.bytes + datagram.size, fields, size);
	datagram.size += size;
	assert_int_equal(decode(&batch), 0);
	return batch.goodbye;
}

static void unknown_and_incomplete_optional_fields_are_ignored(void **state)
{
	(void)state;
	assert_true(says_goodbye_with("\1\0", 2));
	assert_true(says_goodbye_with("\7\2ab\1\0\7", 7));
	assert_false(says_goodbye_with("\7\2\1\0", 4));
	assert_false(says_goodbye_with("\1", 1));
	assert_false(says_goodbye_with("\1\3a", 3));
}

static void full_encoder_refuses_a_run_and_keeps_room_for_goodbye(void **state)
{
	const struct content *content = &batches[1].content;
	struct wire_batch batch = { .span_ns = SPAN_NS, .goodbye = true };

	(void)state;
	for (size_t capacity = WIRE_ENCODER_CAPACITY_MIN; capacity <= WIRE_DATAGRAM_REMOTE_MAX; capacity++) {
		struct wire_encoder encoder;
		uint64_t n_events = 0;

		wire_encoder_init(&encoder, datagram.bytes, capacity, &batch);
		while (!wire_encoder_add(&encoder, content->run, content->tick[0]))
			n_events += content->run->count;
		datagram.size = wire_encoder_finish(&encoder);
		assert_in_range(datagram.size, capacity - wire_run_size(content->run) + 1, capacity);
		assert_int_equal(decode(&batch), 0);
		assert_int_equal(batch.n_events, n_events);
		assert_true(batch.goodbye);
	}
}

static struct text random_name(uint64_t *seed, size_t shortest)
{
	static char pool[2 * WIRE_TEXT_MAX];

	for (size_t i = 0; i < sizeof(pool); i++)
		pool[i] = (char)(i * 37);
	return (struct text){ pool + random_below(seed, WIRE_TEXT_MAX),
		              shortest + random_below(seed, (uint32_t)(WIRE_TEXT_MAX + 1 - shortest)) };
}

static struct content random_content(uint64_t seed)
{
	struct content content = { .n_runs = random_below(&seed, RUNS_MAX + 1) };

	content.batch.sender = random_next(&seed);
	content.batch.sequence = (uint32_t)random_next(&seed);
	content.batch.source = random_name(&seed, 0);
	content.batch.start_ns = random_next(&seed);
	content.batch.span_ns = random_below(&seed, 4) ? (uint32_t)random_next(&seed) : 0;
	for (size_t i = 0; i < content.n_runs; i++) {
		struct wire_run *run = &content.run[i];

		run->type = random_name(&seed, 1);
		run->note = random_name(&seed, 0);
		run->n_ticks = random_below(&seed, TICKS_MAX + 1);
		run->count = saturating_add(run->n_ticks, random_below(&seed, 2) ? random_next(&seed) : 0);
		run->mean = (float)random_unit(&seed);
		run->peak = (float)random_unit(&seed);
		for (size_t k = 0; k < run->n_ticks; k++) {
			content.tick[i][k].offset_ns = random_below(&seed, content.batch.span_ns);
			content.tick[i][k].quality = (float)random_unit(&seed);
		}
	}
	return content;
}

static void any_batch_survives_the_round_trip(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 2000; seed++) {
		struct content content = random_content(seed);

		content.batch.goodbye = seed % 2;
		content.batch.is_for_source = seed % 4 == 3;
		encode(&content);
		assert_decodes_as(&content);
	}
}

static void any_batch_cut_short_is_invalid(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 100; seed++) {
		const struct content content = random_content(seed);
		struct wire_batch batch;

		encode(&content);
		while (datagram.size--)
			assert_int_equal(decode(&batch), -EBADMSG);
	}
}

static void quality_scales_run_between_their_stated_ends(void **state)
{
	(void)state;
	assert_float_equal(quality_of_duration(1e-6), 0, 1e-6);
	assert_float_equal(quality_of_duration(1e-3), 3.0 / 7, 1e-6);
	assert_float_equal(quality_of_duration(10), 1, 1e-6);
	assert_float_equal(quality_of_size(4096), 0.5, 1e-6);
	assert_float_equal(quality_of_size(16 << 20), 1, 1e-6);
	assert_true(quality_of_size(0) == 0 && quality_of_duration(-1) == 0 && quality_clamp(NAN) == 0);
}

/* So a decoder that skips unknown fields sees the batch without them. */
static void labels_only_add_fields_after_the_runs(void **state)
{
	static struct datagram bare;
	static const char long_name[DETAIL_MAX] = "GET /cart";
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 1000; round++) {
		struct content content = batches[3].content;

		encode(&content);
		bare = datagram;
		for (size_t i = 0; i < content.n_runs; i++) {
			content.run[i].unit = (enum unit)random_below(&seed, N_UNITS);
			content.run[i].detail =
				(struct text){ long_name, random_below(&seed, 3) * DETAIL_MAX / 2 };
		}
		content.batch.goodbye = round % 2;
		encode(&content);
		assert_decodes_as(&content);
		assert_memory_equal(datagram.bytes, bare.bytes, bare.size);

		size_t at = bare.size;

		while (at < datagram.size)
			at += 2 + (size_t)datagram.bytes[at + 1];
		assert_int_equal(at, datagram.size);
	}
}

static void odd_labels_cost_no_events(void **state)
{
	static const uint8_t fields[] = {
		2, 2, 0, 0,                 /* too short */
		9, 1, 2,                    /* unknown */
		2, 4, 1, 0, 99,        'x', /* a unit of a later version */
		2, 3, 0, 0, UNIT_SIZE,      /* out of order */
		2, 3, 7, 0, UNIT_SIZE,      /* of no run */
	};
	struct content content = batches[3].content;

	(void)state;
	encode(&content);
	memcpy(datagram.bytes + datagram.size, fields, sizeof(fields));
	datagram.size += sizeof(fields);
	content.run[1].detail = text_of("x");
	assert_decodes_as(&content);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_vectors_mean_what_they_say),
		cmocka_unit_test(batch_vectors_decode_and_encode_to_the_byte),
		cmocka_unit_test(one_bad_plain_event_spoils_the_datagram),
		cmocka_unit_test(one_bad_field_in_the_last_run_spoils_the_batch),
		cmocka_unit_test(qualities_out_of_range_are_clamped),
		cmocka_unit_test(long_names_are_shortened_by_senders_and_refused_by_the_server),
		cmocka_unit_test(unknown_and_incomplete_optional_fields_are_ignored),
		cmocka_unit_test(full_encoder_refuses_a_run_and_keeps_room_for_goodbye),
		cmocka_unit_test(any_batch_survives_the_round_trip),
		cmocka_unit_test(any_batch_cut_short_is_invalid),
		cmocka_unit_test(quality_scales_run_between_their_stated_ends),
		cmocka_unit_test(labels_only_add_fields_after_the_runs),
		cmocka_unit_test(odd_labels_cost_no_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
