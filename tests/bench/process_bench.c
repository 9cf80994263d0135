/* What the process callback costs under a crowd of cogs and under a huge count, against 128 busy cogs. */
#include "tests/unit/rehearsal.h"

#include "base/random.h"

#include <math.h>

enum { PERIOD = 240, N_PERIODS = 400, N_WARM_PERIODS = 100, N_ROUNDS = 5, TICKS_MAX = 100 };

#define PERIOD_NS (PERIOD * NS_PER_S / REHEARSAL_RATE)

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

static void send_batches(struct desk *desk, const struct workload *load, unsigned period, uint64_t *seed)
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
		rehearsal_send(desk, &batch,
		               &(struct wire_run){ text_of(type), load->count, 0.5F, 0.5F,
		                                   .n_ticks = load->n_ticks },
		               ticks, now_ns);
	}
	router_flush(desk->router);
}

/* Returns the thread's processor time for a period. */
static double measure(const struct workload *load)
{
	struct desk *desk = rehearsal_new();
	float audio[2][PERIOD];
	uint64_t seed = 1;
	int64_t spent_ns = 0;

	for (unsigned period = 0; period < N_WARM_PERIODS + N_PERIODS; period++) {
		send_batches(desk, load, period, &seed);

		const int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

		process_period(desk->stage, (period + 1) * PERIOD_NS, PERIOD,
		               &(struct mixer_outputs){ .master = { audio[0], audio[1] } });
		if (period >= N_WARM_PERIODS)
			spent_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	}

	const struct counters counters = desk_counters(desk);

	desk_free(desk);
	/* A load that was not played has not been measured. */
	return counters.of[COUNT_PLAYED] && !counters.of[COUNT_DROPPED] && !counters.of[COUNT_DUPLICATES]
	               ? (double)spent_ns / N_PERIODS
	               : INFINITY;
}

int main(void)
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
