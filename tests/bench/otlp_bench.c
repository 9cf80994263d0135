/* What a span costs earshot-otlp, from a request's bytes to datagrams, beside unpacking its protobuf alone;
 * and the probe's memory at 200,000 spans a second, for ten times as long. Time is simulated. */
#include "base/clock.h"
#include "base/random.h"
#include "base/report.h"
#include "generated/otlp.pb-c.h"
#include "probes/otlp/intake.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { RATE = 200000, BATCH = 500, N_SERVICES = 8, N_ROUTES = 8, SHORT_S = 8, BODY_MAX = 1 << 19 };

#define TIME_RATIO_MAX 2.0
#define MEMORY_MAX_MIB 128.0
#define MEMORY_RATIO_MAX 1.2
#define SPAN_INTERVAL_NS (NS_PER_S / RATE)

/* As Node's instrumentation of HTTP sends them. The first is the route. */
static const char *const attributes[][2] = {
	{ "http.route", "" },
	{ "http.request.method", "GET" },
	{ "http.response.status_code", "200" },
	{ "url.scheme", "http" },
	{ "url.path", "/orders/1234" },
	{ "server.address", "shop.example" },
	{ "server.port", "8080" },
	{ "client.address", "192.0.2.1" },
	{ "network.peer.address", "192.0.2.1" },
	{ "network.peer.port", "50412" },
	{ "network.protocol.version", "1.1" },
};

struct pair {
	Pb__Attribute attribute;
	Pb__Value value;
};

static ProtobufCBinaryData data_of(const char *text)
{
	return (ProtobufCBinaryData){ strlen(text), (uint8_t *)text };
}

static Pb__Attribute *make_pair(struct pair *pair, const char *key, const char *text)
{
	pb__attribute__init(&pair->attribute);
	pb__value__init(&pair->value);
	pair->attribute.key = data_of(key);
	pair->attribute.value = &pair->value;
	pair->value.kind_case = PB__VALUE__KIND_TEXT;
	pair->value.text = data_of(text);
	return &pair->attribute;
}

/* Each server's span follows its child, a client's. */
static size_t pack_batch(uint8_t *out, size_t number, int64_t now_ns)
{
	static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h" };
	static struct pair pairs[N_ROUTES][COUNT_OF(attributes)], service;
	static Pb__Attribute *lists[N_ROUTES][COUNT_OF(attributes)];
	static Pb__Span spans[BATCH], *span_list[BATCH];
	static uint64_t ids[BATCH][2], random;

	for (size_t r = 0; r < N_ROUTES; r++)
		for (size_t i = 0; i < COUNT_OF(attributes); i++)
			lists[r][i] =
				make_pair(&pairs[r][i], attributes[i][0], i ? attributes[i][1] : names[r]);
	for (size_t i = 0; i < BATCH; i++) {
		const bool is_server = i % 2;
		Pb__Span *span = span_list[i] = &spans[i];

		ids[i][0] = random_next(&random);
		pb__span__init(span);
		span->trace_id = (ProtobufCBinaryData){ 16, (uint8_t *)ids[i | 1] };
		span->span_id = (ProtobufCBinaryData){ 8, (uint8_t *)ids[i] };
		span->parent_id = (ProtobufCBinaryData){ is_server ? 0 : 8, (uint8_t *)ids[i | 1] };
		span->name = data_of("GET");
		span->kind = is_server ? SPAN_SERVER : SPAN_CLIENT;
		span->end_ns = (uint64_t)(now_ns - (int64_t)(BATCH - i) * N_SERVICES * SPAN_INTERVAL_NS);
		span->start_ns = span->end_ns - 100000 - ids[i][0] % 1000000;
		span->n_attributes = COUNT_OF(attributes);
		span->attributes = lists[i / 2 % N_ROUTES];
	}

	Pb__Attribute *name = make_pair(&service, "service.name", names[number % N_SERVICES]);
	Pb__Resource resource = PB__RESOURCE__INIT;
	Pb__ScopeSpans scope = PB__SCOPE_SPANS__INIT, *scopes = &scope;
	Pb__ResourceSpans group = PB__RESOURCE_SPANS__INIT, *groups = &group;
	Pb__Traces traces = PB__TRACES__INIT;

	resource.n_attributes = group.n_scopes = traces.n_resources = 1;
	resource.attributes = &name;
	scope.n_spans = BATCH;
	scope.spans = span_list;
	group.resource = &resource;
	group.scopes = &scopes;
	traces.resources = &groups;
	return pb__traces__pack(&traces, out);
}

static double peak_mib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return (double)usage.ru_maxrss / 1024;
}

static bool result(const char *what, const char *beside, double measured, double most)
{
	printf("RESULT\tearshot-otlp, %s\t%s\t%.2f\tat most %.1f\t%s\n", what, beside, measured, most,
	       measured <= most ? "met" : "MISSED");
	return measured <= most;
}

int main(void)
{
	static const volatile sig_atomic_t is_stopping;
	static uint8_t body[BODY_MAX];
	static struct outlet outlet;
	struct request_handler handler = { 0 };
	struct intake intake;
	struct problem problem;
	int64_t now_ns = NS_PER_S, whole_ns = 0, unpack_ns = 0;
	size_t n_unpacked = 0;
	double short_mib = 0;

	outlet_open_stream(&outlet, open("/dev/null", O_WRONLY | O_CLOEXEC), &is_stopping);
	if (intake_open(&intake, &outlet, 6 * NS_PER_S, now_ns))
		return report_failure("there is no memory");
	for (size_t i = 0; i < 10 * SHORT_S * RATE / BATCH; i++, now_ns += BATCH * SPAN_INTERVAL_NS) {
		const size_t size = pack_batch(body, i, now_ns);
		const int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		struct request request;

		request_init(&request, &handler);
		request_add_body(&request, body, size);
		intake_take(&intake, &request, now_ns, now_ns, &problem);
		request_release(&request);
		intake_advance(&intake, now_ns);
		if (request.status != STATUS_OK)
			return report_failure("refused: %s", request.cause);

		const int64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

		whole_ns += end_ns - start_ns;
		if (i % 16 == 0) {
			pb__traces__free_unpacked(pb__traces__unpack(NULL, size, body), NULL);
			unpack_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - end_ns;
			n_unpacked += BATCH;
		}
		if (i == SHORT_S * RATE / BATCH)
			short_mib = peak_mib();
	}

	const double span_ns = (double)whole_ns / (double)intake.n_spans;
	const double alone_ns = (double)unpack_ns / (double)n_unpacked;
	const double long_mib = peak_mib();
	bool is_met = result("a span's time", "unpacking alone", span_ns / alone_ns, TIME_RATIO_MAX);

	is_met &= result("memory in MiB", "", long_mib, MEMORY_MAX_MIB);
	is_met &= result("memory at ten times the length", "the short run", long_mib / short_mib,
	                 MEMORY_RATIO_MAX);
	printf("a span takes %.0f ns, and %.0f ns to unpack alone; %.0f MiB, then %.0f MiB\n", span_ns,
	       alone_ns, short_mib, long_mib);
	intake_close(&intake, now_ns);
	return is_met ? EXIT_DONE : EXIT_FAILED;
}
