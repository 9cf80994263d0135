/* From the bytes of a log to its events. */
#include "probes/log/matches.h"
#include "probes/log/scan.h"
#include "probes/log/stamp.h"
#include "probes/log/type_units.h"

#include "base/random.h"
#include "tests/unit/unit.h"

#include <errno.h>

#define EXPECT(log, events) assert_string_equal(events_of((struct text)TEXT(log), SIZE_MAX), events)
#define TRACEBACK                                                                                            \
	"Traceback (most recent call last):\n"                                                               \
	"  File \"a.py\", line 1, in <module>\n"                                                             \
	"    ERROR = f()\n"                                                                                  \
	"ValueError: no\n"

static struct matches matches;
static struct duration_rules rules;
static char heard[16 * 1024], request_note[256], last_detail[DETAIL_MAX + 1];
static struct type_units *units; /* or NULL */
static enum unit last_unit;

static void hear(void *context, struct single_event *event)
{
	if (units)
		type_units_apply(units, event);

	const struct text type = event->type, note = event->note;
	const float quality = event->quality;
	const size_t used = strlen(heard);

	(void)context;
	assert_true(quality >= 0 && quality <= 1);
	snprintf(heard + used, sizeof(heard) - used,
	         text_equal(type, text_of("log.line")) ? "%s%.*s" : "%s%.*s %.2f", used ? ", " : "",
	         (int)type.length, type.bytes, (double)quality);
	last_detail[text_copy(last_detail, event->detail).length] = '\0';
	last_unit = event->unit;
	if (text_starts(type, "http."))
		snprintf(request_note, sizeof(request_note), "%.*s", (int)note.length, note.bytes);
}

static void take_line(struct reader *reader, struct text line)
{
	const struct event_sink event_sink = { hear, NULL };
	struct record record;

	record_read(&record, line, reader, &rules);
	record_tell(&record, &event_sink);
	matches_tell(&matches, line, &rules, &event_sink);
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
	EXPECT("<14>1 2024-05-01T12:00:00Z web app 7 - - no error", "log.info 0.40");
	EXPECT("<7>cache is warm", "log.debug 0.20");
	EXPECT("May  1 12:00:00 web app[7]: no error was found", "log.line");
	EXPECT("May 01 12:00:00 web app[7]: error rate is low", "log.line");
	EXPECT("May 01 12:00:00 web app[7]: WARNING:root:slow", "log.warn 0.60");
	EXPECT("May 01 12:00:00 web dockerd[7]: time=\"x\" level=info msg=\"ERROR: none\"", "log.info 0.40");
	EXPECT("2024-05-01T12:00:00.123456+02:00 web sshd[7]: error: bad key", "log.error 0.80");
	EXPECT("May  1 12:00:00 box daemon.err ntpd[7]: no peer", "log.error 0.80");
	EXPECT("{\"MESSAGE\":\"disk is full\",\"PRIORITY\":\"3\"}", "log.error 0.80");
	EXPECT("{\"PRIORITY\":\"6\",\"MESSAGE\":\"error: no disk\"}", "log.error 0.80");
	EXPECT("web-1  | 2024-05-01 12:00:00 WARN slow", "log.warn 0.60");
	EXPECT("2024-05-01T12:00:00.1Z stderr F {\"level\":\"error\"}", "log.error 0.80");
	EXPECT("{\"log\":\"\\u001b[31mERROR\\u001b[0m boom\\n\",\"stream\":\"stderr\"}", "log.error 0.80");
	EXPECT("{\"log\":\"{\\\"level\\\":\\\"warn\\\"}\\n\",\"stream\":\"stdout\"}", "log.warn 0.60");
}

