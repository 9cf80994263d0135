#include "insight/profile/profile.h"

#include "base/clock.h"
#include "base/macros.h"
#include "insight/profile/wall_time.h"

#include <errno.h>
#include <stdlib.h>

/* A peer with less of its phase than this is counted with the function's other brief peers. */
#define PEER_SHARE_MIN 0.05
#define LEAF_SHARE_MIN 0.4
/* How far from the edge of a phase a counter's change may seem to begin. */
#define EDGE_NS (1500 * NS_PER_MS)

struct profiles *profiles_new(int64_t from_ns, int64_t to_ns, uint64_t seed)
{
	struct profiles *profiles = calloc(1, sizeof(*profiles));

	if (profiles)
		timeline_init(&profiles->timeline, from_ns, to_ns, seed);
	return profiles;
}

void profiles_free(struct profiles *profiles)
{
	if (!profiles)
		return;
	for (struct profile *at = profiles->profile; at < profiles->profile + profiles->length; at++) {
		free(at->whole.entry);
		for (size_t i = 0; i < at->n_phases; i++)
			free(at->phase[i].entry);
	}
	timeline_release(&profiles->timeline);
	free(profiles);
}

double phase_seconds(const struct phase *phase)
{
	return (double)(phase->to_ns - phase->from_ns) / NS_PER_S;
}

static int compare_functions(const struct profile_entry *a, const struct profile_entry *b)
{
	int order = (int)a->state - (int)b->state;

	order = order ? order : text_compare(&a->function, &b->function);
	order = order ? order : text_compare(&a->file, &b->file);
	return order ? order : text_compare(&a->program, &b->program);
}

static int compare_entries(const struct profile_entry *a, const struct profile_entry *b)
{
	const int order = compare_functions(a, b);

	return order ? order : text_compare(&a->peer, &b->peer);
}

static int by_length(const void *a, const void *b)
{
	const struct profile_entry *first = a, *second = b;
	const int order = (first->seconds < second->seconds) - (first->seconds > second->seconds);

	return order ? order : compare_entries(first, second);
}

static int by_function_and_length(const void *a, const void *b)
{
	const int order = compare_functions(a, b);

	return order ? order : by_length(a, b);
}

static struct profile_entry entry_of(const struct activity *activity, double seconds)
{
	const size_t leaf = commonest_first(&activity->leaves);
	struct profile_entry entry = {
		.state = activity->state,
		.program = activity->program,
		.function = activity->function,
		.file = activity->file,
		.peer = activity->peer,
		.line = (uint32_t)activity->lines.key[commonest_first(&activity->lines)],
		.n_peers = activity->peer.length > 0,
		.seconds = seconds
	};

	/* A wait's leaf is only the system call. */
	if (activity->state == THREAD_BUSY &&
	    activity->leaves.seconds[leaf] >= LEAF_SHARE_MIN * activity->thread_seconds &&
	    !text_equal(kept_text(&activity->leaf[leaf]), activity->function))
		entry.leaf = kept_text(&activity->leaf[leaf]);
	return entry;
}

/* A function that reads a thousand files is one entry. */
static void join_brief_peers(struct phase *phase)
{
	struct profile_entry *kept = phase->entry, *joined = NULL;

	qsort(phase->entry, phase->n_entries, sizeof(*kept), by_function_and_length);
	for (const struct profile_entry *at = phase->entry; at < phase->entry + phase->n_entries; at++) {
		const bool stands_alone =
			at->peer.length && at->seconds >= PEER_SHARE_MIN * phase_seconds(phase);

		if (!stands_alone && joined && !compare_functions(joined, at)) {
			joined->seconds += at->seconds;
			joined->n_peers += at->n_peers;
			joined->peer.length = 0;
		} else {
			joined = stands_alone ? joined : kept;
			*kept++ = *at;
		}
	}
	phase->n_entries = (size_t)(kept - phase->entry);
}

