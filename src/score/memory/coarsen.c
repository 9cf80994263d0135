#include "score/memory/coarsen.h"

#include "base/clock.h"
#include "base/hash_table.h"
#include "base/macros.h"
#include "score/memory/window.h"
#include "wire/detail.h"

#include <errno.h>
#include <stdlib.h>

/* A silence this long, and this many times the spacing before it, ends a window, so that no run covers it. */
#define SILENCE_MIN_NS (NS_PER_S / 5)
#define SILENCE_SPACINGS 10
#define OTHER_DETAILS "other"

/* Several times what the analysis follows, since here the first to come are kept, and not the busiest. */
enum { DETAILS_MAX = 256 };

/* A cog, or one detail of it. */
struct series {
	struct hash_link link;
	struct series *next;
	struct window window;
	int64_t closes_ns;
	double count;
	size_t capacity, n_details;
	struct recording_name name;
	char detail[];
};

struct pass {
	int64_t window_ns;
	struct memory_writer *writer;
	struct hash_table table;
	struct series *first;
	struct series *by_number[RECORDING_COGS_MAX]; /* in the block that is being read */
	struct recording_decoder decoder;
};

static struct series *find(const struct pass *pass, const struct recording_name *name, uint64_t *hash)
{
	*hash = recording_hash(pass->writer->encoder.seed, name->type, name->source, name->detail);

	struct series *series = HASH_FIRST(&pass->table, struct series, *hash);

	while (series && !(series->name.unit == name->unit && text_equal(series->name.type, name->type) &&
	                   text_equal(series->name.source, name->source) &&
	                   text_equal(series->name.detail, name->detail)))
		series = HASH_NEXT(series, struct series);
	return series;
}

static struct series *find_or_add(struct pass *pass, const struct recording_name *name)
{
	uint64_t hash;
	struct series *series = find(pass, name, &hash);

	if (series)
		return series;
	series = malloc(sizeof(*series) + name->detail.length);
	if (!series)
		return NULL;
	*series = (struct series){ .next = pass->first, .name = *name };
	series->name.detail = text_copy(series->detail, name->detail);
	pass->first = series;
	hash_table_add(&pass->table, &series->link, hash);
	return series;
}

static OUT_OF_LINE struct series *series_of(struct pass *pass, const struct events *events)
{
	struct recording_name name = { events->type, events->source, text_of(""), events->unit };
	struct series *cog = find_or_add(pass, &name);
	char folded[DETAIL_MAX];
	uint64_t hash;

	if (!cog || !events->detail.length)
		return cog;
	name.detail = detail_fold(events->detail, folded);
	if (!find(pass, &name, &hash) && ++cog->n_details > DETAILS_MAX)
		name.detail = text_of(OTHER_DETAILS);
	return find_or_add(pass, &name);
}

static OUT_OF_LINE void close_window(struct pass *pass, struct series *series)
{
	const struct recording_name *name = &series->name;

	window_write(&series->window,
	             (struct events){ .type = name->type,
	                              .source = name->source,
	                              .detail = name->detail,
	                              .unit = name->unit },
	             pass->writer);
	series->window.n_items = 0;
}

static inline bool belongs(const struct pass *pass, const struct series *series, int64_t start_ns,
                           int64_t end_ns)
{
	const struct window *window = &series->window;
	const int64_t silence_ns = start_ns - window->end_ns;

	return start_ns < series->closes_ns && start_ns > window->first_ns - pass->window_ns / 4 &&
	       MAX(end_ns, window->end_ns) - MIN(start_ns, window->first_ns) <= UINT32_MAX &&
	       (silence_ns < SILENCE_MIN_NS ||
	        (double)silence_ns * series->count <
	                SILENCE_SPACINGS * (double)(window->end_ns - window->first_ns));
}

static OUT_OF_LINE bool grow(struct series *series)
{
	const size_t capacity = 2 * series->capacity + 2;
	struct window_item *items = realloc(series->window.item, capacity * sizeof(*items));

	if (items) {
		series->window.item = items;
		series->capacity = capacity;
	}
	return items;
}

static inline int add_events(struct pass *pass, const struct events *events)
{
	struct series **known = &pass->by_number[pass->decoder.cog];
	struct series *series = *known ? *known : series_of(pass, events);
	const int64_t end_ns = events->start_ns + events->span_ns;

	if (!series)
		return -ENOMEM;
	*known = series;

	struct window *window = &series->window;

	if (window->n_items && !belongs(pass, series, events->start_ns, end_ns))
		close_window(pass, series);
	if (window->n_items == series->capacity && !grow(series))
		return -ENOMEM;
	if (!window->n_items) {
		window->first_ns = window->end_ns = events->start_ns;
		series->closes_ns = (events->start_ns / pass->window_ns + 1) * pass->window_ns;
		series->count = 0;
	}
	window->first_ns = MIN(window->first_ns, events->start_ns);
	window->end_ns = MAX(window->end_ns, end_ns);
	series->count += (double)events->count;
	window->item[window->n_items++] = (struct window_item){
		events->start_ns, events->count, events->note.bytes,           events->span_ns,
		events->mean,     events->peak,  (uint8_t)events->note.length,
	};
	return 0;
}

static void copy_record(struct memory_writer *writer, int item, const struct events *record)
{
	const struct gap gap = { record->start_ns,
		                 record->start_ns + (item == RECORDING_GAP ? (int64_t)record->count : 0) };

	if (item == RECORDING_GAP)
		recording_encoder_add_gap(&writer->encoder, gap);
	else if (item == RECORDING_GOODBYE)
		recording_encoder_add_goodbye(&writer->encoder, record->start_ns, record->source);
	memory_writer_wrote(writer, gap.to_ns);
}

static int read_block(struct pass *pass, const struct memory_block *block)
{
	struct events events;
	int error = 0;

	recording_decoder_init(&pass->decoder, block->bytes + MEMORY_BLOCK_HEAD_SIZE,
	                       block->size - MEMORY_BLOCK_HEAD_SIZE);
	memset(pass->by_number, 0, sizeof(pass->by_number));
	for (int item; !error && (item = recording_decoder_next(&pass->decoder, &events)) > 0;) {
		if (item == RECORDING_EVENTS)
			error = add_events(pass, &events);
		else
			copy_record(pass->writer, item, &events);
	}
	return error;
}

int coarsen(const struct memory_blocks *blocks, int64_t window_ns, struct memory_writer *writer)
{
	struct pass *pass = malloc(sizeof(*pass));
	int error = 0;

	if (!pass)
		return -ENOMEM;
	pass->window_ns = window_ns;
	pass->writer = writer;
	pass->table = (struct hash_table){ 0 };
	pass->first = NULL;
	for (const struct memory_block *block = STAILQ_FIRST(&blocks->list); block && !error;
	     block = STAILQ_NEXT(block, link))
		error = read_block(pass, block);
	hash_table_release(&pass->table);
	for (struct series *series = pass->first, *next; series; series = next) {
		next = series->next;
		close_window(pass, series);
		free(series->window.item);
		free(series);
	}
	free(pass);
	memory_writer_seal(writer);
	return error;
}
