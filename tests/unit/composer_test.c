#include "wire/composer.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#include <errno.h>

enum { ENTRIES_MAX = 8, LOG = 5, LOG_COUNTS = 6 };

static const char *const types[] = { "test.tick", "stdout.write", "stderr.write", "fs.read", "fs.write" };
static const char *const levels[] = { "log.error", "log.warn", "log.info", "log.debug", "log.trace" };

/* A packet, and what it means. */
struct written {
	uint8_t bytes[8 + ENTRIES_MAX * 64];
	size_t size, n_events;
	struct composer_events events[ENTRIES_MAX * COMPOSER_LEVELS];
};

static uint64_t put(struct written *written, uint64_t value, int n_bytes)
{
	for (int i = 0; i < n_bytes; i++)
		written->bytes[written->size++] = (uint8_t)(value >> 8 * i);
	return value;
}

static uint64_t put_duration(struct written *written, uint64_t *seed, uint32_t seconds_below)
{
	const uint64_t seconds = put(written, random_below(seed, seconds_below), 8);

	return seconds * NS_PER_S + put(written, random_below(seed, NS_PER_S), 4);
}

static void put_entry(struct written *written, uint64_t *seed)
{
	const uint64_t kind = put(written, random_below(seed, LOG_COUNTS + 1), 4);
	struct composer_events *events = written->events + written->n_events;
	const size_t n_events = kind == LOG_COUNTS ? COMPOSER_LEVELS : 1;

	if (kind == LOG_COUNTS) {
		const uint32_t span_ns = (uint32_t)put_duration(written, seed, 4);

		for (size_t i = 0; i < n_events; i++)
			events[i] =
				(struct composer_events){ levels[i], put(written, random_below(seed, 99), 4),
				                          .span_ns = span_ns };
	} else {
		events->type = kind == LOG ? levels[put(written, random_below(seed, 5), 4)] : types[kind];
		events->count = 1;
		if (kind == 1 || kind == 2)
			events->size = put(written, random_mix(*seed), 8);
	}

	const bool has_time = put(written, random_below(seed, 2), 1);
	const uint64_t time_ns = has_time ? put_duration(written, seed, UINT32_MAX) : 0;

	for (size_t i = 0; i < n_events; i++) {
		events[i].has_time = has_time;
		events[i].time_ns = time_ns;
	}
	written->n_events += n_events;
}

static void any_packet_means_what_was_written_and_no_part_of_it_is_valid(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < 2000; round++) {
		uint64_t seed = round;
		struct written written = { 0 };
		struct composer_packet packet;
		struct composer_events events;

		for (uint64_t n = put(&written, random_below(&seed, ENTRIES_MAX + 1), 8); n; n--)
			put_entry(&written, &seed);
		for (size_t size = 0; size < written.size; size++)
			assert_int_equal(composer_decode(&packet, written.bytes, size), -EBADMSG);
		assert_int_equal(composer_decode(&packet, written.bytes, written.size), 0);
		for (const struct composer_events *at = written.events;
		     at < written.events + written.n_events; at++) {
			assert_true(composer_next(&packet, &events));
			assert_string_equal(events.type, at->type);
			assert_true(events.count == at->count && events.size == at->size);
			assert_true(events.has_time == at->has_time && events.time_ns == at->time_ns);
			assert_true(events.span_ns == at->span_ns && events.quality >= 0 &&
			            events.quality <= 1);
		}
		assert_false(composer_next(&packet, &events));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_packet_means_what_was_written_and_no_part_of_it_is_valid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
