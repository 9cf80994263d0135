#include "probes/otlp/request.h"

#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>

/* The room above the first limit is kept for small requests, which large and slow ones must not shut out. */
enum { HELD_LARGE_MAX = 80 << 20, HELD_MAX = 112 << 20, SMALL_MAX = 1 << 20, HEADERS_MAX = 16 << 10 };
enum { INFLATE_STEP = 256 << 10, GZIP_ONLY = 16 };

const char *const request_paths[N_SIGNALS] = { "/v1/traces", "/v1/logs", "/v1/metrics" };

void request_init(struct request *request, struct request_handler *handler)
{
	*request = (struct request){ .handler = handler, .status = STATUS_OK };
}

void request_release(struct request *request)
{
	request->handler->held -= request->body.length + request->headers.length;
	buffer_release(&request->body);
	buffer_release(&request->headers);
}

void request_refuse(struct request *request, enum request_status status, const char *cause)
{
	if (request->status != STATUS_OK)
		return;
	request->status = status;
	request->cause = cause;
	request_release(request);
}

static bool starts(struct text text, const char *start)
{
	return text.length >= strlen(start) && !strncasecmp(text.bytes, start, strlen(start));
}

void request_set_path(struct request *request, struct text path, const char *const paths[N_SIGNALS])
{
	for (enum request_signal signal = 0; signal < N_SIGNALS; signal++) {
		if (text_equal(path, text_of(paths[signal]))) {
			request->signal = signal;
			return;
		}
	}
	request_refuse(request, STATUS_NOT_FOUND, "the path is not that of OTLP's traces, logs or metrics");
}

void request_set_encoding(struct request *request, struct text encoding)
{
	request->is_gzip = text_is_word(encoding, "gzip");
	if (!request->is_gzip && encoding.length && !text_is_word(encoding, "identity"))
		request_refuse(request, STATUS_UNSUPPORTED, "the only compression taken is gzip");
}

static void hold(struct request *request, struct buffer *buffer, const void *bytes, size_t length)
{
	const size_t limit = buffer->length + length > SMALL_MAX ? HELD_LARGE_MAX : HELD_MAX;

	if (request->status != STATUS_OK)
		return;
	if (request->handler->held + length > limit || !buffer_add(buffer, bytes, length))
		request_refuse(request, STATUS_BUSY, "too much is arriving at once");
	else
		request->handler->held += length;
}

/* Those of one connection, or of the body's form, are not for the next server. */
static bool is_for_next_server(struct text name)
{
	static const char *const starts_of_ours[] = { ":", "accept", "content-", "grpc-", "proxy-" };
	static const char *const ours[] = { "connection",     "expect",     "host",
		                            "http2-settings", "keep-alive", "te",
		                            "trailer",        "upgrade",    "transfer-encoding" };

	for (size_t i = 0; i < COUNT_OF(starts_of_ours); i++)
		if (starts(name, starts_of_ours[i]))
			return false;
	for (size_t i = 0; i < COUNT_OF(ours); i++)
		if (text_is_word(name, ours[i]))
			return false;
	return true;
}

static bool has_control(struct text text)
{
	for (size_t i = 0; i < text.length; i++)
		if ((unsigned char)text.bytes[i] < ' ' && text.bytes[i] != '\t')
			return true;
	return false;
}

void request_add_header(struct request *request, struct text name, struct text value)
{
	if (!is_for_next_server(name))
		return;
	if (has_control(name) || has_control(value))
		request_refuse(request, STATUS_BAD, "a header has a control character");
	if (request->headers.length + name.length + value.length > HEADERS_MAX)
		request_refuse(request, STATUS_TOO_LARGE, "the headers are over 16 KiB");
	hold(request, &request->headers, name.bytes, name.length);
	hold(request, &request->headers, ": ", 2);
	hold(request, &request->headers, value.bytes, value.length);
	hold(request, &request->headers, "", 1);
}

void request_expect_size(struct request *request, uint64_t size)
{
	if (size > REQUEST_BODY_MAX)
		request_refuse(request, STATUS_TOO_LARGE, "the body is over 64 MiB");
}

void request_add_body(struct request *request, const void *bytes, size_t length)
{
	request_expect_size(request, request->body.length + length);
	hold(request, &request->body, bytes, length);
}

void request_inflate(struct request *request, struct buffer *out)
{
	z_stream stream = { .next_in = (const Bytef *)request->body.bytes,
		            .avail_in = (uInt)request->body.length };
	int result = inflateInit2(&stream, GZIP_ONLY + MAX_WBITS);

	while (result == Z_OK && out->length <= REQUEST_BODY_MAX) {
		if (!buffer_reserve(out, INFLATE_STEP)) {
			result = Z_MEM_ERROR;
			break;
		}
		stream.next_out = (Bytef *)out->bytes + out->length;
		stream.avail_out = INFLATE_STEP;
		result = inflate(&stream, Z_NO_FLUSH);
		out->length += INFLATE_STEP - stream.avail_out;
		if (result == Z_STREAM_END && stream.avail_in)
			result = inflateReset(&stream); /* a further member */
	}
	inflateEnd(&stream);
	request_expect_size(request, out->length);
	if (result == Z_MEM_ERROR)
		request_refuse(request, STATUS_BUSY, "there is no memory");
	else if (result != Z_STREAM_END)
		request_refuse(request, STATUS_BAD, "the body is not whole gzip");
}
