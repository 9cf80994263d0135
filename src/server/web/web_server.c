#include "server/web/web_server.h"

#include "net/listener.h"
#include "server/web/web_http.h"
#include "server/web/web_sockets.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define PROTOCOL "earshot"
#define SOUND_TICK_NS (NS_PER_S / WEB_SOUND_PACKETS_PER_S)

enum { ACCEPTS_AT_ONCE = 16, SPARE_DESCRIPTORS = 16, SEND_SIZE_MAX = 65536 };

struct web_server {
	struct endpoint endpoint;
	struct web_http http;
	struct web_sockets sockets;
	struct lws_context *context;
	struct lws_vhost *vhost;
	lws_sorted_usec_list_t tick;
	int64_t heartbeat_due_ns;
	struct lws *paused[LISTENER_SOCKETS_MAX]; /* listening sockets, while descriptors have run out */
	pthread_t thread;
	atomic_bool is_stopping;
	struct web_connection connection[WEB_CONNECTIONS_MAX];
};

/* [web] */
static void tend_connections(struct web_server *server)
{
	for (size_t i = 0; i < WEB_CONNECTIONS_MAX; i++)
		web_http_notice_departure(&server->connection[i]);
	for (size_t i = 0; i < COUNT_OF(server->paused); i++) {
		if (server->paused[i])
			lws_rx_flow_control(server->paused[i], 1);
		server->paused[i] = NULL;
	}
}

/* [web] */
static void tick(lws_sorted_usec_list_t *timer)
{
	struct web_server *server = lws_container_of(timer, struct web_server, tick);
	const int64_t now_ns = clock_now_ns();
	const bool is_heartbeat_due = now_ns >= server->heartbeat_due_ns;

	if (is_heartbeat_due) {
		server->heartbeat_due_ns = now_ns + NS_PER_S;
		tend_connections(server);
	}
	web_sound_read(&server->sockets.sound, &server->sockets.packets);
	web_sockets_flush(&server->sockets, is_heartbeat_due);
	lws_sul_schedule(server->context, 0, timer, tick,
	                 (server->sockets.n_listeners ? SOUND_TICK_NS : server->heartbeat_due_ns - now_ns) /
	                         NS_PER_US);
}

/* [web] When all are taken, the oldest that has shown no token gives way, so that strangers keep nobody out.
 */
static struct web_connection *find_room(struct web_server *server)
{
	struct web_connection *oldest = NULL;

	for (size_t i = 0; i < WEB_CONNECTIONS_MAX; i++) {
		struct web_connection *connection = &server->connection[i];

		if (connection->phase == WEB_UNUSED)
			return connection;
		if (connection->phase == WEB_UNKNOWN &&
		    (!oldest || connection->opened_ns < oldest->opened_ns))
			oldest = connection;
	}
	if (oldest)
		lws_set_timeout(oldest->wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_SYNC);
	return oldest && oldest->phase == WEB_UNUSED ? oldest : NULL;
}

/* [web] */
static void adopt(struct web_server *server, int fd)
{
	struct web_connection *connection = find_room(server);

	if (!connection) {
		close(fd);
		return;
	}
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));

	struct lws *wsi = lws_adopt_socket_vhost(server->vhost, fd);

	if (!wsi)
		return;
	*connection = (struct web_connection){ .phase = WEB_UNKNOWN,
		                               .wsi = wsi,
		                               .slot = (size_t)(connection - server->connection),
		                               .opened_ns = clock_now_ns(),
		                               .response.fd = -1 };
	lws_set_opaque_user_data(wsi, connection);
	lws_set_timeout(wsi, PENDING_TIMEOUT_USER_OK, WEB_IDLE_MAX_S);
}

/* [web] */
static void accept_some(struct web_server *server, struct lws *listening)
{
	for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
		const int fd =
			accept4(lws_get_socket_fd(listening), NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
			server->paused[server->paused[0] != NULL] = listening;
			lws_rx_flow_control(listening, 0);
		}
		if (fd < 0)
			return;
		adopt(server, fd);
	}
}

