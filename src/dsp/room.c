#include "dsp/room.h"

#include "base/macros.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* -110 dBFS, for longer than any way through the room. */
#define QUIET_LEVEL 3e-6F
#define QUIET_S 0.15F
#define LN_60_DB 6.907755F
/* How much of a line's loss its filter adds again, so that the treble dies sooner, as it does in air. */
#define DAMPING 0.4F
#define DAMPING_MAX 0.15F

enum { DAMPING_RATE = 48000, DAMPING_FRAMES_MAX = ROOM_RATE_MAX / DAMPING_RATE };
enum { ROW_VECTORS = BLOCK_FRAMES / N_LANES };

/* No two are in a simple ratio. The shortest line is the gap that keeps an event's attack clear. */
static const float stage_ms[ROOM_STAGES][ROOM_STAGE_LINES] = {
	{ 4.13F, 4.87F, 5.39F, 6.31F },
	{ 4.41F, 7.19F, 9.43F, 12.73F },
	{ 4.67F, 11.29F, 19.07F, 26.21F },
};
static const float line_ms[ROOM_LINES] = {
	17.93F, 21.67F, 25.31F, 29.89F, 33.47F, 38.71F, 43.13F, 48.59F,
	53.23F, 59.41F, 64.79F, 71.03F, 77.87F, 83.51F, 90.73F, 97.61F,
};

/* One line's block. */
struct row {
	lanes at[ROW_VECTORS];
};

static void place_line(struct room *room, struct delay_line *line, float ms)
{
	const unsigned length = (unsigned)(ms / 1000 / room->frame_s);

	*line = (struct delay_line){ .start = room->n_frames_used, .length = length };
	room->n_frames_used += length;
	assert(length >= BLOCK_FRAMES + room->damping_frames && room->n_frames_used <= ROOM_MEMORY_FRAMES);
}

void room_init(struct room *room, unsigned sample_rate)
{
	room->frame_s = 1 / (float)sample_rate;
	room->damping_frames = MAX((sample_rate + DAMPING_RATE / 2) / DAMPING_RATE, 1);
	for (int stage = 0; stage < ROOM_STAGES; stage++)
		for (int i = 0; i < ROOM_STAGE_LINES; i++)
			place_line(room, &room->stage[stage][i], stage_ms[stage][i]);
	for (int i = 0; i < ROOM_LINES; i++)
		place_line(room, &room->line[i], line_ms[i]);
}

void room_clear(struct room *room)
{
	memset(room->memory, 0, room->n_frames_used * sizeof(float));
	room->is_sounding = false;
}

/* Each line loses in proportion to its length, so that every mode dies at the same pace. */
static void set_decay(struct room *room, float decay_s)
{
	float kept_power = 0;

	room->decay_s = decay_s;
	for (int i = 0; i < ROOM_LINES; i++) {
		const float gain = expf(-LN_60_DB * (float)room->line[i].length * room->frame_s / decay_s);
		const float damping = MIN(DAMPING * (1 - gain * gain), DAMPING_MAX);

		/* The 4 makes up for mix_rows(). */
		room->tap[i][0] = gain * damping / 4;
		room->tap[i][1] = gain * (1 - damping) / 4;
		kept_power += gain * gain / ROOM_LINES;
	}
	/* A pair gets an eighth of each round. The power grows twice on the way into the diffuser, four times
	 * in each stage, and four times on the way out. */
	room->input_gain = sqrtf(8 * (1 - kept_power) / kept_power / (2 * 64 * 4));
}

/* Its oldest frames, which are copied to scratch only if they wrap. */
static const float *read_line(const struct room *room, const struct delay_line *line, unsigned n_frames,
                              float *scratch)
{
	const float *frames = room->memory + line->start;
	const unsigned n_before_end = line->length - line->oldest;

	if (n_frames <= n_before_end)
		return frames + line->oldest;
	memcpy(scratch, frames + line->oldest, n_before_end * sizeof(float));
	memcpy(scratch + n_before_end, frames, (n_frames - n_before_end) * sizeof(float));
	return scratch;
}

static void write_line(struct room *room, struct delay_line *line, const struct row *row)
{
	float *frames = room->memory + line->start;
	const unsigned n_before_end = line->length - line->oldest;

	if (n_before_end > BLOCK_FRAMES) {
		memcpy(frames + line->oldest, row, sizeof(*row));
		line->oldest += BLOCK_FRAMES;
		return;
	}
	memcpy(frames + line->oldest, row, n_before_end * sizeof(float));
	line->oldest = BLOCK_FRAMES - n_before_end;
	memcpy(frames, (const char *)row + n_before_end * sizeof(float), line->oldest * sizeof(float));
}

