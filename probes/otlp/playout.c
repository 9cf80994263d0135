#include "probes/otlp/playout.h"

#include "base/seed.h"
#include "otlp/joiner.h"
#include "probes/otlp/buffer.h"
#include "probes/otlp/sources.h"

#include <stdlib.h>

/* The ring reaches further ahead than the longest delay and the joiner's window together. */
enum { N_SPANS = 1 << 14, WAITING_BYTES_MAX = 64 << 20, REQUEST_BYTES_MAX = 64 << 20 };

#define CLOCK_TOLERANCE_NS NS_PER_S
#define HEARTBEAT_CHECK_NS (50 * NS_PER_MS)
/* Leaves room to add and subtract. */
#define TIME_MAX_NS (INT64_MAX / 2)

/* In a buffer, each of these two is followed by its note. */
struct read_event {
	struct cog *cog;
	int64_t ns;
	float quality;
	uint8_t note_length;
	bool is_derived;
};

struct waiting_event {
	struct cog *cog;
	float quality;
	uint32_t offset_ns : 24, note_length : 8;
};

struct playout {
	struct sources sources;
	int64_t delay_ns, heartbeat_check_ns;
	struct buffer request;
	struct source *in_request;
	bool has_overflowed;
	int64_t next_span; /* a time, divided by BATCHER_SPAN_NS */
	size_t waiting_bytes;
	struct buffer spans[N_SPANS];
};

struct playout *playout_new(struct outlet *outlet, int64_t delay_ns, int64_t now_ns)
{
	struct playout *playout = calloc(1, sizeof(*playout));

	if (!playout)
		return NULL;
	playout->sources = (struct sources){ .outlet = outlet, .seed = seed_new() };
	playout->delay_ns = delay_ns;
	playout->next_span = now_ns / BATCHER_SPAN_NS;
	return playout;
}

static void note_time(struct playout *playout, struct source *source, int64_t ns)
{
	if (!source->is_in_request) {
		source->is_in_request = true;
		source->next_in_request = playout->in_request;
		playout->in_request = source;
		source->oldest_ns = source->newest_ns = ns;
	}
	source->oldest_ns = MIN(source->oldest_ns, ns);
	source->newest_ns = MAX(source->newest_ns, ns);
}

/* The buffer has room. */
static void append(struct buffer *buffer, const void *event, size_t size, const char *note,
                   size_t note_length)
{
	memcpy(buffer->bytes + buffer->length, event, size);
	text_copy(buffer->bytes + buffer->length + size, (struct text){ note, note_length });
	buffer->length += size + note_length;
}

void playout_add(struct playout *playout, const struct events *events, bool is_derived, int64_t now_ns)
{
	struct read_event event = { .ns = CLAMP(events->start_ns, 0, TIME_MAX_NS),
		                    .quality = events->peak,
		                    .note_length = (uint8_t)MIN(events->note.length, WIRE_TEXT_MAX),
		                    .is_derived = is_derived };

	if (playout->request.length > REQUEST_BYTES_MAX ||
	    playout->sources.cog_bytes > WAITING_BYTES_MAX + REQUEST_BYTES_MAX ||
	    !buffer_reserve(&playout->request, sizeof(event) + event.note_length) ||
	    !(event.cog = sources_hold(&playout->sources, events, now_ns))) {
		playout->has_overflowed = true;
		return;
	}
	if (event.ns && !is_derived)
		note_time(playout, event.cog->source, event.ns);
	append(&playout->request, &event, sizeof(event), events->note.bytes, event.note_length);
}

/* Sources whose clocks agree with ours share one offset, so that a call sounds with its caller. The offset
 * then moves only if events would be late, or would wait too long. */
static void place_clock(struct source *source, int64_t delay_ns, int64_t now_ns, int64_t wall_ns)
{
	const int64_t age_ns = wall_ns - source->newest_ns;
	const int64_t as_if_new_ns = now_ns + delay_ns - source->newest_ns;

	if (!source->is_placed || source->offset_ns > as_if_new_ns + CLOCK_TOLERANCE_NS) {
		const bool agrees = age_ns >= -CLOCK_TOLERANCE_NS && age_ns <= delay_ns;

		source->offset_ns = agrees ? as_if_new_ns - age_ns : as_if_new_ns;
		source->is_placed = true;
	}
	if (source->offset_ns < now_ns - source->oldest_ns)
		source->offset_ns = MAX(source->offset_ns, as_if_new_ns);
}

static int64_t due_ns(const struct playout *playout, const struct read_event *event, int64_t now_ns)
{
	const struct source *source = event->cog->source;

	if (!event->ns || !source->is_placed)
		return now_ns + playout->delay_ns;

	int64_t ns = event->ns + source->offset_ns;

	/* Those that waited out the joiner's window keep their rhythm too. */
	if (event->is_derived && ns < now_ns - CLOCK_TOLERANCE_NS)
		ns += JOINER_WINDOW_NS;
	return CLAMP(ns, now_ns, now_ns + playout->delay_ns + JOINER_WINDOW_NS);
}

