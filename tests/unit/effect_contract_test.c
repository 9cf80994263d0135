/* What every effect kind promises. A kind is tested by being listed in effects/local.am. */
#include "tests/unit/unit.h"

#include "base/macros.h"
#include "base/random.h"
#include "dsp/drive.h"
#include "dsp/effect.h"
#include "tests/unit/made_sample.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

enum { RATE = 48000, MOST_FRAMES = 4 * RATE, FULLEST_FRAME = 65536 };

/* A lane's events. They run from the start until stop_s, but for a gap. */
struct stream {
	double per_s, stop_s, gap_from_s, gap_to_s;
	double outlier_s;            /* if not 0, when one more event comes, at quality 1 */
	float quality, pitch, count; /* a pitch or count of 0 stands for 1 */
	bool is_even;
};

struct take {
	struct stream stream[N_LANES];
	double seconds;
	unsigned rate;      /* 0 stands for RATE */
	const float *param; /* NULL for the initial values */
	unsigned delay;     /* frames before the first event */
	/* If not NULL, where the parameters are thrown halfway through, as fast as the engine would. */
	const float *later_param;
};

struct player {
	struct drive drive;
	uint64_t seed;
	double next_s;
};

static const struct effect_kind *kind;
static float sound[N_LANES][MOST_FRAMES];
static unsigned sound_rate;

#define assert_between(value, low, high)                                                                     \
	do {                                                                                                 \
		const double found = (value);                                                                \
		if (!(found >= (low) && found <= (high)))                                                    \
			fail_msg("%s: %s is %g, not from %g to %g", kind->name, #value, found,               \
			         (double)(low), (double)(high));                                             \
	} while (0)

static void fill_lane(struct effect_block *block, int lane, const struct stream *stream,
                      struct player *player, long first_frame)
{
	const float count = stream->count > 0 ? stream->count : 1;
	const long outlier_at = lround(stream->outlier_s * sound_rate) - first_frame;
	float n_events = 0;

	while (player->next_s < stream->stop_s) {
		const long at = lround(player->next_s * sound_rate) - first_frame;

		if (at >= BLOCK_FRAMES)
			break;
		if (player->next_s < stream->gap_from_s || player->next_s >= stream->gap_to_s) {
			block->count[at][lane] = MIN(block->count[at][lane] + count, FULLEST_FRAME);
			block->quality[at][lane] = stream->quality;
			n_events += count;
		}
		player->next_s += (stream->is_even ? 1 : -log1p(-random_unit(&player->seed))) / stream->per_s;
	}
	if (stream->outlier_s > 0 && outlier_at >= 0 && outlier_at < BLOCK_FRAMES) {
		block->count[outlier_at][lane] += 1;
		block->quality[outlier_at][lane] = 1;
	}
	drive_advance(&player->drive, BLOCK_FRAMES * block->frame_s, lanes_of(n_events),
	              lanes_of(n_events * stream->quality));
	block->rate[lane] = player->drive.rate[0];
	block->mean_quality[lane] = player->drive.mean_quality[0];
	block->pitch[lane] = stream->pitch > 0 ? stream->pitch : 1;
	block->note[lane] = 12 * log2f(block->pitch[lane]);
}

static void fill_params(struct effect_block *block, const struct take *take, double now_s)
{
	const float moved = (float)-expm1(-MAX(now_s - take->seconds / 2, 0) / EFFECT_PARAM_GLIDE_S);

	for (size_t i = 0; i < kind->n_params; i++) {
		block->param[i] = take->param ? take->param[i] : kind->params[i].initial;
		if (take->later_param)
			block->param[i] += (take->later_param[i] - block->param[i]) * moved;
	}
}

