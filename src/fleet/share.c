#include "fleet/share.h"

#include "base/macros.h"

bool share_is_source(struct text source)
{
	const struct text suffix = text_of(SHARE_SOURCE_SUFFIX);

	return source.length > suffix.length &&
	       text_equal(text_from(source, source.length - suffix.length), suffix);
}

void share_encode(const struct share *share, uint8_t *out)
{
	*out++ = WIRE_TAG_SHARE;
	*out++ = SHARE_FIELD_SIZE - WIRE_FIELD_HEAD_SIZE;
	out = bincode_write(out, share->n_sources, 2);
	for (int i = 0; i < SHARE_POINTS; i++)
		out = bincode_write_f32(bincode_write_f32(out, share->rate[i]), share->quality[i]);
}

bool share_decode(struct share *share, struct text *type, const struct wire_batch *batch)
{
	struct bincode_reader value;

	if (!share_is_source(batch->source) || !wire_batch_find_field(batch, WIRE_TAG_SHARE, &value))
		return false;
	share->n_sources = (uint16_t)bincode_read(&value, 2);
	for (int i = 0; i < SHARE_POINTS; i++) {
		const float rate = bincode_read_f32(&value);
		const float quality = bincode_read_f32(&value);

		value.failed |= isnan(rate) || isnan(quality);
		share->rate[i] = CLAMP(rate, SHARE_RATE_MIN, SHARE_RATE_MAX);
		share->quality[i] = quality_clamp(quality);
	}

	struct wire_batch runs = *batch;
	struct wire_run first;

	if (value.failed || !share->n_sources || !wire_batch_next_run(&runs, &first))
		return false;
	*type = first.type;
	return true;
}
