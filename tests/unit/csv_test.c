#include "unit.h"

#include "base/clock.h"
#include "base/random.h"
#include "score/csv/cells.h"
#include "score/csv/timestamp.h"
#include "score/score.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HEADER "time,type,quality\n"
#define RUN_HEADER "time,type,quality,source,count,span,peak,note\n"

static struct problem problem;

/* NULL if it is refused. */
static struct score *open_bytes(const char *bytes, size_t size)
{
	const int fd = memfd_create("csv", 0);
	struct score *score = NULL;

	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	score_open(&score, fd, "a.csv", &problem);
	close(fd);
	return score;
}

/* Each event as "NS TYPE@SOURCE QUALITY;", with the rest of a run before the semicolon; or the refusal. */
static const char *read_bytes(const char *bytes, size_t size)
{
	static char listing[1024];
	struct score *score = open_bytes(bytes, size);
	struct events e;

	if (!score)
		return problem.text;

	FILE *out = fmemopen(listing, sizeof(listing), "w+");

	while (score_next(score, &e, &problem) > 0) {
		fprintf(out, "%" PRId64 " %.*s@%.*s %g", e.start_ns, (int)e.type.length, e.type.bytes,
		        (int)e.source.length, e.source.bytes, e.mean);
		if (e.count != 1)
			fprintf(out, " x%" PRIu64 " %u %g %.*s", e.count, e.span_ns, e.peak,
			        (int)e.note.length, e.note.bytes);
		if (e.unit || e.detail.length)
			fprintf(out, " [%d %.*s]", e.unit, (int)e.detail.length, e.detail.bytes);
		fputc(';', out);
	}
	fclose(out);
	score_close(score);
	return listing;
}

static const char *read_string(const char *string)
{
	return read_bytes(string, strlen(string));
}

static void files_as_people_save_them_read_like_a_clean_one(void **state)
{
	static const char *const files[] = {
		HEADER "0,a,0.25\n1.5,b,1\n",
		"0,a,0.25\n1.5,b,1",
		"\xef\xbb\xbftime,type,quality\r\n0,a,0.25\r\n1.5,b,1\r\n",
		"time,type,quality\r0,a,0.25\r1.5,b,1\r",
		"time;type;quality\n0;a;0,25\n1,500;b;1\n",
		"sep=;\n0;a;0,25\n1,5;b;1\n",
		"time\ttype\tquality\n0\ta\t0.25\n1.5\tb\t1\n",
		"Quality , TYPE,Extra,Time\n0.25, a ,\"x,\"\"y\"\"\nz\",0\n1,b,,1.5\n",
		"Night run, 3 May\n\n" HEADER ",,\n0,a,0.25\n\n# a, b, c\n#1,c,1\n#\n1.5,b,1,,\n\n",
		HEADER "1.5,b,1\n" HEADER "0,a,0.25\n",
		HEADER "\"0\",\"a\",\"0,25\"\n15e-1,b,100%\n",
		"Time (ms),event,quality\n0,a,.25\n1500,b,1\n",
		HEADER "1700000001.75,b,1\n1700000000.25,a,0.25\n",
		HEADER "1700000000250,a,0.25\n1700000001750,b,1\n",
		HEADER "1700000000000000001,a,0.25\n1700000001500000001,b,1\n",
		HEADER "2024-02-29T23:59:59Z,a,0.25\n2024-03-01T02:00:00.5+02:00,b,1\n",
		HEADER "2023-12-31 23:59:59.5,a,0.25\n2024-01-01 00:00:01,b,1\n",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(files); i++)
		assert_string_equal(read_string(files[i]), "0 a@ 0.25;1500000000 b@ 1;");
}

static void utf16_reads_in_either_order_with_or_without_a_mark(void **state)
{
	static const char narrow[] = "time\ttype\tquality\r\n2\tk\xf6ln\t1\r\n";

	(void)state;
	for (size_t low = 0; low < 2; low++) {
		char wide[2 * sizeof(narrow)] = "";

		wide[low] = '\xff';
		wide[!low] = '\xfe';
		for (size_t i = 0; narrow[i]; i++)
			wide[2 + 2 * i + low] = narrow[i];
		assert_string_equal(read_bytes(wide, sizeof(wide)), "2000000000 köln@ 1;");
		assert_string_equal(read_bytes(wide + 2, sizeof(wide) - 2), "2000000000 köln@ 1;");
		assert_non_null(strstr(read_bytes(wide, sizeof(wide) - 1), "starts like UTF-16"));
	}
	/* As in a preset, only the first character need be ASCII. */
	assert_string_equal(read_bytes((const char *)u"#\u65e5\n2,a,1", 16), "2000000000 a@ 1;");
}