/* Renders into sound. The state is exactly as large as the kind says, so that a sanitizer checks that too. */
static void play(const struct take *take)
{
	void *state = calloc(1, kind->state_size);
	struct player player[N_LANES] = { 0 };
	lanes_bits noise = { 0x9e3779b9, 0x9e3779b9, 0x9e3779b9, 0x9e3779b9 };

	sound_rate = take->rate ? take->rate : RATE;
	assert_non_null(state);
	assert_true(take->seconds * sound_rate <= MOST_FRAMES);
	for (long frame = 0; (double)frame < take->seconds * sound_rate; frame += BLOCK_FRAMES) {
		struct effect_block block = { .frame_s = 1 / (float)sound_rate, .sample = made_sample() };
		lanes out[BLOCK_FRAMES];

		fill_params(&block, take, (double)frame / sound_rate);
		for (int lane = 0; lane < N_LANES; lane++)
			fill_lane(&block, lane, &take->stream[lane], &player[lane], frame - take->delay);
		kind->render(state, &block, &noise, out);
		for (int i = 0; i < BLOCK_FRAMES * N_LANES; i++)
			sound[i % N_LANES][frame + i / N_LANES] = out[i / N_LANES][i % N_LANES];
	}
	free(state);
}

static long frame_at(double seconds)
{
	return lround(seconds * sound_rate);
}

/* NaN counts as infinite. */
static double peak(int lane, double from_s, double to_s)
{
	float most = 0;

	for (long i = frame_at(from_s), end = frame_at(to_s); i < end; i++)
		most = isnan(sound[lane][i]) ? INFINITY : MAX(most, fabsf(sound[lane][i]));
	return most;
}

static double level_db(int lane, double from_s, double to_s)
{
	double sum = 0;

	for (long i = frame_at(from_s), end = frame_at(to_s); i < end; i++)
		sum += sound[lane][i] * sound[lane][i];
	return 10 * log10(sum / ((to_s - from_s) * sound_rate));
}

/* The share of the power that is in a steady line at hz, from 0 to 1. */
static double line_share(int lane, double hz, double from_s, double to_s)
{
	const double complex turn = cexp(2 * M_PI * I * hz / sound_rate);
	double complex phase = 1;
	double complex sum = 0;

	for (long i = frame_at(from_s), end = frame_at(to_s); i < end; i++) {
		sum += sound[lane][i] * phase;
		phase *= turn;
	}
	const double amplitude = cabs(sum) / ((to_s - from_s) * sound_rate);

	return (hz > 0 ? 2 : 1) * amplitude * amplitude / pow(10, level_db(lane, from_s, to_s) / 10);
}

/* The spectrum's centre, in octaves: that of a sine which bends as much from one 12 kHz step to the next. */
static double centre_octaves(int lane, double from_s, double to_s)
{
	const long lag = frame_at(1.0 / 12000);
	double change = 0;
	double power = 0;

	for (long i = frame_at(from_s), end = frame_at(to_s) - lag; i < end; i++) {
		const double difference = sound[lane][i + lag] - sound[lane][i];

		change += difference * difference;
		power += sound[lane][i] * sound[lane][i];
	}
	return log2(asin(sqrt(change / power) / 2) * sound_rate / (M_PI * (double)lag));
}

static struct stream stream_of(double per_s, float quality, double stop_s)
{
	return (struct stream){ .per_s = per_s, .quality = quality, .stop_s = stop_s };
}

static struct stream lone_event(float quality)
{
	return (struct stream){ .per_s = 0.1, .quality = quality, .stop_s = 1, .is_even = true };
}

/* A lone event, a rattle, a flood, and every frame as full as it can be. */
static struct take whole_range(float quality, double stop_s, double seconds)
{
	struct take take = { { lone_event(quality), stream_of(200, quality, stop_s),
		               stream_of(20000, quality, stop_s), stream_of(RATE, quality, stop_s) },
		             .seconds = seconds };

	take.stream[3].is_even = true;
	take.stream[3].count = FULLEST_FRAME;
	return take;
}

static void assert_is_name(const char *name)
{
	assert_true(*name && strspn(name, "abcdefghijklmnopqrstuvwxyz") == strlen(name));
}

