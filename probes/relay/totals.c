#include "probes/relay/totals.h"

#include "base/random.h"
#include "fleet/name.h"
#include "wire/detail_set.h"
#include "wire/encoder.h"

#include <stdio.h>
#include <stdlib.h>

#define SPAN_MAX_NS (4 * NS_PER_S)

/* Half the range of sequence numbers would look like a step back. */
enum { SKIP_MAX = 1 << 30 };

/* A type's events without a detail, or those of one detail. */
struct histogram {
	struct hash_link link;
	struct histogram *next; /* among the types, or among a type's details */
	struct histogram *details;
	size_t n_details;
	struct text type, detail;
	enum unit unit;
	int64_t heard_ns;
	bool has_peak; /* one event, which is in no bucket */
	float peak;
	size_t note_length;
	char note[WIRE_TEXT_MAX];
	struct run_sum bucket[QUANTILES_BUCKETS];
	char names[];
};

struct share_totals {
	struct proxy_shared *shared;
	const struct fleet *fleet;
	uint64_t seed;
	struct wire_batch batch; /* the head of the next one */
	int64_t sent_ns;
	struct hash_table by_name;
	struct histogram *types;
	size_t n_types, n_details;
	char source[WIRE_TEXT_MAX + 1];
};

struct share_totals *totals_new(struct proxy_shared *shared, const struct fleet *fleet, const char *name,
                                uint64_t seed)
{
	struct share_totals *totals = malloc(sizeof(*totals));

	if (!totals)
		return NULL;
	*totals = (struct share_totals){ .shared = shared, .fleet = fleet, .seed = seed };
	snprintf(totals->source, sizeof(totals->source), "%s" SHARE_SOURCE_SUFFIX, name);
	totals->batch.source = text_of(totals->source);
	totals->batch.sender = random_mix(seed);
	return totals;
}

static void drop(struct share_totals *totals, struct histogram **link)
{
	struct histogram *histogram = *link;

	*link = histogram->next;
	--*(histogram->detail.length ? &totals->n_details : &totals->n_types);
	hash_table_remove(&totals->by_name, &histogram->link);
	free(histogram);
}

static void drop_idle(struct share_totals *totals, int64_t heard_before_ns)
{
	for (struct histogram **link = &totals->types; *link;) {
		struct histogram *type = *link;

		for (struct histogram **detail = &type->details; *detail;) {
			if ((*detail)->heard_ns < heard_before_ns) {
				drop(totals, detail);
				type->n_details--;
			} else {
				detail = &(*detail)->next;
			}
		}
		if (type->heard_ns < heard_before_ns && !type->details)
			drop(totals, link);
		else
			link = &type->next;
	}
}

void totals_free(struct share_totals *totals)
{
	if (!totals)
		return;
	drop_idle(totals, INT64_MAX);
	hash_table_release(&totals->by_name);
	free(totals);
}

/* Adds one that is missing to the list, unless that is NULL. */
static struct histogram *find(struct share_totals *totals, struct text type, struct text detail,
                              struct histogram **list)
{
	const uint64_t hash =
		name_hash(totals->seed, type) + (detail.length ? name_hash(~totals->seed, detail) : 0);
	struct histogram *histogram = HASH_FIRST(&totals->by_name, struct histogram, hash);

	while (histogram && !(name_equal(histogram->type, type) && name_equal(histogram->detail, detail)))
		histogram = HASH_NEXT(histogram, struct histogram);
	if (histogram || !list)
		return histogram;
	histogram = calloc(1, sizeof(*histogram) + type.length + detail.length);
	if (!histogram)
		return NULL;
	histogram->type = text_copy(histogram->names, type);
	histogram->detail = text_copy(histogram->names + type.length, detail);
	histogram->next = *list;
	*list = histogram;
	++*(detail.length ? &totals->n_details : &totals->n_types);
	hash_table_add(&totals->by_name, &histogram->link, hash);
	return histogram;
}

/* The type's own histogram, if there is no room for another. */
static struct histogram *find_detail(struct share_totals *totals, struct histogram *type, struct text name)
{
	const size_t n_before = totals->n_details;
	struct histogram **list = n_before < TOTALS_DETAILS_MAX ? &type->details : NULL;
	struct histogram *detail =
		find(totals, type->type, name, type->n_details < DETAILS_MAX ? list : NULL);

	if (!detail)
		detail = find(totals, type->type, text_of(DETAIL_OTHER), list);
	type->n_details += totals->n_details - n_before;
	return detail ? detail : type;
}

static void add_to_bucket(struct histogram *histogram, uint64_t count, float quality)
{
	const int index = MIN((int)(quality * QUANTILES_BUCKETS), QUANTILES_BUCKETS - 1);

	run_sum_add(&histogram->bucket[index], count, quality, quality);
}

/* The note of the peak says whose it was. */
static void take_peak(struct histogram *histogram, float quality, struct text source, struct text note)
{
	char whole[2 * WIRE_TEXT_MAX + 2];
	size_t length = text_copy(whole, source).length;

	if (note.length) {
		length += text_copy(whole + length, text_of(": ")).length;
		length += text_copy(whole + length, note).length;
	}
	if (histogram->has_peak)
		add_to_bucket(histogram, 1, histogram->peak);
	histogram->has_peak = true;
	histogram->peak = quality;
	histogram->note_length =
		text_copy(histogram->note, text_shorten((struct text){ whole, length }, WIRE_TEXT_MAX))
			.length;
}

static void add_event(struct histogram *histogram, float quality, struct text source, struct text note)
{
	if (!histogram->has_peak || quality > histogram->peak)
		take_peak(histogram, quality, source, note);
	else
		add_to_bucket(histogram, 1, quality);
}

