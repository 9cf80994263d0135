#include "score/recording/recording_block.h"

#include "base/macros.h"
#include "base/random.h"

#include <errno.h>

#define TIME_MAX_NS (INT64_C(1) << 60)

/* A record starts with its kind, and above that a cog's number or a kind of its own. */
enum { TICK, RUN, NAME, OTHER, KIND_BITS = 2 };
enum { OTHER_MIX, OTHER_END, OTHER_GAP, OTHER_EDIT };

static void put_number(struct recording_encoder *encoder, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		encoder->bytes[encoder->size++] = (uint8_t)(number | 0x80);
	encoder->bytes[encoder->size++] = (uint8_t)number;
}

static void put_time(struct recording_encoder *encoder, int64_t ns)
{
	const int64_t step_ns = ns - encoder->last_ns;

	put_number(encoder, step_ns < 0 ? 2 * (uint64_t)-step_ns - 1 : 2 * (uint64_t)step_ns);
	encoder->last_ns = ns;
}

static void put_quality(struct recording_encoder *encoder, float quality)
{
	bincode_write_f32(encoder->bytes + encoder->size, quality);
	encoder->size += sizeof(quality);
}

/* Returns the copy. */
static struct text put_text(struct recording_encoder *encoder, struct text text)
{
	put_number(encoder, text.length);

	char *copy = (char *)encoder->bytes + encoder->size;

	if (text.length)
		memcpy(copy, text.bytes, text.length);
	encoder->size += text.length;
	return (struct text){ copy, text.length };
}

static bool is_cog(const struct recording_names *names, size_t cog, const struct events *events)
{
	return cog < names->length && text_equal(names->cog[cog].type, events->type) &&
	       text_equal(names->cog[cog].source, events->source);
}

static size_t number_cog(struct recording_encoder *encoder, const struct events *events)
{
	struct recording_names *names = &encoder->names;
	size_t slot = random_hash(random_hash(0, events->type.bytes, events->type.length),
	                          events->source.bytes, events->source.length);

	for (; encoder->slot[slot %= COUNT_OF(encoder->slot)]; slot++)
		if (is_cog(names, encoder->slot[slot] - 1U, events))
			return encoder->slot[slot] - 1U;
	put_number(encoder, NAME);
	names->cog[names->length].type = put_text(encoder, events->type);
	names->cog[names->length].source = put_text(encoder, events->source);
	encoder->slot[slot] = (uint16_t)++names->length;
	return names->length - 1;
}

bool recording_encoder_is_full(const struct recording_encoder *encoder)
{
	return encoder->size >= RECORDING_BLOCK_FULL || encoder->names.length == RECORDING_COGS_MAX;
}

void recording_encoder_add(struct recording_encoder *encoder, const struct events *events)
{
	const bool is_run =
		events->count != 1 || events->span_ns || events->peak != events->mean || events->note.length;

	if (!is_cog(&encoder->names, encoder->latest_cog, events))
		encoder->latest_cog = number_cog(encoder, events);
	put_number(encoder, encoder->latest_cog << KIND_BITS | (is_run ? RUN : TICK));
	put_time(encoder, events->start_ns);
	put_quality(encoder, events->mean);
	if (is_run) {
		put_quality(encoder, events->peak);
		put_number(encoder, events->count);
		put_number(encoder, events->span_ns);
		put_text(encoder, events->note);
	}
}

void recording_encoder_add_mix(struct recording_encoder *encoder, int64_t ns, struct text preset)
{
	put_number(encoder, OTHER_MIX << KIND_BITS | OTHER);
	put_time(encoder, ns);
	put_text(encoder, preset);
}

void recording_encoder_add_edit(struct recording_encoder *encoder, int64_t ns, struct text home)
{
	put_number(encoder, OTHER_EDIT << KIND_BITS | OTHER);
	put_time(encoder, ns);
	put_text(encoder, home);
}

void recording_encoder_add_gap(struct recording_encoder *encoder, struct gap gap)
{
	uint8_t length[sizeof(uint64_t)];

	bincode_write_u64(length, (uint64_t)(gap.to_ns - gap.from_ns));
	put_number(encoder, OTHER_GAP << KIND_BITS | OTHER);
	put_time(encoder, gap.from_ns);
	put_text(encoder, (struct text){ (const char *)length, sizeof(length) });
}

void recording_encoder_add_end(struct recording_encoder *encoder)
{
	put_number(encoder, OTHER_END << KIND_BITS | OTHER);
	put_time(encoder, encoder->last_ns);
	put_text(encoder, text_of(""));
}

