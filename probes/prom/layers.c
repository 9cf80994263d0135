#include "probes/prom/layers.h"

#include "probes/prom/names.h"
#include "wire/detail_set.h"

#include <stdlib.h>

/* A layer's durations are within a factor of 1.7. */
enum { N_LAYERS = 32 };

/* Names are read from the page again when they are wanted, to keep this small. */
struct layer_entry {
	struct text series;
	uint64_t count;
	uint32_t metric_length;
	float quality;
	uint8_t kind, part, unit, layer;
	bool has_type, has_detail;
};

static void keep_to_limits(struct layers *layers, const struct sample *sample)
{
	if (!text_equal(layers->metric, sample->metric)) {
		layers->metric = sample->metric;
		layers->n_series = 0;
		layers->n_types++;
		layers->keeps_details = layers->n_details < SCRAPE_DETAILS_MAX;
	}
	/* The sender keeps only a type's busiest details. */
	if (layers->series != sample->series.bytes && sample->n_labels && layers->n_series++ < DETAILS_MAX)
		layers->n_details++;
	layers->series = sample->series.bytes;
	layers->has_too_many_types |= layers->n_types > SCRAPE_TYPES_MAX;
	layers->has_too_many_details |= !layers->keeps_details && sample->n_labels;
}

void layers_add(struct layers *layers, const struct sample *sample, double count, float quality,
                enum unit unit)
{
	if (!(count >= 1))
		return;
	if (layers->length == layers->capacity) {
		const size_t capacity = MAX(2 * layers->capacity, 256);
		struct layer_entry *entries = reallocarray(layers->entries, capacity, sizeof(*entries));

		if (!entries)
			return;
		layers->entries = entries;
		layers->capacity = capacity;
	}
	keep_to_limits(layers, sample);
	layers->entries[layers->length++] = (struct layer_entry){
		.series = sample->series,
		.count = (uint64_t)fmin(count, 0x1p53),
		.metric_length = (uint32_t)sample->metric.length,
		.quality = quality,
		.kind = (uint8_t)sample->kind,
		.part = (uint8_t)sample->part,
		.unit = (uint8_t)unit,
		.layer = sample->part == PART_VALUE ? 0 : (uint8_t)(quality * (N_LAYERS - 1)),
		.has_type = layers->n_types <= SCRAPE_TYPES_MAX,
		.has_detail = layers->keeps_details,
	};
}

static void hand_over(const struct layer_sink *sink, const struct layer_entry *entry)
{
	char type[WIRE_TEXT_MAX];
	char detail[DETAIL_MAX];
	struct sample sample;
	struct text line = entry->series;
	struct events events = { .type = text_of(SCRAPE_OTHER_TYPE),
		                 .note = entry->series,
		                 .count = entry->count,
		                 .mean = entry->quality,
		                 .peak = entry->quality };

	if (entry->has_type) {
		exposition_read_series(&line, &sample);
		sample.metric.length = entry->metric_length;
		sample.kind = (enum metric_kind)entry->kind;
		for (size_t i = 0; entry->part == PART_BUCKET && i < sample.n_labels; i++)
			if (text_equal(sample.labels[i].name, text_of("le")))
				sample.labels[i].value.length = 0;
		/* The line is that of the first bucket, whose bound would mislead. */
		if (entry->part == PART_BUCKET)
			events.note = sample.metric;
		events.type = metric_type(&sample, type);
		events.unit = (enum unit)entry->unit;
		if (entry->has_detail)
			events.detail = metric_detail(&sample, detail);
	}
	sink->take(sink->context, &events);
}

void layers_release(struct layers *layers, const struct layer_sink *sink)
{
	for (unsigned layer = 0; layer < N_LAYERS; layer++) {
		for (size_t i = 0; i < layers->length; i++)
			if (layers->entries[i].layer == layer)
				hand_over(sink, &layers->entries[i]);
		sink->end_layer(sink->context);
	}
	free(layers->entries);
}
