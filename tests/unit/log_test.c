/* From the bytes of a log to its events. */
#include "probes/log/matches.h"
#include "probes/log/scan.h"
#include "probes/log/stamp.h"

#include "base/random.h"
#include "tests/unit/unit.h"

#define EXPECT(log, events) assert_string_equal(events_of((struct text)TEXT(log), SIZE_MAX), events)
#define TRACEBACK                                                                                            \
	"Traceback (most recent call last):\n"                                                               \
	"  File \"a.py\", line 1, in <module>\n"                                                             \
	"    ERROR = f()\n"                                                                                  \
	"ValueError: no\n"

static struct matches matches;
static char heard[16 * 1024], last_note[256];

static void hear(void *context, struct text type, float quality, struct text note)
{
	const size_t used = strlen(heard);

	(void)context;
	assert_true(quality >= 0 && quality <= 1);
	snprintf(heard + used, sizeof(heard) - used,
	         text_equal(type, text_of("log.line")) ? "%s%.*s" : "%s%.*s %.2f", used ? ", " : "",
	         (int)type.length, type.bytes, (double)quality);
	snprintf(last_note, sizeof(last_note), "%.*s", (int)note.length, note.bytes);
}

static void take_line(struct reader *reader, struct text line)
{
	const struct event_sink event_sink = { hear, NULL };
	struct record record;

	record_read(&record, line, reader);
	record_tell(&record, &event_sink);
	matches_tell(&matches, line, &event_sink);
}

static const char *events_of(struct text log, size_t read_size)
{
	static struct lines lines;
	static struct reader reader;
	struct text line;

	*heard = '\0';
	reader.stack = (struct stack){ 0 };
	for (; log.length; log = scan_from(log, read_size))
		for (struct text bytes = { log.bytes, MIN(log.length, read_size) };
		     lines_next(&lines, &bytes, &line);)
			take_line(&reader, line);
	if (lines_finish(&lines, &line))
		take_line(&reader, line);
	return heard;
}

static void knows_the_levels_of_syslog_and_the_journal(void **state)
{
	(void)state;
	EXPECT("<11>May  1 12:00:00 web app[7]: disk is full", "log.error 0.80");
	EXPECT("<14>1 2024-05-01T12:00:00Z web app 7 - - error: none", "log.info 0.40");
	EXPECT("<7>cache is warm", "log.debug 0.20");
	EXPECT("May  1 12:00:00 web app[7]: no error was found", "log.line");
	EXPECT("May 01 12:00:00 web app[7]: error rate is low", "log.line");
	EXPECT("May 01 12:00:00 web app[7]: WARNING:root:slow", "log.warn 0.60");
	EXPECT("May 01 12:00:00 web dockerd[7]: time=\"x\" level=info msg=\"ERROR: none\"", "log.info 0.40");
	EXPECT("2024-05-01T12:00:00.123456+02:00 web sshd[7]: error: bad key", "log.error 0.80");
	EXPECT("May  1 12:00:00 box daemon.err ntpd[7]: no peer", "log.error 0.80");
	EXPECT("{\"MESSAGE\":\"disk is full\",\"PRIORITY\":\"3\"}", "log.error 0.80");
	EXPECT("{\"PRIORITY\":\"6\",\"MESSAGE\":\"error: none\"}", "log.info 0.40");
	EXPECT("web-1  | 2024-05-01 12:00:00 WARN slow", "log.warn 0.60");
	EXPECT("2024-05-01T12:00:00.1Z stderr F {\"level\":\"error\"}", "log.error 0.80");
	EXPECT("{\"log\":\"\\u001b[31mERROR\\u001b[0m boom\\n\",\"stream\":\"stderr\"}", "log.error 0.80");
	EXPECT("{\"log\":\"{\\\"level\\\":\\\"warn\\\"}\\n\",\"stream\":\"stdout\"}", "log.warn 0.60");
}