static void no_prefix_hides_the_level_of_a_line(void **state)
{
	static const char *const prefixes[] = {
		"<30>",
		"<30>Jun  3 08:15:00 box shop[41]: ",
		"Jun 03 08:15:00.123456 box shop: ",
		"<30>Jun  3 08:15:00 shop[41]: ",
		"<30>1 2025-06-03T08:15:00Z box shop 41 - [a b=\"c] \\\" d\"][e] ",
		"<30>1 - - - - - - ",
		"Jun  3 08:15:00 box daemon.info shop[41]: ",
		"Tue 2025-06-03 08:15:00 UTC box shop[41]: ",
		"2025-06-03T08:15:00+0200 box shop[41]: ",
		"1748938500.123456 box shop[41]: ",
		"[   12.123456] box shop[41]: ",
		"2025-06-03T08:15:00.123456789Z ",
		"2025-06-03T08:15:00.123456789Z stderr F ",
		"[pod/shop-5d/main] ",
		"shop  | ",
		"shop.1.x7@node2 | ",
	};
	static const char *const lines[][2] = {
		{ "WARNING:root:slow", "log.warn 0.60" },
		{ "{\"level\":20}", "log.debug 0.20" },
		{ "level=error msg=x", "log.error 0.80" },
		{ "F0603 08:15:00.1 7 a.go:1] x", "log.error 1.00" },
		{ "2025-06-03 08:15:00,1 shop ERROR x", "log.error 0.80" },
	};
	uint64_t random = 3;

	(void)state;
	for (int i = 0; i < 20000; i++) {
		const char *const *own = lines[random_below(&random, COUNT_OF(lines))];
		char line[1024] = "";

		for (uint32_t n = random_below(&random, 4); n; n--)
			snprintf(line + strlen(line), sizeof(line) - strlen(line), "%s",
			         prefixes[random_below(&random, COUNT_OF(prefixes))]);
		snprintf(line + strlen(line), sizeof(line) - strlen(line), "%s", own[0]);
		if (strcmp(events_of(text_of(line), SIZE_MAX), own[1]) != 0)
			fail_msg("%s gave %s", line, heard);
	}
}

static void wrapped_lines_keep_their_level_and_their_traces(void **state)
{
	(void)state;
	EXPECT("{\"PRIORITY\":\"3\",\"MESSAGE\":\"INFO:a:on\"}", "log.info 0.40");
	EXPECT("{\"PRIORITY\":\"6\",\"MESSAGE\":\"shop | {\\\"level\\\":40}\"}", "log.warn 0.60");
	EXPECT("{\"PRIORITY\":\"6\",\"MESSAGE\":[27,91,49,109,87,65,82,78,32,120]}", "log.warn 0.60");
	EXPECT("{\"PRIORITY\":\"6\",\"MESSAGE\":\"no error\"}", "log.info 0.40");
	EXPECT("2025-06-03T08:15:00.1Z a.BadException: no\n"
	       "2025-06-03T08:15:00.1Z \tat a.B.c(B.java:1)\n"
	       "2025-06-03T08:15:00.1Z\n"
	       "2025-06-03T08:15:00.1Z Caused by: a.Oops: no\n",
	       "log.error 0.80");
}

static void knows_the_levels_of_logcat(void **state)
{
	(void)state;
	EXPECT("06-03 08:15:00.123  411  430 W Wifi Hal: weak", "log.warn 0.60");
	EXPECT("2025-06-03 08:15:00.123 1000 411 430 I Shop    : error: none", "log.info 0.40");
	EXPECT("06-03 08:15:00.123 F/libc    (  411): abort", "log.error 1.00");
	EXPECT("V/Shop( 411): x", "log.trace 0.10");
	EXPECT("I/O wait: none", "log.line");
	EXPECT("E/Shop( 411): failed\nE/Shop( 411): a.BadException: no\nE/Shop( 411): \tat a.B.c(B.java:1)\n",
	       "log.error 0.80");
}

