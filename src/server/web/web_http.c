#include "server/web/web_http.h"

#include "web/page.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define TOKEN_KEY "token="

enum { CHUNK_SIZE = 32768, RESPONSE_HEADERS_SIZE = 2048, HEADER_VALUE_SIZE = 320 };

/* The link is a secret, so nothing may keep it or pass it on. */
static const char *const fixed_headers[][2] = {
	{ "cache-control:", "no-store" },
	{ "referrer-policy:", "no-referrer" },
	{ "x-content-type-options:", "nosniff" },
	{ "cross-origin-resource-policy:", "same-origin" },
	{ "content-security-policy:",
	  "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
	  "media-src data: blob:; connect-src 'self' data: blob:; base-uri 'none'; form-action 'none'; "
	  "frame-ancestors 'none'" },
	{ "connection:", "close" },
};

static int write_headers(struct web_connection *connection)
{
	const struct web_response *response = &connection->response;
	unsigned char room[LWS_PRE + RESPONSE_HEADERS_SIZE];
	unsigned char *at = room + LWS_PRE;
	unsigned char *end = room + sizeof(room);
	int failed = lws_add_http_common_headers(connection->wsi, (unsigned)response->status,
	                                         response->content_type, response->length, &at, end);

	for (size_t i = 0; i < COUNT_OF(fixed_headers) && !failed; i++)
		failed = lws_add_http_header_by_name(connection->wsi,
		                                     (const unsigned char *)fixed_headers[i][0],
		                                     (const unsigned char *)fixed_headers[i][1],
		                                     (int)strlen(fixed_headers[i][1]), &at, end);
	connection->has_sent_headers = true;
	return failed || lws_finalize_write_http_header(connection->wsi, room + LWS_PRE, &at, end) ? -1 : 0;
}

static int write_chunk(struct web_connection *connection)
{
	const struct web_response *response = &connection->response;
	const size_t length = MIN(response->length - connection->n_sent, CHUNK_SIZE);
	unsigned char room[LWS_PRE + CHUNK_SIZE];

	if (response->bytes)
		memcpy(room + LWS_PRE, response->bytes + connection->n_sent, length);
	else if (pread(response->fd, room + LWS_PRE, length, (off_t)connection->n_sent) != (ssize_t)length)
		return -1;
	connection->n_sent += length;
	return lws_write(connection->wsi, room + LWS_PRE, length, LWS_WRITE_HTTP) < 0 ? -1 : 0;
}

/* Until the response the library reads nothing, and would spin on whatever it could read. Paused, it does not
 * write either. */
static void set_paused(struct web_connection *connection, bool is_paused)
{
	lws_rx_flow_control(connection->wsi, (is_paused ? LWS_RXFLOW_REASON_APPLIES_DISABLE
	                                                : LWS_RXFLOW_REASON_APPLIES_ENABLE) |
	                                             LWS_RXFLOW_REASON_USER_BOOL |
	                                             LWS_RXFLOW_REASON_FLAG_PROCESS_NOW);
}

static void write_on(struct web_connection *connection)
{
	connection->phase = WEB_RESPONDING;
	lws_set_timeout(connection->wsi, PENDING_TIMEOUT_USER_OK, WEB_IDLE_MAX_S);
	lws_callback_on_writable(connection->wsi);
}

int web_http_write(struct web_connection *connection)
{
	if (connection->phase != WEB_RESPONDING)
		return 0;
	if (connection->has_sent_headers && connection->n_sent == connection->response.length) {
		connection->phase = WEB_UNKNOWN;
		return -1;
	}
	write_on(connection);
	return connection->has_sent_headers ? write_chunk(connection) : write_headers(connection);
}

static int respond(struct web_connection *connection, const char *content_type, struct text body)
{
	connection->response = web_response_of(&(struct web_reply){ HTTP_STATUS_OK, content_type, body, -1 });
	write_on(connection);
	return 0;
}