static void descriptor_is_sound(void **unused)
{
	static const char *const taken[] = { "db", "file", "gain", "kind", "mute", "pan", "solo" };

	(void)unused;
	assert_is_name(kind->name);
	assert_true(*kind->description);
	for (size_t i = 0; effect_kinds[i] != kind; i++)
		assert_string_not_equal(effect_kinds[i]->name, kind->name);
	assert_in_range(kind->state_size, sizeof(lanes), EFFECT_STATE_MAX);
	assert_int_equal(kind->state_size % sizeof(lanes), 0);
	assert_in_range(kind->n_params, 3, EFFECT_PARAMS_MAX);
	for (size_t i = 0; i < kind->n_params; i++) {
		const struct effect_param *param = &kind->params[i];

		assert_is_name(param->name);
		assert_true(*param->description);
		assert_true(!*param->unit || strcmp(param->unit, "Hz") == 0 || strcmp(param->unit, "s") == 0);
		assert_true(param->min < param->max && (param->min > 0 || !param->is_logarithmic));
		assert_between(param->initial, param->min, param->max);
		for (size_t j = 0; j < i; j++)
			assert_string_not_equal(param->name, kind->params[j].name);
		for (size_t j = 0; j < COUNT_OF(taken); j++)
			assert_string_not_equal(param->name, taken[j]);
	}
}

static void event_sounds_from_its_own_frame_and_not_before(void **unused)
{
	(void)unused;
	for (unsigned delay = 3 * BLOCK_FRAMES; delay < 4 * BLOCK_FRAMES; delay++) {
		const double event_s = (double)delay / RATE;

		play(&(struct take){ { lone_event(1) }, .seconds = 0.03, .delay = delay });
		assert_between(peak(0, 0, event_s), 0, 0);
		assert_between(peak(0, event_s, event_s + 2.0 / RATE), 1e-9, 1);
		assert_between(peak(0, event_s, event_s + 0.02), 0.05, 1);
		assert_between(peak(1, 0, 0.03), 0, 0);
	}
}

static void lanes_are_independent(void **unused)
{
	static float alone[RATE / 4];
	struct take take = whole_range(1, 1, 0.25);

	(void)unused;
	play(&(struct take){ { stream_of(900, 0.3F, 1) }, .seconds = 0.25 });
	memcpy(alone, sound[0], sizeof(alone));
	take.stream[0].pitch = 2;
	take.stream[2] = stream_of(900, 0.3F, 1);
	play(&take);
	assert_memory_equal(alone, sound[2], sizeof(alone));
}

/* Each bit of corner chooses one parameter's highest value over its lowest. */
static void set_corner(float *param, unsigned corner)
{
	for (size_t i = 0; i < kind->n_params; i++)
		param[i] = corner >> i & 1 ? kind->params[i].max : kind->params[i].min;
}

static void extremes_are_bounded(void **unused)
{
	static const float pitches[] = { 1.0F / 16, 1, 16 };
	float param[EFFECT_PARAMS_MAX];

	(void)unused;
	for (unsigned corner = 0; corner < 1U << kind->n_params; corner++) {
		for (size_t i = 0; i < COUNT_OF(pitches); i++) {
			struct take take = whole_range(1, 1, 0.1);

			set_corner(param, corner);
			take.param = param;
			for (int lane = 0; lane < N_LANES; lane++)
				take.stream[lane].pitch = pitches[i];
			play(&take);
			for (int lane = 0; lane < N_LANES; lane++)
				assert_between(peak(lane, 0, 0.1), 1e-5, 2);
		}
	}
}

static void every_parameter_changes_the_sound(void **unused)
{
	static float lowest[N_LANES][RATE / 4];
	float param[EFFECT_PARAMS_MAX];
	struct take take = whole_range(0.5F, 1, 0.25);

	(void)unused;
	take.param = param;
	take.stream[3].pitch = 1.5F;
	for (size_t moved = 0; moved < kind->n_params; moved++) {
		float change = 0;

		for (size_t i = 0; i < kind->n_params; i++)
			param[i] = i == moved ? kind->params[i].min : kind->params[i].initial;
		play(&take);
		for (int lane = 0; lane < N_LANES; lane++)
			memcpy(lowest[lane], sound[lane], sizeof(lowest[lane]));
		param[moved] = kind->params[moved].max;
		play(&take);
		for (int lane = 0; lane < N_LANES; lane++)
			for (size_t i = 0; i < COUNT_OF(lowest[lane]); i++)
				change = MAX(change, fabsf(sound[lane][i] - lowest[lane][i]));
		assert_between(change, 0.01, 2);
	}
}