/* [web] */
static void read_mailbox(struct web_server *server)
{
	for (size_t i = 0; i < WEB_CONNECTIONS_MAX; i++)
		web_http_collect(&server->http, &server->connection[i]);
	web_mailbox_take_broadcasts(server->http.mailbox, &server->sockets.broadcasts);
	web_sockets_flush(&server->sockets, false);
}

/* [web] */
static int serve_connection(struct web_server *server, struct web_connection *connection,
                            enum lws_callback_reasons reason, struct text in)
{
	switch (reason) {
	case LWS_CALLBACK_HTTP:
		return web_http_begin(&server->http, connection);
	case LWS_CALLBACK_HTTP_BODY:
		return web_http_take_body(&server->http, connection, in);
	case LWS_CALLBACK_HTTP_WRITEABLE:
		return web_http_write(connection);
	case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
		return web_http_upgrade(&server->http, connection, in.bytes, server->sockets.n_pages,
		                        server->sockets.n_listeners);
	case LWS_CALLBACK_ESTABLISHED:
		web_sockets_join(&server->sockets, connection);
		tick(&server->tick);
		return 0;
	case LWS_CALLBACK_SERVER_WRITEABLE:
		return web_sockets_write(&server->sockets, connection);
	case LWS_CALLBACK_RECEIVE_PONG:
		web_sockets_take_pong(connection, in);
		return 0;
	case LWS_CALLBACK_RECEIVE:
		return -1;
	case LWS_CALLBACK_CLOSED:
		web_sockets_leave(&server->sockets, connection);
		return 0;
	case LWS_CALLBACK_WSI_DESTROY:
		web_sockets_leave(&server->sockets, connection);
		web_http_end(&server->http, connection);
		connection->phase = WEB_UNUSED;
		return 0;
	default:
		return 0;
	}
}

/* [web] */
static int serve(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in, size_t length)
{
	(void)user;
	if (!wsi)
		return 0;

	struct web_server *server = lws_context_user(lws_get_context(wsi));
	struct web_connection *connection = lws_get_opaque_user_data(wsi);

	if (reason == LWS_CALLBACK_RAW_RX_FILE)
		accept_some(server, wsi);
	else if (reason == LWS_CALLBACK_EVENT_WAIT_CANCELLED)
		read_mailbox(server);
	else if (connection)
		return serve_connection(server, connection, reason, (struct text){ in, length });
	return 0;
}

static void *run(void *context)
{
	struct web_server *server = context;

	tick(&server->tick);
	while (!server->is_stopping && lws_service(server->context, 0) >= 0)
		continue;
	lws_sul_schedule(server->context, 0, &server->tick, NULL, LWS_SET_TIMER_USEC_CANCEL);
	return NULL;
}

/* The library takes over the listener's sockets. It would not listen on both loopback addresses by itself. */
static int open_context(struct web_server *server, struct listener *listener)
{
	static const struct lws_protocols protocols[] = {
		{ .name = PROTOCOL,
		  .callback = serve,
		  .rx_buffer_size = 128,
		  .tx_packet_size = SEND_SIZE_MAX },
		{ 0 },
	};
	const struct lws_context_creation_info info = {
		.port = CONTEXT_PORT_NO_LISTEN_SERVER,
		.protocols = protocols,
		.options = LWS_SERVER_OPTION_EXPLICIT_VHOSTS,
		.user = server,
		.max_http_header_data = WEB_HEADERS_MAX,
		.max_http_header_pool = WEB_CONNECTIONS_MAX,
		.fd_limit_per_thread = WEB_CONNECTIONS_MAX + SPARE_DESCRIPTORS,
		.timeout_secs = WEB_IDLE_MAX_S,
		.timeout_secs_ah_idle = WEB_IDLE_MAX_S,
	};

	lws_set_log_level(0, NULL);
	server->context = lws_create_context(&info);
	server->vhost = server->context ? lws_create_vhost(server->context, &info) : NULL;
	while (server->vhost && listener->n_sockets) {
		const lws_sock_file_fd_type fd = { .filefd = listener->fd[--listener->n_sockets] };

		if (!lws_adopt_descriptor_vhost(server->vhost, LWS_ADOPT_RAW_FILE_DESC, fd, PROTOCOL, NULL))
			return -ENOMEM;
	}
	return server->vhost ? 0 : -ENOMEM;
}

