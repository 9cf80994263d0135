/* What a run costs in the router and the insight as a fleet grows, and how soon its one sick host is named.
 */
#include "base/macros.h"
#include "base/random.h"
#include "insight/surprises.h"
#include "patch/route/router.h"
#include "tests/unit/observe.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#define INTERVAL_NS (NS_PER_S / 2)
/* Of the cost among 1,000 hosts, for ten times as many. Only the processor's caches make it grow. */
#define GROWTH_MAX 4.0

enum { WELL_ROUNDS = 20, SICK_ROUNDS_MAX = 60, HOSTS_PER_FLUSH = 40, COUNTS = 65536 };

struct fleet_load {
	int n_hosts, n_types;
	double rate;
};

struct trial {
	struct fleet_load load;
	struct cogs *cogs;
	struct router *router;
	struct insight *insight;
	uint64_t seed;
	uint16_t counts[COUNTS];
};

struct result {
	double run_ns, what_ms, named_s;
};

static void drop_cue(void *context, const struct cue *cue)
{
	(void)context;
	(void)cue;
}

static double processor_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void draw_counts(struct trial *trial)
{
	for (int i = 0; i < COUNTS; i++) {
		double at_s = 0;

		while ((at_s -= log(1 - random_unit(&trial->seed)) / trial->load.rate) < 0.5)
			trial->counts[i]++;
	}
}

/* When sick, host 0 sends five hosts' worth of its first type. */
static void play_round(struct trial *trial, int round, bool is_sick)
{
	char source[32];

	for (int host = 0; host < trial->load.n_hosts; host++) {
		snprintf(source, sizeof(source), "web-%d/app", host);
		for (int type = 0; type < trial->load.n_types; type++) {
			const char name[] = { 'h', 't', 't', 'p', '.', (char)('a' + type) };
			struct events events = {
				.type = { name, sizeof(name) },
				.source = text_of(source),
				.start_ns = round * INTERVAL_NS + INTERVAL_NS * host / trial->load.n_hosts,
				.span_ns = INTERVAL_NS,
				.mean = 0.3F,
				.peak = 0.4F,
			};

			for (int i = is_sick && !host && !type ? 5 : 1; i > 0; i--)
				events.count += trial->counts[random_below(&trial->seed, COUNTS)];
			insight_advance(trial->insight, events.start_ns);
			observe(trial->cogs, trial->router, trial->insight, &events, events.start_ns);
		}
		if (host % HOSTS_PER_FLUSH == 0)
			router_flush(trial->router);
	}
}

static bool is_named_first(const struct trial *trial, int64_t now_ns)
{
	struct surprises found;

	return observe_surprises(trial->insight, &found, now_ns) &&
	       text_equal(kept_text(&found.surprise[0].source), text_of("web-0/app"));
}

static void measure(struct trial *trial, struct result *result)
{
	int round = 0;

	draw_counts(trial);
	play_round(trial, round++, false);
	result->run_ns = -processor_ns();
	while (round <= WELL_ROUNDS)
		play_round(trial, round++, false);
	result->run_ns += processor_ns();
	result->run_ns /= WELL_ROUNDS * trial->load.n_hosts * trial->load.n_types;
	for (int n = 1; n <= SICK_ROUNDS_MAX && isinf(result->named_s); n++) {
		play_round(trial, round++, true);

		const double began_ns = processor_ns();

		if (is_named_first(trial, round * INTERVAL_NS))
			result->named_s = n * 0.5;
		result->what_ms = (processor_ns() - began_ns) / 1e6;
	}
}

static struct result try_load(struct fleet_load load)
{
	static struct trial trial;
	struct preset *preset = preset_new();
	struct result result = { .run_ns = NAN, .named_s = INFINITY };

	trial = (struct trial){ load, cogs_new(1),
		                .router = router_new(preset, &(struct router_output){ .sink = drop_cue }) };
	trial.insight = insight_new(trial.cogs, 0, 1);
	if (preset && trial.cogs && trial.router && trial.insight)
		measure(&trial, &result);
	insight_free(trial.insight);
	router_free(trial.router);
	cogs_free(trial.cogs);
	preset_free(preset);
	printf("%6d hosts %3d types %4g/s each: %4.0f ns a run, named after %4.1f s, what takes %.2f ms\n",
	       load.n_hosts, load.n_types, load.rate, result.run_ns, result.named_s, result.what_ms);
	return result;
}

int main(void)
{
	static const double rates[] = { 1, 2, 5, 100 };
	const struct result thousand = try_load((struct fleet_load){ 1000, 10, 10 });
	const struct result large = try_load((struct fleet_load){ 10000, 10, 10 });

	for (size_t i = 0; i < COUNT_OF(rates); i++)
		try_load((struct fleet_load){ 1000, 1, rates[i] });
	return large.run_ns < GROWTH_MAX * thousand.run_ns && MAX(thousand.named_s, large.named_s) <= 5
	               ? EXIT_SUCCESS
	               : EXIT_FAILURE;
}