/* Only the note of a span's peak is ever sent, so most need no room. */
static bool schedule(struct playout *playout, const struct read_event *read, const char *note, int64_t ns)
{
	const int64_t span =
		CLAMP(ns / BATCHER_SPAN_NS, playout->next_span, playout->next_span + N_SPANS - 1);
	struct buffer *buffer = &playout->spans[span % N_SPANS];
	struct cog *cog = read->cog;
	const bool may_be_peak = cog->peak_span != span || read->quality >= cog->peak;
	const struct waiting_event event = { cog, read->quality, (uint32_t)(ns % BATCHER_SPAN_NS) & 0xffffff,
		                             may_be_peak ? read->note_length : 0 };
	const size_t capacity = buffer->capacity;

	if (!buffer_reserve(buffer, sizeof(event) + event.note_length))
		return false;
	if (may_be_peak) {
		cog->peak_span = span;
		cog->peak = read->quality;
	}
	append(buffer, &event, sizeof(event), note, event.note_length);
	playout->waiting_bytes += buffer->capacity - capacity;
	return true;
}

static void end_request(struct playout *playout, bool is_kept, int64_t now_ns)
{
	struct read_event event;

	for (struct source *source = playout->in_request; source; source = source->next_in_request)
		source->is_in_request = false;
	for (size_t at = 0; at < playout->request.length; at += sizeof(event) + event.note_length) {
		const char *bytes = playout->request.bytes + at;

		memcpy(&event, bytes, sizeof(event));
		if (!is_kept ||
		    !schedule(playout, &event, bytes + sizeof(event), due_ns(playout, &event, now_ns)))
			sources_release(&playout->sources, event.cog);
	}
	buffer_release(&playout->request);
	playout->in_request = NULL;
	playout->has_overflowed = false;
}

bool playout_commit(struct playout *playout, int64_t now_ns, int64_t wall_ns)
{
	const bool fits = !playout->has_overflowed;

	for (struct source *source = playout->in_request; fits && source; source = source->next_in_request)
		place_clock(source, playout->delay_ns, now_ns, wall_ns);
	end_request(playout, fits, now_ns);
	return fits;
}

void playout_cancel(struct playout *playout)
{
	end_request(playout, false, 0);
}

bool playout_is_full(const struct playout *playout)
{
	return playout->waiting_bytes + playout->sources.cog_bytes >= WAITING_BYTES_MAX;
}

bool playout_is_empty(const struct playout *playout)
{
	return !playout->waiting_bytes;
}

/* Gives a span's events to their batchers, and adds their sources to the list. */
static struct source *gather(struct playout *playout, int64_t span, struct source *list)
{
	struct buffer *buffer = &playout->spans[span % N_SPANS];
	struct waiting_event event;

	for (size_t at = 0; at < buffer->length; at += sizeof(event) + event.note_length) {
		memcpy(&event, buffer->bytes + at, sizeof(event));

		struct source *source = event.cog->source;
		const struct single_event single = {
			.type = event.cog->type,
			.detail = event.cog->detail,
			.note = { buffer->bytes + at + sizeof(event), event.note_length },
			.time_ns = span * BATCHER_SPAN_NS + event.offset_ns,
			.quality = event.quality,
			.unit = event.cog->unit,
		};

		batcher_event(&source->batcher, &single);
		sources_release(&playout->sources, event.cog);
		if (!source->is_in_span) {
			source->is_in_span = true;
			source->next_in_span = list;
			list = source;
		}
	}
	playout->waiting_bytes -= buffer->capacity;
	buffer_release(buffer);
	return list;
}

static void send_span(struct source *list, int64_t start_ns, int64_t end_ns)
{
	for (struct source *source = list; source; source = source->next_in_span) {
		batcher_send(&source->batcher, start_ns, end_ns);
		source->is_in_span = false;
	}
}

int64_t playout_advance(struct playout *playout, int64_t now_ns)
{
	for (; (playout->next_span + 1) * BATCHER_SPAN_NS <= now_ns; playout->next_span++) {
		const int64_t start_ns = playout->next_span * BATCHER_SPAN_NS;

		send_span(gather(playout, playout->next_span, NULL), start_ns, start_ns + BATCHER_SPAN_NS);
	}
	if (now_ns >= playout->heartbeat_check_ns) {
		sources_keep_alive(&playout->sources, now_ns);
		playout->heartbeat_check_ns = now_ns + HEARTBEAT_CHECK_NS;
	}
	if (!playout_is_empty(playout))
		return (playout->next_span + 1) * BATCHER_SPAN_NS;
	return LIST_EMPTY(&playout->sources.all) ? now_ns + NS_PER_S : playout->heartbeat_check_ns;
}

void playout_close(struct playout *playout, int64_t now_ns)
{
	struct source *list = NULL;

	playout_cancel(playout);
	playout_advance(playout, now_ns);
	for (int64_t span = playout->next_span; !playout_is_empty(playout); span++)
		list = gather(playout, span, list);
	send_span(list, playout->next_span * BATCHER_SPAN_NS, now_ns + 1);
	sources_close(&playout->sources, now_ns + 1);
	free(playout);
}
