#include "otlp/joiner.h"

#include "base/clock.h"
#include "base/macros.h"
#include "fleet/name.h"
#include "wire/span_types.h"

#include <stdlib.h>

/* These bound the work for one span, whatever the input. An entry span past them gives no events. */
enum { CHAIN_MAX = 2048, TREE_MAX = 1024, CALLS_MAX = 32 };
enum { NAMES = 1 << 14, NAME_WAYS = 4, NAME_MAX_BYTES = DETAIL_MAX };
/* Two operations fit in one detail. */
enum { OPERATION_MAX = 120 };

/* Spans are numbered as they come, and lie in a ring. Nothing is ever unlinked: a chain ends at the first
 * number that the ring no longer holds. */
struct node {
	uint64_t key, parent_key; /* of the trace and the span; parent_key is 0 for a root */
	int64_t start_ns, end_ns, arrival_ns;
	uint32_t next_by_key, next_by_parent;
	uint32_t source, operation; /* the ids of names */
	uint8_t kind;
	bool is_told, has_told_gap;
};

/* A cache. A span whose name was pushed out of it gives no events. */
struct name {
	uint32_t id, last_used;
	uint8_t length;
	char bytes[NAME_MAX_BYTES];
};

struct wait {
	int64_t start_ns, end_ns;
};

/* What lies under one entry span within its service. */
struct tree {
	size_t n_nodes, n_waits, n_calls;
	const struct node *node[TREE_MAX];
	struct wait wait[TREE_MAX];
	uint32_t call[CALLS_MAX];
};

struct joiner {
	joiner_output *output;
	void *context;
	uint64_t seed;
	uint32_t mask, n_held, n_unsettled;
	uint32_t next, first_new; /* numbers: of the next span, and of the first since joiner_advance() */
	struct node *ring;
	uint32_t *by_key, *by_parent;
	struct tree tree;
	struct name name[NAMES];
};

struct joiner *joiner_new(size_t n_spans, uint64_t seed, joiner_output *output, void *context)
{
	struct joiner *joiner = calloc(1, sizeof(*joiner));

	if (!joiner)
		return NULL;
	joiner->output = output;
	joiner->context = context;
	joiner->seed = seed;
	joiner->mask = (uint32_t)n_spans - 1;
	joiner->next = 1;
	joiner->ring = calloc(n_spans, sizeof(*joiner->ring));
	joiner->by_key = calloc(n_spans, sizeof(*joiner->by_key));
	joiner->by_parent = calloc(n_spans, sizeof(*joiner->by_parent));
	if (joiner->ring && joiner->by_key && joiner->by_parent)
		return joiner;
	joiner_free(joiner);
	return NULL;
}

void joiner_free(struct joiner *joiner)
{
	if (!joiner)
		return;
	free(joiner->ring);
	free(joiner->by_key);
	free(joiner->by_parent);
	free(joiner);
}

static struct name *name_ways(struct joiner *joiner, uint32_t id)
{
	return &joiner->name[id % (NAMES / NAME_WAYS) * NAME_WAYS];
}

/* The seed has no part in it, so that a file always gives the same events. */
static uint32_t name_keep(struct joiner *joiner, struct text text)
{
	const uint32_t id = (uint32_t)name_hash(0, text) | 1U << 31;
	struct name *ways = name_ways(joiner, id), *name = ways;

	for (struct name *way = ways; way < ways + NAME_WAYS && name->id != id; way++)
		if (way->id == id || joiner->next - way->last_used > joiner->next - name->last_used)
			name = way;
	if (name->id != id) {
		name->id = id;
		name->length = (uint8_t)text_copy(name->bytes, text).length;
	}
	name->last_used = joiner->next;
	return id;
}

/* Empty if it is forgotten. */
static struct text name_text(struct joiner *joiner, uint32_t id)
{
	const struct name *ways = name_ways(joiner, id);

	for (const struct name *way = ways; way < ways + NAME_WAYS; way++)
		if (way->id == id)
			return (struct text){ way->bytes, way->length };
	return text_of("");
}

static struct node *node_at(const struct joiner *joiner, uint32_t number)
{
	return joiner->next - number - 1 < joiner->n_held ? &joiner->ring[number & joiner->mask] : NULL;
}

static struct node *find(const struct joiner *joiner, uint64_t key)
{
	struct node *node = key ? node_at(joiner, joiner->by_key[key & joiner->mask]) : NULL;

	for (int n = 0; node && n < CHAIN_MAX; n++, node = node_at(joiner, node->next_by_key))
		if (node->key == key)
			return node;
	return NULL;
}

struct children {
	uint64_t key;
	uint32_t number;
	int n_steps;
};

