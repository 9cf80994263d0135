#include "server/intake/presence.h"

#include "base/hash_table.h"
#include "base/random.h"

#include <stdlib.h>
#include <sys/queue.h>

/* Of a longer gap between two looks, the rest was spent stopped or starved. */
#define GAP_MAX_NS (250 * NS_PER_MS)
/* A datagram that waited this long shows that others are still waiting. */
#define BACKLOG_NS (500 * NS_PER_MS)
#define DOUBT_NS (250 * NS_PER_MS)
/* A sender may have lived until its next heartbeat was due. Only a later goodbye was surely the last word. */
#define OUTLIVED_NS LIVENESS_RELAY_NS

/* Patience grows by this factor while datagrams are missed. Were it endless, a flood would hide every loss.
 */
enum { DEAF_PATIENCE = 4 };
enum { EXPIRIES_AT_ONCE = 256 };

struct source {
	struct hash_link link;
	TAILQ_ENTRY(source) among_lost;
	/* The last words of lasting senders: of those that fell silent, and of those that said goodbye. */
	int64_t silence_ns, goodbye_ns;
	uint32_t n_watches;
	bool has_silence, has_goodbye, is_lost;
	uint8_t length;
	char name[];
};

/* One sender of one source. */
struct watch {
	struct hash_link link;
	TAILQ_ENTRY(watch) by_age;
	struct source *source; /* NULL after its goodbye */
	struct liveness liveness;
	int64_t listened_ns; /* when it was last heard */
	uint64_t goodbye_start_ns;
	uint32_t goodbye_sequence;
};

TAILQ_HEAD(watch_queue, watch);

struct presence {
	presence_sink *sink;
	void *context;
	uint64_t seed, n_missed;
	int64_t listened_ns; /* a clock that runs only while senders can be heard */
	int64_t excused_ns;  /* on that clock: no silence counts before it */
	int64_t looked_ns, deaf_ns;
	int64_t doubt_until_ns; /* datagrams were lately missed, or left waiting */
	size_t n_lost;
	struct watch_queue by_age[2]; /* indexed by is_lasting; the longest silent first */
	TAILQ_HEAD(, source) lost;
	struct hash_table watches, sources;
};

struct presence *presence_new(presence_sink *sink, void *context, uint64_t seed)
{
	struct presence *presence = calloc(1, sizeof(*presence));

	if (!presence)
		return NULL;
	presence->sink = sink;
	presence->context = context;
	presence->seed = seed;
	TAILQ_INIT(&presence->by_age[false]);
	TAILQ_INIT(&presence->by_age[true]);
	TAILQ_INIT(&presence->lost);
	return presence;
}

static void free_watches(struct watch_queue *queue)
{
	for (struct watch *watch = TAILQ_FIRST(queue), *next; watch; watch = next) {
		next = TAILQ_NEXT(watch, by_age);
		if (watch->source && !--watch->source->n_watches)
			free(watch->source);
		free(watch);
	}
}

void presence_free(struct presence *presence)
{
	if (!presence)
		return;
	free_watches(&presence->by_age[false]);
	free_watches(&presence->by_age[true]);
	for (struct source *source = TAILQ_FIRST(&presence->lost), *next; source; source = next) {
		next = TAILQ_NEXT(source, among_lost);
		free(source);
	}
	hash_table_release(&presence->watches);
	hash_table_release(&presence->sources);
	free(presence);
}

static struct text name_of(const struct source *source)
{
	return (struct text){ source->name, source->length };
}

static void tell(const struct presence *presence, const struct source *source, int64_t now_ns)
{
	const struct presence_change change = {
		.is_back = !source->is_lost,
		.source = name_of(source),
		.last_heard_ns = source->silence_ns,
		.was_deaf = presence->deaf_ns > source->silence_ns,
	};

	presence->sink(presence->context, &change, now_ns);
}

static void set_lost(struct presence *presence, struct source *source, bool is_lost)
{
	source->is_lost = is_lost;
	if (is_lost) {
		TAILQ_INSERT_TAIL(&presence->lost, source, among_lost);
		presence->n_lost++;
	} else {
		TAILQ_REMOVE(&presence->lost, source, among_lost);
		presence->n_lost--;
	}
}

static void forget_source(struct presence *presence, struct source *source)
{
	if (source->is_lost)
		set_lost(presence, source, false);
	hash_table_remove(&presence->sources, &source->link);
	free(source);
}

static struct source *find_or_add_source(struct presence *presence, struct text name, uint64_t hash)
{
	struct source *source = HASH_FIRST(&presence->sources, struct source, hash);

	while (source && !text_equal(name_of(source), name))
		source = HASH_NEXT(source, struct source);
	if (source)
		return source;
	source = calloc(1, sizeof(*source) + name.length);
	if (!source)
		return NULL;
	source->length = (uint8_t)name.length;
	if (name.length)
		memcpy(source->name, name.bytes, name.length);
	hash_table_add(&presence->sources, &source->link, hash);
	return source;
}

/* The source's fate is decided when its last sender goes. */
static void leave_source(struct presence *presence, struct watch *watch, int64_t now_ns)
{
	struct source *source = watch->source;

	watch->source = NULL;
	if (!source || --source->n_watches)
		return;
	if (!source->has_silence ||
	    (source->has_goodbye && source->goodbye_ns - source->silence_ns > OUTLIVED_NS)) {
		forget_source(presence, source);
		return;
	}
	if (presence->n_lost == PRESENCE_LOST_MAX)
		forget_source(presence, TAILQ_FIRST(&presence->lost));
	set_lost(presence, source, true);
	tell(presence, source, now_ns);
}

