#include "probes/otlp/http.h"

#include "generated/otlp.pb-c.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <strings.h>

#define TYPE_JSON "application/json"
#define TYPE_PROTOBUF "application/x-protobuf"

static const char *header(struct MHD_Connection *connection, const char *name)
{
	const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);

	return value ? value : "";
}

static bool is_type(const char *value, const char *type)
{
	return strcspn(value, "; \t") == strlen(type) && !strncasecmp(value, type, strlen(type));
}

static enum MHD_Result take_header(void *request, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
	(void)kind;
	request_add_header(request, text_of(name), text_of(value ? value : ""));
	return MHD_YES;
}

static void read_head(struct request *request, struct MHD_Connection *connection, const char *path,
                      const char *method)
{
	const char *type = header(connection, MHD_HTTP_HEADER_CONTENT_TYPE);

	request->is_json = is_type(type, TYPE_JSON);
	request_set_path(request, text_of(path), request_paths);
	if (strcmp(method, MHD_HTTP_METHOD_POST) != 0)
		request_refuse(request, STATUS_WRONG_METHOD, "the method must be POST");
	if (!request->is_json && !is_type(type, TYPE_PROTOBUF))
		request_refuse(request, STATUS_UNSUPPORTED,
		               "the type must be " TYPE_PROTOBUF " or " TYPE_JSON);
	request_set_encoding(request, text_of(header(connection, MHD_HTTP_HEADER_CONTENT_ENCODING)));
	request_expect_size(request, strtoull(header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10));
	MHD_get_connection_values(connection, MHD_HEADER_KIND, take_header, request);
}

static size_t write_answer(const struct request *request, char *out, size_t size)
{
	Pb__Refusal refusal = PB__REFUSAL__INIT;
	char cause[128];

	if (request->status == STATUS_OK)
		return request->is_json ? (size_t)snprintf(out, size, "{}") : 0;
	snprintf(cause, sizeof(cause), "%s", request->cause);
	if (request->is_json)
		return (size_t)snprintf(out, size, "{\"message\":\"%s\"}", cause);
	refusal.message = cause;
	return pb__refusal__pack(&refusal, (uint8_t *)out);
}

static enum MHD_Result answer(struct request *request, struct MHD_Connection *connection)
{
	char body[256];

	request->handler->handle(request->handler->context, request);
	request_release(request);

	struct MHD_Response *response = MHD_create_response_from_buffer(
		write_answer(request, body, sizeof(body)), body, MHD_RESPMEM_MUST_COPY);

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
	                        request->is_json ? TYPE_JSON : TYPE_PROTOBUF);
	if (request->status == STATUS_BUSY)
		MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
	if (request->status == STATUS_WRONG_METHOD)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, MHD_HTTP_METHOD_POST);

	const enum MHD_Result result = MHD_queue_response(connection, request->status, response);

	MHD_destroy_response(response);
	return result;
}

/* Called with the head, with each piece of the body, and at the end. */
static enum MHD_Result serve(void *handler, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *piece, size_t *size,
                             void **state)
{
	struct request *request = *state;

	(void)version;
	if (!request) {
		request = *state = malloc(sizeof(*request));
		if (!request)
			return MHD_NO;
		request_init(request, handler);
		read_head(request, connection, path, method);
		/* A client that is already sending would get a reset, and not the answer. */
		if (request->status == STATUS_OK || !*header(connection, MHD_HTTP_HEADER_EXPECT))
			return MHD_YES;
	} else if (*size) {
		request_add_body(request, piece, *size);
		*size = 0;
		return MHD_YES;
	}
	return answer(request, connection);
}

static void forget(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode code)
{
	(void)context;
	(void)connection;
	(void)code;
	if (*state)
		request_release(*state);
	free(*state);
	*state = NULL;
}

struct MHD_Daemon *http_start(struct request_handler *handler, unsigned connections_max, unsigned idle_s)
{
	return MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, serve, handler,
	                        MHD_OPTION_NOTIFY_COMPLETED, forget, NULL, MHD_OPTION_CONNECTION_LIMIT,
	                        connections_max, MHD_OPTION_CONNECTION_TIMEOUT, idle_s, MHD_OPTION_END);
}