static struct children children_of(const struct joiner *joiner, const struct node *parent)
{
	return (struct children){ parent->key, joiner->by_parent[parent->key & joiner->mask], 0 };
}

static struct node *next_child(const struct joiner *joiner, struct children *children)
{
	for (struct node *node;
	     children->n_steps++ < CHAIN_MAX && (node = node_at(joiner, children->number));) {
		children->number = node->next_by_parent;
		if (node->parent_key == children->key)
			return node;
	}
	return NULL;
}

static bool is_receiver(const struct node *node)
{
	return node->kind == SPAN_SERVER || node->kind == SPAN_CONSUMER;
}

static bool is_sender(const struct node *node)
{
	return node->kind == SPAN_CLIENT || node->kind == SPAN_PRODUCER;
}

static bool is_remote(const struct node *child, const struct node *parent)
{
	return child->source != parent->source || is_receiver(child);
}

static void tell(struct joiner *joiner, const char *type, const struct node *entry, struct text detail,
                 enum unit unit, int64_t duration_ns)
{
	const float quality = quality_of_duration((double)duration_ns / NS_PER_S);
	const struct events events = { .type = text_of(type),
		                       .source = name_text(joiner, entry->source),
		                       .detail = detail,
		                       .start_ns = entry->end_ns,
		                       .count = 1,
		                       .mean = quality,
		                       .peak = quality,
		                       .unit = unit };

	if (events.source.length && detail.length)
		joiner->output(joiner->context, &events);
}

/* Durations alone are compared, since the two hosts' clocks differ. */
static void tell_gap(struct joiner *joiner, const struct node *caller, struct node *entry)
{
	if (entry->has_told_gap || entry->kind == SPAN_CONSUMER || !is_remote(entry, caller))
		return;

	const struct text source = name_text(joiner, caller->source);
	const char *slash = source.length ? memrchr(source.bytes, '/', source.length) : NULL;
	const size_t start = slash ? (size_t)(slash + 1 - source.bytes) : 0;

	entry->has_told_gap = true;
	tell(joiner, SPAN_GAP_TYPE, entry, (struct text){ source.bytes + start, source.length - start },
	     UNIT_DURATION, (caller->end_ns - caller->start_ns) - (entry->end_ns - entry->start_ns));
}

/* A span of no stated kind is taken for a client's if its only child is in another service. */
static struct node *only_callee(const struct joiner *joiner, const struct node *node)
{
	struct children children = children_of(joiner, node);
	struct node *child = next_child(joiner, &children);

	return child && is_remote(child, node) && !next_child(joiner, &children) ? child : NULL;
}

static void add_call(struct tree *tree, uint32_t operation)
{
	for (size_t i = 0; i < tree->n_calls; i++)
		if (tree->call[i] == operation)
			return;
	if (tree->n_calls < CALLS_MAX)
		tree->call[tree->n_calls++] = operation;
}

/* Returns false if it is too large. Ids that make a circle end that way too. */
static bool gather(const struct joiner *joiner, const struct node *entry, struct tree *tree)
{
	tree->n_waits = tree->n_calls = 0;
	tree->n_nodes = 1;
	tree->node[0] = entry;
	for (size_t i = 0; i < tree->n_nodes; i++) {
		const struct node *parent = tree->node[i], *child;
		struct children children = children_of(joiner, parent);

		while ((child = next_child(joiner, &children))) {
			const bool is_call = is_remote(child, parent) || is_sender(child);
			const struct node *callee = !is_call && child->kind == SPAN_UNSPECIFIED
			                                    ? only_callee(joiner, child)
			                                    : NULL;

			if (tree->n_nodes + tree->n_waits == TREE_MAX)
				return false;
			add_call(tree, (callee ? callee : child)->operation);
			if (is_call || callee)
				tree->wait[tree->n_waits++] = (struct wait){ child->start_ns, child->end_ns };
			else
				tree->node[tree->n_nodes++] = child;
		}
	}
	return true;
}

static int by_start(const void *a, const void *b)
{
	const struct wait *first = a, *second = b;

	return (first->start_ns > second->start_ns) - (first->start_ns < second->start_ns);
}

/* Calls that overlap count once. */
static int64_t own_ns(const struct node *entry, struct tree *tree)
{
	int64_t own = entry->end_ns - entry->start_ns, reached_ns = entry->start_ns;

	if (tree->n_waits > 1)
		qsort(tree->wait, tree->n_waits, sizeof(*tree->wait), by_start);
	for (const struct wait *wait = tree->wait; wait < tree->wait + tree->n_waits; wait++) {
		const int64_t end_ns = MIN(wait->end_ns, entry->end_ns);

		own -= MAX(end_ns - MAX(wait->start_ns, reached_ns), 0);
		reached_ns = MAX(reached_ns, end_ns);
	}
	return own;
}

