/* earshot-otlp: OpenTelemetry's traces and logs, over HTTP and gRPC. */
#include "net/address_option.h"
#include "probes/otlp/connections.h"
#include "probes/otlp/forward.h"
#include "probes/otlp/intake.h"
#include "probes/probe.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>

enum { LISTEN, GRPC, FORWARD, DELAY, N_OPTIONS };
enum { N_LISTENERS = 2, HTTP_PORT = 4318, GRPC_PORT = 4317 };

#define STOP_PATIENCE_NS (2 * NS_PER_S)
#define REPORT_INTERVAL_NS (60 * NS_PER_S)

static const struct option_spec specs[N_OPTIONS] = {
	[LISTEN] = { "listen", 0, "ADDR", "take OTLP/HTTP there (localhost:4318)" },
	[GRPC] = { "grpc", 0, "ADDR", "take OTLP/gRPC there (localhost:4317)" },
	[FORWARD] = { "forward", 0, "URL", "pass all on to that collector, such as http://HOST:4318" },
	[DELAY] = { "delay", 0, "SECONDS", "send each event so long after it happened (6)" },
};

/* One kind of failure, whose name is the detail of its events. */
struct failures {
	const char *name;
	enum request_status status;
	uint64_t count;
	int64_t next_report_ns;
};

static struct {
	struct address addresses[N_LISTENERS];
	int64_t delay_ns;
	struct probe *probe;
	struct intake intake;
	struct forward *forward; /* or NULL */
	uint64_t n_requests;
	struct failures refusals[6], unforwarded;
} otlp = {
	.addresses = { [LISTEN] = { .port = HTTP_PORT }, [GRPC] = { .port = GRPC_PORT } },
	.delay_ns = 6 * NS_PER_S, /* exporters send every 5 s */
	.refusals = { { .name = "400", .status = STATUS_BAD },
	              { .name = "404", .status = STATUS_NOT_FOUND },
	              { .name = "405", .status = STATUS_WRONG_METHOD },
	              { .name = "413", .status = STATUS_TOO_LARGE },
	              { .name = "415", .status = STATUS_UNSUPPORTED },
	              { .name = "429", .status = STATUS_BUSY } },
	.unforwarded = { .name = "forward" },
};

static void count_failure(struct failures *failures, const char *cause, const char *more)
{
	const int64_t now_ns = clock_now_ns();

	failures->count++;
	probe_event(otlp.probe, &(struct single_event){ .type = text_of("otlp.error"),
	                                                .detail = text_of(failures->name),
	                                                .note = text_of(cause),
	                                                .time_ns = now_ns,
	                                                .quality = 0.5F });
	if (now_ns < failures->next_report_ns)
		return;
	failures->next_report_ns = now_ns + REPORT_INTERVAL_NS;
	report("%s %s: %s%s%s", failures->status ? "refused a request with" : "could not", failures->name,
	       cause, *more ? ": " : "", more);
}

static void count_unforwarded(void *context, const char *cause)
{
	(void)context;
	count_failure(&otlp.unforwarded, cause, "");
}

static void take_option(const struct options *options, int index)
{
	if (index == DELAY) {
		otlp.delay_ns = (int64_t)(options_number(options, 0, PLAYOUT_DELAY_MAX_S) * NS_PER_S);
	} else if (index != FORWARD) {
		otlp.addresses[index] = options_address(options, index == GRPC ? GRPC_PORT : HTTP_PORT);
	} else if (otlp.forward) {
		options_refuse(options, "--forward can be given only once");
	} else if (forward_new(&otlp.forward, options->value, count_unforwarded, NULL)) {
		options_refuse(options, "--forward needs a URL such as http://HOST:4318, with no query");
	}
}

static bool omits(struct text type)
{
	return probe_omits(otlp.probe, type);
}

static void handle(void *context, struct request *request)
{
	struct problem problem = { "" };

	(void)context;
	if (otlp.forward)
		forward_check(otlp.forward, request);
	if (request->status == STATUS_OK)
		intake_take(&otlp.intake, request, clock_now_ns(), clock_read_ns(CLOCK_REALTIME), &problem);
	if (request->status == STATUS_OK && otlp.forward)
		forward_add(otlp.forward, request);
	otlp.n_requests += request->status == STATUS_OK;
	for (size_t i = 0; i < COUNT_OF(otlp.refusals); i++)
		if (request->status == otlp.refusals[i].status)
			count_failure(&otlp.refusals[i], request->cause, problem.text);
}

