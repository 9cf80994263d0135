/* earshot-test: events on a known schedule, for trying out a server, an effect or a network. */
#include "probes/probe.h"

#include "base/random.h"
#include "wire/batch.h"

#include <math.h>
#include <strings.h>

enum { TYPE, RATE, QUALITY, UNIT, DETAIL, SECONDS, PATTERN, N_OPTIONS };
enum pattern { STEADY, POISSON, SWEEP, BURST, N_PATTERNS };

enum {
	DEFAULT_RATE = 10,
	ENDLESS_SWEEP_S = 10,
	BURST_SPEED = 4,         /* a burst is a second's events in a quarter of it */
	TICKS_PER_TURN = 100000, /* so that a signal is noticed however far behind it falls */
};

static const struct option_spec specs[N_OPTIONS] = {
	[TYPE] = { "type", 0, "T", "the type of the events (test.tick)" },
	[RATE] = { "rate", 0, "N", "events a second (10; a sweep rises to 20000)" },
	[QUALITY] = { "quality", 0, "Q", "from 0 to 1 (0.5)" },
	[UNIT] = { "unit", 0, "NAME", "what the quality measures: duration, size, share or none (none)" },
	[DETAIL] = { "detail", 0, "TEXT", "what the events are about" },
	[SECONDS] = { "seconds", 0, "S", "stop after that long (never)" },
	[PATTERN] = { "pattern", 0, "NAME", "steady, poisson, sweep or burst (steady)" },
};

static const char *const pattern_names[N_PATTERNS] = { "steady", "poisson", "sweep", "burst" };

static const char *type = "test.tick";
static double rate;
static float quality = 0.5F;
static enum unit unit;
static const char *detail = "";
static double seconds = INFINITY;
static enum pattern pattern;

static enum pattern pattern_named(const struct options *options)
{
	for (enum pattern i = 0; i < N_PATTERNS; i++)
		if (!strcasecmp(options->value, pattern_names[i]))
			return i;
	options_refuse(options, "--pattern is steady, poisson, sweep or burst, not \"%s\"", options->value);
}

static enum unit unit_of_option(const struct options *options)
{
	static const char *const names[N_UNITS] = { "none", "duration", "size", "share" };

	for (enum unit i = 0; i < N_UNITS; i++)
		if (!strcasecmp(options->value, names[i]))
			return i;
	options_refuse(options, "--unit is duration, size, share or none, not \"%s\"", options->value);
}

static void take_option(const struct options *options, int index)
{
	if (index == TYPE && !*options->value)
		options_refuse(options, "--type needs a value");
	else if (index == TYPE)
		type = options->value;
	else if (index == RATE)
		rate = options_number(options, 0.001, 1e7);
	else if (index == QUALITY)
		quality = (float)options_number(options, 0, 1);
	else if (index == UNIT)
		unit = unit_of_option(options);
	else if (index == DETAIL)
		detail = options->value;
	else if (index == SECONDS)
		seconds = options_number(options, 0.001, 1e9);
	else
		pattern = pattern_named(options);
}

/* The rate climbs from 1 a second by equal ratios in equal times. */
static long double sweep_time_s(long double index)
{
	const long double length_s = isinf(seconds) ? ENDLESS_SWEEP_S : seconds;
	const long double growth = logl(rate) / length_s;
	const long double per_sweep = (rate - 1) / growth;

	return floorl(index / per_sweep) * length_s + log1pl(fmodl(index, per_sweep) * growth) / growth;
}

/* Worked out from the index where possible, so that no error adds up. */
static long double time_s(uint64_t index, long double previous_s, uint64_t *random)
{
	const long double steady_s = (long double)index / rate;

	if (pattern == POISSON)
		return previous_s - log1p(-random_unit(random)) / rate;
	if (pattern == SWEEP && rate != 1)
		return sweep_time_s((long double)index);
	if (pattern == BURST)
		return floorl(steady_s) + (steady_s - floorl(steady_s)) / BURST_SPEED;
	return steady_s;
}

static int run(struct probe *probe)
{
	probe_ready(probe);
	if (rate == 0)
		rate = pattern == SWEEP ? WIRE_TICKS_PER_S_MAX : DEFAULT_RATE;

	const int64_t start_ns = clock_now_ns();
	const int64_t end_ns = isinf(seconds) ? PROBE_FOREVER : start_ns + llround(seconds * NS_PER_S);
	uint64_t random = (uint64_t)start_ns;
	struct single_event event = {
		.type = text_of(type), .detail = text_of(detail), .quality = quality, .unit = unit
	};
	uint64_t index = 0;
	long double next_s = time_s(index, 0, &random);
	int64_t next_ns = start_ns + llroundl(next_s * NS_PER_S);

	while (next_ns < end_ns) {
		const int64_t span_end_ns = MIN(probe_span_end(probe), end_ns);

		if (!probe_wait(probe, MAX(next_ns, span_end_ns), NULL, 0))
			return EXIT_DONE;

		const int64_t now_ns = clock_now_ns();

		for (int i = 0; i < TICKS_PER_TURN && next_ns <= now_ns && next_ns < end_ns; i++) {
			event.time_ns = next_ns;
			probe_event(probe, &event);
			next_s = time_s(++index, next_s, &random);
			next_ns = start_ns + llroundl(next_s * NS_PER_S);
		}
	}
	probe_wait(probe, end_ns, NULL, 0);
	return EXIT_DONE;
}

const struct probe_kind probe_kind = {
	.usage = { .name = "earshot-test",
	           .synopsis = "[OPTION]...",
	           .about = "Send events on a known schedule.",
	           .options = specs,
	           .n_options = N_OPTIONS },
	.take_option = take_option,
	.run = run,
};
