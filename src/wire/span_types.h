/* The types of the events that come from joining spans. All are about a service's entry spans: those by which
 * a request came into it. They are for finding causes, and the installed presets keep them silent. */
#pragma once

#include "base/text.h"

/* An entry span's duration, less the time that it waited for its calls. The detail is its operation. */
#define SPAN_OWN_TYPE "trace.own"
/* By how much the caller's span outlasted the entry span. The detail is the calling service. */
#define SPAN_GAP_TYPE "trace.gap"
/* One for each operation that an entry span led to. The detail is both, with the separator between. */
#define SPAN_CALL_TYPE "trace.call"
#define SPAN_CALL_SEPARATOR " > "

static inline bool span_type_is_joined(struct text type)
{
	return text_equal(type, text_of(SPAN_OWN_TYPE)) || text_equal(type, text_of(SPAN_GAP_TYPE)) ||
	       text_equal(type, text_of(SPAN_CALL_TYPE));
}

/* Splits the detail of a call. Returns false if it has no separator. */
static inline bool span_call_split(struct text detail, struct text *entry, struct text *callee)
{
	const size_t n = strlen(SPAN_CALL_SEPARATOR);
	const char *at = detail.length ? memmem(detail.bytes, detail.length, SPAN_CALL_SEPARATOR, n) : NULL;

	if (!at)
		return false;
	*entry = (struct text){ detail.bytes, (size_t)(at - detail.bytes) };
	*callee = (struct text){ at + n, detail.length - entry->length - n };
	return true;
}
