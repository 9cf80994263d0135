#include "cli/export/smf.h"

#include "base/macros.h"
#include "wire/batch.h"

#include <math.h>

/* 52 microseconds at 120 beats a minute, and a whole number for every grid. */
enum { TICKS_PER_BEAT = 9600, DELTA_MAX = 0x0FFFFFFF };
enum {
	META = 0xFF,
	META_TEXT = 0x01,
	META_NAME = 0x03,
	META_END = 0x2F,
	META_TEMPO = 0x51,
	META_METRE = 0x58
};

struct writer {
	FILE *out; /* NULL only measures */
	uint32_t size;
	int64_t tick;
};

static void put(struct writer *writer, const void *bytes, size_t size)
{
	if (writer->out)
		fwrite(bytes, 1, size, writer->out);
	writer->size += (uint32_t)size;
}

static void put_number(struct writer *writer, uint32_t number, int n_bytes)
{
	while (n_bytes--)
		put(writer, &(uint8_t){ (uint8_t)(number >> 8 * n_bytes) }, 1);
}

static void put_variable(struct writer *writer, uint32_t number)
{
	for (int shift = 21; shift; shift -= 7)
		if (number >> shift)
			put_number(writer, number >> shift | 0x80, 1);
	put_number(writer, number & 0x7F, 1);
}

static void begin_meta(struct writer *writer, unsigned type, size_t size)
{
	put_number(writer, META << 8 | type, 2);
	put_variable(writer, (uint32_t)size);
}

static uint32_t beat_us(const struct smf *smf)
{
	return (uint32_t)lround(60e6 / smf->bpm);
}

/* Empty texts bridge a silence of hours, which one delta cannot hold. */
static void put_time(struct writer *writer, const struct smf *smf, int64_t ns)
{
	const int64_t tick = MAX(llround((double)ns * TICKS_PER_BEAT / (1e3 * beat_us(smf))), writer->tick);

	for (; tick - writer->tick > DELTA_MAX; writer->tick += DELTA_MAX) {
		put_variable(writer, DELTA_MAX);
		begin_meta(writer, META_TEXT, 0);
	}
	put_variable(writer, (uint32_t)(tick - writer->tick));
	writer->tick = tick;
}

static void put_tempo(struct writer *writer, const struct smf *smf)
{
	put_time(writer, smf, 0);
	begin_meta(writer, META_TEMPO, 3);
	put_number(writer, beat_us(smf), 3);
	put_time(writer, smf, 0);
	begin_meta(writer, META_METRE, 4);
	/* Quarter notes, with a click on each. */
	put(writer, (uint8_t[]){ (uint8_t)smf->beats, 2, 24, 8 }, 4);
}

/* Track -1 is the tempo's. Returns the index of the first event of a later track. */
static size_t put_track(struct writer *writer, const struct smf *smf, int track, size_t index)
{
	char name[TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];

	text_escape(track < 0 ? text_of("Earshot") : smf->names[track], name, sizeof(name));
	put_time(writer, smf, 0);
	begin_meta(writer, META_NAME, strlen(name));
	put(writer, name, strlen(name));
	if (track < 0)
		put_tempo(writer, smf);
	for (; index < smf->n_events && smf->events[index].track == track; index++) {
		put_time(writer, smf, smf->events[index].ns);
		put(writer, smf->events[index].message, sizeof(smf->events[index].message));
	}
	put_time(writer, smf, smf->length_ns);
	begin_meta(writer, META_END, 0);
	return index;
}

void smf_write(const struct smf *smf, FILE *out)
{
	struct writer writer = { .out = out };
	size_t index = 0;

	put(&writer, "MThd\0\0\0\6\0\1", 10);
	put_number(&writer, (uint32_t)smf->n_tracks + 1, 2);
	put_number(&writer, TICKS_PER_BEAT, 2);
	for (int track = -1; track < (int)smf->n_tracks; track++) {
		struct writer measure = { 0 };

		put_track(&measure, smf, track, index);
		put(&writer, "MTrk", 4);
		put_number(&writer, measure.size, 4);
		writer.tick = 0;
		index = put_track(&writer, smf, track, index);
	}
}