static void knows_the_levels_of_fields(void **state)
{
	(void)state;
	EXPECT("ts=2024-05-01T12:00:00Z caller=a.go:1 level=error msg=boom", "log.error 0.80");
	EXPECT("msg=\"say level=error \\\" here\" lvl=info", "log.info 0.40");
	EXPECT("time=2024-05-01T12:00:00Z level=INFO+2 msg=ERROR", "log.info 0.40");
	EXPECT("{\"msg\":\"\\\"level\\\":\\\"error\\\"\",\"data\":{\"level\":\"error\"},\"level\":\"info\"}",
	       "log.info 0.40");
	EXPECT("{ \"severity\": \"ERROR\", \"message\": \"boom\" }", "log.error 0.80");
	EXPECT("{\"level\":60,\"msg\":\"boom\"}", "log.error 1.00");
	EXPECT("{\"priority\":1,\"level\":30}", "log.info 0.40");
	EXPECT("{\"log\":{\"level\":\"warn\"}}", "log.warn 0.60");
	EXPECT("{\"msg\":\"ERROR: none\"}", "log.line");
}

static void knows_the_levels_of_python(void **state)
{
	(void)state;
	EXPECT("ERROR:root:boom", "log.error 0.80");
	EXPECT("INFO:app.error:ERROR was handled", "log.info 0.40");
	EXPECT("2024-05-01 12:00:00,123 - app - CRITICAL - boom", "log.error 1.00");
	EXPECT("2024-05-01 12:00:00,123 app INFO error count is 0", "log.info 0.40");
	EXPECT("2024-05-01 12:00:00.123 | DEBUG    | app:run:7 - x", "log.debug 0.20");
	EXPECT("[2024-05-01 12:00:00,123: WARNING/MainProcess] slow", "log.warn 0.60");
	EXPECT("2024-05-01 12:00:00 [info     ] error count", "log.info 0.40");
}

static void knows_the_levels_of_go(void **state)
{
	(void)state;
	EXPECT("E0501 12:00:00.123456       7 main.go:1] boom", "log.error 0.80");
	EXPECT("I0501 12:00:00.123456       7 main.go:1] ERROR: none", "log.info 0.40");
	EXPECT("2024/05/01 12:00:00 WARN slow a=1", "log.warn 0.60");
	EXPECT("2024/05/01 12:00:00 error count is 0", "log.line");
	EXPECT("2024/05/01 12:00:00 no ERROR was found", "log.line");
	EXPECT("2024-05-01T12:00:00.000Z\terror\tmain.go:1\tboom", "log.error 0.80");
	EXPECT("\033[31mERRO\033[0m[0001] boom", "log.error 0.80");
	EXPECT("12:00PM INF error=none", "log.info 0.40");
}

static void knows_the_levels_of_rust(void **state)
{
	(void)state;
	EXPECT("[2024-05-01T12:00:00Z ERROR app::db] boom", "log.error 0.80");
	EXPECT("\033[2m2024-05-01T12:00:00.1Z\033[0m \033[32m INFO\033[0m app::error: error: none",
	       "log.info 0.40");
	EXPECT("2024-05-01T12:00:00.1Z TRACE app: x", "log.trace 0.10");
	EXPECT(" WARN  app > slow", "log.warn 0.60");
}

static void knows_the_levels_of_java(void **state)
{
	(void)state;
	EXPECT("12:00:00.123 [error-handler 1] INFO  com.example.Error - ERROR", "log.info 0.40");
	EXPECT("2024-05-01 12:00:00.123 ERROR 7 --- [main] c.e.App : boom", "log.error 0.80");
	EXPECT("[main] WARN com.example.App - slow", "log.warn 0.60");
	EXPECT("SEVERE: boom", "log.error 0.80");
	EXPECT("[12:00:00] [Server thread/WARN]: slow", "log.warn 0.60");
}

static void knows_the_levels_of_servers_and_others(void **state)
{
	(void)state;
	EXPECT("2024/05/01 12:00:00 [error] 7#7: *1 boom, request: \"GET / HTTP/1.1\", host: \"a\"",
	       "log.error 0.80");
	EXPECT("[Wed May 01 12:00:00.123456 2024] [core:error] [pid 7] boom", "log.error 0.80");
	EXPECT("2024-05-01 12:00:00.123 UTC [7] LOG:  error: none", "log.info 0.40");
	EXPECT("E, [2024-05-01T12:00:00.1 #7] ERROR -- : boom", "log.error 0.80");
	EXPECT("[2024-05-01 12:00:00] production.ERROR: boom", "log.error 0.80");
	EXPECT("2024-05-01 12:00:00.1234|WARN|App|slow", "log.warn 0.60");
	EXPECT("fail: App.Worker[0]", "log.error 0.80");
	EXPECT("main.c:1:2: error: boom", "log.error 0.80");
	EXPECT("Finished without error", "log.line");
	EXPECT("There was no ERROR here", "log.line");
	EXPECT("pid=7 WARN slow", "log.warn 0.60");
	EXPECT("errors: 0", "log.line");
}

