/* Any body is taken whole or refused with a cause, and whatever was taken can be sent. The first byte says
 * whether it is of logs, and whether it is gzip. */
#include "base/clock.h"
#include "probes/otlp/intake.h"

#include <assert.h>
#include <fcntl.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const volatile sig_atomic_t is_stopping;
	static struct outlet outlet;
	static struct intake intake;
	static int64_t now_ns = NS_PER_S;
	struct request_handler handler = { 0 };
	struct problem problem = { "" };
	struct request request;

	if (!intake.playout) {
		outlet_open_stream(&outlet, open("/dev/null", O_WRONLY | O_CLOEXEC), &is_stopping);
		intake_open(&intake, &outlet, 0, now_ns);
	}
	if (!size)
		return 0;

	const uint64_t n_before = intake.n_spans + intake.n_logs;

	request_init(&request, &handler);
	request.signal = data[0] & 1 ? SIGNAL_LOGS : SIGNAL_TRACES;
	request.is_gzip = data[0] & 2;
	request_add_body(&request, data + 1, size - 1);
	intake_take(&intake, &request, now_ns, now_ns, &problem);
	assert(request.status == STATUS_OK || (request.cause && intake.n_spans + intake.n_logs == n_before));
	request_release(&request);
	assert(!handler.held);
	now_ns += NS_PER_S;
	intake_advance(&intake, now_ns);
	assert(!outlet.error);
	return 0;
}