static void knows_the_levels_of_databases(void **state)
{
	(void)state;
	EXPECT("[2025-06-03T08:15:00,1][WARN ][o.e.c.Watch] [a] x", "log.warn 0.60");
	EXPECT("[2025-06-03 08:15:00.1][shop][debug] x", "log.debug 0.20");
	EXPECT("{\"error_severity\":\"LOG\"}", "log.info 0.40");
	EXPECT("{\"t\":{\"$date\":\"2025-06-03T08:15:00Z\"},\"s\":\"D2\"}", "log.debug 0.20");
	EXPECT("{\"s\":\"E\"}", "log.line");
	EXPECT("2025-06-03T08:15:00Z 0 [System] [MY-010931] [Server] ready", "log.info 0.40");
	EXPECT("2025-06-03 08:15:00 UTC:10.1.1.1(5):a@b:[41]:LOG:  x", "log.info 0.40");
	EXPECT("2025-06-03 08:15:00.1 UTC [41] a@b ERROR:  duplicate key\n"
	       "2025-06-03 08:15:00.1 UTC [41] a@b DETAIL:  Key (id)=(1) already exists.\n"
	       "2025-06-03 08:15:00.1 UTC [41] a@b STATEMENT:  INSERT INTO t\n"
	       "\tVALUES (1)\n"
	       "2025-06-03 08:15:00.2 UTC [41] a@b LOG:  on\n",
	       "log.error 0.80, log.info 0.40");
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

static const char *request_in(const char *line)
{
	*request_note = '\0';
	events_of(text_of(line), SIZE_MAX);
	return request_note;
}

static void a_note_gives_the_true_figure(void **state)
{
	(void)state;
	EXPECT("\"GET /a HTTP/1.1\" 503 9 0.012", "http.5xx 0.58");
	assert_string_equal(request_note, "GET /a HTTP/1.1, 503, 0.012 s");
}

static const char *const requests[][2] = {
	{ "10.1.1.1 - - [03/Jun/2025:08:15:00 +0000] \"GET /x HTTP/1.1\" 200 64 \"-\" \"a 9ms\" "
	  "\"0.020\"",
	  "GET /x HTTP/1.1, 200, 0.020 s" },
	{ "10.1.1.1 - - [03/Jun/2025:08:15:00 +0000] \"GET /x HTTP/1.1\" 200 64 \"-\" \"-\" 2.75 "
	  "rt=\"0.020\" urt=0.019",
	  "GET /x HTTP/1.1, 200, 0.020 s" },
	{ "10.1.1.1 - - [03/Jun/2025:08:15:00 +0000] \"GET /x HTTP/1.1\" 200 64 \"-\" \"-\" 81 "
	  "0.020 [shop-80] [] 10.2.2.2:80 64 0.019 200 f00",
	  "GET /x HTTP/1.1, 200, 0.020 s" },
	{ "10.1.1.1 - - [03/Jun/2025:08:15:00 +0000] \"GET /x HTTP/1.1\" 200 64 \"-\" \"-\" 17 "
	  "\"shop@docker\" \"http://10.2.2.2:80\" 20ms",
	  "GET /x HTTP/1.1, 200, 20 ms" },
	{ "10.1.1.1 - - [03/Jun/2025:08:15:00 +0000] \"GET /x HTTP/1.1\" 200 64 \"-\" \"-\" 20417",
	  "GET /x HTTP/1.1, 200, 64 bytes" },
	{ "[2025-06-03T08:15:00Z] \"GET /x HTTP/2\" 503 UF 0 91 20 - \"-\" \"curl/8.5\"",
	  "GET /x HTTP/2, 503, 20 ms" },
	{ "[2025-06-03T08:15:00Z] \"GET /x HTTP/2\" 200 - via_upstream - \"-\" 7 91 20 19 \"-\"",
	  "GET /x HTTP/2, 200, 20 ms" },
	{ "10.1.1.1:5 [03/Jun/2025:08:15:00.100] www~ shop/a 1/0/-1/-1/+20 504 9 - - sC-- "
	  "1/1/0/0/3 0/0 {a|b} \"PUT /x HTTP/1.1\"",
	  "PUT /x HTTP/1.1, 504, 20 ms" },
	{ "h2 2025-06-03T08:15:00Z app/a/1 10.1.1.1:5 10.2.2.2:80 0.001 0.020 0.000 502 200 7 64 "
	  "\"GET /x HTTP/2.0\" \"-\"",
	  "GET /x HTTP/2.0, 502, 0.020 s" },
	{ "2025/06/03 08:15:00 \"GET /x HTTP/1.1\" from 10.1.1.1:5 - 200 64B in 20.5µs",
	  "GET /x HTTP/1.1, 200, 20.5 µs" },
	{ "[GIN] 2025/06/03 - 08:15:00 | 500 |  1m2s |  ::1 | PUT \"/x\"", "PUT \"/x\", 500, 1m2 s" },
	{ "POST /x 201 64 - 20.100 ms", "POST /x, 201, 20.100 ms" },
	{ "[08:15:00 INF] HTTP GET /x responded 404 in 20.5 ms", "GET /x, 404, 20.5 ms" },
	{ "I, [2025-06-03T08:15:00.1 #7]  INFO -- : Completed 404 Not Found in 20ms (Views: "
	  "3.0ms)",
	  "404, 20 ms" },
	{ "I, [2025-06-03T08:15:00.1 #7]  INFO -- : path=/x controller=A action=b status=200 "
	  "duration=20.50",
	  "/x, 200, 20.50 ms" },
	{ "2025-06-03T08:15:00Z heroku[router]: at=info method=GET path=\"/x\" connect=1ms "
	  "service=20ms status=200",
	  "/x, 200, 20 ms" },
	{ "2025/06/03 08:15:00 INFO done method=GET path=/x status=200 elapsed=20.5ms", "/x, 200, 20.5 ms" },
	{ "{\"time\":\"2025-06-03T08:15:00Z\",\"level\":\"INFO\",\"msg\":\"done\","
	  "\"path\":\"/x\",\"status\":200,\"duration\":20500}",
	  "/x, 200, 20500 ns" },
	{ "{\"time\":\"2025-06-03T08:15:00Z\",\"level\":\"INFO\",\"msg\":\"done\","
	  "\"path\":\"/x\",\"status\":200,\"duration\":20}",
	  "/x, 200, 20 ms" },
	{ "{\"level\":\"info\",\"path\":\"/x\",\"status\":200,\"duration\":20.5,"
	  "\"time\":\"2025-06-03T08:15:00Z\",\"message\":\"done\"}",
	  "/x, 200, 20.5 ms" },
	{ "{\"level\":\"info\",\"ts\":1748938500.1,\"msg\":\"done\",\"path\":\"/x\","
	  "\"status\":200,\"latency\":0.02}",
	  "/x, 200, 0.02 s" },
	{ "2025-06-03T08:15:00Z\tINFO\tdone\t{\"path\": \"/x\", \"status\": 200, \"latency\": "
	  "\"20ms\"}",
	  "/x, 200, 20 ms" },
	{ "{\"logger\":\"http.log.access\",\"request\":{\"uri\":\"/"
	  "x\"},\"duration\":2,\"status\":200}",
	  "/x, 200, 2 s" },
	{ "{\"Duration\":20500,\"DownstreamStatus\":502,\"OriginDuration\":9,\"RequestPath\":\"/x\"}",
	  "/x, 502, 20500 ns" },
	{ "{\"uri\":\"/x\",\"status\":200,\"latency\":20500,\"latency_human\":\"20.5µs\"}",
	  "/x, 200, 20500 ns" },
	{ "{\"path\":\"/x\",\"response_code\":503,\"response_flags\":\"UF\",\"duration\":20}",
	  "/x, 503, 20 ms" },
	{ "{\"http\":{\"response\":{\"status_code\":404}},\"url\":{\"path\":\"/x\"},"
	  "\"event\":{\"duration\":20500}}",
	  "/x, 404, 20500 ns" },
	{ "{\"http.response.status_code\":404,\"url.path\":\"/x\",\"event.duration\":20500}",
	  "/x, 404, 20500 ns" },
	{ "{\"res\":{\"statusCode\":304},\"responseTime\":20.5}", "304, 20.5 ms" },
	{ "{\"httpRequest\":{\"requestUrl\":\"/x\",\"status\":429,\"latency\":\"2s\"}}", "/x, 429, 2 s" },
	{ "{\"RequestPath\":\"/x\",\"StatusCode\":200,\"Elapsed\":20.5}", "/x, 200, 20.5 ms" },
	{ "{\"db\":{\"duration\":9},\"path\":\"/x\",\"status\":200,\"durationMicros\":20.5}",
	  "/x, 200, 20.5 micros" },
};

static void durations_have_the_unit_of_their_format(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(requests); i++)
		assert_string_equal(request_in(requests[i][0]), requests[i][1]);
}

