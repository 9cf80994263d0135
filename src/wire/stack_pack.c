#include "wire/stack_pack.h"

#include "base/macros.h"
#include "base/random.h"

#include <assert.h>
#include <errno.h>

enum { RECORD_TEXT, RECORD_FRAME, RECORD_SAMPLE };

enum {
	FRAME_SIZE = 10,
	FRAME_IS_OWN = 1,
	SAMPLE_HEAD_SIZE = 15,  /* before the frames */
	SAMPLE_TIMES_SIZE = 20, /* after them */
	RECORD_SIZE_MAX = SAMPLE_HEAD_SIZE + 2 * STACK_FRAMES_MAX + SAMPLE_TIMES_SIZE,
	/* With texts of this length beside its function, one frame fits the smallest pack. */
	SHORT_TEXT_MAX = 160,
};

struct times {
	int64_t start_ns, span_ns;
	uint64_t weight_ns;
};

void stack_packer_init(struct stack_packer *packer, size_t capacity)
{
	assert(capacity >= STACK_PACK_CAPACITY_MIN && capacity <= STACK_PACK_MAX);
	packer->size = 0;
	packer->capacity = capacity;
	/* Nearly all records are longer than two bytes, so some slots stay free. */
	packer->n_slots = capacity / 2;
	memset(packer->slot, 0, packer->n_slots * sizeof(packer->slot[0]));
}

/* The slot of the record that starts with those bytes, or a free one. */
static uint16_t *find_slot(struct stack_packer *packer, const uint8_t *key, size_t size)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, key + at, MIN(size - at, sizeof(word)));
		hash = random_mix(hash ^ word);
	}
	for (size_t i = hash % packer->n_slots;; i = (i + 1) % packer->n_slots) {
		const size_t at = packer->slot[i] - 1U;

		if (!packer->slot[i] || (at + size <= packer->size && !memcmp(packer->bytes + at, key, size)))
			return &packer->slot[i];
	}
}

static bool append(struct stack_packer *packer, uint16_t *slot, const uint8_t *record, size_t size)
{
	if (size > packer->capacity - packer->size)
		return false;
	*slot = (uint16_t)(packer->size + 1);
	memcpy(packer->bytes + packer->size, record, size);
	packer->size += size;
	return true;
}

/* Adds the record unless it is there, and writes its position. Clears *fits if there is no room. */
static uint8_t *refer(struct stack_packer *packer, uint8_t *at, const uint8_t *record, size_t size,
                      bool *fits)
{
	uint16_t *slot = find_slot(packer, record, size);

	*fits = *fits && (*slot || append(packer, slot, record, size));
	return bincode_write(at, *slot - 1U, 2);
}

static uint8_t *refer_to_text(struct stack_packer *packer, uint8_t *at, struct text text, size_t limit,
                              bool *fits)
{
	uint8_t record[2 + WIRE_TEXT_MAX];

	record[0] = RECORD_TEXT;
	record[1] = (uint8_t)text_copy((char *)record + 2, text_shorten(text, limit)).length;
	return refer(packer, at, record, 2U + record[1], fits);
}

static uint8_t *refer_to_frame(struct stack_packer *packer, uint8_t *at, const struct stack_frame *frame,
                               size_t file_limit, bool *fits)
{
	uint8_t record[FRAME_SIZE] = { RECORD_FRAME, frame->is_own ? FRAME_IS_OWN : 0 };
	uint8_t *field = refer_to_text(packer, record + 2, frame->function, WIRE_TEXT_MAX, fits);

	bincode_write_u32(refer_to_text(packer, field, frame->file, file_limit, fits), frame->line);
	return refer(packer, at, record, sizeof(record), fits);
}

static void write_times(uint8_t *at, struct times times)
{
	at = bincode_write_u32(bincode_write_u64(at, (uint64_t)times.start_ns), (uint32_t)times.span_ns);
	bincode_write_u64(at, times.weight_ns);
}

static struct times read_times(struct bincode_reader *reader)
{
	struct times times = { .start_ns = (int64_t)bincode_read_u64(reader) };

	times.span_ns = bincode_read_u32(reader);
	times.weight_ns = bincode_read_u64(reader);
	return times;
}