void recording_encoder_clear(struct recording_encoder *encoder)
{
	encoder->size = encoder->names.length = 0;
	encoder->last_ns = 0;
	memset(encoder->slot, 0, sizeof(encoder->slot));
}

void recording_decoder_init(struct recording_decoder *decoder, const uint8_t *bytes, size_t size)
{
	decoder->reader = (struct bincode_reader){ bytes, size, false };
	decoder->last_ns = 0;
	decoder->names.length = 0;
}

static uint64_t get_number(struct bincode_reader *reader, uint64_t most)
{
	uint64_t number = 0;

	for (int shift = 0; shift < 64; shift += 7) {
		const uint8_t byte = bincode_read_u8(reader);

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80 && number <= most)
			return number;
		if (byte < 0x80)
			break;
	}
	reader->failed = true;
	return 0;
}

static int64_t get_time(struct recording_decoder *decoder)
{
	const uint64_t step = get_number(&decoder->reader, 2 * TIME_MAX_NS);

	decoder->last_ns += step % 2 ? -(int64_t)(step / 2 + 1) : (int64_t)(step / 2);
	decoder->reader.failed |= decoder->last_ns < 0 || decoder->last_ns > TIME_MAX_NS;
	return decoder->last_ns;
}

static float get_quality(struct bincode_reader *reader)
{
	const float quality = bincode_read_f32(reader);

	reader->failed |= !(quality >= 0 && quality <= 1);
	return quality;
}

static struct text get_text(struct bincode_reader *reader, size_t most)
{
	const size_t length = get_number(reader, most);
	const uint8_t *bytes = bincode_take(reader, length);

	return bytes ? (struct text){ (const char *)bytes, length } : text_of("");
}

static void get_name(struct recording_decoder *decoder)
{
	struct recording_names *names = &decoder->names;
	const struct text type = get_text(&decoder->reader, WIRE_TEXT_MAX);

	decoder->reader.failed |= !type.length || names->length == RECORDING_COGS_MAX;
	if (!decoder->reader.failed) {
		names->cog[names->length].type = type;
		names->cog[names->length++].source = get_text(&decoder->reader, WIRE_TEXT_MAX);
	}
}

static void get_events(struct recording_decoder *decoder, size_t cog, bool is_run, struct events *events)
{
	struct bincode_reader *reader = &decoder->reader;

	events->type = decoder->names.cog[cog].type;
	events->source = decoder->names.cog[cog].source;
	events->mean = get_quality(reader);
	events->peak = is_run ? get_quality(reader) : events->mean;
	events->count = is_run ? get_number(reader, UINT64_MAX) : 1;
	events->span_ns = is_run ? (uint32_t)get_number(reader, UINT32_MAX) : 0;
	events->note = is_run ? get_text(reader, WIRE_TEXT_MAX) : text_of("");
}

static int get_record(struct recording_decoder *decoder, struct events *events)
{
	const uint64_t head = get_number(&decoder->reader, UINT32_MAX);
	const uint64_t kind = head % (1 << KIND_BITS);
	const uint64_t which = head >> KIND_BITS;

	if (kind == NAME) {
		get_name(decoder);
		return RECORDING_NOTHING;
	}
	events->start_ns = get_time(decoder);
	if (kind == OTHER) {
		events->note = get_text(&decoder->reader, RECORDING_MIX_MAX);
		if (which == OTHER_MIX)
			return RECORDING_MIX;
		if (which == OTHER_EDIT)
			return RECORDING_EDIT;
		if (which == OTHER_GAP) {
			struct bincode_reader length = { (const uint8_t *)events->note.bytes,
				                         events->note.length, false };

			events->count = bincode_read_u64(&length);
			return length.failed || events->count > TIME_MAX_NS ? -EBADMSG : RECORDING_GAP;
		}
		return which == OTHER_END ? RECORDING_END : RECORDING_NOTHING;
	}
	if (which >= decoder->names.length)
		return -EBADMSG;
	get_events(decoder, which, kind == RUN, events);
	return events->count ? RECORDING_EVENTS : RECORDING_NOTHING;
}

int recording_decoder_next(struct recording_decoder *decoder, struct events *events)
{
	int item = RECORDING_NOTHING;

	while (item == RECORDING_NOTHING && decoder->reader.left && !decoder->reader.failed)
		item = get_record(decoder, events);
	return decoder->reader.failed ? -EBADMSG : item;
}
