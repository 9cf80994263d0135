#include "patch/throttle.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"

/* A cog's own voice takes 25,000 sounds a second, to leave a random 20,000 untouched. On a shared voice
 * nobody can follow one cog's rhythm, so 1,000 will do. */
#define OWN_COST_NS (NS_PER_S / 25000)
#define SHARED_COST_NS (NS_PER_S / 1000)
/* A sender may bring this much time's worth at once. */
#define CREDIT_NS NS_PER_S

static void send_cues(struct throttle *throttle, unsigned voice, const struct events *events)
{
	struct cue cue = {
		.start_ns = events->start_ns,
		.span_ns = events->span_ns,
		.count = events->count,
		.quality = events->mean,
		.sound = throttle->voice[voice].sound,
		.voice = (uint8_t)voice,
	};

	if (events->peak > events->mean) {
		uint64_t seed = (uint64_t)events->start_ns + voice;
		struct cue peak = cue;

		peak.start_ns += random_below(&seed, events->span_ns);
		peak.span_ns = 0;
		peak.count = 1;
		peak.quality = events->peak;
		throttle->sink(throttle->context, &peak);
		cue.count--;
	}
	if (cue.count)
		throttle->sink(throttle->context, &cue);
}

static void send_merged(struct throttle *throttle, unsigned index)
{
	struct throttle_voice *voice = &throttle->voice[index];

	if (!voice->merged.count)
		return;

	const struct events events = {
		.start_ns = voice->merged.start_ns,
		.span_ns = (uint32_t)(voice->merged.end_ns - voice->merged.start_ns),
		.count = voice->merged.count,
		.mean = (float)(voice->merged.quality_sum / voice->merged.weight),
		.peak = voice->merged.peak,
	};

	send_cues(throttle, index, &events);
	memset(&voice->merged, 0, sizeof(voice->merged));
}

static void merge(struct throttle *throttle, unsigned index, const struct events *events)
{
	struct throttle_voice *voice = &throttle->voice[index];
	const int64_t end_ns = events->start_ns + events->span_ns;

	if (MAX(end_ns, voice->merged.end_ns) - MIN(events->start_ns, voice->merged.start_ns) > UINT32_MAX)
		send_merged(throttle, index);
	if (!voice->merged.count)
		voice->merged.start_ns = voice->merged.end_ns = events->start_ns;
	voice->merged.start_ns = MIN(voice->merged.start_ns, events->start_ns);
	voice->merged.end_ns = MAX(voice->merged.end_ns, end_ns);
	voice->merged.count = saturating_add(voice->merged.count, events->count);
	voice->merged.weight += (double)events->count;
	voice->merged.quality_sum += (double)events->count * events->mean;
	voice->merged.peak = MAX(voice->merged.peak, events->peak);
	throttle->has_merged = true;
}

void throttle_add(struct throttle *throttle, const struct events *events, unsigned voice, struct sound sound,
                  bool is_shared, int64_t now_ns)
{
	struct throttle_voice *state = &throttle->voice[voice];
	const int64_t n_steps =
		events->span_ns && events->count <= CUE_EXACT_COUNT_MAX ? (int64_t)events->count : 1;
	const int64_t paid_until_ns =
		MAX(state->paid_until_ns, now_ns) + n_steps * (is_shared ? SHARED_COST_NS : OWN_COST_NS);

	state->sound = sound;
	/* Guests stop short of the limit, which leaves the rest to the voice's owner. */
	if (paid_until_ns > now_ns + (is_shared ? CREDIT_NS / 4 : CREDIT_NS)) {
		merge(throttle, voice, events);
		return;
	}
	state->paid_until_ns = paid_until_ns;
	send_cues(throttle, voice, events);
}

void throttle_flush(struct throttle *throttle)
{
	for (unsigned voice = 0; throttle->has_merged && voice < VOICES_MAX; voice++)
		send_merged(throttle, voice);
	throttle->has_merged = false;
}
