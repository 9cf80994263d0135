#include "engine/tones.h"

#include "base/macros.h"
#include "dsp/curves.h"

#include <stdlib.h>

#define LOWEST_C_HZ 8.1757989F
#define FASTEST_RATE 65536.0F
/* In doublings of the rate. Under the first an event is alone, and from the second events join in a tone. */
#define LONE_SPEED 0.5F
#define STEADY_SPEED 5.5F
/* A wider step for each doubling would take a flood out of hearing. */
#define WIDEST_STEP 2.4F
/* Chance is smoothed over this long. A change too large for chance is followed at once. */
#define SMOOTHING_S 0.6F
/* After this long a note is established, and a change of rate must move it. */
#define ESTABLISHED_S 1.0F
/* An event after the first gap is looked at on its own block. After the second, a tone has stopped. */
#define LONG_GAP_S 0.02F
#define HELD_GAP_S 0.2F

enum { LOWEST_NOTE = 19, HIGHEST_NOTE = 115 };
/* How far a tone may go from its nearest note to keep clear of another, in semitones. */
enum { REACH = 5 };
/* In blocks: how often a busy voice's speed is looked at and its hold renewed, and how long a hold lasts. */
enum { LOOK_BLOCKS = 16, RENEW_BLOCKS = 128, HOLD_BLOCKS = 3 * RENEW_BLOCKS };
/* Beside a semitone's distance from the nearest note. A unison does not beat, but hides one voice in another.
 */
enum { COST_UNISON = 8, COST_SEVENTH = 16, COST_ROUGH = 32, COST_BACKWARD = 128 };

/* Just intonation. Tempered, the harmonics that two notes share would beat about once a second. */
static const float just[12] = { 1,          16.0F / 15, 9.0F / 8, 6.0F / 5, 5.0F / 4, 4.0F / 3,
	                        45.0F / 32, 3.0F / 2,   8.0F / 5, 5.0F / 3, 9.0F / 5, 15.0F / 8 };

/* What is the same for every lane of a bank. */
struct setting {
	struct chord *chord;
	const struct effect_tone *kind;
	struct musical_key key;
	int64_t now_block;
	float block_s, root_hz;
};

static bool is_in_key(struct musical_key key, int note)
{
	return key.scale >> note % 12 & 1;
}

static float hz_of(const struct setting *setting, int note)
{
	const unsigned held = (unsigned)note % TONES_NOTES;

	return setting->root_hz * just[held % 12] * (float)(1U << held / 12);
}

/* The first note of the key from there, going up or down. */
static int seek(struct musical_key key, int note, int step)
{
	while (!is_in_key(key, note))
		note += step;
	return note;
}

/* The ear's bands span more semitones in the bass, so tones need more room there. */
static int least_interval(int note)
{
	return note < 45 ? 7 : note < 52 ? 5 : note < 58 ? 4 : 3;
}

static int cost_of(const struct setting *setting, const struct tone *tone, int note)
{
	const struct chord *chord = setting->chord;
	int cost = 0;

	for (int other = MAX(note - 13, 0); other <= MIN(note + 13, TONES_NOTES - 1); other++) {
		const int interval = abs(other - note);

		if (chord->until_block[other] <= setting->now_block || chord->holder[other] == tone)
			continue;
		if (!interval)
			cost += COST_UNISON;
		else if (interval < least_interval(MIN(note, other) + setting->key.root))
			cost += COST_ROUGH;
		else if (interval == 11 || interval == 13)
			cost += COST_SEVENTH;
	}
	return cost;
}

/* The clearest note near tone->nearest. direction is the way that it has to move, or 0. */
static int clear_note(const struct setting *setting, const struct tone *tone, int direction)
{
	int best = tone->nearest;
	int least = INT32_MAX;

	for (int note = MAX(tone->nearest - REACH, 1); note <= MIN(tone->nearest + REACH, TONES_NOTES - 1);
	     note++) {
		if (!is_in_key(setting->key, note))
			continue;

		const int cost = abs(note - tone->nearest) + cost_of(setting, tone, note) +
		                 (direction && (note - tone->note) * direction <= 0 ? COST_BACKWARD : 0);

		if (cost < least) {
			least = cost;
			best = note;
		}
	}
	return best;
}

