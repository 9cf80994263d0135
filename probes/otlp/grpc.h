/* OTLP over gRPC: one HTTP/2 connection, through nghttp2. It does no I/O. */
#pragma once

#include "probes/otlp/request.h"

#include <sys/types.h>

/* Returns how many of the bytes it took, 0 if none for now, or -1 if the connection has failed. */
typedef ssize_t grpc_writer(void *context, const void *bytes, size_t length);

/* Borrows the handler. NULL without memory. */
struct grpc *grpc_new(struct request_handler *handler, grpc_writer *writer, void *context);
void grpc_free(struct grpc *grpc);

/* Takes what has arrived, which may be nothing, and writes what it can. False when the connection is over. */
bool grpc_exchange(struct grpc *grpc, const void *bytes, size_t length);

bool grpc_wants_to_write(const struct grpc *grpc);
