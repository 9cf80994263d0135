#include "probes/relay/hub.h"

#include "base/random.h"
#include "fleet/share.h"
#include "probes/relay/selection.h"
#include "wire/plain.h"

#include <stdlib.h>

/* The interval is cut into slots of about this length. With 10,000 sources, one slot's datagrams fit a socket
 * buffer of Linux's default size twice over. */
enum { SLOT_MS = 2, SLOTS_MAX = HUB_INTERVAL_MAX_MS / SLOT_MS };
enum { HOST_BUCKETS = 4096, TURNS_AT_ONCE = 64, FINISHED_AT_ONCE = 32 };

struct source {
	struct hash_link link;
	LIST_ENTRY(source) in_slot;
	uint16_t *n_of_host;
	struct proxy proxy;
	struct selection *selection; /* NULL if it always goes by name */
	struct selection_state selected;
	char name[];
};

LIST_HEAD(source_list, source);

struct hub {
	struct allow allow;
	uint64_t seed, random;
	uint32_t phase; /* of the latest source, where 2^32 is the interval */
	int64_t n_slots;
	int64_t next_step; /* slots since the clock's zero */
	struct source_list slot[SLOTS_MAX];
	struct hash_table sources;
	uint16_t n_of_host[HOST_BUCKETS];
	struct endpoint looped_from;
	struct selection *selection; /* or NULL */
	struct proxy_shared shared;
};

struct hub *hub_new(const struct hub_settings *settings)
{
	struct hub *hub = calloc(1, sizeof(*hub));

	if (!hub)
		return NULL;
	hub->allow = settings->allow;
	hub->random = settings->seed;
	hub->seed = random_hash(settings->seed, "hub", 3);
	hub->n_slots = settings->interval_ns / (SLOT_MS * NS_PER_MS);
	hub->shared.relay_id = random_hash(settings->seed, "relay", 5);
	hub->shared.interval_ns = settings->interval_ns;
	hub->shared.output = settings->output;
	hub->shared.inputs = inputs_new(hub->seed);
	if (settings->totals_name)
		hub->selection = selection_new(&hub->shared, settings->totals_name, hub->seed);
	if (!hub->shared.inputs || (settings->totals_name && !hub->selection)) {
		hub_free(hub);
		return NULL;
	}
	return hub;
}

static void forget(struct hub *hub, struct source *source)
{
	hash_table_remove(&hub->sources, &source->link);
	LIST_REMOVE(source, in_slot);
	--*source->n_of_host;
	proxy_clear(&source->proxy);
	free(source);
}

void hub_free(struct hub *hub)
{
	if (!hub)
		return;
	for (int64_t i = 0; i < hub->n_slots; i++) {
		for (struct source *source = LIST_FIRST(&hub->slot[i]), *next; source; source = next) {
			next = LIST_NEXT(source, in_slot);
			forget(hub, source);
		}
	}
	hash_table_release(&hub->sources);
	selection_free(hub->selection);
	inputs_free(hub->shared.inputs);
	free(hub);
}

static int64_t slot_ns(const struct hub *hub)
{
	return hub->shared.interval_ns / hub->n_slots;
}

static uint64_t hash_of(const struct hub *hub, struct text name)
{
	return random_hash(hub->seed, name.bytes, name.length);
}

static struct source *find_source(struct hub *hub, struct text name)
{
	struct source *source = HASH_FIRST(&hub->sources, struct source, hash_of(hub, name));

	while (source && !text_equal(source->proxy.source, name))
		source = HASH_NEXT(source, struct source);
	return source;
}

static struct source *add_source(struct hub *hub, struct text name, uint16_t *n_of_host, int64_t now_ns)
{
	struct source *source = malloc(sizeof(*source) + name.length);