static int fill_phase(struct phase *phase, const struct timeline *timeline,
                      const struct source_timeline *source, size_t first, size_t end)
{
	phase->from_ns = MAX(timeline->from_ns + (int64_t)first * timeline->slice_ns, source->first_ns);
	phase->to_ns = end == timeline->n_slices
	                       ? source->last_ns
	                       : MIN(timeline->from_ns + (int64_t)end * timeline->slice_ns, source->last_ns);
	phase->entry = calloc(source->n_activities, sizeof(*phase->entry));
	if (!phase->entry)
		return -ENOMEM;
	for (const struct activity *activity = source->activities; activity; activity = activity->next) {
		double seconds = 0;

		for (size_t i = first; i < end; i++)
			seconds += activity->slice[i];
		if (activity->state == THREAD_IDLE) {
			phase->idle_s += seconds;
		} else if (seconds > 0) {
			*(activity->state == THREAD_BUSY ? &phase->busy_s : &phase->waiting_s) += seconds;
			phase->entry[phase->n_entries++] = entry_of(activity, seconds);
		}
	}
	join_brief_peers(phase);
	qsort(phase->entry, phase->n_entries, sizeof(*phase->entry), by_length);
	return 0;
}

/* Among those that take enough time to be shown. */
static bool has_many_programs(const struct phase *whole)
{
	struct text first = { 0 };

	for (const struct profile_entry *at = whole->entry; at < whole->entry + whole->n_entries; at++) {
		if (!first.length)
			first = at->program;
		else if (at->program.length && !text_equal(at->program, first) &&
		         at->seconds >= phase_seconds(whole) / 100)
			return true;
	}
	return false;
}

static int fill_profile(struct profile *profile, const struct timeline *timeline,
                        struct source_timeline *source)
{
	size_t ends[PHASES_MAX];

	wall_time_share(timeline, source);

	const int n_phases = phases_find(timeline, source, ends);
	int error = n_phases < 0 ? n_phases
	                         : fill_phase(&profile->whole, timeline, source, 0, timeline->n_slices);

	for (int i = 0; !error && i < n_phases; i++)
		error = fill_phase(&profile->phase[profile->n_phases++], timeline, source,
		                   i ? ends[i - 1] : 0, ends[i]);
	profile->source = kept_text(&source->name);
	profile->has_many_programs = !error && has_many_programs(&profile->whole);
	return error;
}

static int by_activity(const void *a, const void *b)
{
	const struct profile *first = a, *second = b;
	const double more =
		second->whole.busy_s + second->whole.waiting_s - first->whole.busy_s - first->whole.waiting_s;

	return more != 0 ? (more > 0) - (more < 0) : text_compare(&first->source, &second->source);
}

int profiles_finish(struct profiles *profiles)
{
	struct timeline *timeline = &profiles->timeline;
	int error = 0;

	for (size_t i = 0; !error && i < timeline->n_sources; i++)
		error = fill_profile(&profiles->profile[profiles->length++], timeline, &timeline->source[i]);
	qsort(profiles->profile, profiles->length, sizeof(struct profile), by_activity);
	return error;
}

static bool is_at_an_edge(const struct profile *profile, const struct change *change, int64_t shift_ns)
{
	for (size_t i = 0; i <= profile->n_phases; i++) {
		const int64_t edge_ns = shift_ns + (i ? profile->phase[i - 1].to_ns : profile->whole.from_ns);

		if (edge_ns >= MIN(change->earliest_ns, change->at_ns) - EDGE_NS &&
		    edge_ns <= MAX(change->latest_ns, change->at_ns) + EDGE_NS)
			return true;
	}
	return false;
}

static bool explains(const struct profiles *profiles, const struct change *change, bool is_first,
                     int64_t shift_ns)
{
	const struct text type = kept_text(&change->type);

	for (const struct profile *at = profiles->profile; at < profiles->profile + profiles->length; at++)
		if (text_equal(at->source, kept_text(&change->source)))
			return text_starts(type, "cpu.") || text_starts(type, "wait.") ||
			       (change_type_class(type) <= TYPE_RESOURCE &&
			        (!is_first || is_at_an_edge(at, change, shift_ns)));
	return false;
}

bool profiles_explain(const struct profiles *profiles, const struct change *causes, size_t n_causes,
                      int64_t shift_ns)
{
	for (size_t i = 0; i < n_causes; i++)
		if (!explains(profiles, &causes[i], i == 0, shift_ns))
			return false;
	return true;
}
