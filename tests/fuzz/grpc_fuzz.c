/* Whatever a gRPC client sends, in pieces of any size, each refusal has a cause and nothing stays held. The
 * first byte is the size of the pieces. */
#include "probes/otlp/grpc.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void handle(void *size, struct request *request)
{
	assert(request->status == STATUS_OK ? request->body.length < *(size_t *)size
	                                    : request->cause != NULL);
	assert(request->signal < N_SIGNALS);
}

static ssize_t take_some(void *context, const void *bytes, size_t length)
{
	(void)context;
	(void)bytes;
	return (ssize_t)MIN(length, 7);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct request_handler handler = { .handle = handle, .context = &size };
	struct grpc *grpc = grpc_new(&handler, take_some, NULL);

	assert(grpc);
	for (size_t at = 1; at < size; at += data[0] + 1U)
		if (!grpc_exchange(grpc, data + at, MIN(data[0] + 1U, size - at)))
			break;
	grpc_free(grpc);
	assert(!handler.held);
	return 0;
}
