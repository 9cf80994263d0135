#include "lib/journal_drain.h"

#include "lib/journal.h"

#include <math.h>

/* When the collector has been kept waiting, counted events are spread over no more than this many spans. */
enum { COUNTED_SPANS_MAX = 40, READ_ATTEMPTS = 8 };

static uint32_t n_tallies_of(const struct journal *journal)
{
	return atomic_load_explicit(&journal->n_tallies, memory_order_acquire);
}

/* A count and a sum that agree to within the one event that may be under way. */
static struct earshot_tally read_totals(const struct earshot_tally *tally)
{
	struct earshot_tally totals = { 0 };

	for (int i = 0; i < READ_ATTEMPTS; i++) {
		totals.count = __atomic_load_n(&tally->count, __ATOMIC_ACQUIRE);
		totals.sum = __atomic_load_n(&tally->sum, __ATOMIC_ACQUIRE);
		if (totals.count == __atomic_load_n(&tally->count, __ATOMIC_ACQUIRE))
			break;
	}
	return totals;
}

static void read_tally(struct earshot_tally *tally, struct journal_cursor *cursor)
{
	const struct earshot_tally totals = read_totals(tally);

	if (totals.count == cursor->read_count)
		return;

	const uint32_t gate = __atomic_exchange_n(&tally->gate, 0, __ATOMIC_ACQ_REL);
	const uint32_t peak_bits = gate - 1;

	cursor->count = totals.count - cursor->read_count;
	cursor->sum = (double)(totals.sum - cursor->read_sum) / EARSHOT_SUM_UNIT;
	cursor->read_count = totals.count;
	cursor->read_sum = totals.sum;
	/* An event that was under way at the last reading is counted now, but its peak has gone ahead. */
	if (gate)
		memcpy(&cursor->peak, &peak_bits, sizeof(cursor->peak));
	else
		cursor->peak = (float)(cursor->sum / (double)cursor->count);
}

/* Gives cogs that have slowed down their ticks back. Returns whether anything was counted. */
static bool read_tallies(struct journal *journal, int64_t elapsed_ns)
{
	bool has_counted = false;

	journal->is_last_reading = atomic_load_explicit(&journal->has_ended, memory_order_acquire);
	/* Backwards, so that a type comes after its details. */
	for (uint32_t cog = n_tallies_of(journal); cog-- > 1;) {
		struct journal_cursor *cursor = &journal->cursors[cog];
		atomic_bool *is_spent = &journal->budgets[cog].is_spent;

		read_tally(&journal->tallies[cog], cursor);
		has_counted |= cursor->count > 0;
		if (cursor->count && registry_type_cog(cog) != cog)
			journal->cursors[registry_type_cog(cog)].n_of_details += cursor->count;
		if (cursor->count + cursor->n_of_details <= (uint64_t)(elapsed_ns / TICK_COST_NS) &&
		    *is_spent)
			*is_spent = false;
		if (cursor->n_of_details) /* or idle cogs would touch their pages */
			cursor->n_of_details = 0;
	}
	return has_counted;
}

/* One span's share of what was counted. The first share takes the peak. */
static void drain_counted(struct journal *journal, struct batcher *batcher, uint64_t n_spans)
{
	for (uint32_t cog = 1; cog < n_tallies_of(journal); cog++) {
		struct journal_cursor *cursor = &journal->cursors[cog];

		if (!cursor->count)
			continue;

		const uint64_t share = (cursor->count + n_spans - 1) / n_spans;
		const double n_others = (double)MAX(cursor->count - 1, 1);
		const double others_mean = fmin((cursor->sum - cursor->peak) / n_others, cursor->peak);
		const double sum = cursor->peak + others_mean * (double)(share - 1);

		batcher_count(batcher, &(struct events){ .type = registry_type(cog),
		                                         .detail = registry_detail(cog),
		                                         .unit = registry_unit(cog),
		                                         .count = share,
		                                         .mean = (float)(sum / (double)share),
		                                         .peak = cursor->peak });
		cursor->count -= share;
		cursor->sum -= sum;
		cursor->peak = (float)others_mean;
	}
}

