#include "wire/run_split.h"

#include "base/macros.h"
#include "base/random.h"

struct events run_split_head(struct events *run, int64_t head_ns, int64_t span_ns, uint64_t *random)
{
	const double share = (double)run->count * ((double)head_ns / (double)span_ns) + random_unit(random);
	struct events head = *run;

	if (share < (double)run->count)
		head.count = (uint64_t)share;

	const bool has_peak = random_unit(random) * (double)run->count < (double)head.count;
	struct events *plain = has_peak ? run : &head;

	plain->peak = plain->mean;
	plain->note.length = 0;
	head.span_ns = (uint32_t)MIN(head_ns, RUN_SPLIT_PIECE_NS);
	run->count -= head.count;
	run->start_ns += head_ns;
	return head;
}