/* How much sharper the wave's corners are at the seams of blocks than in their middles. A step in level,
 * phase or filter state puts them there, and is heard as a click or as a buzz at the block rate. */
static double seam_db(int lane, double from_s, double to_s)
{
	/* That of a step at every seam, 60 dB under the sound. A step of 1 makes corners of 1, 3, 3 and 1. */
	const double n_seams = (to_s - from_s) * sound_rate / BLOCK_FRAMES;
	const double negligible = 20 * n_seams * pow(10, (level_db(lane, from_s, to_s) - 60) / 10);
	double energy[2] = { negligible, negligible };

	for (long i = frame_at(from_s), end = frame_at(to_s); i < end; i++) {
		const float *at = &sound[lane][i];
		const double corner = at[0] - 4 * at[-1] + 6 * at[-2] - 4 * at[-3] + at[-4];

		if (i % (BLOCK_FRAMES / 2) < 4)
			energy[i % BLOCK_FRAMES < 4] += corner * corner;
	}
	return 10 * log10(energy[1] / energy[0]);
}

static void thrown_fader_does_not_click(void **unused)
{
	float ends[2][EFFECT_PARAMS_MAX];
	struct take take = { { stream_of(20000, 0, 1), stream_of(20000, 0.5F, 1), stream_of(20000, 1, 1),
		               stream_of(5000, 0.5F, 1) },
		             .seconds = 0.4 };

	(void)unused;
	for (size_t moved = 0; moved < kind->n_params; moved++) {
		for (size_t i = 0; i < kind->n_params; i++) {
			ends[0][i] = i == moved ? kind->params[i].min : kind->params[i].initial;
			ends[1][i] = i == moved ? kind->params[i].max : kind->params[i].initial;
		}
		for (int from = 0; from < 2; from++) {
			take.param = ends[from];
			take.later_param = ends[!from];
			play(&take);
			for (int lane = 0; lane < N_LANES; lane++)
				assert_between(seam_db(lane, 0.2, 0.3), -INFINITY, 6);
		}
	}
}

static void tail_ends_before_it_is_cut(void **unused)
{
	struct take take = whole_range(1, 0.2, 0.2 + EFFECT_TAIL_MAX_S);

	(void)unused;
	take.stream[1].quality = 0;
	take.stream[1].outlier_s = 0.19;
	play(&take);
	for (int lane = 0; lane < N_LANES; lane++)
		assert_between(peak(lane, take.seconds - 0.1, take.seconds), 0, 1e-5);
}

static void stream_has_no_offset(void **unused)
{
	struct take take = whole_range(1, 1, 1);

	(void)unused;
	take.stream[0] = stream_of(440, 1, 1);
	take.stream[0].is_even = true;
	play(&take);
	for (int lane = 0; lane < N_LANES; lane++)
		assert_between(line_share(lane, 0, 0.2, 1), 0, 1e-3);
}

static void even_440_is_a_note_and_random_440_is_not(void **unused)
{
	static const float pitches[] = { 0.5F, 0.63F, 0.79F, 1, 1.26F, 1.59F, 2 };

	(void)unused;
	for (size_t i = 0; i < COUNT_OF(pitches); i++) {
		struct take take = { .seconds = 1 };

		for (int lane = 0; lane < 3; lane++) {
			take.stream[lane] = stream_of(440, 0.5F * (float)lane, 1);
			take.stream[lane].is_even = true;
			take.stream[lane].pitch = pitches[i];
		}
		take.stream[3] = stream_of(440, 0.5F, 1);
		play(&take);
		for (int lane = 0; lane < 3; lane++) {
			const double note = line_share(lane, 440, 0.5, 1);

			assert_between(note, 0.25, 1);
			for (int harmonic = 2; harmonic <= 12; harmonic++)
				assert_between(line_share(lane, 440 * harmonic, 0.5, 1) / note, 0, 0.9);
			assert_between(line_share(lane, (double)RATE / BLOCK_FRAMES, 0.5, 1), 0, 1e-3);
		}
		assert_between(line_share(3, 440, 0.5, 1), 0, 0.05);
	}
}

