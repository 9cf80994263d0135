#include "score/recording/recorder.h"

#include "base/clock.h"
#include "base/random.h"
#include "score/csv/cell_escape.h"
#include "score/csv/cells.h"
#include "score/name_table.h"
#include "score/recording/recording_file.h"
#include "score/score.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { N_BLOCKS = 6, PER_BLOCK = 20, N_EVENTS = N_BLOCKS * PER_BLOCK };

static uint8_t file[1 << 16];
static size_t file_size;
static struct problem problem;

static struct text random_text(uint64_t *seed, char *out, uint32_t least)
{
	static const char odd[] = "=+-@'\\\",; \t\n\r\0\033x41\xc3\xb6\xff";
	const size_t length = least + random_below(seed, random_below(seed, 30) ? 6 : 256 - least);

	for (size_t i = 0; i < length; i++)
		out[i] = odd[random_below(seed, sizeof(odd) - 1)];
	return (struct text){ out, length };
}

/* The same for an index every time. The names last until the next call. */
static struct events events_at(int index)
{
	static char names[4][WIRE_TEXT_MAX];
	uint64_t seed = (uint64_t)index;
	uint64_t cog_seed = random_below(&seed, 5);
	struct events events = { .start_ns = index * (NS_PER_S / 40) + random_below(&seed, 1000),
		                 .count = 1 };

	events.type = random_text(&cog_seed, names[0], 1);
	events.source = random_text(&cog_seed, names[1], 0);
	events.unit = (enum unit)random_below(&seed, N_UNITS);
	events.detail = text_shorten(random_text(&seed, names[3], 0), DETAIL_MAX);
	events.mean = events.peak = (float)random_unit(&seed);
	if (index % 3 == 0) {
		events.count = random_next(&seed) >> random_below(&seed, 64) | 1;
		events.span_ns = (uint32_t)random_next(&seed);
		events.peak = 1;
		events.note = random_text(&seed, names[2], 0);
	}
	return events;
}

static int record(void **state)
{
	const int fd = memfd_create("recording", 0);
	struct recorder *recorder;
	char path[32];

	(void)state;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(recorder_open(&recorder, path, false, NS_PER_S, &problem), 0);
	for (int i = 0; i < N_EVENTS; i++) {
		struct events events = events_at(i ^ 1);

		recorder_advance(recorder, NS_PER_S + i * (NS_PER_S / 40));
		events.start_ns += NS_PER_S;
		recorder_add(recorder, &events);
	}
	assert_int_equal(recorder_close(recorder, &problem), 0);
	assert_int_equal(recorder_open(&recorder, path, false, 0, &problem), -EEXIST);
	file_size = (size_t)read(fd, file, sizeof(file));
	return close(fd);
}

static int open_copy(size_t size)
{
	const int fd = memfd_create("copy", 0);

	assert_int_equal(pwrite(fd, file, size, 0), size);
	return fd;
}

static void assert_recorded(const struct events *events)
{
	const struct events expected = events_at((int)(events->start_ns / (NS_PER_S / 40)));

	assert_true(text_equal(events->type, expected.type) && text_equal(events->source, expected.source));
	assert_true(text_equal(events->note, expected.note) && events->start_ns == expected.start_ns);
	assert_true(events->count == expected.count && events->span_ns == expected.span_ns);
	assert_true(events->mean == expected.mean && events->peak == expected.peak);
	assert_true(events->unit == expected.unit && text_equal(events->detail, expected.detail));
}

/* Returns how many events there are, all as they were recorded, and leaves any warning in problem. */
static int count_events(size_t size)
{
	const int fd = open_copy(size);
	struct recording_reader *reader;
	struct events events;
	int n_events = 0;

	assert_int_equal(recording_open(&reader, fd, "copy", &problem), 0);
	for (; recording_next(reader, &events, &problem) == RECORDING_EVENTS; n_events++)
		assert_recorded(&events);
	*problem.text = '\0';
	recording_warn(reader, &problem);
	recording_close(reader);
	close(fd);
	return n_events;
}

