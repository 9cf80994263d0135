/* The timed loops of emit.py, which builds this against the installed library, and WITH_LTTNG if it can.
 *
 *	emit_loops hot | threads | busy RATE | sleeping RATE | steady RATE
 *
 * Prints a name, a tab and a figure on each line. */
#include <earshot.h>

#include "base/clock.h"
#include "base/random.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "emit_tracepoint.h"
#define TRACE(cog, quality) lttng_ust_tracepoint(bench, emit, cog, quality)
#else
#define TRACE(cog, quality) ((void)(cog), (void)(quality))
#endif

enum {
	N_QUALITIES = 1024,
	N_COGS = 10,
	N_ROUNDS = 30,
	/* Short enough to be left alone on a busy machine. */
	ROUND_EVENTS = 5 * 1000 * 1000,
	ROUND_TRACES = 100 * 1000,
	/* Short, so that a loaded machine leaves some races alone. */
	RACE_EVENTS = 500 * 1000,
	N_RACES = 200,
	N_BLOCKS = 8,
	BLOCK_EVENTS = 500,
	STEADY_S = 3,
};

static __thread volatile uint64_t counter;
__thread struct earshot_tallies stripped; /* not static, or its loads would leave the loop */
static float qualities[N_QUALITIES];
static uint64_t durations_ns[N_QUALITIES];
static earshot_cog cogs[N_COGS], detail;
static _Atomic uint64_t n_emitted, n_traced;

static void report(const char *name, double figure)
{
	printf("%s\t%.3f\n", name, figure);
}

/* Each way does n events. Hot loops and single paced events run the same code. */
static void nothing(unsigned n)
{
	(void)n;
}

static void count(unsigned n)
{
	while (n--)
		counter++;
}

static void read_clock(unsigned n)
{
	while (n--)
		clock_now_ns();
}

static void read_clock_twice(unsigned n)
{
	read_clock(2 * n);
}

static __thread unsigned turn; /* so that single events differ in quality too */

static void emit(unsigned n)
{
	const earshot_cog cog = cogs[0];

	for (unsigned i = turn++, end = i + n; i != end; i++)
		earshot_emit(cog, qualities[i % N_QUALITIES]);
}

__attribute__((noinline)) static void raise_stripped_gate(earshot_cog cog, float quality)
{
	memcpy(&stripped.of_cog[cog].gate, &quality, sizeof(quality));
	stripped.of_cog[cog].gate++;
}

/* The floor: earshot_emit_inline() with the sum of qualities taken out, and nothing else changed. */
static void emit_stripped(unsigned n)
{
	const earshot_cog cog = cogs[0];

	for (unsigned i = turn++, end = i + n; i != end; i++) {
		const float quality = qualities[i % N_QUALITIES];
		struct earshot_tally *tally = &stripped.of_cog[cog];
		uint32_t bits;

		memcpy(&bits, &quality, sizeof(bits));
		if (__builtin_expect(cog >= stripped.length, 0) ||
		    __builtin_expect(bits >= __atomic_load_n(&tally->gate, __ATOMIC_RELAXED), 0))
			raise_stripped_gate(cog, quality);
		else
			__atomic_store_n(&tally->count, __atomic_load_n(&tally->count, __ATOMIC_RELAXED) + 1,
			                 __ATOMIC_RELEASE);
	}
}

static void emit_duration(unsigned n)
{
	const earshot_cog cog = detail;

	for (unsigned i = turn++, end = i + n; i != end; i++)
		earshot_emit_duration(cog, durations_ns[i % N_QUALITIES]);
}

static void emit_one_quality(unsigned n)
{
	const earshot_cog cog = cogs[0];

	while (n--)
		earshot_emit(cog, 0.5F);
}

static void emit_ten_cogs(unsigned n)
{
	for (unsigned i = 0; i < n; i += N_COGS)
		for (unsigned k = 0; k < N_COGS; k++)
			earshot_emit(cogs[k], qualities[(i + k) % N_QUALITIES]);
}

static void emit_by_call(unsigned n)
{
	const earshot_cog cog = cogs[0];

	for (unsigned i = turn++, end = i + n; i != end; i++)
		(earshot_emit)(cog, qualities[i % N_QUALITIES]);
}

static void trace(unsigned n)
{
	const earshot_cog cog = cogs[0];

	for (unsigned i = turn++, end = i + n; i != end; i++)
		TRACE(cog, qualities[i % N_QUALITIES]);
}

