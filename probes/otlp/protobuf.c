#include "probes/otlp/protobuf.h"

#include "base/macros.h"
#include "generated/otlp.pb-c.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

enum { BLOCK_SIZE = 64 << 10, ARENA_MAX = 512 << 20, STATUS_CODE_ERROR = 2, SEVERITY_MAX = 24 };

struct block {
	struct block *previous;
	char bytes[];
};

/* Memory for one message, freed all at once. Two bytes of input can ask for hundreds, hence the limit. */
struct arena {
	struct block *last;
	char *next;
	size_t room, total;
	bool is_full;
};

static void *arena_take(void *context, size_t size)
{
	struct arena *arena = context;

	size = roundup(MAX(size, 1), sizeof(uint64_t));
	if (size > arena->room) {
		const size_t room = MAX(size, BLOCK_SIZE);
		struct block *block = room <= ARENA_MAX - arena->total ? malloc(sizeof(*block) + room) : NULL;

		if (!block) {
			arena->is_full = true;
			return NULL;
		}
		block->previous = arena->last;
		arena->last = block;
		arena->next = block->bytes;
		arena->room = room;
		arena->total += room;
	}
	arena->room -= size;
	arena->next += size;
	return arena->next - size;
}

static void arena_keep(void *context, void *pointer)
{
	(void)context;
	(void)pointer;
}

static void *unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor, struct text body)
{
	ProtobufCAllocator allocator = { arena_take, arena_keep, arena };

	return protobuf_c_message_unpack(descriptor, &allocator, body.length, (const uint8_t *)body.bytes);
}

/* Frees the arena, and returns the result of reading. */
static int finish(struct arena *arena, bool is_valid)
{
	while (arena->last) {
		struct block *block = arena->last;

		arena->last = block->previous;
		free(block);
	}
	if (arena->is_full)
		return -E2BIG;
	return is_valid ? 0 : -EINVAL;
}

static struct text text_in(ProtobufCBinaryData data)
{
	return (struct text){ data.len ? (const char *)data.data : "", data.len };
}

static struct text text_of_value(const Pb__Value *value)
{
	return value && value->kind_case == PB__VALUE__KIND_TEXT ? text_in(value->text) : text_of("");
}

static struct otlp_attributes read_attributes(struct arena *arena, Pb__Attribute *const *from, size_t n)
{
	struct otlp_attribute *to = arena_take(arena, n * sizeof(*to));
	size_t length = 0;

	for (size_t i = 0; to && i < n; i++) {
		const Pb__Value *value = from[i]->value;

		if (value && value->kind_case == PB__VALUE__KIND_TEXT)
			to[length++] =
				(struct otlp_attribute){ text_in(from[i]->key), text_in(value->text), 0 };
		else if (value && value->kind_case == PB__VALUE__KIND_NUMBER)
			to[length++] = (struct otlp_attribute){ .key = text_in(from[i]->key),
				                                .number = value->number };
	}
	return (struct otlp_attributes){ length, to };
}

static struct otlp_attributes read_resource(struct arena *arena, const Pb__Resource *resource)
{
	return resource ? read_attributes(arena, resource->attributes, resource->n_attributes)
	                : (struct otlp_attributes){ 0 };
}

/* An id is whole or absent. */
static bool read_id(void *id, size_t size, ProtobufCBinaryData data)
{
	if (data.len == size)
		memcpy(id, data.data, size);
	return data.len == size || !data.len;
}

static bool read_span(struct arena *arena, const Pb__Span *from, struct otlp_attributes resource,
                      const struct otlp_sink *sink)
{
	struct otlp_span span = {
		.resource = resource,
		.attributes = read_attributes(arena, from->attributes, from->n_attributes),
		.name = text_in(from->name),
		.status_message = from->status ? text_in(from->status->message) : text_of(""),
		.kind = from->kind > 0 && from->kind <= SPAN_CONSUMER ? (enum span_kind)from->kind
		                                                      : SPAN_UNSPECIFIED,
		.has_failed = from->status && from->status->code == STATUS_CODE_ERROR,
		.start_ns = (int64_t)from->start_ns,
		.end_ns = (int64_t)from->end_ns,
	};

	if (!read_id(span.trace_id, sizeof(span.trace_id), from->trace_id) ||
	    !read_id(&span.span_id, sizeof(span.span_id), from->span_id) ||
	    !read_id(&span.parent_id, sizeof(span.parent_id), from->parent_id) || span.start_ns < 0 ||
	    span.end_ns < 0 || arena->is_full)
		return false;
	/* As they read in JSON's hex, since a parent may come in one encoding and its child in the other. */
	span.span_id = be64toh(span.span_id);
	span.parent_id = be64toh(span.parent_id);
	sink->span(sink->context, &span);
	return true;
}

int protobuf_read_traces(struct text body, const struct otlp_sink *sink)
{
	struct arena arena = { 0 };
	const Pb__Traces *traces = unpack(&arena, &pb__traces__descriptor, body);

	for (size_t i = 0; traces && i < traces->n_resources; i++) {
		const Pb__ResourceSpans *group = traces->resources[i];
		const struct otlp_attributes resource = read_resource(&arena, group->resource);

		for (size_t j = 0; j < group->n_scopes; j++)
			for (size_t k = 0; k < group->scopes[j]->n_spans; k++)
				if (!read_span(&arena, group->scopes[j]->spans[k], resource, sink))
					return finish(&arena, false);
	}
	return finish(&arena, traces);
}

static bool read_log(struct arena *arena, const Pb__Log *from, const Pb__Scope *scope,
                     struct otlp_attributes resource, const struct otlp_sink *sink)
{
	struct otlp_log log = {
		.resource = resource,
		.attributes = read_attributes(arena, from->attributes, from->n_attributes),
		.scope = scope ? text_in(scope->name) : text_of(""),
		.severity_text = text_in(from->severity_text),
		.body = text_of_value(from->body),
		.severity = from->severity > 0 && from->severity <= SEVERITY_MAX ? from->severity : 0,
		.ns = (int64_t)(from->ns ? from->ns : from->observed_ns),
	};

	if (!read_id(log.trace_id, sizeof(log.trace_id), from->trace_id) || log.ns < 0 || arena->is_full)
		return false;
	sink->log(sink->context, &log);
	return true;
}

int protobuf_read_logs(struct text body, const struct otlp_sink *sink)
{
	struct arena arena = { 0 };
	const Pb__Logs *logs = unpack(&arena, &pb__logs__descriptor, body);

	for (size_t i = 0; logs && i < logs->n_resources; i++) {
		const Pb__ResourceLogs *group = logs->resources[i];
		const struct otlp_attributes resource = read_resource(&arena, group->resource);

		for (size_t j = 0; j < group->n_scopes; j++) {
			const Pb__ScopeLogs *scoped = group->scopes[j];

			for (size_t k = 0; k < scoped->n_logs; k++)
				if (!read_log(&arena, scoped->logs[k], scoped->scope, resource, sink))
					return finish(&arena, false);
		}
	}
	return finish(&arena, logs);
}