static lanes load(const float *frames, size_t vector)
{
	lanes value;

	memcpy(&value, frames + vector * N_LANES, sizeof(value));
	return value;
}

/* A Hadamard matrix over four rows that are stride apart. It doubles their level. */
static void mix_rows(struct row *row, size_t stride)
{
	for (size_t i = 0; i < ROW_VECTORS; i++) {
		const lanes a = row[0].at[i] + row[stride].at[i];
		const lanes b = row[0].at[i] - row[stride].at[i];
		const lanes c = row[2 * stride].at[i] + row[3 * stride].at[i];
		const lanes d = row[2 * stride].at[i] - row[3 * stride].at[i];

		row[0].at[i] = a + c;
		row[stride].at[i] = b + d;
		row[2 * stride].at[i] = a - c;
		row[3 * stride].at[i] = b - d;
	}
}

/* Turns a click into 64. It has no feedback, so it cannot ring. */
static void diffuse(struct room *room, const struct stereo_block *input, struct row row[ROOM_STAGE_LINES])
{
	for (int line = 0; line < ROOM_STAGE_LINES; line++)
		for (size_t i = 0; i < ROW_VECTORS; i++)
			row[line].at[i] = load(input->side[line % 2], i) * room->input_gain;
	for (int stage = 0; stage < ROOM_STAGES; stage++) {
		for (int line = 0; line < ROOM_STAGE_LINES; line++) {
			struct delay_line *delay = &room->stage[stage][line];
			const struct row newest = row[line];
			float scratch[BLOCK_FRAMES];

			memcpy(&row[line], read_line(room, delay, BLOCK_FRAMES, scratch), sizeof(row[line]));
			write_line(room, delay, &newest);
		}
		mix_rows(row, 1);
	}
}

static void read_lines(const struct room *room, struct row row[ROOM_LINES])
{
	for (int line = 0; line < ROOM_LINES; line++) {
		float scratch[BLOCK_FRAMES + DAMPING_FRAMES_MAX];
		const float *older =
			read_line(room, &room->line[line], BLOCK_FRAMES + room->damping_frames, scratch);
		const float *newer = older + room->damping_frames;
		const float *tap = room->tap[line];

		for (size_t i = 0; i < ROW_VECTORS; i++)
			row[line].at[i] = load(older, i) * tap[0] + load(newer, i) * tap[1];
	}
	for (size_t i = 0; i < 4; i++)
		mix_rows(row + 4 * i, 1);
	for (size_t i = 0; i < 4; i++)
		mix_rows(row + i, 4);
}

static void feed_lines(struct room *room, const struct row mixed[ROOM_LINES],
                       const struct row diffused[ROOM_STAGE_LINES])
{
	/* Found by search, for outputs of even level. */
	static const float sign[ROOM_LINES] = { 1, 1, 1, -1, -1, -1, 1, -1, -1, 1, -1, -1, -1, -1, -1, -1 };

	for (int line = 0; line < ROOM_LINES; line++) {
		/* Shuffled, as the matrix is its own inverse. */
		struct row row = mixed[(5 * line + 3) % ROOM_LINES];

		for (size_t i = 0; i < ROW_VECTORS; i++)
			row.at[i] += diffused[line % ROOM_STAGE_LINES].at[i] * sign[line];
		write_line(room, &room->line[line], &row);
	}
}

void room_render(struct room *room, const struct stereo_block *input, float decay_s, struct stereo_block *out,
                 unsigned n_pairs)
{
	static const struct stereo_block silence;
	/* Rows that differ in one bit would correlate, as the short lines are the louder. */
	static const int output_row[ROOM_PAIRS_MAX][2] = { { 5, 10 }, { 6, 9 }, { 3, 12 }, { 0, 15 } };
	struct row diffused[ROOM_STAGE_LINES];
	struct row mixed[ROOM_LINES];
	float peak = 0;

	decay_s = CLAMP(decay_s, ROOM_DECAY_MIN_S, ROOM_DECAY_MAX_S);
	if (decay_s != room->decay_s)
		set_decay(room, decay_s);
	diffuse(room, input ? input : &silence, diffused);
	read_lines(room, mixed);
	feed_lines(room, mixed, diffused);
	for (unsigned pair = 0; pair < n_pairs; pair++)
		for (int side = 0; side < 2; side++)
			memcpy(out[pair].side[side], &mixed[output_row[pair][side]], sizeof(struct row));
	room->is_sounding = true;
	if (!input)
		stereo_block_raise_peak(&peak, out);
	room->n_quiet_frames = input || peak > QUIET_LEVEL ? 0 : room->n_quiet_frames + BLOCK_FRAMES;
	if ((float)room->n_quiet_frames * room->frame_s > QUIET_S)
		room_clear(room);
}