enum {
	COUNTER,
	STRIPPED,
	ONE_QUALITY,
	TEN_COGS,
	CALL,
	DURATION,
	EMIT,
	TRACEPOINT,
	CLOCK,
	TWO_CLOCKS,
	NOTHING,
	N_WAYS
};

/* The hot ways end at CLOCK, and the paced ones begin at EMIT. */
static const struct way {
	const char *name;
	void (*volatile run)(unsigned n); /* so that not even nothing() is optimised away */
	_Atomic uint64_t *total;
} ways[N_WAYS] = {
	[COUNTER] = { "counter", count, NULL },
	[STRIPPED] = { "stripped", emit_stripped, NULL },
	[ONE_QUALITY] = { "one quality", emit_one_quality, &n_emitted },
	[TEN_COGS] = { "ten cogs", emit_ten_cogs, &n_emitted },
	[CALL] = { "call", emit_by_call, &n_emitted },
	[DURATION] = { "duration", emit_duration, &n_emitted },
	[EMIT] = { "emit", emit, &n_emitted },
	[TRACEPOINT] = { "tracepoint", trace, &n_traced },
	[CLOCK] = { "clock", read_clock, NULL },
	[TWO_CLOCKS] = { "two clocks", read_clock_twice, NULL },
	[NOTHING] = { "nothing", nothing, NULL },
};

static void account(const struct way *way, unsigned n)
{
	if (way->total)
		*way->total += n;
}

static void time_hot(void)
{
	static struct earshot_tally tallies[N_COGS + 1];
	double best_ns[CLOCK + 1];

	stripped = (struct earshot_tallies){ tallies, N_COGS + 1 };
	for (unsigned round = 0; round < N_ROUNDS; round++)
		for (unsigned i = 0; i <= CLOCK; i++) {
			const unsigned n = i < TRACEPOINT ? ROUND_EVENTS : ROUND_TRACES;
			const int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

			ways[i].run(n);

			const double ns = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / n;

			best_ns[i] = round ? fmin(best_ns[i], ns) : ns;
			account(&ways[i], n);
		}
	for (unsigned i = 0; i <= CLOCK; i++)
		report(ways[i].name, best_ns[i]);
}

struct runner {
	pthread_t thread;
	const struct way *way;
	_Atomic unsigned *n_unready;
	int64_t start_ns, end_ns;
};

static void *race(void *pointer)
{
	struct runner *runner = pointer;

	runner->way->run(RACE_EVENTS); /* maps the thread's memory, and spends its tick budget */
	--*runner->n_unready;
	while (*runner->n_unready)
		continue;
	runner->start_ns = clock_now_ns();
	runner->way->run(RACE_EVENTS);
	runner->end_ns = clock_now_ns();
	account(runner->way, 2 * RACE_EVENTS);
	return NULL;
}

/* On a processor that it may use, other than the one given. Returns which. */
static int start_runner(struct runner *runner, int after)
{
	pthread_attr_t attributes;
	cpu_set_t set;
	int processor = after;

	sched_getaffinity(0, sizeof(set), &set);
	do
		processor = (processor + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(processor, &set));
	CPU_ZERO(&set);
	CPU_SET(processor, &set);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	if (pthread_create(&runner->thread, &attributes, race, runner))
		abort();
	pthread_attr_destroy(&attributes);
	return processor;
}

/* From the first start to the last end, by the wall clock: threads that took turns would cost double. */
static double time_race(const struct way *way, unsigned n_threads)
{
	_Atomic unsigned n_unready = n_threads;
	struct runner runners[] = { { .way = way, .n_unready = &n_unready },
		                    { .way = way, .n_unready = &n_unready } };
	double start_ns = INFINITY;
	double end_ns = 0;
	int processor = -1;

	for (unsigned i = 0; i < n_threads; i++)
		processor = start_runner(&runners[i], processor);
	for (unsigned i = 0; i < n_threads; i++) {
		pthread_join(runners[i].thread, NULL);
		start_ns = fmin(start_ns, (double)runners[i].start_ns);
		end_ns = fmax(end_ns, (double)runners[i].end_ns);
	}
	return (end_ns - start_ns) / RACE_EVENTS;
}

