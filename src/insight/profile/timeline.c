#include "insight/profile/timeline.h"

#include "base/clock.h"
#include "base/macros.h"
#include "fleet/name.h"

#include <errno.h>
#include <stdlib.h>

/* Several samples long, so that a thread that runs all the time fills it. */
#define SLICE_MIN_NS (50 * NS_PER_MS)

/* Past this, a new peer counts with its function, which leaves room for new functions. */
enum { ACTIVITIES_WITH_PEERS_MAX = TIMELINE_ACTIVITIES_MAX * 3 / 4 };

struct key {
	enum thread_state state;
	enum claim claim;
	struct text program, function, file, peer;
};

void timeline_init(struct timeline *timeline, int64_t from_ns, int64_t to_ns, uint64_t seed)
{
	const int64_t length_ns = MAX(to_ns - from_ns, 1);
	const int64_t slice_ns = MAX(length_ns / TIMELINE_SLICES_MAX + 1, SLICE_MIN_NS);

	*timeline = (struct timeline){ .from_ns = from_ns,
		                       .to_ns = to_ns,
		                       .slice_ns = slice_ns,
		                       .n_slices = (size_t)((length_ns - 1) / slice_ns + 1),
		                       .seed = seed };
}

void timeline_release(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->n_sources; i++) {
		for (struct activity *next, *at = timeline->source[i].activities; at; at = next) {
			next = at->next;
			free(at);
		}
	}
	timeline->n_sources = 0;
	hash_table_release(&timeline->table);
}

size_t commonest_first(const struct commonest *commonest)
{
	size_t first = 0;

	for (size_t i = 1; i < COMMONEST_MAX; i++)
		first = commonest->seconds[i] > commonest->seconds[first] ? i : first;
	return first;
}

/* Returns the index that the key has newly taken, or -1. */
static int commonest_add(struct commonest *commonest, uint64_t key, double seconds)
{
	int least = 0;

	for (int i = 0; i < COMMONEST_MAX; i++) {
		if (commonest->key[i] == key && commonest->seconds[i] > 0) {
			commonest->seconds[i] += seconds;
			return -1;
		}
		least = commonest->seconds[i] < commonest->seconds[least] ? i : least;
	}

	const double cancelled = MIN(commonest->seconds[least], seconds);

	for (int i = 0; i < COMMONEST_MAX; i++)
		commonest->seconds[i] -= cancelled;
	if (seconds <= cancelled)
		return -1;
	commonest->key[least] = key;
	commonest->seconds[least] = seconds - cancelled;
	return least;
}

static enum claim claim_of(const struct stack_sample *sample, const struct stack_frame *frame)
{
	if (sample->state == THREAD_IDLE)
		return CLAIM_IDLE;
	if (sample->state == THREAD_WAITS_FOR_CHILD)
		return CLAIM_CHILD;
	if (sample->state == THREAD_SLEEPS)
		return frame && frame->is_own ? CLAIM_SLEEP : CLAIM_RUNTIME_SLEEP;
	/* A lock with a name is on a file, which another program may hold. */
	return sample->state == THREAD_WAITS_FOR_LOCK && !sample->peer.length ? CLAIM_LOCK : CLAIM_WORK;
}

/* No function is to blame for being idle, or for a lack of processors. */
static struct key key_of(const struct stack_sample *sample, const struct stack_frame *frame)
{
	struct key key = { .state = sample->state, .claim = claim_of(sample, frame) };

	if (sample->state == THREAD_IDLE || sample->state == THREAD_READY)
		return key;
	key.program = sample->program;
	key.peer = sample->peer;
	if (frame) {
		key.function = frame->function;
		key.file = frame->file;
	}
	return key;
}

static uint64_t hash_of(const struct timeline *timeline, const struct source_timeline *source,
                        const struct key *key)
{
	const uint64_t number =
		((uint64_t)(source - timeline->source) * N_THREAD_STATES + key->state) * N_CLAIMS;
	uint64_t hash = name_hash(timeline->seed + number + key->claim, key->program);

	hash = name_hash(hash, key->function);
	hash = name_hash(hash, key->file);
	return name_hash(hash, key->peer);
}

/* Two keys of 64 bits, under a random seed, are never alike in so few. */
static struct activity *look_up(const struct timeline *timeline, const struct source_timeline *source,
                                const struct key *key)
{
	return HASH_FIRST(&timeline->table, struct activity, hash_of(timeline, source, key));
}