static void requests_have_their_status_and_their_duration_or_size(void **state)
{
	(void)state;
	EXPECT("10.0.0.1 - - [01/May/2024:12:00:00 +0000] \"GET /error HTTP/1.1\" 200 4096 \"-\" \"curl/8.1 "
	       "ERROR 0.5\"",
	       "http.2xx 0.50");
	EXPECT("10.0.0.1 - - [01/May/2024:12:00:00 +0000] \"GET / HTTP/2.0\" 503 9 \"-\" \"-\" 0.100",
	       "http.5xx 0.71");
	EXPECT("10.0.0.1 - - [01/May/2024:12:00:00 +0000] \"GET /\\\" 500 HTTP/1.1\" 404 - \"-\" \"-\" "
	       "10.0.0.2 rt=1.000",
	       "http.4xx 0.86");
	EXPECT("10.0.0.1 - - [01/May/2024:12:00:00 +0000] \"\\x16\\x03\" 400 0", "http.4xx 0.00");
	EXPECT("::1 - ERROR [01/May/2024:12:00:00 +0000] \"GET / HTTP/1.1\" 304 64", "http.3xx 0.25");
	EXPECT("INFO:     127.0.0.1:1 - \"GET / HTTP/1.1\" 201 Created", "http.2xx 0.00, log.info 0.40");
	EXPECT("{\"request\":{\"method\":\"GET\",\"uri\":\"/\"},\"duration\":0.001,\"status\":502}",
	       "http.5xx 0.43");
	EXPECT("method=GET path=/ status=101 duration=10ms", "http.1xx 0.57");
	EXPECT("{\"job\":\"a\",\"status\":500}", "log.line");
	EXPECT("said \"hello\" 200 times", "log.line");
}

static void a_python_traceback_is_one_event(void **state)
{
	(void)state;
	EXPECT(TRACEBACK TRACEBACK "done\n", "log.error 0.80, log.error 0.80, log.line");
	EXPECT("ERROR:a:b\n" TRACEBACK "INFO:a:b\n", "log.error 0.80, log.info 0.40");
	EXPECT("INFO:a:b\n" TRACEBACK, "log.info 0.40, log.error 0.80");
	EXPECT(TRACEBACK
	       "\nDuring handling of the above exception, another exception occurred:\n\n" TRACEBACK,
	       "log.error 0.80");
	EXPECT("Exception in thread Thread-1:\n" TRACEBACK, "log.error 0.80");
	EXPECT("May 01 12:00:00 web app[7]: Traceback (most recent call last):\n"
	       "May 01 12:00:00 web app[7]:   File \"a.py\", line 1, in <module>\n"
	       "May 01 12:00:00 web app[7]:     ERROR = f()\n"
	       "May 01 12:00:00 web app[7]: ValueError: no\n",
	       "log.error 0.80");
}

static void other_stack_traces_are_one_event(void **state)
{
	(void)state;
	EXPECT("12:00:00.1 [main] ERROR a.B - failed\n"
	       "java.io.IOException: no\n"
	       "\tat a.B.c(B.java:1)\n"
	       "Caused by: a.Oops: no\n"
	       "\tat a.B.d(B.java:2)\n"
	       "\t... 3 more\n"
	       "12:00:00.2 [main] INFO a.B - on\n",
	       "log.error 0.80, log.info 0.40");
	EXPECT("Exception in thread \"main\" java.io.IOException: no\n"
	       "\tat a.B.c(B.java:1)\n"
	       "Caused by: a.Oops: no\n"
	       "\tat a.B.d(B.java:2)\n"
	       "\t... 3 more\n",
	       "log.error 0.80");
	EXPECT("May 01, 2024 1:00:00 PM a.B run\n"
	       "SEVERE: failed\n"
	       "java.io.IOException: no\n"
	       "\tat a.B.c(B.java:1)\n"
	       "Caused by: a.Oops: no\n"
	       "\tat a.B.d(B.java:2)\n"
	       "\t... 3 more\n",
	       "log.error 0.80");
	EXPECT("a.BadException: first\n"
	       "second\n"
	       "\tat a.B.c(B.java:1)\n",
	       "log.error 0.80, log.line");
	EXPECT("Error: no\n"
	       "    at f (/a.js:1:2) {\n"
	       "  error: 1\n"
	       "}\n"
	       "\n"
	       "Node.js v20.0.0\n",
	       "log.error 0.80");
	EXPECT("panic: no\n"
	       "\n"
	       "goroutine 1 [running]:\n"
	       "main.f(0x1, 0x2)\n"
	       "\t/a.go:1 +0x1\n"
	       "created by main.g\n"
	       "\t/a.go:2\n"
	       "exit status 2\n"
	       "hello\n",
	       "log.error 1.00, log.line");
	EXPECT("thread 'main' panicked at a.rs:1:2:\n"
	       "error: no\n"
	       "stack backtrace:\n"
	       "   0: a::f\n"
	       "       at a.rs:1:2\n"
	       "note: some are left out\n"
	       " INFO a: on\n",
	       "log.error 1.00, log.info 0.40");
	EXPECT("Error: a\n"
	       "Error: b\n"
	       "  \n"
	       "\n",
	       "log.error 0.80, log.error 0.80");
}

