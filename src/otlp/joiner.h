/* Joins spans to their parents, in any order and in bounded memory, and puts out what only the two together
 * show. Its events have the types of wire/span_types.h. No I/O, and one thread at a time. */
#pragma once

#include "otlp/span.h"
#include "wire/events.h"

/* Exporters send every 5 s. A span takes 72 bytes while it is held. */
#define JOINER_WINDOW_NS INT64_C(8000000000)
enum { JOINER_SPANS = 1 << 19 };

/* One event, with no note, whose start_ns is the end of its span on that span's clock. Texts are borrowed. */
typedef void joiner_output(void *context, const struct events *events);

/* Holds the latest n_spans, which is a power of two. NULL without memory. */
struct joiner *joiner_new(size_t n_spans, uint64_t seed, joiner_output *output, void *context);
void joiner_free(struct joiner *joiner);

/* source and operation are the source and detail of the span's own event; an empty operation stands for the
 * span's name. now_ns is on any clock that does not go back. A file may give 0 throughout. */
void joiner_add(struct joiner *joiner, const struct otlp_span *span, struct text source,
                struct text operation, int64_t now_ns);

/* Tells of the servers' spans so far, and of the others that came JOINER_WINDOW_NS before now_ns. Call it a
 * few times a second, between batches. */
void joiner_advance(struct joiner *joiner, int64_t now_ns);

/* Tells of all the rest, at the end of the input. */
void joiner_flush(struct joiner *joiner);
