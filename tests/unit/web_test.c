/* The web server against plain sockets, with this thread as the control thread. */
#include "base/random.h"
#include "server/web/web_hosts.h"
#include "server/web/web_server.h"
#include "tests/unit/unit.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define UPGRADE                                                                                              \
	"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "      \
	"AAAAAAAAAAAAAAAAAAAAAA==\r\n"

enum { PATIENCE_MS = 30000, LARGE = 3 << 20 };

static struct web_settings settings = { .is_on = true };
static struct live_engine *live;
static struct web_server *server;

static int start(void **state)
{
	(void)state;
	signal(SIGPIPE, SIG_IGN);
	live = live_engine_new();
	return web_server_start(&server, &settings, live, &(struct problem){ 0 });
}

static int stop(void **state)
{
	(void)state;
	web_server_stop(server);
	live_engine_free(live);
	return 0;
}

/* The target ends where the token may follow. */
static int ask(const char *target, const char *headers, const char *body)
{
	char link[WEB_LINK_SIZE];
	const long port = strtol(strrchr(web_server_link(server, true, link), ':') + 1, NULL, 10);
	const struct sockaddr_in to = { .sin_family = AF_INET,
		                        .sin_port = htons((uint16_t)port),
		                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = PATIENCE_MS / 1000 },
	           sizeof(struct timeval));
	assert_int_equal(connect(fd, (const struct sockaddr *)&to, sizeof(to)), 0);
	dprintf(fd, "%s%s HTTP/1.1\r\nHost: localhost\r\n%s\r\n%s", target, strchr(link, '?') + 1, headers,
	        body);
	return fd;
}

static void take(struct web_request *request)
{
	while (!web_server_take_request(server, request))
		assert_int_equal(poll(&(struct pollfd){ web_server_fd(server), POLLIN, 0 }, 1, PATIENCE_MS),
		                 1);
}

static void skip_headers(int fd)
{
	uint32_t last = 0;

	for (unsigned char byte; last != 0x0d0a0d0a; last = last << 8 | byte)
		assert_int_equal(read(fd, &byte, 1), 1);
}

static void wait_for_pages(size_t n_pages)
{
	for (int i = 0; i < PATIENCE_MS && web_server_n_pages(server) != n_pages; i++)
		poll(NULL, 0, 1);
	assert_int_equal(web_server_n_pages(server), n_pages);
}

static void request_reaches_the_control_thread_and_a_file_comes_back_whole(void **state)
{
	static char sent[LARGE], received[LARGE + 1];
	const int fd = ask("POST /save?name=a%20b&to=2&", "Content-Length: 5\r\n", "he");
	const int file = memfd_create("reply", 0);
	struct web_request request;

	(void)state;
	dprintf(fd, "llo");
	take(&request);
	assert_true(request.is_post && request.may_control);
	assert_string_equal(request.path, "/save");
	assert_string_equal(request.query, "name=a b&to=2");
	assert_true(text_equal((struct text){ request.body, request.body_length }, text_of("hello")));
	assert_false(web_server_take_request(server, &(struct web_request){ 0 }));
	for (size_t i = 0; i < LARGE; i++)
		sent[i] = (char)random_mix(i);
	assert_int_equal(write(file, sent, LARGE), LARGE);
	web_server_reply(server, request.id, &(struct web_reply){ 200, "audio/mpeg", { 0 }, file });
	skip_headers(fd);
	assert_int_equal(recv(fd, received, sizeof(received), MSG_WAITALL), LARGE);
	assert_memory_equal(sent, received, LARGE);
	close(fd);
}

static void reply_to_a_browser_that_has_gone_reaches_no_other(void **state)
{
	struct web_request gone, next;
	char body[8] = "";
	int fd = ask("GET /a?", "", "");

	(void)state;
	take(&gone);
	assert_true(web_server_is_awaited(server, gone.id));
	close(fd);
	for (int i = 0; i < PATIENCE_MS && web_server_is_awaited(server, gone.id); i++)
		poll(NULL, 0, 1);
	assert_false(web_server_is_awaited(server, gone.id));
	fd = ask("GET /b?", "", "");
	take(&next);
	web_server_reply(server, gone.id, &(struct web_reply){ 200, NULL, text_of("a"), -1 });
	web_server_reply(server, next.id, &(struct web_reply){ 200, NULL, text_of("b"), -1 });
	skip_headers(fd);
	assert_int_equal(recv(fd, body, sizeof(body) - 1, MSG_WAITALL), 1);
	assert_string_equal(body, "b");
	close(fd);
}

/* Skips heartbeats and pings. The text is shorter than 65,536 bytes. */
static size_t read_text(int fd, char *out)
{
	for (;;) {
		unsigned char head[4];

		assert_int_equal(recv(fd, head, 2, MSG_WAITALL), 2);
		if (head[1] == 126)
			assert_int_equal(recv(fd, head + 2, 2, MSG_WAITALL), 2);

		const size_t length = head[1] == 126 ? (size_t)(head[2] << 8 | head[3]) : head[1];

		assert_int_equal(recv(fd, out, length, MSG_WAITALL), length);
		if (head[0] == 0x81)
			return length;
	}
}

static void page_that_falls_behind_is_closed_and_the_other_misses_nothing(void **state)
{
	static char sent[60000], received[65536];
	const int slow = ask("GET /updates?", UPGRADE, "");
	const int quick = ask("GET /updates?", UPGRADE, "");

	(void)state;
	wait_for_pages(2);
	skip_headers(quick);
	for (int i = 0; i < 1000 && web_server_n_pages(server) == 2; i++) {
		memset(sent, 'a' + i % 26, sizeof(sent));
		web_server_broadcast(server, (struct text){ sent, sizeof(sent) });
		assert_int_equal(read_text(quick, received), sizeof(sent));
		assert_memory_equal(sent, received, sizeof(sent));
	}
	assert_int_equal(web_server_n_pages(server), 1);
	close(slow);
	close(quick);
	wait_for_pages(0);
}

static void no_name_under_another_domain_passes(void **state)
{
	static const char *const parts[] = { "localhost", "box", "proxy.test", "127.0.0.1", "::1",
		                             ".local",    ".",   "-",          "a",         "@" };
	const struct web_settings listed = { .hosts = { "proxy.test" }, .n_hosts = 1 };
	const struct web_hosts hosts = { &listed, "box", "box.lan" };

	(void)state;
	assert_true(web_hosts_has_host(&hosts, "box.local:1") && web_hosts_has_host(&hosts, "box.lan"));
	for (uint64_t seed = 0; seed < 10000; seed++) {
		char origin[256] = "http://";
		char *end = strchr(origin, '\0');

		for (uint64_t i = 0; i <= seed % 5; i++)
			end = stpcpy(end, parts[random_mix(8 * seed + i) % COUNT_OF(parts)]);
		stpcpy(end, seed & 8 ? ".other.test" : ".other.test:7442");
		assert_false(web_hosts_has_host(&hosts, origin + strlen("http://")));
		assert_false(web_hosts_has_origin(&hosts, origin, "localhost:7442"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(request_reaches_the_control_thread_and_a_file_comes_back_whole),
		cmocka_unit_test(reply_to_a_browser_that_has_gone_reaches_no_other),
		cmocka_unit_test(page_that_falls_behind_is_closed_and_the_other_misses_nothing),
		cmocka_unit_test(no_name_under_another_domain_passes),
	};

	return cmocka_run_group_tests(tests, start, stop);
}