static void every_event_comes_back_in_order_of_time_and_again_after_a_rewind(void **state)
{
	const int fd = open_copy(file_size);
	struct score *score;
	struct events events;

	(void)state;
	assert_int_equal(score_open(&score, fd, "copy", &problem), 0);
	assert_string_equal(score_outline(score)->warning.text, "");
	for (int i = 0; i < 2 * N_EVENTS; i++) {
		if (i == N_EVENTS)
			assert_true(!score_next(score, &events, &problem) && !score_rewind(score, &problem));
		assert_int_equal(score_next(score, &events, &problem), 1);
		assert_int_equal(events.start_ns, events_at(i % N_EVENTS).start_ns);
		assert_recorded(&events);
	}
	score_close(score);
	close(fd);
}

static void a_cut_at_any_byte_costs_one_block_and_is_told(void **state)
{
	int n_before = 0;

	(void)state;
	for (size_t size = 1; size < file_size; size++) {
		const int n_events = count_events(size);

		assert_true(n_events == n_before || n_events == n_before + PER_BLOCK);
		assert_non_null(strstr(problem.text, "cut short"));
		n_before = n_events;
	}
	assert_int_equal(n_before, N_EVENTS - PER_BLOCK);
}

static void damage_at_any_byte_costs_one_block_and_is_told(void **state)
{
	(void)state;
	for (size_t at = RECORDING_HEADER_SIZE; at < file_size; at++) {
		file[at] ^= (uint8_t)(1 << at % 8);
		assert_int_equal(count_events(file_size), N_EVENTS - PER_BLOCK);
		assert_true(*problem.text);
		file[at] ^= (uint8_t)(1 << at % 8);
	}
}

static void any_name_is_safe_in_a_cell_and_reads_back(void **state)
{
	struct cells *cells = malloc(sizeof(*cells));
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		char bytes[2][WIRE_TEXT_MAX + 1];
		char line[2048];
		const struct text name = random_text(&seed, bytes[0], 1);
		FILE *out = fmemopen(line, sizeof(line), "w");

		cell_write(name, out);
		fputc('\n', out);
		fclose(out);
		assert_int_equal(strcspn(line, "\t\r\n\033\xff"), strlen(line) - 1);
		assert_int_equal(cells_split(cells, line, strchr(line, '\n'), ','), 0);
		assert_int_equal(cells->length, 1);
		assert_null(strchr("=+-@", cells->cell[0].bytes[0]));
		assert_true(text_equal(cell_unescape(cells->cell[0], bytes[1]), name));
	}
	free(cells);
}

static void the_time_of_day_follows_a_step_of_the_clock(void **state)
{
	const int64_t noon_ns = INT64_C(1717156800) * NS_PER_S;
	const int fd = memfd_create("recording", 0);
	struct time_of_day time;
	struct recorder *recorder;
	struct score *score;
	char path[32];

	(void)state;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(recorder_open(&recorder, path, false, NS_PER_S, &problem), 0);
	for (int64_t ns = 0; ns < 20 * NS_PER_S; ns += NS_PER_S / 10) {
		recorder_set_clock(recorder, NS_PER_S + ns,
		                   noon_ns + ns + (ns > 10 * NS_PER_S ? 3600 * NS_PER_S : 0));
		recorder_add(recorder,
		             &(struct events){ .type = text_of("a"), .start_ns = NS_PER_S + ns, .count = 1 });
		recorder_advance(recorder, NS_PER_S + ns);
	}
	assert_int_equal(recorder_close(recorder, &problem), 0);
	assert_int_equal(score_open(&score, fd, "a.ear", &problem), 0);

	const struct score_outline *outline = score_outline(score);

	assert_int_equal(outline->time_of_day_ns, noon_ns);
	assert_int_equal(outline->clock.n_steps, 2);
	assert_int_equal(wall_clock_at(&outline->clock, 10100 * NS_PER_MS), noon_ns + 3610100 * NS_PER_MS);
	assert_true(time_of_day_parse(text_of("13:00:15Z"), &time));
	assert_int_equal(time_of_day_place(&time, &outline->clock, 0, outline->last_ns), 15 * NS_PER_S);
	assert_true(time_of_day_parse(text_of("14:30+02:00"), &time));
	assert_int_equal(time_of_day_place(&time, &outline->clock, 0, outline->last_ns), 10100 * NS_PER_MS);
	score_close(score);
	close(fd);
}