static void a_number_in_prose_is_no_status(void **state)
{
	(void)state;
	EXPECT("Completed 200 jobs in 3s", "log.line");
	EXPECT("will GET /x 200 times", "log.line");
	EXPECT("{\"job\":\"a\",\"status\":200,\"duration\":3}", "log.line");
}

static void a_rule_names_the_duration_and_its_unit(void **state)
{
	static const char *const cases[][3] = {
		{ "last:us",
		  "10.1.1.1 - - [03/Jun/2025:08:15:00 +0000] \"GET /x HTTP/1.1\" 200 64 \"-\" \"a b\" 20417",
		  "GET /x HTTP/1.1, 200, 20417 us" },
		{ "8:s", "10.1.1.1 - - [03/Jun/2025:08:15:00 +0000] \"GET /x HTTP/1.1\" 200 64 2 \"-\" 7",
		  "GET /x HTTP/1.1, 200, 2 s" },
		{ "9:s", "10.1.1.1 - - [03/Jun/2025:08:15:00 +0000] \"GET /x HTTP/1.1\" 200 64 2",
		  "GET /x HTTP/1.1, 200, 64 bytes" },
		{ "D:us", "10.1.1.1 - - [03/Jun/2025:08:15:00 +0000] \"GET /x HTTP/1.1\" 200 64 D=20417",
		  "GET /x HTTP/1.1, 200, 20417 us" },
		{ "duration:ms", "path=/x status=200 duration=20.5", "/x, 200, 20.5 ms" },
		{ "duration:ms", "path=/x status=200 duration=2s", "/x, 200, 2 s" },
		{ "a.b:ns", "{\"path\":\"/x\",\"status\":200,\"duration\":1,\"b\":2,\"a\":{\"b\":3}}",
		  "/x, 200, 3 ns" },
	};
	static const char *const wrong[] = { "", "took", ":ms", "took:", "took:kB", "took:days" };
	struct problem problem;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(duration_add_rule(&rules, cases[i][0], &problem), 0);
		request_in(cases[i][1]);
		rules.count = 0;
		assert_string_equal(request_note, cases[i][2]);
	}
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_int_equal(duration_add_rule(&rules, wrong[i], &problem), -EINVAL);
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
		{ "a=time: (\\S+)", "# Query_time: 1.000000", "log.line, a 0.86" },
		{ "a=duration: (\\S+)", "duration: 100.0 ms", "log.line, a 0.71" },
		{ "a=(\\d+)%", "90%", "log.line, a 0.90" },
		{ "a=^(b+)+$", "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbc",
		  "log.line" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(matched(cases[i][0], cases[i][1]), cases[i][2]);
}

