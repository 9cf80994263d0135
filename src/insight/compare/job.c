#include "insight/compare/job.h"

#include "base/macros.h"

#define LENGTH_DOUBLINGS_MIN 0.07
/* A run has only one length, so its scatter cannot be measured. On a shared machine it comes to 25%. */
#define LENGTH_DOUBLINGS_CHANCE 0.32

enum { EVENTS_MIN = 50, SAMPLES_MIN = 500 };

/* The scheduler's counts, and samples of the processor, follow the time and not the work. */
static bool measures_work(const struct pair *pair)
{
	const struct text type = pair_latest(pair)->type;

	return pair_is_whole(pair) && pair->after->kind == TALLY_SERVICE &&
	       MIN(pair->before->count, pair->after->count) >= EVENTS_MIN && !text_starts(type, "sched.") &&
	       !text_starts(type, "cpu.") && !text_starts(type, "idle.");
}

/* How long the program was ready to run but had no core. */
static double seconds_waited(const struct summary *summary)
{
	double seconds = 0;

	for (const struct tally *service = summary->services; service; service = service->next) {
		for (int i = 0; text_equal(service->type, text_of("sched.wait")) && i < QUANTILES_BUCKETS;
		     i++) {
			const double weight = service->whole.bucket[i].weight;

			if (weight > 0)
				seconds += weight * quality_in_unit(service->whole.bucket[i].sum / weight,
				                                    UNIT_DURATION);
		}
	}
	return seconds;
}

static double cpu_samples(const struct summary *summary)
{
	double count = 0;

	for (const struct tally *service = summary->services; service; service = service->next)
		if (text_starts(service->type, "cpu.") &&
		    change_type_class(service->type) != TYPE_KERNEL_COUNTER)
			count += service->count;
	return count;
}

/* How many doublings of a longer run are not from waiting for a core. Threads wait side by side, so the waits
 * may seem to explain all, even where the program also used more of the processor. */
static double own_doublings(const struct summary *before, const struct summary *after)
{
	const double waited_s = CLAMP(seconds_waited(after) - seconds_waited(before), 0, after->seconds);
	const double samples = cpu_samples(before);
	const double worked_s = samples < SAMPLES_MIN ? 0 : before->seconds * cpu_samples(after) / samples;

	return log2(CLAMP(MAX(after->seconds - waited_s, worked_s), before->seconds, after->seconds) /
	            before->seconds);
}

/* Unlike an event's, it goes on past 10 seconds. */
static double quality_of_length(double seconds)
{
	return (log10(seconds) + 6) / 7;
}

bool job_find(struct finding *finding, const struct setting *setting, const struct pairs *pairs)
{
	const double before_s = setting->before->seconds, after_s = setting->after->seconds;
	const double doublings = log2(after_s / before_s);
	const struct pair *busiest = NULL;
	double vote = 0;

	if (fabs(doublings) < LENGTH_DOUBLINGS_MIN)
		return false;
	for (const struct pair *pair = pairs->pair; pair < pairs->pair + pairs->length; pair++) {
		if (!measures_work(pair))
			continue;

		/* 0 if it kept its count, and 1 if it kept its rate. */
		const double stretch = log2(pair->after->count / pair->before->count) / doublings;

		if (fabs(stretch - 1) < 0.3)
			vote -= log(pair->after->count);
		if (fabs(stretch) >= 0.3 || fabs(stretch * doublings) >= 2 * LENGTH_DOUBLINGS_MIN)
			continue;
		/* A few events may keep their count by chance. */
		if (fabs((1 - stretch) * doublings) * M_LN2 < setting->z * sqrt(2 / pair->after->count))
			continue;
		vote += log(pair->after->count);
		busiest = !busiest || pair->after->count > busiest->after->count ? pair : busiest;
	}
	if (!busiest || vote <= 0)
		return false;

	const double own = doublings > 0 ? own_doublings(setting->before, setting->after) : doublings;
	const bool has_waited = fabs(own) < fabs(doublings) / 2;

	*finding = (struct finding){
		.doublings = { own, copysign(fmax(fabs(own) - LENGTH_DOUBLINGS_CHANCE, 0), doublings) },
		.change = { .kind = doublings > 0 ? HEAVIER : LIGHTER,
		            .unit = UNIT_DURATION,
		            .repeats = 1,
		            .before.value = quality_of_length(before_s),
		            .after.value = quality_of_length(after_s) },
	};
	kept_text_set(&finding->change.type, text_of(JOB_TYPE));
	kept_text_set(&finding->change.note,
	              text_of(has_waited ? "the same work; most of the extra time went on waiting for a core"
	                                 : "the same work, so its rates changed by as much"));
	findings_name_service(&finding->change, busiest);
	return true;
}
