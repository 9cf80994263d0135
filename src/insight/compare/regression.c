#include "insight/compare/regression.h"

#include "base/glob.h"
#include "base/macros.h"

/* A call into the system takes this much longer when another program has emptied the caches. */
#define COST_STEP_MIN_S 1e-4

/* What a program spends on its work. Less of these is no loss. */
static bool is_cost(struct text type)
{
	static const char *const globs[] = { "cpu.*",  "mem.*",  "gc.*",   "sys.*",  "fs.*",
		                             "net.*",  "lock.*", "log.*",  "proc.*", "*.4xx",
		                             "*miss*", "*retr*", "*wait*", "*warn*", "earshot.*" };

	for (size_t i = 0; i < COUNT_OF(globs); i++)
		if (glob_match(text_of(globs[i]), type))
			return true;
	return false;
}

static bool is_request(struct text type)
{
	return change_type_class(type) == TYPE_REQUEST && !is_cost(type);
}

static double request_rate(const struct summary *summary)
{
	double count = 0;

	for (const struct tally *service = summary->services; service; service = service->next)
		count += is_request(service->type) ? service->count : 0;
	return count / summary->seconds;
}

struct gate regression_gate(double share, const struct setting *setting)
{
	const double before = request_rate(setting->before), after = request_rate(setting->after);
	struct gate gate = { .doublings = log2(1 + share), .request_rate = before };

	if (before > 0)
		gate.traffic_doublings = after > 0 ? log2(after / before) : -INFINITY;
	for (const struct tally *service = setting->before->services; before == 0 && service;
	     service = service->next)
		if (change_type_class(service->type) == TYPE_OTHER && !is_cost(service->type) &&
		    (!gate.work || service->count > gate.work->count))
			gate.work = service;
	return gate;
}

/* Two runs differ by more than one run's blocks can show, so it is not enough to be sure of just any step. */
static bool is_past(const struct gate *gate, double seen, double sure)
{
	return seen > gate->doublings && sure > gate->doublings / 2;
}

/* Requests that moved to another route, source or type are not lost. */
static bool loses_throughput(const struct gate *gate, const struct finding *finding)
{
	const struct tally *before = finding->pair->before;

	if (before->kind != TALLY_SERVICE ||
	    !is_past(gate, -finding->doublings.seen, -finding->doublings.sure))
		return false;

	/* The share of all the requests that this loss comes to. */
	const double loss = (finding->change.before.value - finding->change.after.value) / gate->request_rate;

	return before == gate->work ||
	       (is_request(before->type) && exp2(gate->traffic_doublings) < 1 - loss / 2);
}

/* A recording may not know the unit. The qualities of these three are shares or grades. */
static bool can_be_worse(const struct change *change)
{
	const struct text type = kept_text(&change->type);
	const double step_s = quality_in_unit(change_figure(change, &change->after), UNIT_DURATION) -
	                      quality_in_unit(change_figure(change, &change->before), UNIT_DURATION);

	if (change->unit == UNIT_SHARE ||
	    (change->unit == UNIT_NONE &&
	     (text_starts(type, "cpu.") || text_starts(type, "proc.") || text_starts(type, "log."))))
		return false;
	return change->unit == UNIT_SIZE || !is_cost(type) || step_s >= COST_STEP_MIN_S;
}

bool regression_fails(const struct gate *gate, const struct finding *finding)
{
	const struct change *change = &finding->change;
	const enum type_class class = change_type_class(kept_text(&change->type));
	const struct difference step = finding->doublings;
	const double traffic = MAX(gate->traffic_doublings, 0);

	if (class == TYPE_KERNEL_COUNTER)
		return false;
	if (change->kind == STOPPED || change->kind == SLOWER)
		return loses_throughput(gate, finding);
	if (change->kind == STARTED || change->kind == FASTER)
		return class == TYPE_TROUBLE && finding->pair->after->kind == TALLY_SERVICE &&
		       is_past(gate, step.seen - traffic, step.sure - traffic);
	/* A tail is at the mercy of whatever else the machine does. */
	return can_be_worse(change) &&
	       is_past(gate, step.seen, change->flags & CHANGE_OF_TAIL ? step.sure / 2 : step.sure);
}