	if (!source)
		return NULL;
	memcpy(source->name, name.bytes, name.length);
	proxy_init(&source->proxy, &hub->shared, (struct text){ source->name, name.length },
	           random_next(&hub->random), now_ns);
	/* Another relay's totals are no host, and keep their path, so that a ring shows. */
	source->selection = share_is_source(name) ? NULL : hub->selection;
	source->proxy.is_muted = source->selection != NULL;
	source->selected = (struct selection_state){ 0 };
	source->n_of_host = n_of_host;
	++*n_of_host;
	if (!hub->sources.length)
		hub->next_step = now_ns / slot_ns(hub) + 1;
	/* Steps of the golden ratio spread any number of sources evenly. */
	hub->phase += UINT32_C(0x9e3779b9);
	LIST_INSERT_HEAD(&hub->slot[(hub->phase * hub->n_slots) >> 32], source, in_slot);
	hash_table_add(&hub->sources, &source->link, hash_of(hub, name));
	return source;
}

/* Returns the source's own proxy, or that of RELAY_OTHER, or NULL without memory. */
static struct proxy *proxy_for(struct hub *hub, struct text name, const struct endpoint *from, int64_t now_ns)
{
	struct source *source = find_source(hub, name);
	char host[ENDPOINT_TEXT_SIZE];

	if (source)
		return &source->proxy;
	endpoint_format_host(from, host);

	uint16_t *n_of_host = &hub->n_of_host[hash_of(hub, text_of(host)) % HOST_BUCKETS];

	if (hub->sources.length >= (*n_of_host < HUB_SOURCES_OF_HOST ? HUB_SOURCES_MAX : HUB_SOURCES_OPEN)) {
		name = text_of(RELAY_OTHER);
		source = find_source(hub, name);
	}
	if (!source)
		source = add_source(hub, name, n_of_host, now_ns);
	return source ? &source->proxy : NULL;
}

static void add_run(struct proxy *proxy, const struct wire_run *run, uint32_t span_ns, int64_t now_ns)
{
	struct source *source = (struct source *)((char *)proxy - offsetof(struct source, proxy));

	if (source->selection)
		selection_add(source->selection, &source->selected, proxy, run, span_ns, now_ns);
	else
		proxy_add(proxy, run, span_ns, now_ns);
}

static void count_renamed(struct hub *hub, uint64_t n_renamed_before, uint64_t n_events)
{
	hub->shared.counts.renamed = saturating_add(n_renamed_before, n_events);
}

static bool has_been_here(const struct hub *hub, const struct wire_path *path)
{
	for (size_t i = 0; i < path->length; i++)
		if (path->relay[i] == hub->shared.relay_id)
			return true;
	return false;
}

static bool take_batch(struct hub *hub, const uint8_t *datagram, size_t size, const struct endpoint *from,
                       int64_t now_ns)
{
	struct relay_counts *counts = &hub->shared.counts;
	const uint64_t n_renamed = counts->renamed;
	struct wire_batch batch;
	struct wire_path path;
	struct wire_run run;

	if (wire_batch_decode(&batch, datagram, size))
		return false;
	wire_batch_path(&batch, &path);
	if (has_been_here(hub, &path)) {
		counts->looped++;
		hub->looped_from = *from;
		return true;
	}

	struct input *input = inputs_find(hub->shared.inputs, batch.sender);
	const struct source *known = find_source(hub, batch.source);
	uint64_t n_missing = known ? known->proxy.loss.n_missing : 0;

	/* First, so that a duplicate does not bring back a source that has left. */
	if (input && !sequence_accept(&input->sequence, batch.sequence, batch.start_ns, &n_missing)) {
		counts->duplicates++;
		return true;
	}

	struct proxy *proxy = proxy_for(hub, batch.source, from, now_ns);

	if (!proxy)
		return true;

	const bool is_renamed = !text_equal(proxy->source, batch.source);

	/* Without a proxy of its own, a gap cannot be told from reordering. */
	if (input && !is_renamed)
		proxy_set_missing(proxy, input, batch.sequence, n_missing);
	upstream_hear(&proxy->upstream, &path, now_ns);
	proxy_hear(proxy, is_renamed ? NULL : input, &batch, now_ns);
	while (wire_batch_next_run(&batch, &run))
		add_run(proxy, &run, batch.span_ns, now_ns);
	if (is_renamed)
		count_renamed(hub, n_renamed, batch.n_events);
	return true;
}

