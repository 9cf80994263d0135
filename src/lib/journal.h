/* What one thread has emitted and the collector has yet to take. Neither ever waits for the other.
 *
 * Within its type's tick budget, a cog's events go into a ring with their times. Past it they are only added
 * to the cog's tally, whose gate is the highest quality since the collector last looked. Only an event that
 * beats the gate leaves the inline path of earshot.h. */
#pragma once

#include "lib/earshot.h"
#include "lib/registry.h"

#include <stdalign.h>

/* 100 ms of eight cogs at the full budget. When it is full, events are counted instead. */
enum { JOURNAL_RING_SIZE = 16384, JOURNAL_CACHE_LINE = 64 };

struct __attribute__((packed, aligned(2))) journal_tick {
	int64_t time_ns;
	float quality;
	uint16_t cog;
};
_Static_assert(REGISTRY_CAPACITY <= UINT16_MAX + 1, "a tick must hold any cog");

struct journal_budget {
	int64_t paid_until_ns;
	atomic_bool is_spent; /* the thread sets it, and the collector clears it */
};

/* How much of a tally the collector has read, and the part of that which it has not yet sent. */
struct journal_cursor {
	uint64_t read_count, read_sum;
	uint64_t count;
	uint64_t n_of_details; /* a type's, during a reading */
	double sum;
	float peak;
};

/* Mostly address space: only the pages of the cogs in use are ever touched. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each writer has its own cache line */
struct journal {
	/* Written by the collector. */
	struct journal *next;
	_Atomic uint32_t n_read;
	bool is_last_reading;
	/* Written by the thread. */
	alignas(JOURNAL_CACHE_LINE) _Atomic uint32_t n_written;
	uint32_t origin; /* the tick in ring[0]. It moves only while the ring is empty. */
	_Atomic uint32_t n_tallies;
	atomic_bool has_ended;
	struct journal_tick ring[JOURNAL_RING_SIZE];

	struct journal_budget budgets[REGISTRY_CAPACITY];
	struct earshot_tally tallies[REGISTRY_CAPACITY];
	struct journal_cursor cursors[REGISTRY_CAPACITY];
};

static inline struct journal_tick *journal_tick_at(struct journal *journal, uint32_t number)
{
	return &journal->ring[(number - journal->origin) % JOURNAL_RING_SIZE];
}

/* A tally's two gates change as one word, or a race could leave one open with no peak behind it. */
union journal_gates {
	struct {
		uint32_t of_bits, of_units;
	};
	uint64_t word;
};

typedef uint64_t __attribute__((may_alias)) journal_gates_word;

static inline journal_gates_word *journal_gates_of(struct earshot_tally *tally)
{
	return (void *)&tally->gate;
}

/* Threads add theirs at the front. Only the collector removes any. */
extern struct journal *_Atomic journals;

/* [any] Once, before the rest. Returns 0 or -errno. */
int journal_set_up(void);

/* [any] Records an event of a registered cog in the calling thread's journal. */
void journal_write(earshot_cog cog, float quality);

/* [collector] Takes a journal that has left the list. */
void journal_free(struct journal *journal);

/* In the child of a fork(): every journal is the parent's. */
void journal_forget_all(void);
