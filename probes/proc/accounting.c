#include "probes/proc/accounting.h"

#include "probes/proc/file.h"

void accounting_inherit(struct accounting *parent, const struct accounting *child)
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

struct totals accounting_settle(struct accounting *accounting, const struct totals *totals,
                                uint64_t rounding_ns)
{
	struct totals gain;

	for (int i = 0; i < N_COUNTERS; i++) {
		gain.own[i] = rise(accounting->seen.own[i], totals->own[i]);
		gain.reaped[i] = rise(accounting->seen.reaped[i], totals->reaped[i]);
		accounting->seen.own[i] += gain.own[i];
		accounting->seen.reaped[i] += gain.reaped[i];
	}

	/* Every process faults, so this shows a reaping. Its I/O, which is read first, may show a poll later.
	 */
	const bool has_reaped = gain.reaped[MINOR_FAULTS] || accounting->last_reaped_faults;

	accounting->last_reaped_faults = gain.reaped[MINOR_FAULTS];
	for (int i = 0; i < N_COUNTERS; i++) {
		uint64_t *inherited = i >= READS && has_reaped ? &gain.own[i] : &gain.reaped[i];

		spend(&accounting->old_credit[i], inherited);
		spend(&accounting->credit[i], inherited);
		accounting->old_credit[i] = accounting->credit[i] +
		                            (i == CPU_NS ? MIN(accounting->old_credit[i], rounding_ns) : 0);
		accounting->credit[i] = 0;
	}
	return gain;
}
