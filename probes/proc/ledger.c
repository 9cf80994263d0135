#include "probes/proc/ledger.h"

#include "probes/proc/file.h"

void ledger_inherit(struct ledger *parent, const struct ledger *child)
{
	for (int i = 0; i < N_COUNTERS; i++)
		parent->credit[i] +=
			child->seen.own[i] + child->seen.reaped[i] + child->credit[i] + child->old_credit[i];
}

static void spend(uint64_t *credit, uint64_t *gain)
{
	const uint64_t amount = MIN(*credit, *gain);

	*credit -= amount;
	*gain -= amount;
}

struct totals ledger_settle(struct ledger *ledger, const struct totals *totals, uint64_t rounding_ns)
{
	struct totals gain;

	for (int i = 0; i < N_COUNTERS; i++) {
		gain.own[i] = rise(ledger->seen.own[i], totals->own[i]);
		gain.reaped[i] = rise(ledger->seen.reaped[i], totals->reaped[i]);
		ledger->seen.own[i] += gain.own[i];
		ledger->seen.reaped[i] += gain.reaped[i];
	}

	/* Every process faults, so this shows a reaping. Its I/O, which is read first, may show a poll later.
	 */
	const bool has_reaped = gain.reaped[MINOR_FAULTS] || ledger->last_reaped_faults;

	ledger->last_reaped_faults = gain.reaped[MINOR_FAULTS];
	for (int i = 0; i < N_COUNTERS; i++) {
		uint64_t *inherited = i >= READS && has_reaped ? &gain.own[i] : &gain.reaped[i];

		spend(&ledger->old_credit[i], inherited);
		spend(&ledger->credit[i], inherited);
		ledger->old_credit[i] =
			ledger->credit[i] + (i == CPU_NS ? MIN(ledger->old_credit[i], rounding_ns) : 0);
		ledger->credit[i] = 0;
	}
	return gain;
}