/* At once, so that no more of the request is read. */
static int refuse(struct web_connection *connection, int status, const char *sentence)
{
	connection->response = web_response_of(&(struct web_reply){ status, NULL, text_of(sentence), -1 });
	if (!write_headers(connection))
		write_chunk(connection);
	return -1;
}

/* Returns false if it is too long. An absent one is empty. */
static bool copy_header(struct lws *wsi, enum lws_token_indexes header, char *out, int size)
{
	*out = '\0';
	return lws_hdr_copy(wsi, out, size, header) >= 0;
}

/* Parts the token from the rest. Returns false if either is too long. */
static bool read_query(struct lws *wsi, char token[WEB_TARGET_MAX], char query[WEB_TARGET_MAX])
{
	char part[WEB_TARGET_MAX];
	size_t length = 0;

	*token = *query = '\0';
	for (int i = 0; lws_hdr_fragment_length(wsi, WSI_TOKEN_HTTP_URI_ARGS, i) > 0; i++) {
		if (lws_hdr_copy_fragment(wsi, part, sizeof(part), WSI_TOKEN_HTTP_URI_ARGS, i) < 0)
			return false;
		if (text_starts(text_of(part), TOKEN_KEY))
			snprintf(token, WEB_TARGET_MAX, "%s", part + strlen(TOKEN_KEY));
		else
			length += (size_t)snprintf(query + length, WEB_TARGET_MAX - length, "%s%s",
			                           length ? "&" : "", part);
		if (length >= WEB_TARGET_MAX)
			return false;
	}
	return true;
}

static int check_names(const struct web_http *http, struct web_connection *connection)
{
	char host[HEADER_VALUE_SIZE];
	char origin[HEADER_VALUE_SIZE];

	if (!copy_header(connection->wsi, WSI_TOKEN_HOST, host, sizeof(host)) ||
	    !web_hosts_has_host(&http->hosts, host))
		return refuse(connection, HTTP_STATUS_FORBIDDEN,
		              "The server does not answer to this name. Use its address, or start it with "
		              "--web-host and the name.\n");
	if (!copy_header(connection->wsi, WSI_TOKEN_ORIGIN, origin, sizeof(origin)) ||
	    (*origin && !web_hosts_has_origin(&http->hosts, origin, host)))
		return refuse(connection, HTTP_STATUS_FORBIDDEN,
		              "The request comes from another site. Behind a proxy, start the server with "
		              "--web-host and the proxy's name and port.\n");
	return 0;
}

/* Fills in all but the body, or refuses. */
static int admit(const struct web_http *http, struct web_connection *connection, struct web_request *request)
{
	struct lws *wsi = connection->wsi;
	char token[WEB_TARGET_MAX];

	*request = (struct web_request){ .is_post = lws_hdr_total_length(wsi, WSI_TOKEN_POST_URI) > 0 };
	if (!read_query(wsi, token, request->query) ||
	    !copy_header(wsi, request->is_post ? WSI_TOKEN_POST_URI : WSI_TOKEN_GET_URI, request->path,
	                 sizeof(request->path)))
		return refuse(connection, HTTP_STATUS_REQ_URI_TOO_LONG, "The address is too long.\n");

	const enum web_right right = web_tokens_judge(&http->tokens, token);

	if (right == WEB_MAY_NOTHING)
		return refuse(
			connection, HTTP_STATUS_FORBIDDEN,
			"This link is incomplete or out of date. Use the one that the server printed.\n");
	if (check_names(http, connection))
		return -1;
	request->may_control = connection->may_control = right == WEB_MAY_CONTROL;
	if (!*request->path)
		return refuse(connection, HTTP_STATUS_METHOD_NOT_ALLOWED, "Only GET and POST are served.\n");
	if (request->is_post && !request->may_control)
		return refuse(connection, HTTP_STATUS_FORBIDDEN, "This link may only listen and look.\n");
	return 0;
}

static int pass_on(struct web_http *http, struct web_connection *connection,
                   const struct web_request *request)
{
	connection->phase = WEB_AWAITING_REPLY;
	set_paused(connection, true);
	lws_set_timeout(connection->wsi, PENDING_TIMEOUT_USER_OK, WEB_REPLY_MAX_S);
	web_mailbox_post(http->mailbox, connection->slot, request);
	return 0;
}

