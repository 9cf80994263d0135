#include "lib/journal.h"

#include "lib/collector.h"
#include "wire/quality.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

/* The other models of thread-local storage cost a call, and may allocate. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

THREAD_LOCAL struct earshot_tallies earshot_tallies;
struct journal *_Atomic journals;

static THREAD_LOCAL struct journal *own;
static pthread_key_t ending_key;

static void detach_journal(void)
{
	earshot_tallies.length = 0;
	own = NULL;
}

/* If a later destructor of this thread emits, it begins another journal. */
static void end_journal(void *pointer)
{
	struct journal *journal = pointer;

	detach_journal();
	atomic_store_explicit(&journal->has_ended, true, memory_order_release);
}

int journal_set_up(void)
{
	return -pthread_key_create(&ending_key, end_journal);
}

/* Mapped rather than allocated, so that it takes no lock and an allocator can emit too. */
__attribute__((cold)) static bool begin_journal(void)
{
	const int saved_errno = errno;
	struct journal *journal = mmap(NULL, sizeof(*journal), PROT_READ | PROT_WRITE,
	                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (journal != MAP_FAILED) {
		madvise(journal, sizeof(*journal), MADV_NOHUGEPAGE);
		own = journal;
		earshot_tallies.of_cog = journal->tallies;
		pthread_setspecific(ending_key, journal);
		journal->next = journals;
		while (!atomic_compare_exchange_weak(&journals, &journal->next, journal))
			continue;
	}
	errno = saved_errno;
	return own;
}

static bool write_tick(struct journal *journal, earshot_cog cog, float quality)
{
	struct journal_budget *budget = &journal->budgets[registry_type_cog(cog)];
	const uint32_t n_written = atomic_load_explicit(&journal->n_written, memory_order_relaxed);
	const uint32_t n_waiting = n_written - atomic_load_explicit(&journal->n_read, memory_order_acquire);

	if (atomic_load_explicit(&budget->is_spent, memory_order_relaxed) || n_waiting == JOURNAL_RING_SIZE)
		return false;

	const int64_t now_ns = clock_now_ns();
	const int64_t paid_until_ns =
		MAX(budget->paid_until_ns, now_ns - TICK_SAVINGS_NS - collector_span_ns) + TICK_COST_NS;

	if (paid_until_ns > now_ns) {
		atomic_store_explicit(&budget->is_spent, true, memory_order_relaxed);
		return false;
	}
	budget->paid_until_ns = paid_until_ns;
	/* Starting over keeps a thread to the pages that one flush needs. */
	if (!n_waiting)
		journal->origin = n_written;
	*journal_tick_at(journal, n_written) = (struct journal_tick){ now_ns, quality, (uint16_t)cog };
	atomic_store_explicit(&journal->n_written, n_written + 1, memory_order_release);
	return true;
}

/* The gate rises before the count. The collector reads them the other way round, and leaves the gate alone
 * unless the count has risen, so a peak always has an event to travel with. */
static void write_tally(struct journal *journal, earshot_cog cog, float quality)
{
	struct earshot_tally *tally = &journal->tallies[cog];
	const uint64_t units = earshot_units(quality);
	uint32_t bits;

	if (cog >= earshot_tallies.length) {
		earshot_tallies.length = cog + 1;
		atomic_store_explicit(&journal->n_tallies, cog + 1, memory_order_release);
	}
	memcpy(&bits, &quality, sizeof(bits));
	if (bits >= __atomic_load_n(&tally->gate, __ATOMIC_RELAXED)) {
		const union journal_gates gates = { { bits + 1, (uint32_t)units + 1 } };

		__atomic_store_n(journal_gates_of(tally), gates.word, __ATOMIC_RELAXED);
	}
	earshot_tally_add(tally, units);
}

void journal_write(earshot_cog cog, float quality)
{
	if (!own && !begin_journal())
		return;
	quality = quality_clamp(quality);
	if (!write_tick(own, cog, quality))
		write_tally(own, cog, quality);
}

void journal_free(struct journal *journal)
{
	munmap(journal, sizeof(*journal));
}

void journal_forget_all(void)
{
	detach_journal();
	pthread_setspecific(ending_key, NULL);
	while (journals) {
		struct journal *journal = journals;

		journals = journal->next;
		journal_free(journal);
	}
}
