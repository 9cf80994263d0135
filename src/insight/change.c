#include "insight/change.h"

#include "base/clock.h"
#include "base/glob.h"
#include "base/macros.h"

#define WHOLE_DOUBLINGS 10.0
#define WEIGHT_KNEE 5.0

const char *change_name(enum change_kind kind)
{
	static const char *const names[N_CHANGES] = { "started", "stopped", "faster", "slower",
		                                      "heavier", "lighter", "outlier" };

	return names[kind];
}

double change_figure(const struct change *change, const struct figures *figures)
{
	return change->flags & CHANGE_OF_TAIL ? figures->p99 : figures->value;
}

double change_doublings(const struct change *change)
{
	const double before = change_figure(change, &change->before);
	const double after = change_figure(change, &change->after);

	if (!change_is_of_rate(change->kind))
		return fabs(after - before) * DOUBLINGS_PER_QUALITY;
	return before > 0 && after > 0 ? MIN(fabs(log2(after / before)), WHOLE_DOUBLINGS) : WHOLE_DOUBLINGS;
}

double change_weight(const struct change *change)
{
	const double doublings = change_doublings(change);
	const double seconds = (double)(change->end_ns - change->last_at_ns) / NS_PER_S;
	/* Of two alike, the longer and the busier is the more noticeable. */
	const double length = 0.1 * log2(1 + 4 * CLAMP(seconds, 0, 30));

	if (!change_is_of_rate(change->kind))
		return MIN(doublings * (change->kind == OUTLIER && change->unit != UNIT_DURATION ? 0.25 : 1),
		           7.5) +
		       length;
	return MIN(doublings, WEIGHT_KNEE + (doublings - WEIGHT_KNEE) / WEIGHT_KNEE) + length +
	       0.05 * log2(1 + MAX(change->before.value, change->after.value));
}

enum type_class change_type_class(struct text type)
{
	static const struct {
		const char *glob;
		enum type_class class;
	} classes[] = {
		/* Healthy programs fail many system calls, looking for files. */
		{ "sys.error", TYPE_KERNEL_COUNTER },
		{ "mem.fault*", TYPE_KERNEL_COUNTER },
		{ "sched.*", TYPE_KERNEL_COUNTER },
		{ "cpu.busy", TYPE_KERNEL_COUNTER },
		{ "disk.*", TYPE_KERNEL_COUNTER },
		{ "net.?x", TYPE_KERNEL_COUNTER },
		{ "idle.*", TYPE_KERNEL_COUNTER },
		/* Samples of a database's sessions swing as those counters do. */
		{ "db.busy", TYPE_KERNEL_COUNTER },
		{ "db.wait.*.*", TYPE_KERNEL_COUNTER },
		{ "db.blocked", TYPE_TROUBLE },
		{ "*error*", TYPE_TROUBLE },
		{ "*fail*", TYPE_TROUBLE },
		{ "*timeout*", TYPE_TROUBLE },
		{ "*.fatal", TYPE_TROUBLE },
		{ "*.panic", TYPE_TROUBLE },
		{ "*.5xx", TYPE_TROUBLE },
		{ "earshot.source.lost", TYPE_TROUBLE },
		{ "http.*", TYPE_REQUEST },
		{ "*rpc.*", TYPE_REQUEST },
		{ "*request*", TYPE_REQUEST },
		{ "cpu.*", TYPE_RESOURCE },
		{ "fs.*", TYPE_RESOURCE },
		{ "mem.*", TYPE_RESOURCE },
		{ "io.wait", TYPE_RESOURCE },
		{ "wait.*", TYPE_RESOURCE },
		{ "proc.*", TYPE_RESOURCE },
	};

	for (size_t i = 0; i < COUNT_OF(classes); i++)
		if (glob_match(text_of(classes[i].glob), type))
			return classes[i].class;
	return TYPE_OTHER;
}

struct text change_program(struct text source)
{
	const char *slash = source.length ? memrchr(source.bytes, '/', source.length) : NULL;

	return slash ? (struct text){ slash + 1, (size_t)(source.bytes + source.length - slash - 1) }
	             : text_of("");
}