static void saved_files_read_like_clean_ones(void **state)
{
	(void)state;
	EXPECT("\xef\xbb\xbfWARN a\r\n\r\n\0\0\0INFO\r\n", "log.warn 0.60, log.info 0.40");
	EXPECT("\xff\xfeW\0A\0R\0N\0\r\0\n\0", "log.warn 0.60");
}

static void an_endless_line_is_one_event(void **state)
{
	static char log[3 * LINES_SIZE_MAX];

	(void)state;
	snprintf(log, sizeof(log), "WARN %*s\nINFO b", 2 * LINES_SIZE_MAX, "ERROR");
	assert_string_equal(events_of(text_of(log), 1000), "log.warn 0.60, log.info 0.40");
}

static void a_line_is_cut_at_64_kib(void **state)
{
	static char log[65538];
	static struct lines cutter;

	(void)state;
	for (size_t length = 65535; length <= 65537; length++) {
		struct text bytes = { memset(log, 'x', length), length + 1 };
		struct text line;

		log[length] = '\n';
		assert_true(lines_next(&cutter, &bytes, &line));
		assert_int_equal(line.length, MIN(length, 65536));
		assert_int_equal(bytes.length, 0);
	}
}

static void a_note_gives_the_true_figure(void **state)
{
	(void)state;
	EXPECT("\"GET /a HTTP/1.1\" 503 9 0.012", "http.5xx 0.58");
	assert_string_equal(last_note, "GET /a HTTP/1.1, 503, 0.012 s");
}

static const char *matched(const char *rule, const char *line)
{
	struct problem problem;

	assert_int_equal(matches_add(&matches, rule, &problem), 0);
	events_of(text_of(line), SIZE_MAX);
	matches_clear(&matches);
	return heard;
}