static void small_times_count_from_zero_and_epoch_times_from_the_first(void **state)
{
	(void)state;
	assert_string_equal(read_string("999999999,a,1"), "999999999000000000 a@ 1;");
	assert_string_equal(read_string("1000000000,a,1"), "0 a@ 1;");
}

static void units_and_details_follow_their_rows_through_the_sorter(void **state)
{
	(void)state;
	assert_string_equal(read_string("time,type,quality,Detail,unit\n3,a,0.5,/x,Seconds\n2,a,4 KiB,,\n"
	                                "1,a,10s,'=y,duration\n0,a,50%,,share\n4,a,0.5,z,kg\n5,a,1us,,\n"),
	                    "0 a@ 0.5 [3 ];1000000000 a@ 1 [1 =y];2000000000 a@ 0.5 [2 ];"
	                    "3000000000 a@ 0.5 [1 /x];4000000000 a@ 0.5 [0 z];5000000000 a@ 0 [1 ];");
	assert_non_null(strstr(read_string("time,type,quality,unit\n0,a,3ms,bytes\n"),
	                       "a.csv:2: the quality is a duration"));
	assert_non_null(strstr(read_string(HEADER "0,a,3kg\n"), "such as 325ms"));
	assert_non_null(strstr(read_string(HEADER "0,a,-3ms\n"), "such as 325ms"));
	assert_non_null(strstr(read_string(HEADER "0,a,\"1,024 B\"\n"), "thousands"));
}

static int64_t time_of_day_of(const char *string)
{
	struct score *score = open_bytes(string, strlen(string));
	const struct score_outline *outline = score_outline(score);
	const int64_t ns = outline->has_time_of_day ? outline->time_of_day_ns : -1;

	score_close(score);
	return ns;
}

static void dates_and_epoch_times_give_the_time_of_day(void **state)
{
	(void)state;
	setenv("TZ", "CET-1", 1);
	assert_int_equal(time_of_day_of(HEADER "5,a,0\n"), -1);
	assert_int_equal(time_of_day_of(HEADER "1700000001,a,0\n1700000000,a,0\n"), 1700000000 * NS_PER_S);
	assert_int_equal(time_of_day_of(HEADER "2023-11-14T22:13:20Z,a,0\n"), 1700000000 * NS_PER_S);
	assert_int_equal(time_of_day_of(HEADER "2023-11-14 23:13:20,a,0\n"), 1700000000 * NS_PER_S);
}

static void run_columns_are_each_optional(void **state)
{
	(void)state;
	assert_string_equal(read_string(RUN_HEADER "0,a,0.5,web,40,0.005,0.75,\"GET /a,b\"\n"
	                                           "0,b,0.5,,2\n0,c,0.5,,,,,\n0,nothing,0.5,,0,1,,\n"
	                                           "0,d,0.5,,9223372036854775808\n0,e,0.5,,1e30\n"),
	                    "0 a@web 0.5 x40 5000000 0.75 GET /a,b;0 b@ 0.5 x2 0 0.5 ;0 c@ 0.5;"
	                    "0 d@ 0.5 x9223372036854775808 0 0.5 ;0 e@ 0.5 x18446744073709551615 0 0.5 ;");
}

static void long_run_keeps_its_count_its_pace_and_one_peak(void **state)
{
	static const char file[] = RUN_HEADER "0,a,0.5,,60000,60,1,slowest\n";
	struct score *score = open_bytes(file, strlen(file));
	struct events events = { 0 };
	uint64_t count = 0;
	int n_peaks = 0;

	(void)state;
	while (score_next(score, &events, &problem) > 0) {
		assert_float_equal((float)count, (float)events.start_ns / 1e6f, 10);
		count += events.count;
		n_peaks += events.peak == 1 && events.note.length;
	}
	assert_int_equal(events.start_ns + events.span_ns, 60 * NS_PER_S);
	assert_int_equal(count, 60000);
	assert_int_equal(n_peaks, 1);
	score_close(score);
}