static int await_body(struct web_http *http, struct web_connection *connection, struct web_request *request)
{
	char digits[HEADER_VALUE_SIZE];

	if (!copy_header(connection->wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH, digits, sizeof(digits)) ||
	    !*digits || digits[strspn(digits, "0123456789")] ||
	    lws_hdr_total_length(connection->wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING))
		return refuse(connection, HTTP_STATUS_LENGTH_REQUIRED, "A POST needs a Content-Length.\n");
	connection->n_expected = strtoul(digits, NULL, 10);
	if (connection->n_expected > WEB_BODY_MAX)
		return refuse(connection, HTTP_STATUS_REQ_ENTITY_TOO_LARGE, "The request is too large.\n");
	if (!connection->n_expected)
		return pass_on(http, connection, request);
	connection->request = malloc(sizeof(*request));
	if (!connection->request)
		return -1;
	*connection->request = *request;
	connection->phase = WEB_READING_BODY;
	return 0;
}

int web_http_begin(struct web_http *http, struct web_connection *connection)
{
	struct web_request request;

	if (connection->phase != WEB_UNKNOWN || connection->has_sent_headers ||
	    admit(http, connection, &request))
		return -1;
	if (request.is_post)
		return await_body(http, connection, &request);
	if (!strcmp(request.path, "/"))
		return respond(connection, "text/html; charset=utf-8", web_page());
	/* A browser does not tell a page why its WebSocket failed, so the page asks here. */
	if (!strcmp(request.path, "/link"))
		return respond(connection, NULL, text_of(request.may_control ? "control\n" : "look\n"));
	return pass_on(http, connection, &request);
}

int web_http_take_body(struct web_http *http, struct web_connection *connection, struct text part)
{
	struct web_request *request = connection->request;

	if (!part.length)
		return 0;
	if (connection->phase != WEB_READING_BODY ||
	    part.length > connection->n_expected - request->body_length)
		return -1;
	request->body_length += text_copy(request->body + request->body_length, part).length;
	return request->body_length == connection->n_expected ? pass_on(http, connection, request) : 0;
}

int web_http_upgrade(struct web_http *http, struct web_connection *connection, const char *protocol,
                     size_t n_pages, size_t n_listeners)
{
	struct web_request request;

	if (connection->phase != WEB_UNKNOWN || connection->has_sent_headers ||
	    admit(http, connection, &request))
		return -1;

	const bool is_page = !strcmp(request.path, "/updates");

	if (strcasecmp(protocol, "websocket") != 0 || request.is_post ||
	    (!is_page && strcmp(request.path, "/sound") != 0))
		return refuse(connection, HTTP_STATUS_BAD_REQUEST, "There is no such upgrade.\n");
	if ((is_page ? n_pages : n_listeners) >= WEB_PAGES_MAX)
		return refuse(connection, HTTP_STATUS_SERVICE_UNAVAILABLE, "Too many pages are open.\n");
	connection->phase = is_page ? WEB_PAGE : WEB_LISTENER;
	return 0;
}

void web_http_collect(struct web_http *http, struct web_connection *connection)
{
	if (connection->phase == WEB_AWAITING_REPLY &&
	    web_mailbox_take_response(http->mailbox, connection->slot, &connection->response)) {
		set_paused(connection, false);
		write_on(connection);
	}
}

void web_http_notice_departure(struct web_connection *connection)
{
	if (connection->phase == WEB_AWAITING_REPLY &&
	    poll(&(struct pollfd){ lws_get_socket_fd(connection->wsi), POLLRDHUP, 0 }, 1, 0) > 0)
		lws_set_timeout(connection->wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
}

void web_http_end(struct web_http *http, struct web_connection *connection)
{
	web_mailbox_withdraw(http->mailbox, connection->slot);
	web_response_destroy(&connection->response);
	free(connection->request);
}