static void rate_and_quality_raise_the_sound(void **unused)
{
	(void)unused;
	play(&(struct take){ { stream_of(4000, 0.5F, 1), stream_of(20000, 0.5F, 1), stream_of(4000, 0, 1),
	                       stream_of(4000, 1, 1) },
	                     .seconds = 1 });
	assert_between(centre_octaves(1, 0.3, 1) - centre_octaves(0, 0.3, 1), 0.1, 2);
	assert_between(centre_octaves(3, 0.3, 1) - centre_octaves(2, 0.3, 1), 0.1, 4);
	assert_between(level_db(3, 0.3, 1) - level_db(2, 0.3, 1), 6, 24);
}

static void stall_and_outlier_are_heard(void **unused)
{
	struct take take = { { stream_of(5000, 0.5F, 1), stream_of(2000, 0.1F, 1) }, .seconds = 0.7 };

	(void)unused;
	take.stream[0].gap_from_s = 0.5;
	take.stream[0].gap_to_s = 0.6;
	take.stream[1].outlier_s = 0.5;
	play(&take);
	/* A bell is meant to ring on. */
	if (strcmp(kind->name, "bell") != 0)
		assert_between(level_db(0, 0.3, 0.5) - level_db(0, 0.5, 0.6), 10, INFINITY);
	assert_between(level_db(1, 0.5, 0.52) - level_db(1, 0.3, 0.5), 6, 40);
}

static void sample_rate_changes_nothing(void **unused)
{
	static const unsigned rates[] = { RATE, 44100, 96000, 192000 };
	struct take take = { { stream_of(8, 0.5F, 1), stream_of(200, 0.5F, 1), stream_of(2000, 0.5F, 1),
		               stream_of(20000, 0.5F, 1) },
		             .seconds = 1 };
	double levels[N_LANES];
	double centres[N_LANES];

	(void)unused;
	for (size_t i = 0; i < COUNT_OF(rates); i++) {
		take.rate = rates[i];
		play(&take);
		for (int lane = 0; lane < N_LANES; lane++) {
			if (i == 0) {
				levels[lane] = level_db(lane, 0, 1);
				centres[lane] = centre_octaves(lane, 0, 1);
			}
			assert_between(level_db(lane, 0, 1) - levels[lane], -1, 1);
			assert_between(centre_octaves(lane, 0, 1) - centres[lane], -1.0 / 12, 1.0 / 12);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(descriptor_is_sound),
		cmocka_unit_test(event_sounds_from_its_own_frame_and_not_before),
		cmocka_unit_test(lanes_are_independent),
		cmocka_unit_test(extremes_are_bounded),
		cmocka_unit_test(every_parameter_changes_the_sound),
		cmocka_unit_test(thrown_fader_does_not_click),
		cmocka_unit_test(tail_ends_before_it_is_cut),
		cmocka_unit_test(stream_has_no_offset),
		cmocka_unit_test(even_440_is_a_note_and_random_440_is_not),
		cmocka_unit_test(rate_and_quality_raise_the_sound),
		cmocka_unit_test(stall_and_outlier_are_heard),
		cmocka_unit_test(sample_rate_changes_nothing),
	};
	int n_failed = effect_kinds[0] ? 0 : 1;

#ifdef __SSE__
	_MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); /* as the engine does */
#endif
	for (size_t i = 0; effect_kinds[i]; i++) {
		kind = effect_kinds[i];
		print_message("%s\n", kind->name); /* cmocka does not print a group's name */
		n_failed += cmocka_run_group_tests_name(kind->name, tests, NULL, NULL);
	}
	return n_failed > 0;
}