static void refusals_name_the_line_and_the_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "", "a.csv: it is empty" },
		{ "time,type\n0,a\n", "a.csv:1: the header has no \"quality\" column" },
		{ "time,type,quality,Time\n", "a.csv:1: two columns could be \"time\"" },
		{ "0,a,loud\n1,a,1\n", "a.csv:1: expected a header" },
		{ "Title\r\n" HEADER "0,\"a\nb\",1\n\nsoon,a,1\n", "a.csv:6: the time \"soon\" is not" },
		{ HEADER "-1,a,1\n", "a.csv:2: the time \"-1\"" },
		{ HEADER "01/02/2024 10:00,a,1\n", "a.csv:2: the time \"01/02/2024 10:00\"" },
		{ HEADER "2023-02-29,a,1\n", "a.csv:2: the time \"2023-02-29\"" },
		{ HEADER "0,a,1\n1700000000,a,1\n", "a.csv:3: this time is an epoch time" },
		{ HEADER "\"1,234\",a,0.5\n",
		  "a.csv:2: the comma in this time could mark decimals or thousands" },
		{ HEADER "#DIV/0!,a,1\n", "a.csv:2: the time \"#DIV/0!\"" },
		{ "#N/A,a,1\n0,a,1\n", "a.csv:1: expected a header" },
		{ "id,time,type,quality\n#1,0,a,loud\n", "a.csv:2: the quality \"loud\"" },
		{ HEADER "0,,1\n", "a.csv:2: the type is missing" },
		{ HEADER "0,a,NaN\n", "a.csv:2: the quality \"NaN\"" },
		{ HEADER "0,a,\033[2J\n", "a.csv:2: the quality \"\\x1b[2J\"" },
		{ HEADER "0,a,0,5\n", "a.csv:2: 4 cells, but only 3 columns" },
		{ HEADER "0,\"a,1\n1,b,1\n", "a.csv:2: a quote is not closed" },
		{ RUN_HEADER "0,a,1,,1.5\n", "a.csv:2: the count \"1.5\"" },
		{ RUN_HEADER "0,a,1,,1,86401\n", "a.csv:2: the span \"86401\"" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char start[128];

		snprintf(start, strlen(cases[i][1]) + 1, "%s", read_string(cases[i][0]));
		assert_string_equal(start, cases[i][1]);
	}
}

static void limits_hold_to_the_byte(void **state)
{
	static char file[2 * CSV_LINE_MAX];

	(void)state;
	snprintf(file, sizeof(file), "time,type,quality,extra\n0,a,1,%0*d\r\n", CSV_LINE_MAX - 6, 0);
	assert_string_equal(read_string(file), "0 a@ 1;");
	snprintf(file, sizeof(file), "time,type,quality,extra\n0,a,1,%0*d\r\n", CSV_LINE_MAX - 5, 0);
	assert_string_equal(read_string(file), "a.csv:2: the line is longer than 64 KiB");
	snprintf(file, sizeof(file), HEADER "0,%0255d,1\n0,%0256d,1\n", 0, 0);
	assert_string_equal(read_string(file), "a.csv:3: the type is longer than 255 bytes");
}

static void any_date_agrees_with_the_c_library(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int i = 0; i < 20000; i++) {
		const time_t seconds = (time_t)(random_unit(&seed) * 9.2e9);
		struct timestamp time;
		struct tm date;
		char text[32];

		strftime(text, sizeof(text), i % 2 ? "%FT%TZ" : "%Y%m%dT%H%M%S+0000",
		         gmtime_r(&seconds, &date));
		assert_true(timestamp_of_date(text_of(text), &time));
		assert_int_equal(time.ns, seconds * NS_PER_S);
	}
}

/* Row N is at 1001 N ns, and its type holds every character that needs quotes. */
static char *write_random_dialect(uint64_t seed, uint32_t n_rows, size_t *size)
{
	static const char *const line_ends[] = { "\n", "\r\n", "\r", "\n\n" };
	const char separator = ",;\t|"[random_below(&seed, 4)];
	const char mark = ".,"[separator != ',' && random_below(&seed, 2)];
	const char *line_end = line_ends[random_below(&seed, 4)];
	char *bytes;
	FILE *out = open_memstream(&bytes, size);

	fprintf(out, "type%cquality%ctime%s", separator, separator, line_end);
	for (uint32_t i = 0; i < n_rows; i++) {
		const uint32_t row = (uint32_t)((i * UINT64_C(104729)) % n_rows);

		fprintf(out, "%*s\"t,;\t|\"\"\n%u\"%c0%c5%c0%c%09u%s", (int)random_below(&seed, 40), "", row,
		        separator, mark, separator, mark, 1001 * row, line_end);
	}
	fclose(out);
	return bytes;
}

