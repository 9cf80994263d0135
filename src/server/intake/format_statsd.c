#include "server/intake/formats.h"

#include "base/random.h"
#include "wire/statsd.h"

#include <math.h>

/* A line that stands for many events does not say when they happened. They are spread over as long as it has
 * been since the metric's last line, so that a client which adds up before it sends is heard as a stream. */
#define SPREAD_MAX_NS (4 * NS_PER_S)
#define SPREAD_FIRST_NS (NS_PER_S / 10)
#define SPREAD_EACH_MAX_NS (NS_PER_S / 4)

/* A sample's, in units of adding it to an open run. */
#define PARSING_COST 2.0F

struct reading {
	struct admission admission;
	struct statsd_gauges *gauges;
	struct text source;
	uint64_t seed;
	size_t n_samples;
};

/* At random, so that three lines sampled at 0.3 are ten events on average. */
static uint64_t round_count(double count, uint64_t *seed)
{
	if (count >= 0x1p64)
		return UINT64_MAX;
	return (uint64_t)(fabs(count - round(count)) < 1e-6 ? round(count) : count + random_unit(seed));
}

static uint32_t spread_of(const struct reading *reading, struct text type, uint64_t count)
{
	const struct cog *cog = cogs_find(reading->admission.control->state->cogs, type, reading->source);
	const int64_t idle_ns = cog ? reading->admission.now_ns - cog->last_ns : SPREAD_FIRST_NS;

	return (uint32_t)MIN(CLAMP(idle_ns, NS_PER_MS, SPREAD_MAX_NS),
	                     (int64_t)MIN(count, 1000) * SPREAD_EACH_MAX_NS);
}

static void play_sample(struct reading *reading, const struct statsd_sample *sample)
{
	const uint64_t count = round_count(sample->count, &reading->seed);
	const struct text value = text_shorten(sample->value, 80);
	char note[96];

	stpcpy(mempcpy(note, value.bytes, value.length), sample->unit == UNIT_DURATION ? " ms" : "");
	admission_play(&reading->admission,
	               &(struct events){
			       .type = sample->name,
			       .source = reading->source,
			       .note = text_of(note),
			       .start_ns = reading->admission.start_ns,
			       .span_ns = count > 1 ? spread_of(reading, sample->name, count) : 0,
			       .count = count,
			       .mean = sample->quality,
			       .peak = sample->quality,
			       .unit = sample->unit,
			       .detail = statsd_detail(sample),
		       });
}

static void take_sample(void *context, const struct statsd_sample *sample)
{
	struct reading *reading = context;
	char level[32];

	reading->n_samples++;
	if (!sample->is_gauge) {
		play_sample(reading, sample);
		return;
	}

	struct statsd_sample set = statsd_gauges_apply(reading->gauges, reading->source, sample);

	if (sample->is_change) {
		snprintf(level, sizeof(level), "%.12g", set.number);
		set.value = text_of(level);
	}
	play_sample(reading, &set);
}

/* Its lines are independent, so a bad one does not cost the others. */
bool format_read_statsd(const struct admission_control *control, struct statsd_gauges *gauges,
                        const struct datagram *datagram, int64_t now_ns)
{
	char host[ENDPOINT_TEXT_SIZE];
	struct reading reading = {
		.admission =
			admission_decide(control, datagram->arrival_ns + control->state->delay_ns, now_ns),
		.gauges = gauges,
		.source = text_of(endpoint_format_host(datagram->from, host)),
		.seed = (uint64_t)now_ns,
	};

	/* Only parsing tells what it holds, so it is judged by those before it, and charged afterwards. */
	admission_weigh(&reading.admission, reading.source, 0, datagram->arrival_ns);
	if (reading.admission.is_shed) {
		counters_add(&control->state->counters, COUNT_OVERRUNS, 1);
		return true;
	}

	const bool is_valid = !statsd_decode((struct text){ (const char *)datagram->bytes, datagram->size },
	                                     take_sample, &reading);

	admission_weigh(&reading.admission, reading.source, reading.n_samples, datagram->arrival_ns);
	if (reading.admission.is_thinned)
		reading.admission.load->merging += PARSING_COST * (float)reading.n_samples;
	return is_valid;
}