static void join_source(struct presence *presence, struct watch *watch, struct source *source, int64_t now_ns)
{
	watch->source = source;
	source->n_watches++;
	if (!source->is_lost)
		return;
	set_lost(presence, source, false);
	tell(presence, source, now_ns);
	source->has_silence = source->has_goodbye = false;
	/* Or a program that crashes as it starts would leave "back" as the last change of it. */
	watch->liveness.is_lasting = true;
}

static void expire(struct presence *presence, struct watch_queue *queue, int64_t now_ns)
{
	struct watch *watch = TAILQ_FIRST(queue);

	if (watch->liveness.is_lasting) {
		watch->source->has_silence = true;
		watch->source->silence_ns = watch->liveness.last_ns;
	}
	leave_source(presence, watch, now_ns);
	TAILQ_REMOVE(queue, watch, by_age);
	hash_table_remove(&presence->watches, &watch->link);
	free(watch);
}

static struct watch *find_or_add_watch(struct presence *presence, uint64_t key, int64_t now_ns)
{
	struct watch_queue *one_offs = &presence->by_age[false];
	struct watch *watch = HASH_FIRST(&presence->watches, struct watch, key);

	if (watch)
		return watch;
	if (presence->watches.length == PRESENCE_SENDERS_MAX && !TAILQ_EMPTY(one_offs))
		expire(presence, one_offs, now_ns);
	watch = presence->watches.length < PRESENCE_SENDERS_MAX ? calloc(1, sizeof(*watch)) : NULL;
	if (!watch)
		return NULL;
	hash_table_add(&presence->watches, &watch->link, key);
	TAILQ_INSERT_TAIL(one_offs, watch, by_age);
	return watch;
}

/* Whether the sender's goodbye overtook this batch on the way. */
static bool is_straggler(const struct watch *watch, const struct wire_batch *batch)
{
	return !watch->source && watch->liveness.is_heard && batch->start_ns <= watch->goodbye_start_ns &&
	       watch->goodbye_sequence - batch->sequence <= INT32_MAX;
}

/* The watch stays for a while, as a one-off, to know stragglers. */
static void take_goodbye(struct presence *presence, struct watch *watch, const struct wire_batch *batch,
                         int64_t now_ns)
{
	if (watch->liveness.is_lasting || batch->is_for_source) {
		/* One for the whole source counts as outliving every sender that has been heard so far. */
		const int64_t said_ns =
			watch->liveness.last_ns + (batch->is_for_source ? OUTLIVED_NS + 1 : 0);

		watch->source->has_goodbye = true;
		watch->source->goodbye_ns = MAX(watch->source->goodbye_ns, said_ns);
	}
	watch->liveness.is_lasting = false;
	watch->goodbye_start_ns = batch->start_ns;
	watch->goodbye_sequence = batch->sequence;
	leave_source(presence, watch, now_ns);
}

bool presence_hear(struct presence *presence, const struct wire_batch *batch, int64_t arrival_ns,
                   int64_t now_ns)
{
	const uint64_t hash = random_hash(presence->seed, batch->source.bytes, batch->source.length);
	const bool is_full = presence->watches.length == PRESENCE_SENDERS_MAX;
	struct watch *watch = find_or_add_watch(presence, random_mix(hash ^ batch->sender), now_ns);

	if (now_ns - arrival_ns > BACKLOG_NS)
		presence->doubt_until_ns = now_ns + DOUBT_NS;
	if (!watch || is_straggler(watch, batch))
		return watch;

	const bool has_displaced = is_full && !watch->liveness.is_heard;
	struct source *source =
		watch->source ? watch->source : find_or_add_source(presence, batch->source, hash);

	if (!source)
		return false;
	TAILQ_REMOVE(&presence->by_age[watch->liveness.is_lasting], watch, by_age);
	if (!watch->source) {
		watch->liveness = (struct liveness){ 0 };
		join_source(presence, watch, source, now_ns);
	}
	liveness_hear(&watch->liveness, arrival_ns - batch->resent_after_ns,
	              !batch->n_events && !batch->goodbye);
	if (batch->goodbye)
		take_goodbye(presence, watch, batch, now_ns);
	watch->listened_ns = presence->listened_ns;
	TAILQ_INSERT_TAIL(&presence->by_age[watch->liveness.is_lasting], watch, by_age);
	return !has_displaced;
}

void presence_excuse(struct presence *presence)
{
	presence->excused_ns = presence->listened_ns;
}

static void advance_clock(struct presence *presence, int64_t now_ns, uint64_t n_missed)
{
	const int64_t gap_ns = CLAMP(now_ns - presence->looked_ns, 0, GAP_MAX_NS);

	if (n_missed != presence->n_missed) {
		presence->deaf_ns = now_ns;
		presence->doubt_until_ns = now_ns + DOUBT_NS;
	}
	presence->listened_ns += now_ns < presence->doubt_until_ns ? gap_ns / DEAF_PATIENCE : gap_ns;
	presence->looked_ns = now_ns;
	presence->n_missed = n_missed;
}

static bool has_overdue(const struct presence *presence, const struct watch_queue *queue)
{
	return !TAILQ_EMPTY(queue) &&
	       presence->listened_ns - MAX(TAILQ_FIRST(queue)->listened_ns, presence->excused_ns) >=
	               LIVENESS_LOST_NS;
}

bool presence_advance(struct presence *presence, int64_t now_ns, uint64_t n_missed)
{
	advance_clock(presence, now_ns, n_missed);
	for (int i = 0; i < EXPIRIES_AT_ONCE; i++) {
		struct watch_queue *queue = &presence->by_age[has_overdue(presence, &presence->by_age[true])];

		if (!has_overdue(presence, queue))
			return false;
		expire(presence, queue, now_ns);
	}
	return true;
}