static void hold(const struct setting *setting, int note, const void *holder)
{
	setting->chord->until_block[note] = setting->now_block + HOLD_BLOCKS;
	setting->chord->holder[note] = holder;
}

static void move(struct tones *tones, const struct setting *setting, int lane, int note)
{
	struct tone *tone = &tones->tone[lane];

	if (setting->chord->holder[tone->note] == tone)
		setting->chord->until_block[tone->note] = 0;
	if (note != tone->note)
		tone->chosen_block = setting->now_block;
	tone->note = note;
	tones->hz[lane] = hz_of(setting, note);
	if (tones->is_held[lane])
		hold(setting, note, tone);
}

/* wanted is a pitch in semitones, which must go slack beyond the midway to the next note to move it again. */
static void choose(struct tones *tones, const struct setting *setting, int lane, float wanted, float slack)
{
	struct tone *tone = &tones->tone[lane];
	const int below = seek(setting->key, (int)wanted, -1);
	const int above = seek(setting->key, (int)wanted + 1, 1);
	const int nearest = 2 * wanted < (float)(below + above) ? below : above;
	const bool is_established =
		tone->note &&
		(float)(setting->now_block - tone->chosen_block) * setting->block_s > ESTABLISHED_S;
	const int direction = is_established ? (nearest > tone->nearest) - (nearest < tone->nearest) : 0;

	tone->nearest = nearest;
	tones->low[lane] = 0.5F * (float)(nearest + seek(setting->key, nearest - 1, -1)) - slack;
	tones->high[lane] = 0.5F * (float)(nearest + seek(setting->key, nearest + 1, 1)) + slack;
	move(tones, setting, lane, tones->is_held[lane] ? clear_note(setting, tone, direction) : nearest);
}

/* A tone gives way only to what cannot: a drone, or a voice that found no room. */
static void renew(struct tones *tones, const struct setting *setting, int lane)
{
	struct tone *tone = &tones->tone[lane];
	const int cost = cost_of(setting, tone, tone->note);
	int note = tone->note;

	if (cost >= COST_ROUGH) {
		const int clearer = clear_note(setting, tone, 0);

		if (cost_of(setting, tone, clearer) < COST_ROUGH)
			note = clearer;
	}
	move(tones, setting, lane, note);
	if (setting->kind->has_drones) {
		hold(setting, tone->drone, NULL);
		hold(setting, tone->drone - 12, NULL);
	}
}

static void smooth_speed(struct tones *tones, lanes_int looks)
{
	const lanes speed = lanes_log2(lanes_clamp(tones->rate, 1, FASTEST_RATE));
	const lanes gap = speed - tones->speed;
	/* The fewer the events, the more their rate strays by chance. */
	const lanes surprise = gap / (0.8F - 0.6F * lanes_rise(tones->speed, 4, 11));
	const lanes haste = 1 + (surprise * surprise) * (surprise * surprise);
	const lanes share = lanes_min(tones->idle_s * haste * (1 / SMOOTHING_S), lanes_of(1));

	tones->speed += lanes_where(looks, gap * share);
	tones->idle_s = lanes_where(~looks, tones->idle_s);
	tones->is_due &= ~looks;
}

/* Once events have joined in a tone, each doubling of their rate is at least one note of the scale. */
static lanes climb_of(const struct setting *setting, lanes speed)
{
	const struct effect_tone *kind = setting->kind;
	const float step = MIN(12 / (float)__builtin_popcount(setting->key.scale), WIDEST_STEP);

	return kind->semitones * lanes_max(speed - kind->from_speed, lanes_of(0)) +
	       MAX(step - kind->semitones, 0) * lanes_max(speed - STEADY_SPEED, lanes_of(0));
}