static void destroy(struct web_server *server)
{
	if (server->context)
		lws_context_destroy(server->context);
	web_sockets_destroy(&server->sockets);
	web_mailbox_free(server->http.mailbox);
	free(server);
}

static int start_thread(struct web_server *server, struct listener *listener, struct live_engine *live)
{
	server->sockets.connections = server->connection;
	server->http.mailbox = web_mailbox_new();

	int error = server->http.mailbox ? web_sound_init(&server->sockets.sound, &live->tap) : -ENOMEM;

	if (!error)
		error = open_context(server, listener);
	return error ? error : -pthread_create(&server->thread, NULL, run, server);
}

int web_server_start(struct web_server **out, const struct web_settings *settings, struct live_engine *live,
                     struct problem *problem)
{
	struct web_server *server = calloc(1, sizeof(*server));
	struct listener listener = { 0 };

	if (!server)
		return problem_set(problem, -ENOMEM, "out of memory");

	int error = listener_open_stream(&listener, &settings->address, "browsers", problem);

	if (!error)
		error = web_tokens_init(&server->http.tokens, settings->token_file, problem);
	if (!error) {
		server->endpoint = listener.endpoint;
		web_hosts_init(&server->http.hosts, settings, !web_server_is_on_loopback(server));
		error = start_thread(server, &listener, live);
		if (error)
			problem_set(problem, error, "cannot start the web server: %s", strerror(-error));
	}
	listener_close(&listener);
	if (error)
		destroy(server);
	else
		*out = server;
	return error;
}

void web_server_stop(struct web_server *server)
{
	if (!server)
		return;
	server->is_stopping = true;
	lws_cancel_service(server->context);
	pthread_join(server->thread, NULL);
	destroy(server);
}

char *web_server_link(const struct web_server *server, bool may_control, char out[WEB_LINK_SIZE])
{
	const struct web_tokens *tokens = &server->http.tokens;
	const char *host = web_hosts_own_name(&server->http.hosts);
	const bool is_v6 = strchr(host, ':') != NULL;

	snprintf(out, WEB_LINK_SIZE, "http://%s%s%s:%u/?token=%s", is_v6 ? "[" : "", host, is_v6 ? "]" : "",
	         endpoint_port(&server->endpoint), may_control ? tokens->control : tokens->look);
	return out;
}

bool web_server_is_on_loopback(const struct web_server *server)
{
	return endpoint_is_loopback(&server->endpoint);
}

int web_server_fd(const struct web_server *server)
{
	return web_mailbox_fd(server->http.mailbox);
}

bool web_server_take_request(struct web_server *server, struct web_request *request)
{
	return web_mailbox_take_request(server->http.mailbox, request);
}

void web_server_reply(struct web_server *server, uint64_t id, const struct web_reply *reply)
{
	web_mailbox_reply(server->http.mailbox, id, reply);
	lws_cancel_service(server->context);
}

bool web_server_is_awaited(struct web_server *server, uint64_t id)
{
	return web_mailbox_is_awaited(server->http.mailbox, id);
}

void web_server_broadcast(struct web_server *server, struct text json)
{
	web_mailbox_broadcast(server->http.mailbox, json);
	lws_cancel_service(server->context);
}

size_t web_server_n_pages(const struct web_server *server)
{
	return server->sockets.n_pages;
}

size_t web_server_n_listeners(const struct web_server *server)
{
	return server->sockets.n_listeners;
}