static bool merge_times(uint8_t *at, struct times times)
{
	const struct times known = read_times(&(struct bincode_reader){ at, SAMPLE_TIMES_SIZE, false });
	const int64_t end_ns = MAX(known.start_ns + known.span_ns, times.start_ns + times.span_ns);

	times.start_ns = MIN(known.start_ns, times.start_ns);
	times.span_ns = end_ns - times.start_ns;
	times.weight_ns += known.weight_ns;
	if (times.span_ns > STACK_MERGE_NS || times.weight_ns > STACK_PACK_NS_MAX)
		return false;
	write_times(at, times);
	return true;
}

/* Which frame takes that place among the n_kept. They come from both ends, and the own frame, if it lies
 * between them, takes the place of the innermost of the outer ones. */
static const struct stack_frame *kept_frame(const struct stack_sample *sample, size_t n_kept, size_t place)
{
	const size_t n_outer = (n_kept + 1) / 2;
	const struct stack_frame *inner = sample->frames + sample->n_frames - (n_kept - n_outer);

	if (place >= n_outer)
		return inner + (place - n_outer);
	if (place + 1 < n_outer)
		return sample->frames + place;

	const struct stack_frame *own = stack_own_frame(sample->frames, sample->n_frames);

	return own > sample->frames + place && own < inner ? own : sample->frames + place;
}

static bool add_sample(struct stack_packer *packer, const struct stack_sample *sample, size_t n_kept,
                       size_t text_limit)
{
	const struct times times = { CLAMP(sample->start_ns, -STACK_PACK_NS_MAX, STACK_PACK_NS_MAX),
		                     sample->span_ns, MIN(sample->weight_ns, (uint64_t)STACK_PACK_NS_MAX) };
	uint8_t record[RECORD_SIZE_MAX] = { RECORD_SAMPLE, (uint8_t)sample->state };
	uint8_t *at = bincode_write_u32(bincode_write_u32(record + 2, sample->pid), sample->tid);
	bool fits = true;

	at = refer_to_text(packer, at, sample->program, text_limit, &fits);
	at = refer_to_text(packer, at, sample->peer, text_limit, &fits);
	*at++ = (uint8_t)n_kept;
	for (size_t i = 0; fits && i < n_kept; i++)
		at = refer_to_frame(packer, at, kept_frame(sample, n_kept, i), text_limit, &fits);
	if (!fits)
		return false;

	const size_t key_size = (size_t)(at - record);
	uint16_t *slot = find_slot(packer, record, key_size);

	write_times(at, times);
	return (*slot && merge_times(packer->bytes + *slot - 1 + key_size, times)) ||
	       append(packer, slot, record, key_size + SAMPLE_TIMES_SIZE);
}

static void take_back(struct stack_packer *packer, size_t size)
{
	packer->size = size;
	for (size_t i = 0; i < packer->n_slots; i++)
		if (packer->slot[i] > size)
			packer->slot[i] = 0;
}

bool stack_packer_add(struct stack_packer *packer, const struct stack_sample *sample)
{
	const size_t size = packer->size;

	for (size_t n_kept = MIN(sample->n_frames, STACK_FRAMES_MAX);; n_kept -= 1 + n_kept / 8) {
		if (add_sample(packer, sample, n_kept, WIRE_TEXT_MAX))
			return true;
		take_back(packer, size);
		if (size)
			return false;
		if (n_kept <= 1)
			return add_sample(packer, sample, n_kept, SHORT_TEXT_MAX);
	}
}

/* Reads a position, and gives what follows the kind of the record there. */
static struct bincode_reader follow(struct text pack, struct bincode_reader *reader, uint8_t kind)
{
	struct bincode_reader record = { (const uint8_t *)pack.bytes, pack.length, false };

	bincode_take(&record, bincode_read(reader, 2));
	record.failed |= bincode_read_u8(&record) != kind;
	return record;
}

static struct text read_text(struct text pack, struct bincode_reader *reader)
{
	struct bincode_reader record = follow(pack, reader, RECORD_TEXT);
	const size_t length = bincode_read_u8(&record);
	const uint8_t *bytes = bincode_take(&record, length);

	reader->failed |= record.failed;
	return record.failed ? text_of("") : (struct text){ (const char *)bytes, length };
}