static void any_dialect_reads_the_same_across_many_windows(void **state)
{
	enum { N_ROWS = 12000 };

	(void)state;
	for (uint64_t seed = 0; seed < 24; seed++) {
		size_t size;
		char *bytes = write_random_dialect(seed, N_ROWS, &size);
		struct score *score = open_bytes(bytes, size);
		struct events events;
		uint32_t row = 0;

		assert_non_null(score);
		for (char type[32]; score_next(score, &events, &problem) > 0; row++) {
			snprintf(type, sizeof(type), "t,;\t|\"\n%u", row);
			assert_true(text_equal(events.type, text_of(type)) && events.mean == 0.5f);
			assert_int_equal(events.start_ns, 1001 * row);
		}
		assert_int_equal(row, N_ROWS);
		score_close(score);
		free(bytes);
	}
}

static char *write_rows(uint64_t seed, const char *indent, size_t *size)
{
	static const char *const ends[] = { "\n", "\r\n", "\r" };
	static const char *const last_rows[] = { "9,a,1", "9,a,x", "1700000000,a,1", "9,a,1,b,c",
		                                 "\"1,234\",a,1" };
	const char *end = ends[seed % COUNT_OF(ends)];
	const char *last_row = last_rows[seed % COUNT_OF(last_rows)];
	char *bytes;
	FILE *out = open_memstream(&bytes, size);

	for (int row = 0; row < 30000; row++) {
		const uint32_t a = random_below(&seed, 100000), b = random_below(&seed, 1002);

		if (row % 7000 == 0)
			fprintf(out, "time,%s%s",
			        row / 7000 % 2 ? "source,quality,type" : "type,quality,source", end);
		fprintf(out, "%s%u.%u,n%u,%.3f,m%u%s", indent, a / 100, a, a % 17, b / 1000.0, b, end);
	}
	fprintf(out, "%s%s%s", indent, last_row, end);
	fclose(out);
	return bytes;
}

static void indented_rows_read_and_fail_as_others_do_across_many_windows(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 15; seed++) {
		struct score *score[2];
		struct problem refusal[2];
		struct events a, b;

		for (int i = 0; i < 2; i++) {
			size_t size;
			char *bytes = write_rows(seed, i ? " " : "", &size);

			score[i] = open_bytes(bytes, size);
			refusal[i] = problem;
			free(bytes);
		}
		assert_int_equal(!score[0], seed % 5 != 0);
		assert_int_equal(!score[1], !score[0]);
		if (!score[0]) {
			assert_string_equal(refusal[0].text, refusal[1].text);
			assert_non_null(strstr(refusal[0].text, "a.csv:30006: "));
			continue;
		}
		assert_string_equal(score_outline(score[0])->bounds, score_outline(score[1])->bounds);
		assert_string_equal(score_outline(score[0])->warning.text,
		                    score_outline(score[1])->warning.text);
		while (score_next(score[0], &a, &problem) > 0) {
			assert_int_equal(score_next(score[1], &b, &problem), 1);
			assert_true(a.start_ns == b.start_ns && a.mean == b.mean && a.count == b.count);
			assert_true(text_equal(a.type, b.type) && text_equal(a.source, b.source));
		}
		assert_int_equal(score_next(score[1], &b, &problem), 0);
		score_close(score[0]);
		score_close(score[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_as_people_save_them_read_like_a_clean_one),
		cmocka_unit_test(utf16_reads_in_either_order_with_or_without_a_mark),
		cmocka_unit_test(small_times_count_from_zero_and_epoch_times_from_the_first),
		cmocka_unit_test(units_and_details_follow_their_rows_through_the_sorter),
		cmocka_unit_test(dates_and_epoch_times_give_the_time_of_day),
		cmocka_unit_test(run_columns_are_each_optional),
		cmocka_unit_test(long_run_keeps_its_count_its_pace_and_one_peak),
		cmocka_unit_test(refusals_name_the_line_and_the_cause),
		cmocka_unit_test(limits_hold_to_the_byte),
		cmocka_unit_test(any_date_agrees_with_the_c_library),
		cmocka_unit_test(indented_rows_read_and_fail_as_others_do_across_many_windows),
		cmocka_unit_test(any_dialect_reads_the_same_across_many_windows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