/* Events without a tick are known only by the run's peak and mean. */
static void add_run(struct histogram *histogram, struct text source, const struct wire_run *run)
{
	const float peak = MAX(run->peak, run->mean);
	uint64_t n_left = run->count - run->n_ticks;
	double sum_left = (double)run->count * run->mean;
	bool is_peak_told = false;

	for (size_t i = 0; i < run->n_ticks; i++) {
		const float quality = wire_run_tick(run, i).quality;

		add_event(histogram, quality, source, run->note);
		is_peak_told |= quality >= peak;
		sum_left -= quality;
	}
	if (n_left && !is_peak_told) {
		add_event(histogram, peak, source, run->note);
		sum_left -= peak;
		n_left--;
	}
	if (n_left)
		add_to_bucket(histogram, n_left, quality_clamp((float)MIN(sum_left / (double)n_left, peak)));
}

void totals_add(struct share_totals *totals, struct text source, const struct wire_run *run, int64_t now_ns)
{
	struct relay_counts *counts = &totals->shared->counts;
	struct histogram *histogram = find(totals, run->type, text_of(""),
	                                   totals->n_types < TOTALS_TYPES_MAX ? &totals->types : NULL);

	counts->received = saturating_add(counts->received, run->count);
	if (histogram) {
		histogram->heard_ns = now_ns;
		histogram = run->detail.length ? find_detail(totals, histogram, run->detail) : histogram;
		histogram->unit = run->unit ? run->unit : histogram->unit;
	} else {
		histogram = find(totals, text_of(RELAY_OTHER), text_of(""), &totals->types);
		counts->renamed = saturating_add(counts->renamed, run->count);
	}
	if (!histogram)
		return;
	histogram->heard_ns = now_ns;
	add_run(histogram, source, run);
}

/* One type's batches. The first of them carries the share. */
struct type_writer {
	struct share_totals *totals;
	struct wire_encoder encoder;
	const struct share *share; /* or NULL */
};

static void begin(struct type_writer *writer)
{
	struct proxy_shared *shared = writer->totals->shared;

	wire_encoder_init(&writer->encoder, shared->datagram, shared->output.capacity,
	                  &writer->totals->batch);
	shared->path = (struct wire_path){ 1, { shared->relay_id } };
	wire_encoder_set_path(&writer->encoder, &shared->path);
}

static void end(struct type_writer *writer)
{
	struct share_totals *totals = writer->totals;
	const struct relay_output *to = &totals->shared->output;

	if (writer->share) {
		share_encode(writer->share, writer->encoder.at);
		writer->encoder.at += SHARE_FIELD_SIZE;
	}
	to->send(to->context, totals->batch.source, writer->encoder.start,
	         wire_encoder_finish(&writer->encoder));
	totals->batch.sequence++;
	writer->share = NULL;
}

static void write_run(struct type_writer *writer, const struct wire_run *run)
{
	struct relay_counts *counts = &writer->totals->shared->counts;

	if (writer->share && wire_run_size(run) + SHARE_FIELD_SIZE > wire_encoder_room(&writer->encoder)) {
		/* Only the longest names leave it no room beside the first run. */
		if (writer->encoder.n_runs) {
			end(writer);
			begin(writer);
		}
		writer->share = NULL;
	}
	if (wire_encoder_add(&writer->encoder, run, NULL)) {
		end(writer);
		begin(writer);
		wire_encoder_add(&writer->encoder, run, NULL);
	}
	counts->forwarded = saturating_add(counts->forwarded, run->count);
}

static void write_and_empty(struct type_writer *writer, struct histogram *histogram)
{
	struct wire_run run = { .type = histogram->type,
		                .detail = histogram->detail,
		                .unit = histogram->unit };

	for (int i = 0; i < QUANTILES_BUCKETS; i++) {
		run.count = histogram->bucket[i].count;
		run.mean = run.peak = run_sum_mean(&histogram->bucket[i]);
		if (run.count)
			write_run(writer, &run);
		histogram->bucket[i] = (struct run_sum){ 0 };
	}
	run.count = 1;
	run.mean = run.peak = histogram->peak;
	run.note = (struct text){ histogram->note, histogram->note_length };
	if (histogram->has_peak)
		write_run(writer, &run);
	histogram->has_peak = false;
}

static void send_type(struct share_totals *totals, struct histogram *type)
{
	struct share share;
	struct type_writer writer = { .totals = totals };

	if (fleet_describe_share(totals->fleet, random_hash(0, type->type.bytes, type->type.length), &share))
		writer.share = &share;
	begin(&writer);
	write_and_empty(&writer, type);
	for (struct histogram *detail = type->details; detail; detail = detail->next)
		write_and_empty(&writer, detail);
	if (writer.encoder.n_runs)
		end(&writer);
}

void totals_send(struct share_totals *totals, int64_t now_ns, bool goodbye)
{
	struct proxy_shared *shared = totals->shared;
	const int64_t elapsed_ns = totals->sent_ns ? now_ns - totals->sent_ns : shared->interval_ns;
	struct type_writer no_runs = { .totals = totals };

	totals->batch.span_ns = (uint32_t)CLAMP(elapsed_ns, 1, SPAN_MAX_NS);
	totals->batch.start_ns = (uint64_t)(now_ns - totals->batch.span_ns);
	totals->sent_ns = now_ns;
	for (struct histogram *type = totals->types; type; type = type->next)
		send_type(totals, type);
	drop_idle(totals, now_ns - SUMMARY_KEEP_NS);

	/* A gap shows only between two numbers. */
	if (totals->batch.sequence) {
		totals->batch.sequence += (uint32_t)MIN(shared->n_lost_while_muted, SKIP_MAX);
		shared->n_lost_while_muted = 0;
	}
	totals->batch.goodbye = goodbye;
	begin(&no_runs);
	end(&no_runs);
}
