#include "probes/otlp/intake.h"

#include "base/seed.h"
#include "otlp/conventions.h"
#include "otlp/json.h"
#include "probes/otlp/protobuf.h"

#include <errno.h>

enum { JSON_VALUES_MAX = 8000000 };

static void add(struct intake *intake, const struct events *events, bool is_derived)
{
	if (!intake->omits || !intake->omits(events->type))
		playout_add(intake->playout, events, is_derived, intake->now_ns);
}

static void take_joined(void *intake, const struct events *events)
{
	add(intake, events, true);
}

static void take_span(void *context, const struct otlp_span *span)
{
	struct intake *intake = context;
	struct otlp_texts texts;
	const struct events events = otlp_span_events(span, &texts);

	add(intake, &events, false);
	joiner_add(intake->joiner, span, events.source, events.detail, intake->now_ns);
	intake->n_spans++;
}

static void take_log(void *context, const struct otlp_log *log)
{
	struct intake *intake = context;
	struct otlp_texts texts;
	const struct events events = otlp_log_events(log, &texts);

	add(intake, &events, false);
	intake->n_logs++;
}

int intake_open(struct intake *intake, struct outlet *outlet, int64_t delay_ns, int64_t now_ns)
{
	*intake = (struct intake){ .joiner = joiner_new(JOINER_SPANS, seed_new(), take_joined, intake) };
	if (intake->joiner && (intake->playout = playout_new(outlet, delay_ns, now_ns)))
		return 0;
	joiner_free(intake->joiner);
	return -ENOMEM;
}

/* Each value costs over 100 bytes to decode, and may take only two. */
static bool has_too_many_values(struct text json)
{
	size_t n = 0;

	for (size_t i = 0; json.length > JSON_VALUES_MAX && i < json.length; i++)
		n += json.bytes[i] == ',' || json.bytes[i] == '{' || json.bytes[i] == '[';
	return n > JSON_VALUES_MAX;
}

static void decode(struct intake *intake, struct request *request, struct text body, struct problem *problem)
{
	const struct otlp_sink sink = { take_span, take_log, intake };
	int error;

	if (request->is_json)
		error = has_too_many_values(body) ? -E2BIG : otlp_json_decode(body, &sink, problem);
	else if (request->signal == SIGNAL_TRACES)
		error = protobuf_read_traces(body, &sink);
	else
		error = protobuf_read_logs(body, &sink);
	if (error == -EINVAL)
		request_refuse(request, STATUS_BAD,
		               request->is_json ? "the body is not OTLP's JSON"
		                                : "the body is not OTLP's protobuf");
	else if (error)
		request_refuse(request, STATUS_TOO_LARGE, "the body takes too much memory to decode");
}

void intake_take(struct intake *intake, struct request *request, int64_t now_ns, int64_t wall_ns,
                 struct problem *problem)
{
	const struct intake before = *intake;
	struct buffer inflated = { 0 };

	if (request->signal == SIGNAL_METRICS)
		return;
	intake->now_ns = now_ns;
	if (playout_is_full(intake->playout))
		request_refuse(request, STATUS_BUSY, "too many events are waiting to be sent");
	if (request->status == STATUS_OK && request->is_gzip)
		request_inflate(request, &inflated);
	if (request->status == STATUS_OK)
		decode(intake, request, buffer_text(request->is_gzip ? &inflated : &request->body), problem);
	buffer_release(&inflated);
	joiner_advance(intake->joiner, now_ns);
	if (request->status != STATUS_OK)
		playout_cancel(intake->playout);
	else if (!playout_commit(intake->playout, now_ns, wall_ns))
		request_refuse(request, STATUS_TOO_LARGE, "the body has too many spans or records");
	if (request->status != STATUS_OK)
		*intake = before; /* its counts */
}

int64_t intake_advance(struct intake *intake, int64_t now_ns)
{
	intake->now_ns = now_ns;
	joiner_advance(intake->joiner, now_ns);
	playout_commit(intake->playout, now_ns, 0);
	return playout_advance(intake->playout, now_ns);
}

void intake_close(struct intake *intake, int64_t now_ns)
{
	intake->now_ns = now_ns;
	joiner_flush(intake->joiner);
	joiner_free(intake->joiner);
	playout_commit(intake->playout, now_ns, 0);
	playout_close(intake->playout, now_ns);
}
