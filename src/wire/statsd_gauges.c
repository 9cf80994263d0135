#include "wire/statsd_gauges.h"

#include "base/macros.h"
#include "base/random.h"
#include "wire/quality.h"

#include <float.h>

enum { PROBES_MAX = 8 };

static struct statsd_gauge *find(struct statsd_gauges *gauges, uint64_t key)
{
	const size_t home = (size_t)(key >> 32) % STATSD_GAUGES_MAX;

	for (size_t i = 0; i < PROBES_MAX; i++) {
		struct statsd_gauge *gauge = &gauges->slot[(home + i) % STATSD_GAUGES_MAX];

		if (!gauge->key || gauge->key == key)
			return gauge;
	}
	return &gauges->slot[home];
}

struct statsd_sample statsd_gauges_apply(struct statsd_gauges *gauges, struct text source,
                                         const struct statsd_sample *sample)
{
	const uint64_t cog = random_hash(random_hash(0, source.bytes, source.length), sample->name.bytes,
	                                 sample->name.length);
	const uint64_t key = random_hash(cog, sample->tags.bytes, sample->tags.length) | 1;
	struct statsd_gauge *gauge = find(gauges, key);
	const double before = sample->is_change && gauge->key == key ? gauge->level : 0;
	const double sum = CLAMP(before + sample->number, -DBL_MAX, DBL_MAX);
	/* So that +0.1, +0.2 and -0.3 end at 0. */
	const double level = fabs(sum) < 1e-12 * fabs(before) ? 0 : sum;
	struct statsd_sample set = *sample;

	*gauge = (struct statsd_gauge){ key, level };
	set.is_change = false;
	set.number = level;
	set.quality = quality_of_size(fabs(level));
	/* A gauge is reported whether or not anything happened, and at 0 it says that nothing did. */
	set.count = level != 0 ? sample->count : 0;
	return set;
}