/* The counter shares nothing, so it shows what the processors themselves share. */
static void time_threads(void)
{
	static const char *const names[] = { "one", "two", "one counter", "two counters" };
	double best_ns[] = { INFINITY, INFINITY, INFINITY, INFINITY };

	for (unsigned round = 0; round < N_RACES; round++)
		for (unsigned i = 0; i < 4; i++)
			best_ns[i] = fmin(best_ns[i], time_race(&ways[i < 2 ? EMIT : COUNTER], 1 + i % 2));
	for (unsigned i = 0; i < 4; i++)
		report(names[i], best_ns[i]);
}

/* Time lost is not made up, or the rate would briefly be higher. */
static void pace(int64_t *due_ns, int64_t period_ns, bool is_busy)
{
	const int64_t now_ns = clock_now_ns();

	*due_ns = (*due_ns + period_ns > now_ns ? *due_ns : now_ns) + period_ns;
	if (!is_busy)
		clock_sleep_until(*due_ns);
	while (clock_now_ns() < *due_ns)
		continue;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* A mean resolves less than one step of the clock. The slowest 1% is where the interrupts are. */
static double trimmed_mean(int64_t *times_ns, size_t n)
{
	const size_t n_kept = n - n / 100;
	double sum = 0;

	qsort(times_ns, n, sizeof(*times_ns), compare_times);
	for (size_t i = 0; i < n_kept; i++)
		sum += (double)times_ns[i];
	return sum / (double)n_kept;
}

/* Times each event alone, and takes off what timing nothing costs. */
static void time_paced(int64_t period_ns, bool is_busy)
{
	enum { N_TIMES = N_BLOCKS * BLOCK_EVENTS };
	static int64_t times_ns[N_WAYS][N_TIMES];
	int64_t due_ns = 0;

	for (unsigned first = 0; first < N_TIMES; first += BLOCK_EVENTS)
		for (unsigned i = EMIT; i < N_WAYS; i++) {
			for (unsigned k = first; k < first + BLOCK_EVENTS; k++) {
				pace(&due_ns, period_ns, is_busy);

				const int64_t start_ns = clock_now_ns();

				ways[i].run(1);
				times_ns[i][k] = clock_now_ns() - start_ns;
			}
			account(&ways[i], BLOCK_EVENTS);
		}

	const double nothing_ns = trimmed_mean(times_ns[NOTHING], N_TIMES);

	for (unsigned i = EMIT; i < NOTHING; i++)
		report(ways[i].name, trimmed_mean(times_ns[i], N_TIMES) - nothing_ns);
}

static int64_t other_threads_ns(void)
{
	return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* What the process's other threads use while this one emits. */
static void time_steady(int64_t period_ns)
{
	const unsigned n = (unsigned)(STEADY_S * NS_PER_S / period_ns);
	const int64_t before_ns = other_threads_ns();
	int64_t due_ns = 0;

	for (unsigned i = 0; i < n; i++) {
		pace(&due_ns, period_ns, false);
		emit(1);
	}
	report("sender", (double)(other_threads_ns() - before_ns) / n);
	account(&ways[EMIT], n);
}

static bool run(int argc, char **argv)
{
	const long rate = strtol(argv[argc - 1], NULL, 10);

	if (argc == 2 && !strcmp(argv[1], "hot"))
		time_hot();
	else if (argc == 2 && !strcmp(argv[1], "threads"))
		time_threads();
	else if (argc == 3 && rate > 0 && !strcmp(argv[1], "steady"))
		time_steady(NS_PER_S / rate);
	else if (argc == 3 && rate > 0)
		time_paced(NS_PER_S / rate, !strcmp(argv[1], "busy"));
	else
		return false;
	return true;
}

int main(int argc, char **argv)
{
	uint64_t random = 1;

	for (size_t i = 0; i < N_QUALITIES; i++) {
		qualities[i] = (float)random_unit(&random);
		durations_ns[i] = (uint64_t)pow(10, 3 + 7 * qualities[i]);
	}
	for (unsigned i = 0; i < N_COGS; i++) {
		char type[32];

		snprintf(type, sizeof(type), "bench.%u", i);
		cogs[i] = earshot_register(type);
	}
	detail = earshot_register_detail(earshot_register("bench.request"), "GET /cart");
	if (earshot_open(NULL, NULL))
		return EXIT_FAILURE;
	prctl(PR_SET_TIMERSLACK, 1);
	if (!run(argc, argv))
		return EXIT_FAILURE;
	report("emitted", (double)n_emitted);
	report("traced", (double)n_traced);
	return EXIT_SUCCESS;
}
