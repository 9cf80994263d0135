#include "lib/journal_drain.h"

#include "lib/journal.h"

#define TURN_NS (5 * NS_PER_MS)

enum { READ_ATTEMPTS = 8, ROW_MAX = 128 };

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

	const union journal_gates gates = { .word = __atomic_exchange_n(journal_gates_of(tally), 0,
		                                                        __ATOMIC_ACQ_REL) };
	const uint32_t peak_bits = gates.of_bits - 1;

	cursor->count = totals.count - cursor->read_count;
	cursor->sum = (double)(totals.sum - cursor->read_sum) / EARSHOT_SUM_UNIT;
	cursor->read_count = totals.count;
	cursor->read_sum = totals.sum;
	/* An event that was under way at the last reading is counted now, but its peak has gone ahead. */
	if (gates.of_bits)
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
		const double others_mean = MIN((cursor->sum - cursor->peak) / n_others, cursor->peak);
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

/* Ticks of one cog in a row go together, so that its names are looked up once. */
static void drain_ticks(struct journal *journal, struct batcher *batcher, int64_t until_ns)
{
	const uint32_t n_written = atomic_load_explicit(&journal->n_written, memory_order_acquire);
	uint32_t n_read = journal->n_read;

	while (n_read != n_written && journal_tick_at(journal, n_read)->time_ns < until_ns) {
		const earshot_cog cog = journal_tick_at(journal, n_read)->cog;
		struct timed_tick row[ROW_MAX];
		size_t n_ticks = 0;

		for (; n_read != n_written && n_ticks < ROW_MAX; n_read++) {
			const struct journal_tick *tick = journal_tick_at(journal, n_read);

			if (tick->cog != cog || tick->time_ns >= until_ns)
				break;
			row[n_ticks++] = (struct timed_tick){ tick->time_ns, tick->quality };
		}
		batcher_ticks(batcher,
		              &(struct events){ .type = registry_type(cog),
		                                .detail = registry_detail(cog),
		                                .unit = registry_unit(cog),
		                                .count = n_ticks },
		              row);
	}
	atomic_store_explicit(&journal->n_read, n_read, memory_order_release);
}

/* The threads take turns, since the batcher's sort is quick only for ticks that are nearly in order. */
static void drain_all_ticks(struct batcher *batcher, int64_t from_ns, int64_t until_ns)
{
	while (from_ns < until_ns) {
		from_ns = MIN(from_ns + TURN_NS, until_ns);
		for (struct journal *journal = journals; journal; journal = journal->next)
			drain_ticks(journal, batcher, from_ns);
	}
}

static bool has_ticks(const struct journal *journal)
{
	return journal->n_read != atomic_load_explicit(&journal->n_written, memory_order_acquire);
}

int64_t journal_drain_first_tick_ns(void)
{
	int64_t first_ns = COLLECTOR_NO_EVENT;

	for (struct journal *journal = journals; journal; journal = journal->next)
		if (has_ticks(journal))
			first_ns = MIN(first_ns, journal_tick_at(journal, journal->n_read)->time_ns);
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

	return first_ns <= from_ns ? 0 : MIN((first_ns - from_ns) / collector_span_ns, MAX(most, 0));
}

void journal_drain_send(struct batcher *batcher, int64_t from_ns, int64_t until_ns, int64_t elapsed_ns)
{
	const int64_t span_ns = collector_span_ns;
	int64_t n_spans = (until_ns - from_ns + span_ns - 1) / span_ns;
	int64_t n_counted_spans = 0;

	for (struct journal *journal = journals; journal; journal = journal->next)
		if (read_tallies(journal, elapsed_ns))
			n_counted_spans = COLLECTOR_BACKLOG_NS / span_ns;
	while (n_spans > 0) {
		const int64_t end_ns = MIN(from_ns + span_ns, until_ns);

		drain_all_ticks(batcher, from_ns, end_ns);
		if (n_spans <= n_counted_spans)
			for (struct journal *journal = journals; journal; journal = journal->next)
				drain_counted(journal, batcher, (uint64_t)n_spans);
		batcher_send(batcher, from_ns, end_ns);

		const int64_t n_done = 1 + count_empty_spans(end_ns, n_spans - 1 - n_counted_spans);

		n_spans -= n_done;
		from_ns += n_done * span_ns;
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