static void look(struct tones *tones, const struct setting *setting, lanes_int looks,
                 const struct effect_block *block)
{
	smooth_speed(tones, looks);

	const lanes lone_hz = setting->kind->lone_hz(block);
	const lanes lone = 12 * lanes_log2(lone_hz / setting->root_hz);
	const lanes wanted = lanes_clamp(lone + climb_of(setting, tones->speed), LOWEST_NOTE, HIGHEST_NOTE);
	const lanes slack = 0.55F - 0.3F * lanes_rise(tones->speed, 6, 11);
	const lanes steady_from = setting->kind->steady_speed + lanes_where(~tones->is_held, lanes_of(0.5F));
	const lanes_int is_held =
		setting->kind->steady_speed > 0 ? tones->speed > steady_from : (lanes_int){ 0 };
	const lanes_int joins = looks & is_held & ~tones->is_held;
	const lanes_int is_lone = looks & (tones->speed < LONE_SPEED);
	const lanes_int moves = looks & ~is_lone & (joins | (wanted < tones->low) | (wanted > tones->high));

	tones->is_held = (looks & is_held) | (~looks & tones->is_held);
	for (unsigned which = lanes_which(moves); which; which &= which - 1) {
		const int lane = __builtin_ctz(which);

		choose(tones, setting, lane, wanted[lane], slack[lane]);
	}
	/* A lone event has the very pitch that the preset names. */
	tones->hz = lanes_select(is_lone, lone_hz, tones->hz);
	tones->high = lanes_where(~is_lone, tones->high);
	for (unsigned which = setting->kind->has_drones ? lanes_which(looks) : 0; which; which &= which - 1) {
		const int lane = __builtin_ctz(which);
		/* All types share the drones: the root nearest an octave under the effect's note. */
		const float own = MIN(MAX(lone[lane] - block->note[lane], LOWEST_NOTE + 12), HIGHEST_NOTE);
		const int drone = (int)(own - 5.5F) / 12 * 12;

		tones->tone[lane].drone = drone;
		tones->drone_hz[lane] = hz_of(setting, drone);
	}
}

void tones_clear_lane(struct tones *tones, int lane)
{
	tones->hz[lane] = tones->speed[lane] = tones->high[lane] = 0;
	tones->is_due[lane] = tones->is_held[lane] = 0;
	tones->idle_s[lane] = SMOOTHING_S;
	tones->tone[lane].note = 0;
}

void tones_advance(struct tones *tones, struct chord *chord, const struct effect_tone *kind,
                   struct musical_key key, int64_t now_block, lanes_int has_events,
                   struct effect_block *block)
{
	const float block_s = BLOCK_FRAMES * block->frame_s;
	const bool is_new_key = !musical_key_equals(key, tones->key);

	tones->idle_s += block_s;
	tones->rate = lanes_select(has_events, block->rate, tones->rate);
	tones->is_due |= has_events;

	lanes_int looks = now_block % LOOK_BLOCKS ? has_events & (tones->idle_s > LONG_GAP_S) : tones->is_due;

	if (is_new_key) {
		for (int lane = 0; lane < N_LANES; lane++)
			tones_clear_lane(tones, lane);
		tones->key = key;
		tones->rate = block->rate;
		looks = ~(lanes_int){ 0 };
	}
	if (lanes_which(looks) || now_block % RENEW_BLOCKS == 0) {
		const float root_hz = LOWEST_C_HZ * lanes_exp2(lanes_of((float)key.root / 12))[0];
		const struct setting setting = { chord, kind, key, now_block, block_s, root_hz };
		const lanes_int sounds = tones->idle_s < HELD_GAP_S;

		look(tones, &setting, looks, block);
		if (now_block % RENEW_BLOCKS == 0)
			for (unsigned which = lanes_which(tones->is_held & sounds); which; which &= which - 1)
				renew(tones, &setting, __builtin_ctz(which));
	}
	/* An empty lane is silent, but its filters still need a frequency. */
	block->tone_hz = lanes_max(tones->hz, lanes_of(LOWEST_C_HZ));
	block->drone_hz = lanes_max(tones->drone_hz, lanes_of(LOWEST_C_HZ));
}