/* Each client takes a descriptor, and a shell's limit is often 1,024. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static int listen_all(struct connections *connections, struct listener listeners[N_LISTENERS])
{
	static const char *const purposes[N_LISTENERS] = { "OTLP/HTTP (--listen)", "OTLP/gRPC (--grpc)" };
	char names[N_LISTENERS][ENDPOINT_TEXT_SIZE], line[sizeof(names)];
	struct problem problem;

	for (int i = 0; i < N_LISTENERS; i++) {
		if (listener_open_stream(&listeners[i], &otlp.addresses[i], purposes[i], &problem))
			return report_failure("%s", problem.text);

		const int error = connections_listen(connections, &listeners[i]);

		if (error)
			return report_failure("cannot wait for clients: %s", strerror(-error));
		endpoint_format(&listeners[i].endpoint, names[i]);
	}
	snprintf(line, sizeof(line), "%s %s", names[LISTEN], names[GRPC]);
	if (!probe_ready_with(otlp.probe, line))
		report("listening for HTTP on %s, and for gRPC on %s", names[LISTEN], names[GRPC]);
	return EXIT_DONE;
}

static int64_t advance_forward(void)
{
	return otlp.forward ? forward_advance(otlp.forward, clock_now_ns()) : PROBE_FOREVER;
}

static void serve(struct connections *connections)
{
	struct pollfd clients = { connections_fd(connections), POLLIN, 0 };
	int64_t until_ns;

	do {
		const int64_t clients_ns = connections_serve(connections, clock_now_ns());
		const int64_t forward_ns = advance_forward();
		const int64_t intake_ns = intake_advance(&otlp.intake, clock_now_ns());

		until_ns = MIN(MIN(clients_ns, forward_ns), intake_ns);
	} while (probe_wait(otlp.probe, until_ns, &clients, 1));
}

/* What is nearly due keeps its rhythm, and the collector has a moment to take the last requests. */
static void play_to_end(void)
{
	const int64_t end_ns = clock_now_ns() + STOP_PATIENCE_NS;

	for (;;) {
		const int64_t forward_ns = advance_forward();
		const int64_t intake_ns = intake_advance(&otlp.intake, clock_now_ns());

		if (clock_now_ns() >= end_ns ||
		    (forward_ns == PROBE_FOREVER && playout_is_empty(otlp.intake.playout)))
			return;
		clock_sleep_until(MIN(forward_ns, intake_ns));
	}
}

static void report_counts(void)
{
	report("took %" PRIu64 " spans and %" PRIu64 " log records in %" PRIu64 " requests",
	       otlp.intake.n_spans, otlp.intake.n_logs, otlp.n_requests);
	for (size_t i = 0; i < COUNT_OF(otlp.refusals); i++)
		if (otlp.refusals[i].count)
			report("requests refused with %s: %" PRIu64, otlp.refusals[i].name,
			       otlp.refusals[i].count);
	if (otlp.unforwarded.count)
		report("requests not forwarded: %" PRIu64, otlp.unforwarded.count);
}

static int run(struct probe *probe)
{
	struct request_handler handler = { .handle = handle };
	struct listener listeners[N_LISTENERS] = { 0 };

	otlp.probe = probe;
	raise_descriptor_limit();
	if (intake_open(&otlp.intake, probe_outlet(probe), otlp.delay_ns, clock_now_ns()))
		return report_failure("%s", strerror(ENOMEM));
	otlp.intake.omits = omits;

	struct connections *connections = connections_new(&handler);
	const int status = connections ? listen_all(connections, listeners)
	                               : report_failure("cannot start the HTTP server: %s", strerror(errno));

	if (status == EXIT_DONE)
		serve(connections);
	connections_free(connections);
	for (int i = 0; i < N_LISTENERS; i++)
		listener_close(&listeners[i]);
	play_to_end();
	intake_close(&otlp.intake, clock_now_ns());
	forward_free(otlp.forward);
	if (status == EXIT_DONE)
		report_counts();
	return status;
}

const struct probe_kind probe_kind = {
	.usage = {
		.name = "earshot-otlp",
		.synopsis = "[OPTION]...",
		.about = "Hear the traces and logs that services send with OpenTelemetry.",
		.options = specs,
		.n_options = N_OPTIONS,
		.epilogue = "Start a service with OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318.\n",
	},
	.take_option = take_option,
	.run = run,
};