static void drain_ticks(struct journal *journal, struct batcher *batcher, int64_t until_ns)
{
	const uint32_t n_written = atomic_load_explicit(&journal->n_written, memory_order_acquire);
	uint32_t n_read = journal->n_read;

	for (; n_read != n_written; n_read++) {
		const struct journal_tick *tick = &journal->ring[n_read % JOURNAL_RING_SIZE];

		if (tick->time_ns >= until_ns)
			break;
		batcher_event(batcher, &(struct single_event){ .type = registry_type(tick->cog),
		                                               .detail = registry_detail(tick->cog),
		                                               .time_ns = tick->time_ns,
		                                               .quality = tick->quality,
		                                               .unit = registry_unit(tick->cog) });
	}
	atomic_store_explicit(&journal->n_read, n_read, memory_order_release);
}

static bool has_ticks(const struct journal *journal)
{
	return journal->n_read != atomic_load_explicit(&journal->n_written, memory_order_acquire);
}

int64_t journal_drain_first_tick_ns(void)
{
	int64_t first_ns = COLLECTOR_NO_EVENT;

	for (const struct journal *journal = journals; journal; journal = journal->next)
		if (has_ticks(journal))
			first_ns = MIN(first_ns, journal->ring[journal->n_read % JOURNAL_RING_SIZE].time_ns);
	return first_ns;
}

/* Fails if a new thread has just got in front of the first, which then goes next time. */
static bool unlink_journal(struct journal *previous, struct journal *journal)
{
	if (!previous)
		return atomic_compare_exchange_strong(&journals, &journal, journal->next);
	previous->next = journal->next;
	return true;
}

static void free_ended_journals(void)
{
	struct journal *previous = NULL;

	for (struct journal *journal = journals, *next; journal; journal = next) {
		next = journal->next;
		if (journal->is_last_reading && !has_ticks(journal) && unlink_journal(previous, journal))
			journal_free(journal);
		else
			previous = journal;
	}
}

/* Returns how many spans from from_ns hold no event, up to most. */
static int64_t count_empty_spans(int64_t from_ns, int64_t most)
{
	const int64_t first_ns = journal_drain_first_tick_ns();

	return first_ns <= from_ns ? 0 : MIN((first_ns - from_ns) / BATCHER_SPAN_NS, MAX(most, 0));
}

void journal_drain_send(struct batcher *batcher, int64_t from_ns, int64_t until_ns, int64_t elapsed_ns)
{
	int64_t n_spans = (until_ns - from_ns + BATCHER_SPAN_NS - 1) / BATCHER_SPAN_NS;
	int64_t n_counted_spans = 0;

	for (struct journal *journal = journals; journal; journal = journal->next)
		if (read_tallies(journal, elapsed_ns))
			n_counted_spans = COUNTED_SPANS_MAX;
	while (n_spans > 0) {
		const int64_t end_ns = MIN(from_ns + BATCHER_SPAN_NS, until_ns);

		for (struct journal *journal = journals; journal; journal = journal->next) {
			drain_ticks(journal, batcher, end_ns);
			if (n_spans <= n_counted_spans)
				drain_counted(journal, batcher, (uint64_t)n_spans);
		}
		batcher_send(batcher, from_ns, end_ns);

		const int64_t n_done = 1 + count_empty_spans(end_ns, n_spans - 1 - n_counted_spans);

		n_spans -= n_done;
		from_ns += n_done * BATCHER_SPAN_NS;
	}
	free_ended_journals();
}

void journal_drain_discard(void)
{
	for (struct journal *journal = journals; journal; journal = journal->next) {
		read_tallies(journal, 0);
		for (uint32_t cog = 1; cog < n_tallies_of(journal); cog++) {
			journal->cursors[cog].count = 0;
			journal->budgets[cog].is_spent = false;
		}
		journal->n_read = journal->n_written;
	}
	free_ended_journals();
}
