#include "score/recording/recording_block.h"

#include "base/macros.h"
#include "base/random.h"
#include "wire/stack_pack.h"

#include <errno.h>

#define TIME_MAX_NS (INT64_C(1) << 60)

/* A record starts with its kind, and above that a cog's number or a kind of its own. */
enum { TICK, RUN, NAME, OTHER, KIND_BITS = 2 };
enum { OTHER_MIX, OTHER_END, OTHER_GAP, OTHER_EDIT, OTHER_CLOCK, OTHER_GOODBYE, OTHER_STACKS };

/* A name's argument is its unit, and this if a detail follows. */
enum { NAME_HAS_DETAIL = 4 };

_Static_assert((int)N_UNITS == NAME_HAS_DETAIL, "a further unit needs a new version");

static inline uint8_t *write_number(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at = (uint8_t)number;
	return at + 1;
}

static inline uint8_t *write_step(uint8_t *at, int64_t step_ns)
{
	return write_number(at, step_ns < 0 ? 2 * (uint64_t)-step_ns - 1 : 2 * (uint64_t)step_ns);
}

static void put_number(struct recording_encoder *encoder, uint64_t number)
{
	encoder->size = (size_t)(write_number(encoder->bytes + encoder->size, number) - encoder->bytes);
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

/* A word at a time: a server does this for all that it receives. */
static inline uint64_t hash_text(uint64_t hash, struct text text)
{
	uint64_t word = text.length;

	if (text.length < sizeof(word)) {
		for (size_t i = 0; i < text.length; i++)
			word = word << 8 | (uint8_t)text.bytes[i];
		return random_mix(hash ^ word);
	}
	for (size_t at = 0; at + sizeof(word) < text.length; at += sizeof(word)) {
		memcpy(&word, text.bytes + at, sizeof(word));
		hash = random_mix(hash ^ word);
	}
	memcpy(&word, text.bytes + text.length - sizeof(word), sizeof(word));
	return random_mix(hash ^ word) + text.length;
}

uint64_t recording_hash(uint64_t seed, struct text type, struct text source, struct text detail)
{
	const uint64_t hash = hash_text(hash_text(seed, type), source);

	return detail.length ? hash_text(hash, detail) : hash;
}

static bool is_cog(const struct recording_names *names, size_t cog, const struct events *events)
{
	const struct recording_name *name = &names->cog[cog];

	return cog < names->length && name->unit == events->unit &&
	       text_equal(name->detail, events->detail) && text_equal(name->type, events->type) &&
	       text_equal(name->source, events->source);
}

static size_t number_cog(struct recording_encoder *encoder, const struct events *events)
{
	struct recording_names *names = &encoder->names;
	struct recording_name *name = &names->cog[names->length];
	size_t slot = recording_hash(encoder->seed, events->type, events->source, events->detail);

	for (; encoder->slot[slot %= COUNT_OF(encoder->slot)]; slot++)
		if (is_cog(names, encoder->slot[slot] - 1U, events))
			return encoder->slot[slot] - 1U;
	put_number(encoder,
	           (events->unit | (events->detail.length ? NAME_HAS_DETAIL : 0U)) << KIND_BITS | NAME);
	name->unit = events->unit;
	name->type = put_text(encoder, events->type);
	name->source = put_text(encoder, events->source);
	name->detail = events->detail.length ? put_text(encoder, events->detail) : text_of("");
	encoder->slot[slot] = (uint16_t)++names->length;
	return names->length - 1;
}

bool recording_encoder_is_full(const struct recording_encoder *encoder)
{
	return encoder->size >= RECORDING_BLOCK_FULL || encoder->names.length == RECORDING_COGS_MAX;
}

size_t recording_encoder_add_parts(struct recording_encoder *encoder, const struct events *parts,
                                   size_t n_parts, int64_t zero_ns)
{
	if (!is_cog(&encoder->names, encoder->latest_cog, parts))
		encoder->latest_cog = number_cog(encoder, parts);

	const size_t cog = encoder->latest_cog << KIND_BITS;
	const struct events *part = parts;
	uint8_t *at = encoder->bytes + encoder->size;
	int64_t last_ns = encoder->last_ns;

	do {
		const bool is_run =
			part->count != 1 || part->span_ns || part->peak != part->mean || part->note.length;
		const int64_t ns = MAX(part->start_ns - zero_ns, 0);

		at = write_step(write_number(at, cog | (is_run ? RUN : TICK)), ns - last_ns);
		at = bincode_write_f32(at, part->mean);
		last_ns = ns;
		if (!is_run)
			continue;
		at = write_number(bincode_write_f32(at, part->peak), part->count);
		at = write_number(write_number(at, part->span_ns), part->note.length);
		if (part->note.length)
			at = mempcpy(at, part->note.bytes, part->note.length);
	} while (++part < parts + n_parts && at < encoder->bytes + RECORDING_BLOCK_FULL);
	encoder->size = (size_t)(at - encoder->bytes);
	encoder->last_ns = last_ns;
	return (size_t)(part - parts);
}

void recording_encoder_add(struct recording_encoder *encoder, const struct events *events)
{
	recording_encoder_add_parts(encoder, events, 1, 0);
}

static void put_other_head(struct recording_encoder *encoder, unsigned which, int64_t ns)
{
	uint8_t *at = write_number(encoder->bytes + encoder->size, which << KIND_BITS | OTHER);

	encoder->size = (size_t)(write_step(at, ns - encoder->last_ns) - encoder->bytes);
	encoder->last_ns = ns;
}

static void put_other(struct recording_encoder *encoder, unsigned which, int64_t ns, struct text text)
{
	put_other_head(encoder, which, ns);
	put_text(encoder, text);
}

static void put_other_number(struct recording_encoder *encoder, unsigned which, int64_t ns, int64_t number)
{
	uint8_t bytes[sizeof(uint64_t)];

	bincode_write_u64(bytes, (uint64_t)number);
	put_other(encoder, which, ns, (struct text){ (const char *)bytes, sizeof(bytes) });
}

void recording_encoder_add_mix(struct recording_encoder *encoder, int64_t ns, struct text preset)
{
	put_other(encoder, OTHER_MIX, ns, preset);
}

void recording_encoder_add_edit(struct recording_encoder *encoder, int64_t ns, struct text home)
{
	put_other(encoder, OTHER_EDIT, ns, home);
}

void recording_encoder_add_gap(struct recording_encoder *encoder, struct gap gap)
{
	put_other_number(encoder, OTHER_GAP, gap.from_ns, gap.to_ns - gap.from_ns);
}

void recording_encoder_add_clock(struct recording_encoder *encoder, int64_t ns, int64_t epoch_ns)
{
	put_other_number(encoder, OTHER_CLOCK, ns, MAX(epoch_ns, 0));
}

void recording_encoder_add_goodbye(struct recording_encoder *encoder, int64_t ns, struct text source)
{
	put_other(encoder, OTHER_GOODBYE, ns, source);
}

void recording_encoder_add_stacks(struct recording_encoder *encoder, int64_t ns, struct text source,
                                  struct text pack)
{
	put_other_head(encoder, OTHER_STACKS, ns);
	put_number(encoder, 1 + source.length + pack.length);
	encoder->bytes[encoder->size++] = (uint8_t)source.length;
	encoder->size += text_copy((char *)encoder->bytes + encoder->size, source).length;
	encoder->size += text_copy((char *)encoder->bytes + encoder->size, pack).length;
}

void recording_encoder_add_end(struct recording_encoder *encoder)
{
	put_other(encoder, OTHER_END, encoder->last_ns, text_of(""));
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

static inline uint64_t get_number(struct bincode_reader *reader, uint64_t most)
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

static inline int64_t ns_of_step(uint64_t step)
{
	return (int64_t)(step / 2 ^ -(step % 2));
}

static int64_t get_time(struct recording_decoder *decoder)
{
	const uint64_t step = get_number(&decoder->reader, 2 * TIME_MAX_NS);

	decoder->last_ns += ns_of_step(step);
	decoder->reader.failed |= decoder->last_ns < 0 || decoder->last_ns > TIME_MAX_NS;
	return decoder->last_ns;
}

static inline float get_quality(struct bincode_reader *reader)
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

static void get_name(struct recording_decoder *decoder, uint64_t argument)
{
	struct recording_names *names = &decoder->names;
	const struct text type = get_text(&decoder->reader, WIRE_TEXT_MAX);

	decoder->reader.failed |= !type.length || names->length == RECORDING_COGS_MAX;
	if (decoder->reader.failed)
		return;

	struct recording_name *name = &names->cog[names->length++];

	name->type = type;
	name->source = get_text(&decoder->reader, WIRE_TEXT_MAX);
	name->detail = argument & NAME_HAS_DETAIL ? get_text(&decoder->reader, DETAIL_MAX) : text_of("");
	name->unit = (enum unit)(argument % NAME_HAS_DETAIL);
}

static inline void name_events(struct recording_decoder *decoder, size_t cog, struct events *events)
{
	events->type = decoder->names.cog[cog].type;
	events->source = decoder->names.cog[cog].source;
	events->detail = decoder->names.cog[cog].detail;
	events->unit = decoder->names.cog[cog].unit;
	decoder->cog = cog;
}

static void get_events(struct recording_decoder *decoder, size_t cog, bool is_run, struct events *events)
{
	struct bincode_reader *reader = &decoder->reader;

	name_events(decoder, cog, events);
	events->mean = get_quality(reader);
	events->peak = is_run ? get_quality(reader) : events->mean;
	events->count = is_run ? get_number(reader, UINT64_MAX) : 1;
	events->span_ns = is_run ? (uint32_t)get_number(reader, UINT32_MAX) : 0;
	events->note = is_run ? get_text(reader, WIRE_TEXT_MAX) : text_of("");
}

static int split_stacks(struct events *record)
{
	const struct text bytes = record->note;

	if (!bytes.length || (uint8_t)bytes.bytes[0] >= bytes.length)
		return -EBADMSG;
	record->source = (struct text){ bytes.bytes + 1, (uint8_t)bytes.bytes[0] };
	record->note = text_from(bytes, 1 + record->source.length);
	return record->note.length > STACK_PACK_MAX ? -EBADMSG : RECORDING_STACKS;
}

static OUT_OF_LINE int get_other(struct recording_decoder *decoder, uint64_t which, struct events *events)
{
	events->note = get_text(&decoder->reader, RECORDING_MIX_MAX);

	struct bincode_reader number = { (const uint8_t *)events->note.bytes, events->note.length, false };

	switch (which) {
	case OTHER_MIX:
		return RECORDING_MIX;
	case OTHER_END:
		return RECORDING_END;
	case OTHER_GAP:
		events->count = bincode_read_u64(&number);
		return number.failed || events->count > TIME_MAX_NS ? -EBADMSG : RECORDING_GAP;
	case OTHER_EDIT:
		return RECORDING_EDIT;
	case OTHER_CLOCK:
		events->count = bincode_read_u64(&number);
		return number.failed || events->count > INT64_MAX ? -EBADMSG : RECORDING_CLOCK;
	case OTHER_GOODBYE:
		events->source = events->note;
		return events->source.length > WIRE_TEXT_MAX ? -EBADMSG : RECORDING_GOODBYE;
	case OTHER_STACKS:
		return split_stacks(events);
	default:
		return RECORDING_NOTHING;
	}
}

static int get_record(struct recording_decoder *decoder, struct events *events)
{
	const uint64_t head = get_number(&decoder->reader, UINT32_MAX);
	const uint64_t kind = head % (1 << KIND_BITS);
	const uint64_t which = head >> KIND_BITS;

	if (kind == NAME) {
		get_name(decoder, which);
		return RECORDING_NOTHING;
	}
	events->start_ns = get_time(decoder);
	if (kind == OTHER)
		return get_other(decoder, which, events);
	if (which >= decoder->names.length)
		return -EBADMSG;
	get_events(decoder, which, kind == RUN, events);
	return events->count ? RECORDING_EVENTS : RECORDING_NOTHING;
}

/* Takes a number of up to four bytes from the low end of *word, with no branch on its length, which is a
 * toss-up. Returns that length, or 5 if it is longer. */
static inline unsigned take_short_number(uint64_t *word, uint32_t *number)
{
	const uint64_t ends = (~*word & 0x80808080) | UINT64_C(0x8000000000);
	const unsigned n_bits = (unsigned)__builtin_ctzll(ends) + 1;
	const uint32_t bits = (uint32_t)(*word & (ends ^ (ends - 1)));
	const uint32_t pairs = (bits & 0x007f007f) | (bits & 0x7f007f00) >> 1;

	*number = (pairs & 0xffff) | pairs >> 16 << 14;
	*word >>= n_bits;
	return n_bits / 8;
}

/* Most records are sound ticks that come soon after the last. For any other, this reads nothing. */
static inline bool get_common_tick(struct recording_decoder *decoder, struct events *events)
{
	struct bincode_reader reader = decoder->reader;
	uint32_t head, step;

	if (reader.failed || reader.left < sizeof(uint64_t) + sizeof(float))
		return false;

	uint64_t word = bincode_read_u64(&reader);
	const unsigned head_size = take_short_number(&word, &head);
	const unsigned step_size = take_short_number(&word, &step);
	const int64_t ns = decoder->last_ns + ns_of_step(step);

	if (head_size > 4 || step_size > 4 || head % (1 << KIND_BITS) != TICK ||
	    head >> KIND_BITS >= decoder->names.length || ns < 0 || ns > TIME_MAX_NS)
		return false;
	reader.at = decoder->reader.at + head_size + step_size;
	reader.left = decoder->reader.left - head_size - step_size;

	const float quality = get_quality(&reader);

	if (reader.failed)
		return false;
	decoder->reader.at = reader.at;
	decoder->reader.left = reader.left;
	name_events(decoder, head >> KIND_BITS, events);
	events->start_ns = decoder->last_ns = ns;
	events->mean = events->peak = quality;
	events->count = 1;
	events->span_ns = 0;
	events->note = text_of("");
	return true;
}

static OUT_OF_LINE int get_item(struct recording_decoder *decoder, struct events *events)
{
	int item = RECORDING_NOTHING;

	while (item == RECORDING_NOTHING && decoder->reader.left && !decoder->reader.failed)
		item = get_record(decoder, events);
	return decoder->reader.failed ? -EBADMSG : item;
}

int recording_decoder_next(struct recording_decoder *decoder, struct events *events)
{
	return get_common_tick(decoder, events) ? RECORDING_EVENTS : get_item(decoder, events);
}