static void a_line_has_its_route_or_its_logger_as_its_detail(void **state)
{
	static const char *const cases[][2] = {
		{ "\"GET /users/42/cart?tab=1 HTTP/1.1\" 200 9", "GET /users/42/cart" },
		{ "\"GET http://shop:80/a;jsessionid=X HTTP/1.1\" 200 9", "GET /a" },
		{ "[01/May/2024:12:00:00 +0000] \"\\x16\\x03\" 400 0", "" },
		{ "[GIN] 2025/06/03 - 08:15:00 | 500 |  1m2s |  ::1 | PUT     \"/x/7\"", "PUT /x/7" },
		{ "POST /x 201 64 - 20.100 ms", "POST /x" },
		{ "{\"method\":\"PUT\",\"uri\":\"\\/a\\/7\",\"status\":200}", "PUT /a/7" },
		{ "{\"RequestPath\":\"/a\",\"RequestMethod\":\"PUT\",\"DownstreamStatus\":200}", "PUT /a" },
		{ "{\"request\":\"GET /a?b HTTP/1.1\",\"request_method\":\"GET\",\"status\":200}", "GET /a" },
		{ "path=/x status=200", "/x" },
		{ "method=GET status=200", "" },
		{ "ERROR:shop.db:gone", "shop.db" },
		{ "INFO:shop.db:fine", "" },
		{ "2025-06-03 08:15:00,1 shop.db ERROR gone", "shop.db" },
		{ "2025-06-03 08:15:00,1 - shop - WARNING - gone", "shop" },
		{ "12:00:00.1 [main] ERROR a.Cart - gone", "a.Cart" },
		{ "2025-06-03T08:15:00.1Z ERROR 7 --- [  exec-1] a.Cart   : gone", "a.Cart" },
		{ "2025-06-03T08:15:00.1Z ERROR shop::cart: gone", "shop::cart" },
		{ "{\"level\":\"error\",\"logger\":\"cart\"}", "cart" },
		{ "level=warn caller=cart.go:7 msg=gone", "cart.go:7" },
		{ "2025-06-03 08:15:00 UTC ERROR failed: gone", "" },
		{ "2025/06/03 08:15:00 [error] 7#7: *1 open() failed", "" },
		{ "ERROR order 17 - gone", "" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_string_not_equal(events_of(text_of(cases[i][0]), SIZE_MAX), "log.line");
		if (strcmp(last_detail, cases[i][1]) != 0)
			fail_msg("%s gave \"%s\"", cases[i][0], last_detail);
	}
}

static void a_duration_of_zero_is_one_step_of_the_log(void **state)
{
	(void)state;
	EXPECT("path=/ status=200 rt=0.001", "http.2xx 0.43");
	EXPECT("path=/ status=200 rt=0.000", "http.2xx 0.43");
	EXPECT("path=/ status=200 rt=0.0ms", "http.2xx 0.29");
	EXPECT("path=/ status=200 rt=0s", "http.2xx 0.43");
}

static void a_type_keeps_its_unit_when_a_line_has_no_duration(void **state)
{
	static struct type_units kept;

	(void)state;
	units = &kept;
	EXPECT("\"GET /a HTTP/1.1\" 200 64\n\"GET /a HTTP/1.1\" 200 -", "http.2xx 0.25, http.2xx 0.00");
	assert_int_equal(last_unit, UNIT_SIZE);
	EXPECT("\"GET /a HTTP/1.1\" 200 64 0.100\n\"GET /b HTTP/1.1\" 200 64 -",
	       "http.2xx 0.71, http.2xx 0.71");
	assert_int_equal(last_unit, UNIT_DURATION);
	assert_string_equal(last_detail, "");
	units = NULL;
}

static void a_match_has_the_unit_of_its_figure_and_may_capture_a_detail(void **state)
{
	(void)state;
	assert_string_equal(matched("a=shard (?<detail>\\S+) took (\\d+)", "shard 7 took 100"),
	                    "log.line, a 0.71");
	assert_string_equal(last_detail, "7");
	assert_int_equal(last_unit, UNIT_DURATION);
	matched("a=(\\d+)%(?<detail>x)?", "90%");
	assert_string_equal(last_detail, "");
	assert_int_equal(last_unit, UNIT_SHARE);
	matched("a=b", "b");
	assert_int_equal(last_unit, UNIT_NONE);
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
		{ "24/05/01 13:00:00 INFO Executor: a", 0, 1000000 },
		{ "05-01 13:00:00.250  411  430 I Shop: a", 250000, 1000 },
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
		                               "<11>a[7]: INFO ",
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
		cmocka_unit_test(no_prefix_hides_the_level_of_a_line),
		cmocka_unit_test(wrapped_lines_keep_their_level_and_their_traces),
		cmocka_unit_test(knows_the_levels_of_logcat),
		cmocka_unit_test(knows_the_levels_of_databases),
		cmocka_unit_test(durations_have_the_unit_of_their_format),
		cmocka_unit_test(a_number_in_prose_is_no_status),
		cmocka_unit_test(a_rule_names_the_duration_and_its_unit),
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
		cmocka_unit_test(a_line_has_its_route_or_its_logger_as_its_detail),
		cmocka_unit_test(a_duration_of_zero_is_one_step_of_the_log),
		cmocka_unit_test(a_type_keeps_its_unit_when_a_line_has_no_duration),
		cmocka_unit_test(a_match_has_the_unit_of_its_figure_and_may_capture_a_detail),
		cmocka_unit_test(timestamps_of_each_format_agree),
		cmocka_unit_test(no_message_changes_the_level),
		cmocka_unit_test(the_size_of_reads_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