static struct activity *add_activity(struct timeline *timeline, struct source_timeline *source,
                                     const struct key *key)
{
	struct activity *activity = calloc(1, sizeof(*activity) + key->program.length + key->function.length +
	                                              key->file.length + key->peer.length);

	if (!activity)
		return NULL;

	char *end = activity->bytes;

	activity->state = key->state;
	activity->claim = key->claim;
	activity->program = text_append(&end, key->program);
	activity->function = text_append(&end, key->function);
	activity->file = text_append(&end, key->file);
	activity->peer = text_append(&end, key->peer);
	activity->next = source->activities;
	source->activities = activity;
	source->n_activities++;
	hash_table_add(&timeline->table, &activity->link, hash_of(timeline, source, key));
	return activity;
}

/* At the limits a sample loses its names, and never its time. */
static struct activity *find_activity(struct timeline *timeline, struct source_timeline *source,
                                      struct key key)
{
	struct activity *activity = look_up(timeline, source, &key);

	if (!activity && key.peer.length && timeline->table.length >= ACTIVITIES_WITH_PEERS_MAX) {
		key.peer.length = 0;
		timeline->lacks_names = true;
		activity = look_up(timeline, source, &key);
	}
	if (!activity && timeline->table.length >= TIMELINE_ACTIVITIES_MAX) {
		key = (struct key){ .state = key.state, .claim = key.claim };
		timeline->lacks_names = true;
		activity = look_up(timeline, source, &key);
	}
	return activity ? activity : add_activity(timeline, source, &key);
}

static struct source_timeline *find_source(struct timeline *timeline, struct text name)
{
	for (size_t i = 0; i < timeline->n_sources; i++)
		if (text_equal(kept_text(&timeline->source[i].name), name))
			return &timeline->source[i];
	if (timeline->n_sources == TIMELINE_SOURCES_MAX) {
		timeline->lacks_sources = true;
		return NULL;
	}

	struct source_timeline *source = &timeline->source[timeline->n_sources++];

	*source = (struct source_timeline){ .first_ns = INT64_MAX, .last_ns = INT64_MIN };
	kept_text_set(&source->name, name);
	return source;
}

static void note_place(struct activity *activity, const struct stack_frame *frame,
                       const struct stack_frame *leaf, double seconds)
{
	const int taken = commonest_add(&activity->leaves, name_hash(0, leaf->function), seconds);

	if (taken >= 0)
		kept_text_set(&activity->leaf[taken], leaf->function);
	commonest_add(&activity->lines, frame->line, seconds);
}

static double overlap_seconds(const struct timeline *timeline, size_t slice, int64_t from_ns, int64_t to_ns)
{
	const int64_t start_ns = timeline->from_ns + (int64_t)slice * timeline->slice_ns;
	const int64_t length_ns = MIN(to_ns - start_ns, timeline->slice_ns) - MAX(from_ns - start_ns, 0);

	return (double)MAX(length_ns, 0) / NS_PER_S;
}

double timeline_slice_seconds(const struct timeline *timeline, const struct source_timeline *source,
                              size_t slice)
{
	return overlap_seconds(timeline, slice, source->first_ns, source->last_ns);
}

int timeline_add(struct timeline *timeline, const struct stack_sample *sample)
{
	/* What stands for more than its span reaches back before it. */
	const int64_t length_ns = (int64_t)CLAMP(sample->weight_ns, sample->span_ns, (uint64_t)INT64_MAX / 4);
	const int64_t end_ns = sample->start_ns + sample->span_ns;
	const int64_t from_ns = MAX(end_ns - length_ns, timeline->from_ns),
		      to_ns = MIN(end_ns, timeline->to_ns);
	struct source_timeline *source =
		sample->weight_ns && from_ns < to_ns ? find_source(timeline, sample->source) : NULL;

	if (!source)
		return 0;

	const struct stack_frame *frame = stack_own_frame(sample->frames, sample->n_frames);
	struct activity *activity = find_activity(timeline, source, key_of(sample, frame));
	const double density = fmin((double)sample->weight_ns / (double)length_ns, 1);
	const double seconds = density * (double)(to_ns - from_ns) / NS_PER_S;
	const size_t last = (size_t)((to_ns - 1 - timeline->from_ns) / timeline->slice_ns);

	if (!activity)
		return -ENOMEM;
	source->first_ns = MIN(source->first_ns, from_ns);
	source->last_ns = MAX(source->last_ns, to_ns);
	activity->thread_seconds += seconds;
	if (frame && activity->function.length)
		note_place(activity, frame, &sample->frames[sample->n_frames - 1], seconds);
	for (size_t i = (size_t)((from_ns - timeline->from_ns) / timeline->slice_ns); i <= last; i++)
		activity->slice[i] += (float)(density * overlap_seconds(timeline, i, from_ns, to_ns));
	return 0;
}
