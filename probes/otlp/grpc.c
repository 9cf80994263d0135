#include "probes/otlp/grpc.h"

#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <sys/queue.h>

/* A message follows a flag for compression and a big-endian length. */
enum { PREFIX_SIZE = 5, STREAMS_MAX = 64, WINDOW_SIZE = 4 << 20 };

static const char *const paths[N_SIGNALS] = {
	[SIGNAL_TRACES] = "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
	[SIGNAL_LOGS] = "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
	[SIGNAL_METRICS] = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
};

struct call {
	LIST_ENTRY(call) link;
	struct request request;
	uint8_t prefix[PREFIX_SIZE];
	size_t n_prefix, n_answered;
	bool is_grpc;
};

struct grpc {
	nghttp2_session *session;
	struct request_handler *handler;
	grpc_writer *writer;
	void *context;
	LIST_HEAD(, call) calls;
};

static void free_call(struct call *call)
{
	LIST_REMOVE(call, link);
	request_release(&call->request);
	free(call);
}

static int begin_call(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
	struct grpc *grpc = context;

	if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
		return 0;

	struct call *call = calloc(1, sizeof(*call));

	if (!call)
		return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	request_init(&call->request, grpc->handler);
	LIST_INSERT_HEAD(&grpc->calls, call, link);
	nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, call);
	return 0;
}

static int take_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_bytes,
                       size_t name_length, const uint8_t *value_bytes, size_t value_length, uint8_t flags,
                       void *context)
{
	struct call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
	const struct text name = { (const char *)name_bytes, name_length };
	const struct text value = { (const char *)value_bytes, value_length };

	(void)flags;
	(void)context;
	if (!call)
		return 0;
	if (text_equal(name, text_of(":path")))
		request_set_path(&call->request, value, paths);
	else if (text_equal(name, text_of(":method")) && !text_equal(value, text_of("POST")))
		request_refuse(&call->request, STATUS_WRONG_METHOD, "the method must be POST");
	else if (text_equal(name, text_of("grpc-encoding")))
		request_set_encoding(&call->request, value);
	else if (text_equal(name, text_of("content-type")))
		call->is_grpc = text_starts(value, "application/grpc");
	else
		request_add_header(&call->request, name, value);
	return 0;
}

static uint32_t message_size(const struct call *call)
{
	uint32_t size = 0;

	for (size_t i = 1; i < PREFIX_SIZE; i++)
		size = size << 8 | call->prefix[i];
	return size;
}

static int take_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                     size_t length, void *context)
{
	struct call *call = nghttp2_session_get_stream_user_data(session, stream);

	(void)flags;
	(void)context;
	if (!call)
		return 0;
	for (; length && call->n_prefix < PREFIX_SIZE; length--)
		call->prefix[call->n_prefix++] = *bytes++;
	if (call->is_grpc) {
		request_expect_size(&call->request, message_size(call));
		request_add_body(&call->request, bytes, length);
	}
	return 0;
}

static nghttp2_nv field(const char *name, const char *value)
{
	return (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
		             NGHTTP2_NV_FLAG_NONE };
}

/* An empty message, and then the status. */
static ssize_t write_success(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room,
                             uint32_t *flags, nghttp2_data_source *source, void *context)
{
	struct call *call = source->ptr;
	const size_t length = MIN(room, PREFIX_SIZE - call->n_answered);
	const nghttp2_nv status = field("grpc-status", "0");

	(void)context;
	memset(out, 0, length);
	call->n_answered += length;
	if (call->n_answered == PREFIX_SIZE) {
		*flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
		if (nghttp2_submit_trailer(session, stream, &status, 1))
			return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	}
	return (ssize_t)length;
}

static const char *grpc_status_of(enum request_status status)
{
	switch (status) {
	case STATUS_BAD:
		return "3"; /* INVALID_ARGUMENT */
	case STATUS_TOO_LARGE:
		return "8"; /* RESOURCE_EXHAUSTED */
	case STATUS_BUSY:
		return "14"; /* UNAVAILABLE, which exporters retry */
	default:
		return "12"; /* UNIMPLEMENTED */
	}
}

