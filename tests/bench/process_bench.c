/* What the process callback costs under a crowd of cogs and under a huge count, against 128 busy cogs; and
 * how much of a short period its slowest calls take. */
#include "tests/unit/live_path.h"

#include "base/random.h"
#include "tests/unit/made_sample.h"

#include <math.h>
#include <stdlib.h>

enum { PERIOD = 240, N_PERIODS = 400, N_WARM_PERIODS = 100, N_ROUNDS = 5, TICKS_MAX = 100 };

#define PERIOD_NS (PERIOD * NS_PER_S / LIVE_PATH_RATE)

static struct workload {
	const char *name;
	unsigned n_types, n_sources;
	unsigned periods_between; /* one cog's batches */
	uint64_t count;
	size_t n_ticks;
	double best_ns;
} loads[] = {
	{ "128 cogs at 2,000 a second", 128, 1, 1, 10, 10, INFINITY },
	{ "100,000 cogs: 10 types", 10, 10000, 200, 1, 1, INFINITY },
	{ "100,000 cogs: all types", 100000, 1, 200, 1, 1, INFINITY },
	{ "one cog, counts of 2^63", 1, 1, 1, UINT64_C(1) << 63, 0, INFINITY },
	{ "128 cogs, counts of 2^63", 128, 1, 1, UINT64_C(1) << 63, 0, INFINITY },
};

static void send_batches(struct server_state *state, const struct workload *load, unsigned period,
                         uint64_t *seed)
{
	const int64_t now_ns = (period + 1) * PERIOD_NS;
	struct wire_batch batch = { .start_ns = (uint64_t)(now_ns - PERIOD_NS), .span_ns = PERIOD_NS };
	struct wire_tick ticks[TICKS_MAX];
	char type[32];
	char source[32];

	for (unsigned cog = period % load->periods_between; cog < load->n_types * load->n_sources;
	     cog += load->periods_between) {
		snprintf(type, sizeof(type), "type.%u", cog % load->n_types);
		snprintf(source, sizeof(source), "host-%u", cog / load->n_types);
		for (size_t i = 0; i < load->n_ticks; i++)
			ticks[i] = (struct wire_tick){ random_below(seed, PERIOD_NS), 0.5F };
		batch.source = text_of(source);
		batch.sender = cog % 10000;
		batch.sequence = period * 10 + cog / 10000;
		live_path_send(state, &batch,
		               &(struct wire_run){ text_of(type), load->count, 0.5F, 0.5F,
		                                   .n_ticks = load->n_ticks },
		               ticks, now_ns);
	}
	router_flush(state->router);
}

/* A load that was not played has not been measured. */
static bool was_played(struct server_state *state)
{
	const struct counters counters = server_state_counters(state);

	return counters.of[COUNT_PLAYED] && !counters.of[COUNT_DROPPED] && !counters.of[COUNT_DUPLICATES];
}

/* Returns the thread's processor time for a period. */
static double measure(const struct workload *load)
{
	struct server_state *state = live_path_new();
	float audio[2][PERIOD];
	uint64_t seed = 1;
	int64_t spent_ns = 0;

	for (unsigned period = 0; period < N_WARM_PERIODS + N_PERIODS; period++) {
		send_batches(state, load, period, &seed);

		const int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

		process_period(state->live, (period + 1) * PERIOD_NS, PERIOD,
		               &(struct mixer_outputs){ .master = { audio[0], audio[1] } });
		if (period >= N_WARM_PERIODS)
			spent_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	}

	const bool is_played = was_played(state);

	live_path_free(state);
	return is_played ? (double)spent_ns / N_PERIODS : INFINITY;
}

static int compare_loads(void)
{
	int status = 0;

	for (int round = 0; round < N_ROUNDS; round++)
		for (size_t i = 0; i < COUNT_OF(loads); i++)
			loads[i].best_ns = fmin(loads[i].best_ns, measure(&loads[i]));
	printf("process callback, %d frames of geiger; the target is a ratio of at most 1\n", PERIOD);
	for (size_t i = 0; i < COUNT_OF(loads); i++) {
		const double ratio = loads[i].best_ns / loads[0].best_ns;

		printf("  %-28s %7.1f us  %5.2f%s\n", loads[i].name, loads[i].best_ns / 1000, ratio,
		       ratio <= 1 ? "" : "  MISSED");
		status |= !(ratio <= 1);
	}
	return status;
}

enum { SHORT_PERIOD = 64, N_SHORT_PERIODS = 3000, N_TRIES = 3 };

#define SHORT_PERIOD_NS ((double)SHORT_PERIOD * NS_PER_S / LIVE_PATH_RATE)
#define MOST_OF_A_PERIOD 0.25