static void tell_entry(struct joiner *joiner, struct node *entry)
{
	const struct text operation = name_text(joiner, entry->operation);
	struct tree *tree = &joiner->tree;
	char detail[DETAIL_MAX];

	entry->is_told = true;
	if (!operation.length || !gather(joiner, entry, tree))
		return;
	tell(joiner, SPAN_OWN_TYPE, entry, operation, UNIT_DURATION, own_ns(entry, tree));

	size_t length = text_copy(detail, operation).length;

	length += text_copy(detail + length, text_of(SPAN_CALL_SEPARATOR)).length;
	for (size_t i = 0; i < tree->n_calls; i++) {
		const struct text callee = text_copy(detail + length, name_text(joiner, tree->call[i]));

		if (callee.length)
			tell(joiner, SPAN_CALL_TYPE, entry, (struct text){ detail, length + callee.length },
			     UNIT_NONE, 0);
	}
}

/* What a span's kind did not say shows once its parent and its children have had time to come. */
static void settle_oldest(struct joiner *joiner)
{
	struct node *node = node_at(joiner, joiner->next - joiner->n_unsettled--);

	if (node->is_told || is_sender(node))
		return;

	const struct node *parent = find(joiner, node->parent_key);
	struct node *callee = node->kind == SPAN_UNSPECIFIED ? only_callee(joiner, node) : NULL;

	if (callee)
		tell_gap(joiner, node, callee);
	else if (is_receiver(node) || !node->parent_key || (parent && is_remote(node, parent)))
		tell_entry(joiner, node);
}

static uint64_t key_of(uint64_t trace, uint64_t span_id)
{
	return random_mix(trace ^ span_id) | UINT64_C(1) << 63;
}

void joiner_add(struct joiner *joiner, const struct otlp_span *span, struct text source,
                struct text operation, int64_t now_ns)
{
	if (span->start_ns < 0 || span->end_ns < span->start_ns)
		return;
	/* Half the ring is for spans that are settled, since the others may be their parents or children. */
	if (joiner->n_unsettled > joiner->mask / 2)
		settle_oldest(joiner);

	const uint64_t trace = name_hash(
		joiner->seed, (struct text){ (const char *)span->trace_id, sizeof(span->trace_id) });
	struct node *node = &joiner->ring[joiner->next & joiner->mask];

	*node = (struct node){
		.key = key_of(trace, span->span_id),
		.parent_key = span->parent_id ? key_of(trace, span->parent_id) : 0,
		.start_ns = span->start_ns,
		.end_ns = span->end_ns,
		.arrival_ns = now_ns,
		.kind = (uint8_t)span->kind,
	};
	node->source = name_keep(joiner, text_shorten(source, NAME_MAX_BYTES));
	node->operation =
		name_keep(joiner, text_shorten(operation.length ? operation : span->name, OPERATION_MAX));
	node->next_by_key = joiner->by_key[node->key & joiner->mask];
	joiner->by_key[node->key & joiner->mask] = joiner->next;
	if (node->parent_key) {
		node->next_by_parent = joiner->by_parent[node->parent_key & joiner->mask];
		joiner->by_parent[node->parent_key & joiner->mask] = joiner->next;
	}
	joiner->next++;
	joiner->n_unsettled++;
	joiner->n_held += joiner->n_held <= joiner->mask;

	if (node->kind == SPAN_CLIENT) {
		struct children children = children_of(joiner, node);

		for (struct node *child; (child = next_child(joiner, &children));)
			tell_gap(joiner, node, child);
	} else if (node->kind == SPAN_SERVER) {
		const struct node *caller = find(joiner, node->parent_key);

		if (caller && caller->kind == SPAN_CLIENT)
			tell_gap(joiner, caller, node);
	}
}

/* A process exports an entry span no sooner than what lies under it, so the end of its batch is enough to
 * wait for. Within a batch, spans are sorted by the library that made them. */
static void tell_receivers(struct joiner *joiner)
{
	for (uint32_t n = MIN(joiner->next - joiner->first_new, joiner->n_unsettled); n; n--) {
		struct node *node = node_at(joiner, joiner->next - n);

		if (is_receiver(node) && !node->is_told)
			tell_entry(joiner, node);
	}
	joiner->first_new = joiner->next;
}

void joiner_advance(struct joiner *joiner, int64_t now_ns)
{
	tell_receivers(joiner);
	while (joiner->n_unsettled &&
	       now_ns - node_at(joiner, joiner->next - joiner->n_unsettled)->arrival_ns >= JOINER_WINDOW_NS)
		settle_oldest(joiner);
}

void joiner_flush(struct joiner *joiner)
{
	while (joiner->n_unsettled)
		settle_oldest(joiner);
}