static void read_frame(struct text pack, struct bincode_reader *reader, struct stack_frame *frame)
{
	struct bincode_reader record = follow(pack, reader, RECORD_FRAME);

	frame->is_own = bincode_read_u8(&record) & FRAME_IS_OWN;
	frame->function = read_text(pack, &record);
	frame->file = read_text(pack, &record);
	frame->line = bincode_read_u32(&record);
	reader->failed |= record.failed;
}

/* Returns false for a state that a later version has added. */
static bool read_sample(struct stack_unpacker *unpacker, struct bincode_reader *reader,
                        struct stack_sample *sample)
{
	const uint8_t state = bincode_read_u8(reader);

	*sample = (struct stack_sample){ .source = text_of(""), .frames = unpacker->frames };
	sample->state = state < N_THREAD_STATES ? (enum thread_state)state : THREAD_IDLE;
	sample->pid = bincode_read_u32(reader);
	sample->tid = bincode_read_u32(reader);
	sample->program = read_text(unpacker->pack, reader);
	sample->peer = read_text(unpacker->pack, reader);
	sample->n_frames = bincode_read_u8(reader);
	reader->failed |= sample->n_frames > STACK_FRAMES_MAX;
	for (size_t i = 0; i < sample->n_frames && !reader->failed; i++)
		read_frame(unpacker->pack, reader, &unpacker->frames[i]);

	const struct times times = read_times(reader);

	reader->failed |= times.start_ns < -STACK_PACK_NS_MAX || times.start_ns > STACK_PACK_NS_MAX ||
	                  times.weight_ns > STACK_PACK_NS_MAX;
	sample->start_ns = times.start_ns;
	sample->span_ns = (uint32_t)times.span_ns;
	sample->weight_ns = times.weight_ns;
	return state < N_THREAD_STATES;
}

int stack_unpacker_next(struct stack_unpacker *unpacker, struct stack_sample *sample)
{
	const struct text pack = unpacker->pack;
	struct bincode_reader reader = { (const uint8_t *)pack.bytes, pack.length,
		                         pack.length > STACK_PACK_MAX };
	bool has_sample = false;

	bincode_take(&reader, unpacker->at);
	while (!has_sample && reader.left && !reader.failed) {
		unpacker->sample_at = pack.length - reader.left;

		const uint8_t kind = bincode_read_u8(&reader);

		if (kind == RECORD_TEXT)
			bincode_take(&reader, bincode_read_u8(&reader));
		else if (kind == RECORD_FRAME)
			bincode_take(&reader, FRAME_SIZE - 1);
		else if (kind == RECORD_SAMPLE)
			has_sample = read_sample(unpacker, &reader, sample);
		else
			reader.failed = true;
	}
	unpacker->at = pack.length - reader.left;
	return reader.failed ? -EBADMSG : has_sample;
}

bool stack_pack_check(struct text pack, int64_t *end_ns)
{
	struct stack_unpacker unpacker;
	struct stack_sample sample;
	int result;

	*end_ns = INT64_MIN;
	stack_unpacker_init(&unpacker, pack, 0);
	while ((result = stack_unpacker_next(&unpacker, &sample)) > 0)
		*end_ns = MAX(*end_ns, sample.start_ns + sample.span_ns);
	return !result && *end_ns > INT64_MIN;
}

/* Exact at both ends, so that the parts of a sample add up to it. */
static uint64_t weight_before(const struct stack_sample *sample, int64_t ns)
{
	return (uint64_t)((double)sample->weight_ns * ((double)(ns - sample->start_ns) / sample->span_ns));
}

bool stack_sample_clip(struct stack_sample *sample, int64_t from_ns, int64_t to_ns)
{
	if (!sample->span_ns)
		return sample->start_ns >= from_ns && sample->start_ns < to_ns;
	from_ns = MAX(from_ns, sample->start_ns);
	to_ns = MIN(to_ns, sample->start_ns + sample->span_ns);
	if (from_ns >= to_ns)
		return false;
	sample->weight_ns = weight_before(sample, to_ns) - weight_before(sample, from_ns);
	sample->start_ns = from_ns;
	sample->span_ns = (uint32_t)(to_ns - from_ns);
	return true;
}