/* Every 5 ms, so that some calls take all the cues and others none. */
static const struct workload short_loads[] = {
	{ "ticks at 200 a second", COG_VOICES, 1, 1, 1, 1, 0 },
	{ "ticks at 2,000 a second", COG_VOICES, 1, 1, 10, 10, 0 },
	{ "runs at 20,000 a second", COG_VOICES, 1, 1, 100, 0, 0 },
};

/* As shares of the period. */
struct spread {
	double median, slow, slowest; /* slow is the 99.9th percentile */
};

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* Cogs that no rule matches get the first effect. */
static struct server_state *state_playing(const struct effect_kind *kind)
{
	struct preset *preset = preset_new();
	struct preset_effect effect = { .kind = kind, .name = "first", .pan = 0.5F, .sample = made_sample() };

	for (size_t i = 0; i < kind->n_params; i++)
		effect.param[i] = kind->params[i].initial;
	preset_effect_assign(&preset->effect[0], &effect);
	return live_path_new_with(preset, LIVE_PATH_DELAY_NS);
}

/* From the first call of a new live, with a stem for each effect. */
static struct spread measure_spread(const struct effect_kind *kind, const struct workload *load)
{
	static float audio[1 + EFFECTS_MAX][2][SHORT_PERIOD];
	static int64_t spent_ns[N_SHORT_PERIODS];
	struct mixer_outputs outputs = { .master = { audio[0][0], audio[0][1] } };
	struct server_state *state = state_playing(kind);
	uint64_t seed = 1;
	unsigned n_batches = 0;

	for (int effect = 0; effect < EFFECTS_MAX; effect++)
		for (int side = 0; side < 2 && state->preset->effect[effect].kind; side++)
			outputs.stem[effect][side] = audio[1 + effect][side];
	for (int period = 0; period < N_SHORT_PERIODS; period++) {
		const int64_t now_ns = llround((period + 1) * SHORT_PERIOD_NS);

		if ((n_batches + 1) * PERIOD_NS <= now_ns)
			send_batches(state, load, n_batches++, &seed);

		const int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

		process_period(state->live, now_ns, SHORT_PERIOD, &outputs);
		spent_ns[period] = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	}

	const bool is_played = was_played(state) && state->live->peak[0] > 0;

	live_path_free(state);
	if (!is_played)
		return (struct spread){ INFINITY, INFINITY, INFINITY };
	qsort(spent_ns, N_SHORT_PERIODS, sizeof(*spent_ns), compare_times);

	const int64_t median_ns = spent_ns[N_SHORT_PERIODS / 2];
	const int64_t slow_ns = spent_ns[N_SHORT_PERIODS - 1 - N_SHORT_PERIODS / 1000];

	return (struct spread){ (double)median_ns / SHORT_PERIOD_NS, (double)slow_ns / SHORT_PERIOD_NS,
		                (double)spent_ns[N_SHORT_PERIODS - 1] / SHORT_PERIOD_NS };
}

static int check_short_periods(void)
{
	const char *dearest = "";
	double worst = 0;

	printf("share of a period of %d frames, with %d cogs: median, 99.9%%, slowest\n", SHORT_PERIOD,
	       COG_VOICES);
	for (const struct effect_kind *const *kind = effect_kinds; *kind; kind++) {
		for (size_t i = 0; i < COUNT_OF(short_loads); i++) {
			struct spread best = measure_spread(*kind, &short_loads[i]);

			for (int n = 1; n < N_TRIES; n++) {
				const struct spread spread = measure_spread(*kind, &short_loads[i]);

				best = spread.slow < best.slow ? spread : best;
			}
			printf("  %-9s %-24s %5.1f%% %5.1f%% %5.1f%%\n", (*kind)->name, short_loads[i].name,
			       100 * best.median, 100 * best.slow, 100 * best.slowest);
			if (best.slow > worst) {
				worst = best.slow;
				dearest = (*kind)->name;
			}
		}
	}
	printf("RESULT\tprocess callback, %d cogs of the dearest effect (%s)\ta period of %d frames\t"
	       "99.9%% of calls within %.0f us of %.0f us: %.2f\tunder %.2f\t%s\n",
	       COG_VOICES, dearest, SHORT_PERIOD, worst * SHORT_PERIOD_NS / 1000, SHORT_PERIOD_NS / 1000,
	       worst, MOST_OF_A_PERIOD, worst < MOST_OF_A_PERIOD ? "met" : "MISSED");
	return !(worst < MOST_OF_A_PERIOD);
}

int main(void)
{
	const int status = compare_loads();

	return check_short_periods() | status;
}