enum { MANY_NAMES = NAME_TABLE_MAX + 500, MANY_BLOCKS = 3 };

/* Each block names the cogs in another order. The steps in time take from one byte to six, in both ways. */
static struct events tick_at(int index, char name[16])
{
	const int cog = (index + index / MANY_NAMES * 1000) % MANY_NAMES;

	snprintf(name, 16, "t%04d", cog);
	return (struct events){ .type = { name, 3 },
		                .source = { name + 3, 1 },
		                .detail = { name + 4, 1 },
		                .start_ns = index + (index % 3 ? 0 : INT64_C(1) << (14 + index / 3 % 24)) +
		                            index * INT64_C(16383),
		                .count = 1,
		                .mean = (float)index / 16384,
		                .peak = (float)index / 16384 };
}

static void ticks_keep_their_names_and_times_past_the_names_that_have_numbers(void **state)
{
	static struct recording_encoder encoder;
	static uint8_t chunk[RECORDING_CHUNK_MAX];
	static char numbered[1 + NAME_TABLE_MAX][16];
	const int fd = memfd_create("many", 0);
	struct score *score;
	struct events events;
	char name[16];
	int n_events = 0, n_numbered = 0;

	(void)state;
	recording_header(chunk);
	assert_int_equal(write(fd, chunk, RECORDING_HEADER_SIZE), RECORDING_HEADER_SIZE);
	for (int block = 0; block < MANY_BLOCKS; block++) {
		for (int i = 0; i < MANY_NAMES; i++) {
			events = tick_at(block * MANY_NAMES + i, name);
			recording_encoder_add(&encoder, &events);
		}

		const size_t size = recording_chunk(chunk, (uint32_t)block, encoder.bytes, encoder.size);

		assert_int_equal(write(fd, chunk, size), size);
		recording_encoder_clear(&encoder);
	}
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(score_open(&score, fd, "many", &problem), 0);
	for (; score_next(score, &events, &problem) > 0; n_events++) {
		const struct events expected = tick_at((int)(events.mean * 16384), name);

		assert_int_equal(events.start_ns, expected.start_ns);
		assert_true(text_equal(events.type, expected.type) &&
		            text_equal(events.source, expected.source));
		assert_true(text_equal(events.detail, expected.detail));
		if (!events.name_number)
			continue;
		if (!*numbered[events.name_number])
			memcpy(numbered[events.name_number], name, sizeof(name));
		assert_string_equal(numbered[events.name_number], name);
		n_numbered++;
	}
	assert_int_equal(n_events, MANY_BLOCKS * MANY_NAMES);
	assert_int_equal(n_numbered, MANY_BLOCKS * NAME_TABLE_MAX);
	score_close(score);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_time_of_day_follows_a_step_of_the_clock),
		cmocka_unit_test(every_event_comes_back_in_order_of_time_and_again_after_a_rewind),
		cmocka_unit_test(ticks_keep_their_names_and_times_past_the_names_that_have_numbers),
		cmocka_unit_test(a_cut_at_any_byte_costs_one_block_and_is_told),
		cmocka_unit_test(damage_at_any_byte_costs_one_block_and_is_told),
		cmocka_unit_test(any_name_is_safe_in_a_cell_and_reads_back),
	};

	return cmocka_run_group_tests(tests, record, NULL);
}
