/* An LTTng-UST tracepoint with the two fields of earshot_emit(). LTTng includes this many times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "emit_tracepoint.h"

#if !defined(EMIT_TRACEPOINT_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define EMIT_TRACEPOINT_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, emit,
	LTTNG_UST_TP_ARGS(uint32_t, cog, float, quality),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint32_t, cog, cog)
		lttng_ust_field_float(float, quality, quality)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