static void a_captured_number_sets_quality_by_its_unit(void **state)
{
	static const char *const cases[][3] = {
		{ "a=b=c", "b=c", "log.line, a 0.50" },
		{ "a=b=c", "b=d", "log.line" },
		{ "a=took (\\d+)", "\xff took 100", "log.line, a 0.71" },
		{ "a=took ([\\d,]+)", "took 1,000 µs", "log.line, a 0.43" },
		{ "a=(GET|PUT) (\\S+)", "PUT 0m1.0s", "log.line, a 0.86" },
		{ "a=(\\d+) (?<s>\\d+)", "7 10", "log.line, a 1.00" },
		{ "a==(\\d+)", "sent_bytes=64 s=1", "log.line, a 0.25" },
		{ "a=(?<quality>[\\d.]+)", "0.3", "log.line, a 0.30" },
		{ "a=(\\d+)%", "90%", "log.line, a 0.90" },
		{ "a=^(b+)+$", "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbc",
		  "log.line" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(matched(cases[i][0], cases[i][1]), cases[i][2]);
}

static void timestamps_of_each_format_agree(void **state)
{
	static const struct calendar calendar = { 2024, 3600 };
	static const struct {
		const char *line;
		int64_t us, step_us; /* after 2024-05-01T12:00:00Z */
	} cases[] = {
		{ "2024-05-01T12:00:00.123456789Z a", 123456, 1 },
		{ "2024-05-01T09:30:01-02:30", 1000000, 1000000 },
		{ "2024-05-01 13:00:00,250 INFO", 250000, 1000 },
		{ "2024/05/01 13:00:00 a", 0, 1000000 },
		{ "2024-05-01 13:00:00 -12 degrees", 0, 1000000 },
		{ "2024-05-01 13:00:00 +5000 rows", 0, 1000000 },
		{ "<14>May  1 13:00:00 web", 0, 1000000 },
		{ "May 01, 2024 1:00:00 PM a.B c", 0, 1000000 },
		{ "2001:db8::10:20:30:1 - - [01/May/2024:14:00:00 +0200] ", 0, 1000000 },
		{ "[Wed May 01 13:00:00.5 2024] ", 500000, 100000 },
		{ "I0501 13:00:00.000007 1 a.go:1]", 7, 1 },
		{ "1714564800.25", 250000, 10000 },
		{ "1714564800250", 250000, 1000 },
		{ "1714564800000007999", 7, 1 },
	};
	struct stamp stamp;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(stamp_find(&stamp, text_of(cases[i].line), &calendar));
		assert_int_equal(stamp.us - INT64_C(1714564800000000), cases[i].us);
		assert_int_equal(stamp.step_us, cases[i].step_us);
	}
	assert_false(stamp_find(&stamp, text_of("the job took 01:02:03"), &calendar));
}

static void append_words(char *out, size_t size, uint64_t *random, const char *const *words, uint32_t n_words)
{
	for (uint32_t n = random_below(random, 12); n; n--)
		snprintf(out + strlen(out), size - strlen(out), "%s", words[random_below(random, n_words)]);
}

static void no_message_changes_the_level(void **state)
{
	static const char *const headers[] = { "INFO:a:",
		                               "2024-05-01 12:00:00,1 - a - INFO - ",
		                               "<14>a: ",
		                               "[2024-05-01T12:00:00Z INFO a] ",
		                               "I0501 12:00:00.1 7 a.go:1] ",
		                               "level=info msg=\"",
		                               "{\"level\":30,\"msg\":\"" };
	static const char *const words[] = { "error", "ERROR",       " ",    ": ",      "[",
		                             "]",     "level=error", "\xff", "\033[1m", "|" };
	uint64_t random = 1;

	(void)state;
	for (int i = 0; i < 20000; i++) {
		char line[256];

		snprintf(line, sizeof(line), "%s", headers[random_below(&random, COUNT_OF(headers))]);
		append_words(line, sizeof(line), &random, words, COUNT_OF(words));
		if (strcmp(events_of(text_of(line), SIZE_MAX), "log.info 0.40") != 0)
			fail_msg("%s gave %s", line, heard);
	}
}

static void the_size_of_reads_changes_nothing(void **state)
{
	static const char *const words[] = {
		"ERROR a",     "INFO", "\n",         "\r\n", (TRACEBACK),
		"\033[3",      "1m",   "\xc3",       " ",    "\"GET / HTTP/1.1\" 200 7",
		"{\"log\":\"", "\\",   "\tat a.B(c)"
	};
	static char whole[sizeof(heard)];
	uint64_t random = 2;

	(void)state;
	for (int i = 0; i < 5000; i++) {
		char log[2048] = "";

		append_words(log, sizeof(log), &random, words, COUNT_OF(words));
		snprintf(whole, sizeof(whole), "%s", events_of(text_of(log), SIZE_MAX));
		assert_string_equal(events_of(text_of(log), 1 + random_below(&random, 9)), whole);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(knows_the_levels_of_syslog_and_the_journal),
		cmocka_unit_test(knows_the_levels_of_fields),
		cmocka_unit_test(knows_the_levels_of_python),
		cmocka_unit_test(knows_the_levels_of_go),
		cmocka_unit_test(knows_the_levels_of_rust),
		cmocka_unit_test(knows_the_levels_of_java),
		cmocka_unit_test(knows_the_levels_of_servers_and_others),
		cmocka_unit_test(requests_have_their_status_and_their_duration_or_size),
		cmocka_unit_test(a_python_traceback_is_one_event),
		cmocka_unit_test(other_stack_traces_are_one_event),
		cmocka_unit_test(saved_files_read_like_clean_ones),
		cmocka_unit_test(an_endless_line_is_one_event),
		cmocka_unit_test(a_line_is_cut_at_64_kib),
		cmocka_unit_test(a_note_gives_the_true_figure),
		cmocka_unit_test(a_captured_number_sets_quality_by_its_unit),
		cmocka_unit_test(timestamps_of_each_format_agree),
		cmocka_unit_test(no_message_changes_the_level),
		cmocka_unit_test(the_size_of_reads_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
