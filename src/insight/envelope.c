#include "insight/envelope.h"

#include "base/macros.h"

#define STEPS_PER_DOUBLING 8.0
/* Another spell is like it if it is this near in rate, or a quarter of the way to the other rate. */
#define LIKE_DOUBLINGS 1.3
/* A block lies whole within a spell only if that is a few times as long. */
#define LENGTH_FACTOR 3.0
#define COMMON_SHARE 0.1

enum { FIRST_EPOCH_DOUBLINGS = 4, EPOCH_DOUBLINGS_MAX = 9, COMMON_MIN = 3, ALWAYS_INTERVALS = 6 };

static uint8_t code_of(double count)
{
	return (uint8_t)MIN(1 + STEPS_PER_DOUBLING * log2f(1 + (float)count) + 0.5, UINT8_MAX);
}

static void widen(struct extremes *extremes, struct extremes other)
{
	if (other.low && (!extremes->low || other.low < extremes->low))
		extremes->low = other.low;
	extremes->high = MAX(extremes->high, other.high);
}

static int64_t epoch_bins(const struct envelope *envelope)
{
	return INT64_C(1) << (FIRST_EPOCH_DOUBLINGS + envelope->epoch_doublings);
}

/* Frees the later half of the epochs. */
static void make_room(struct envelope *envelope)
{
	enum { HALF = ENVELOPE_EPOCHS / 2 };

	if (FIRST_EPOCH_DOUBLINGS + envelope->epoch_doublings == EPOCH_DOUBLINGS_MAX) {
		memcpy(envelope->epoch[0], envelope->epoch[HALF], sizeof(envelope->epoch) / 2);
		envelope->first_bin += HALF * epoch_bins(envelope);
	} else {
		for (size_t i = 0; i < HALF; i++) {
			memmove(envelope->epoch[i], envelope->epoch[2 * i], sizeof(envelope->epoch[i]));
			for (int scale = 0; scale < ENVELOPE_SCALES; scale++)
				widen(&envelope->epoch[i][scale], envelope->epoch[2 * i + 1][scale]);
		}
		envelope->epoch_doublings++;
	}
	memset(envelope->epoch[HALF], 0, sizeof(envelope->epoch) / 2);
}

void envelope_add(struct envelope *envelope, int64_t bin, float count)
{
	if (!envelope->n_bins || bin - envelope->first_bin > (int64_t)2 * ENVELOPE_EPOCHS
	                                                             << EPOCH_DOUBLINGS_MAX)
		*envelope = (struct envelope){ .first_bin = bin };
	while (bin - envelope->first_bin >= ENVELOPE_EPOCHS * epoch_bins(envelope))
		make_room(envelope);

	struct extremes *epoch = envelope->epoch[(bin - envelope->first_bin) / epoch_bins(envelope)];

	envelope->n_bins++;
	for (int scale = 0; scale < ENVELOPE_SCALES; scale++) {
		const uint8_t code = count > 0 ? code_of(count) : 1;

		widen(&epoch[scale], (struct extremes){ code, code });
		if (envelope->n_bins >> scale & 1) {
			envelope->half[scale] = count;
			break;
		}
		count += envelope->half[scale];
	}
}

struct likeness {
	int scale;
	bool is_high;
	uint8_t code;
};

static struct likeness likeness_of(const struct spell *spell)
{
	const int scale = (int)CLAMP(floor(log2(MAX(spell->seconds, BIN_S) / LENGTH_FACTOR / BIN_S)), 0,
	                             ENVELOPE_SCALES - 1);
	const double seconds = ldexp(BIN_S, scale);
	const double own = log2(1 + spell->rate * MIN(seconds, MAX(spell->seconds, BIN_S))),
		     other = log2(1 + spell->other_rate * seconds);

	return (struct likeness){
		scale, spell->rate > spell->other_rate,
		code_of(exp2(own + CLAMP((other - own) / 4, -LIKE_DOUBLINGS, LIKE_DOUBLINGS)) - 1)
	};
}

static bool is_like(const struct extremes *extremes, const struct likeness *likeness)
{
	return extremes->low &&
	       (likeness->is_high ? extremes->high >= likeness->code : extremes->low <= likeness->code);
}

bool envelope_has_often(const struct envelope *envelope, const struct spell *spell, int64_t from_ns,
                        int64_t to_ns, bool is_between)
{
	const struct likeness likeness = likeness_of(spell);
	int n_known = 0, n_like = 0;

	for (int i = 0; i < ENVELOPE_EPOCHS; i++) {
		const struct extremes *extremes = &envelope->epoch[i][likeness.scale];
		/* A block belongs to the epoch that it ends in. */
		const int64_t first_bin = envelope->first_bin + i * epoch_bins(envelope);
		const int64_t start_ns = (first_bin - (INT64_C(1) << likeness.scale)) * BIN_NS;
		const int64_t end_ns = (first_bin + epoch_bins(envelope)) * BIN_NS;

		if (is_between ? start_ns < from_ns || first_bin * BIN_NS > to_ns
		               : start_ns <= to_ns && end_ns >= from_ns)
			continue;
		n_known += extremes->low > 0;
		n_like += is_like(extremes, &likeness);
	}
	return n_like >= COMMON_MIN && n_like >= COMMON_SHARE * n_known;
}

bool envelope_had_always(const struct envelope *envelope, const struct spell *spell)
{
	const struct likeness likeness = likeness_of(spell);
	int n_before = 0, n_since = 0, n_like = 0;

	for (int i = 0; i < ENVELOPE_EPOCHS; i++) {
		const struct extremes *extremes = &envelope->epoch[i][likeness.scale];

		n_like += is_like(extremes, &likeness);
		*(n_like ? &n_since : &n_before) += extremes->low > 0;
	}
	return n_like >= COMMON_MIN && n_like >= COMMON_SHARE * n_since &&
	       n_before * n_like <= ALWAYS_INTERVALS * (n_since - n_like) + 2 * n_like;
}