static bool take_plain(struct hub *hub, const uint8_t *datagram, size_t size, const struct endpoint *from,
                       int64_t now_ns)
{
	const uint64_t n_renamed = hub->shared.counts.renamed;
	const int n_events = wire_plain_count(datagram, size);
	char host[ENDPOINT_TEXT_SIZE];

	if (n_events < 0)
		return false;

	const struct text name = text_of(endpoint_format_host(from, host));
	struct proxy *proxy = proxy_for(hub, name, from, now_ns);

	if (!proxy)
		return true;
	proxy_hear(proxy, NULL, NULL, now_ns);
	for (size_t i = 0; i < (size_t)n_events; i++) {
		const struct wire_plain_event event = wire_plain_event(datagram, i);
		const struct wire_run run = {
			.type = text_of(event.type), .count = 1, .mean = event.quality, .peak = event.quality
		};

		add_run(proxy, &run, 0, now_ns);
	}
	if (!text_equal(proxy->source, name))
		count_renamed(hub, n_renamed, (uint64_t)n_events);
	return true;
}

void hub_take(struct hub *hub, const uint8_t *datagram, size_t size, const struct endpoint *from,
              int64_t now_ns)
{
	struct relay_counts *counts = &hub->shared.counts;

	counts->datagrams++;
	if (!allow_admits(&hub->allow, from))
		counts->refused++;
	else if (!(wire_is_batch(datagram, size) ? take_batch : take_plain)(hub, datagram, size, from,
	                                                                    now_ns))
		counts->invalid++;
}

static bool take_turn(struct source *source, int64_t now_ns)
{
	if (source->selection)
		return selection_take_turn(source->selection, &source->selected, &source->proxy, now_ns);
	return proxy_take_turn(&source->proxy, now_ns);
}

/* Returns how many took their turn. */
static size_t turn_slot(struct hub *hub, struct source_list *slot, int64_t now_ns)
{
	size_t n_turns = 0;

	for (struct source *source = LIST_FIRST(slot), *next; source; source = next, n_turns++) {
		next = LIST_NEXT(source, in_slot);
		if (!take_turn(source, now_ns))
			forget(hub, source);
	}
	return n_turns;
}

static int64_t turn_sources(struct hub *hub, int64_t now_ns)
{
	const int64_t present = now_ns / slot_ns(hub);

	/* After a stall each source gets one turn, not all that it has missed, and in the same order. */
	if (present - hub->next_step >= hub->n_slots)
		hub->next_step += (present - hub->next_step) / hub->n_slots * hub->n_slots;
	for (size_t n_turns = 0; hub->next_step <= present && n_turns < TURNS_AT_ONCE; hub->next_step++)
		n_turns += turn_slot(hub, &hub->slot[hub->next_step % hub->n_slots], now_ns);
	if (!hub->sources.length)
		return HUB_NEVER;

	int64_t step = hub->next_step;

	while (LIST_EMPTY(&hub->slot[step % hub->n_slots]))
		step++;
	return step * slot_ns(hub);
}

int64_t hub_turn(struct hub *hub, int64_t now_ns)
{
	const int64_t due_ns = turn_sources(hub, now_ns);
	const int64_t totals_due_ns =
		hub->selection ? selection_send_totals(hub->selection, now_ns) : HUB_NEVER;

	return MIN(due_ns, totals_due_ns);
}

bool hub_finish_some(struct hub *hub, int64_t now_ns)
{
	for (int n_finished = 0; hub->sources.length && n_finished < FINISHED_AT_ONCE; hub->next_step++) {
		struct source_list *slot = &hub->slot[hub->next_step % hub->n_slots];

		for (struct source *source = LIST_FIRST(slot), *next; source; source = next, n_finished++) {
			next = LIST_NEXT(source, in_slot);
			proxy_finish(&source->proxy, now_ns);
			forget(hub, source);
		}
	}
	if (hub->selection && !hub->sources.length)
		selection_finish(hub->selection, now_ns);
	return hub->sources.length;
}

const struct relay_counts *hub_counts(const struct hub *hub)
{
	return &hub->shared.counts;
}

const struct endpoint *hub_looped_from(const struct hub *hub)
{
	return hub->shared.counts.looped ? &hub->looped_from : NULL;
}

size_t hub_n_sources(const struct hub *hub)
{
	return hub->sources.length;
}

size_t hub_n_types(const struct hub *hub)
{
	return hub->shared.pool.n_types;
}
