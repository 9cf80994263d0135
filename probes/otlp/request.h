/* One export request, over HTTP or gRPC, from its first header to its answer. */
#pragma once

#include "base/problem.h"
#include "probes/otlp/buffer.h"

enum { REQUEST_BODY_MAX = 64 << 20 };

enum request_signal { SIGNAL_TRACES, SIGNAL_LOGS, SIGNAL_METRICS, N_SIGNALS };

/* As HTTP numbers them. */
enum request_status {
	STATUS_OK = 200,
	STATUS_BAD = 400,
	STATUS_NOT_FOUND = 404,
	STATUS_WRONG_METHOD = 405,
	STATUS_TOO_LARGE = 413,
	STATUS_UNSUPPORTED = 415,
	STATUS_BUSY = 429,
};

struct request;

struct request_handler {
	/* Called once for each request that is whole or was refused. It may refuse it too. */
	void (*handle)(void *context, struct request *request);
	void *context;
	size_t held; /* the bytes of all requests under way */
};

struct request {
	struct request_handler *handler;
	enum request_signal signal;
	bool is_json, is_gzip;
	enum request_status status;
	const char *cause;     /* of a refusal: a constant that needs no escaping in JSON or a header */
	struct buffer headers; /* those to pass on, each as "name: value" and a zero */
	struct buffer body;
};

/* "/v1/traces" and so on. */
extern const char *const request_paths[N_SIGNALS];

void request_init(struct request *request, struct request_handler *handler);
void request_release(struct request *request);

/* The first refusal stands. It lets go of the headers and the body. */
void request_refuse(struct request *request, enum request_status status, const char *cause);

/* These may refuse the request, and do nothing to one that was refused. */
void request_set_path(struct request *request, struct text path, const char *const paths[N_SIGNALS]);
void request_set_encoding(struct request *request, struct text encoding);
void request_add_header(struct request *request, struct text name, struct text value);
void request_add_body(struct request *request, const void *bytes, size_t length);
void request_expect_size(struct request *request, uint64_t size);

/* Fills out, which the caller releases, with a gzip body's content. May refuse the request. */
void request_inflate(struct request *request, struct buffer *out);