static int answer(nghttp2_session *session, int32_t stream, struct call *call)
{
	const struct request *request = &call->request;
	const bool is_ok = request->status == STATUS_OK;
	const nghttp2_data_provider success = { { .ptr = call }, write_success };
	const nghttp2_nv fields[] = {
		field(":status", call->is_grpc ? "200" : "415"),
		field("content-type", "application/grpc"),
		field("grpc-accept-encoding", "gzip"),
		/* The last two are for a refusal. */
		field("grpc-status", grpc_status_of(request->status)),
		field("grpc-message", is_ok ? "" : request->cause),
	};

	return nghttp2_submit_response(session, stream, fields, COUNT_OF(fields) - (is_ok ? 2 : 0),
	                               is_ok ? &success : NULL);
}

static int take_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
	struct call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);

	(void)context;
	if (!call || (frame->hd.type != NGHTTP2_DATA && frame->hd.type != NGHTTP2_HEADERS) ||
	    !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
		return 0;

	struct request *request = &call->request;

	if (!call->is_grpc)
		request_refuse(request, STATUS_UNSUPPORTED, "over HTTP/2 the type must be application/grpc");
	if (call->n_prefix < PREFIX_SIZE || message_size(call) != request->body.length)
		request_refuse(request, STATUS_BAD, "the body is not one whole gRPC message");
	if (call->prefix[0] > request->is_gzip)
		request_refuse(request, STATUS_BAD, "the message is compressed, and no header says how");
	request->is_gzip = call->prefix[0];
	request->handler->handle(request->handler->context, request);
	request_release(request);
	return answer(session, frame->hd.stream_id, call) ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int end_call(nghttp2_session *session, int32_t stream, uint32_t error, void *context)
{
	struct call *call = nghttp2_session_get_stream_user_data(session, stream);

	(void)error;
	(void)context;
	nghttp2_session_set_stream_user_data(session, stream, NULL);
	if (call)
		free_call(call);
	return 0;
}

static ssize_t write_bytes(nghttp2_session *session, const uint8_t *bytes, size_t length, int flags,
                           void *context)
{
	const struct grpc *grpc = context;
	const ssize_t n = grpc->writer(grpc->context, bytes, length);

	(void)session;
	(void)flags;
	if (n < 0)
		return NGHTTP2_ERR_CALLBACK_FAILURE;
	return n ? n : NGHTTP2_ERR_WOULDBLOCK;
}

static int open_session(struct grpc *grpc)
{
	static const nghttp2_settings_entry settings[] = {
		{ NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, STREAMS_MAX },
		{ NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_SIZE },
	};
	nghttp2_session_callbacks *callbacks;

	if (nghttp2_session_callbacks_new(&callbacks))
		return -1;
	nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_call);
	nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
	nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
	nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, take_frame);
	nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, end_call);
	nghttp2_session_callbacks_set_send_callback(callbacks, write_bytes);

	const int error = nghttp2_session_server_new(&grpc->session, callbacks, grpc);

	nghttp2_session_callbacks_del(callbacks);
	return error ||
	       nghttp2_submit_settings(grpc->session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)) ||
	       nghttp2_session_set_local_window_size(grpc->session, NGHTTP2_FLAG_NONE, 0, WINDOW_SIZE);
}

struct grpc *grpc_new(struct request_handler *handler, grpc_writer *writer, void *context)
{
	struct grpc *grpc = malloc(sizeof(*grpc));

	if (!grpc)
		return NULL;
	*grpc = (struct grpc){ .handler = handler, .writer = writer, .context = context };
	if (!open_session(grpc))
		return grpc;
	grpc_free(grpc);
	return NULL;
}

void grpc_free(struct grpc *grpc)
{
	if (!grpc)
		return;
	nghttp2_session_del(grpc->session);
	for (struct call *call = LIST_FIRST(&grpc->calls), *next; call; call = next) {
		next = LIST_NEXT(call, link);
		request_release(&call->request);
		free(call);
	}
	free(grpc);
}

bool grpc_exchange(struct grpc *grpc, const void *bytes, size_t length)
{
	if (length && nghttp2_session_mem_recv(grpc->session, bytes, length) < 0)
		return false;
	return !nghttp2_session_send(grpc->session) &&
	       (nghttp2_session_want_read(grpc->session) || grpc_wants_to_write(grpc));
}

bool grpc_wants_to_write(const struct grpc *grpc)
{
	return nghttp2_session_want_write(grpc->session);
}
