#include "patch/route/cue_budget.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"

/* A cog's own voice takes 25,000 sounds a second, to leave a random 20,000 untouched. On a shared voice
 * nobody can follow one cog's rhythm, so 1,000 will do. */
#define OWN_COST_NS (NS_PER_S / 25000)
#define SHARED_COST_NS (NS_PER_S / 1000)
/* A sender may bring this much time's worth at once. */
#define CREDIT_NS NS_PER_S

static OUT_OF_LINE void send_peak(struct cue_budget *budget, const struct cue *run, float quality)
{
	uint64_t seed = (uint64_t)run->start_ns + run->voice;
	struct cue peak = *run;

	peak.start_ns += random_below(&seed, run->span_ns);
	peak.span_ns = 0;
	peak.count = 1;
	peak.quality = quality;
	budget->sink(budget->context, &peak);
}

static inline void send_cues(struct cue_budget *budget, unsigned voice, const struct events *events)
{
	struct cue cue = {
		.start_ns = events->start_ns,
		.span_ns = events->span_ns,
		.count = events->count,
		.quality = events->mean,
		.sound = budget->voice[voice].sound,
		.voice = (uint8_t)voice,
		.is_late = events->is_late,
		.is_thinned = events->is_thinned,
		.is_copy = budget->voice[voice].is_copy,
	};

	if (events->peak > events->mean) {
		send_peak(budget, &cue, events->peak);
		cue.count--;
	}
	if (cue.count)
		budget->sink(budget->context, &cue);
}

static void send_merged(struct cue_budget *budget, unsigned voice, unsigned flags)
{
	struct cue_budget_run *run = &budget->voice[voice].merged[flags];

	if (!run->sum.count)
		return;

	const struct events events = {
		.start_ns = run->start_ns,
		.span_ns = (uint32_t)(run->end_ns - run->start_ns),
		.count = run->sum.count,
		.mean = run_sum_mean(&run->sum),
		.peak = run->sum.peak,
		.is_late = flags & CUE_BUDGET_LATE,
		.is_thinned = flags & CUE_BUDGET_THINNED,
	};

	send_cues(budget, voice, &events);
	*run = (struct cue_budget_run){ 0 };
}

static OUT_OF_LINE void merge(struct cue_budget *budget, unsigned voice, const struct events *events)
{
	const unsigned flags =
		(events->is_late ? CUE_BUDGET_LATE : 0) | (events->is_thinned ? CUE_BUDGET_THINNED : 0);
	struct cue_budget_run *run = &budget->voice[voice].merged[flags];
	const int64_t end_ns = events->start_ns + events->span_ns;

	if (MAX(end_ns, run->end_ns) - MIN(events->start_ns, run->start_ns) > UINT32_MAX)
		send_merged(budget, voice, flags);
	if (!run->sum.count)
		run->start_ns = run->end_ns = events->start_ns;
	run->start_ns = MIN(run->start_ns, events->start_ns);
	run->end_ns = MAX(run->end_ns, end_ns);
	run_sum_add(&run->sum, events->count, events->mean, events->peak);
	budget->has_merged = true;
}

void cue_budget_add(struct cue_budget *budget, const struct events *events, unsigned voice,
                    struct sound sound, bool is_shared, int64_t now_ns)
{
	struct cue_budget_voice *state = &budget->voice[voice];
	const int64_t n_steps =
		events->span_ns && events->count <= CUE_EXACT_COUNT_MAX ? (int64_t)events->count : 1;
	const int64_t paid_until_ns =
		MAX(state->paid_until_ns, now_ns) + n_steps * (is_shared ? SHARED_COST_NS : OWN_COST_NS);

	state->sound = sound;
	/* Guests stop short of the limit, which leaves the rest to the voice's owner. A thinned one leaves it
	 * all. */
	if ((is_shared && events->is_thinned) ||
	    paid_until_ns > now_ns + (is_shared ? CREDIT_NS / 4 : CREDIT_NS)) {
		merge(budget, voice, events);
		return;
	}
	state->paid_until_ns = paid_until_ns;
	send_cues(budget, voice, events);
}

void cue_budget_set_copying(struct cue_budget *budget, unsigned voice, bool is_copy)
{
	for (unsigned flags = 0; flags < CUE_BUDGET_RUNS; flags++)
		send_merged(budget, voice, flags);
	budget->voice[voice].is_copy = is_copy;
}

void cue_budget_flush(struct cue_budget *budget)
{
	for (unsigned voice = 0; budget->has_merged && voice < VOICES_MAX; voice++)
		for (unsigned flags = 0; flags < CUE_BUDGET_RUNS; flags++)
			send_merged(budget, voice, flags);
	budget->has_merged = false;
}
