/* Chrome's trace JSON: a flame chart for each thread, and a track of instants for each cog. */
#include "base/clock.h"
#include "base/macros.h"
#include "cli/export/formats.h"
#include "cli/export/key_set.h"
#include "score/csv/figure.h"

#include <errno.h>
#include <inttypes.h>

/* A sample this soon after the last follows on from it, or the sampler's jitter would cut every call up. */
#define FOLLOWS_ON_NS (20 * NS_PER_MS)

struct track {
	uint64_t pid, tid;
	int64_t end_ns; /* of its latest sample */
	size_t depth;
	struct call {
		const struct key *name;
		bool is_wait;
	} open[SELECTION_FRAMES_MAX];
};

struct trace {
	struct key_set processes, tracks, names;
	bool has_entries;
	struct problem *problem;
};

/* Leaves the object open. Times are whole microseconds: with fractions, a reader's rounding can make a call
 * outlast its caller, and it is then dropped. */
static void begin_entry(struct trace *trace, const struct track *track, const char *phase,
                        const char *category, struct text name, int64_t ns)
{
	printf("%s\n{\"ph\":\"%s\",\"cat\":\"%s\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"ts\":%" PRId64
	       ",\"name\":",
	       trace->has_entries ? "," : "", phase, category, track->pid, track->tid, ns / 1000);
	text_write_json(name, stdout);
	trace->has_entries = true;
}

static void write_name(struct trace *trace, const struct track *track, const char *what, struct text name)
{
	begin_entry(trace, track, "M", "__metadata", text_of(what), 0);
	fputs(",\"args\":{\"name\":", stdout);
	text_write_json(name, stdout);
	fputs("}}", stdout);
}

static void end_calls(struct trace *trace, struct track *track, size_t depth)
{
	while (track->depth > depth) {
		const struct call *call = &track->open[--track->depth];

		begin_entry(trace, track, "E", call->is_wait ? "wait" : "stack", call->name->text,
		            track->end_ns);
		putchar('}');
	}
}

static void end_and_clear(struct trace *trace)
{
	for (struct key *key = trace->tracks.first; key; key = key->next)
		end_calls(trace, (struct track *)key->data, 0);
	key_set_clear(&trace->processes);
	key_set_clear(&trace->tracks);
	key_set_clear(&trace->names);
}

/* Processes and threads are numbered anew, since those of two hosts may have the same ids. */
static struct track *find_track(struct trace *trace, struct text process_name, struct text name)
{
	if (key_set_is_full(&trace->tracks) || key_set_is_full(&trace->names))
		end_and_clear(trace);

	bool is_new_process, is_new;
	const struct key *process = key_set_add(&trace->processes, process_name, &is_new_process);
	char bytes[sizeof(process->number) + WIRE_TEXT_MAX];

	if (!process)
		return NULL;
	text_copy(mempcpy(bytes, &process->number, sizeof(process->number)), name);

	struct key *key = key_set_add(&trace->tracks,
	                              (struct text){ bytes, sizeof(process->number) + name.length }, &is_new);

	if (!key)
		return NULL;

	struct track *track = (struct track *)key->data;

	if (is_new) {
		track->pid = process->number;
		track->tid = key->number;
		track->end_ns = -2 * FOLLOWS_ON_NS;
		if (is_new_process)
			write_name(trace, track, "process_name", process_name);
		write_name(trace, track, "thread_name", name);
	}
	return track;
}

static struct track *find_thread(struct trace *trace, const struct stack_sample *sample)
{
	char process[2 * WIRE_TEXT_MAX + 32], thread[32];

	snprintf(process, sizeof(process), "%.*s %" PRIu32 " (%.*s)", (int)sample->program.length,
	         sample->program.bytes, sample->pid, (int)sample->source.length, sample->source.bytes);
	snprintf(thread, sizeof(thread), "thread %" PRIu32, sample->tid);
	return find_track(trace, text_of(process), text_of(thread));
}

/* A thread's samples lie end to end, each as long as its weight. */
static int write_sample(struct trace *trace, const struct stack_sample *sample)
{
	struct track *track = find_thread(trace, sample);
	size_t n_same = 0;

	if (!track)
		return -ENOMEM;
	if (sample->start_ns - track->end_ns > FOLLOWS_ON_NS) {
		end_calls(trace, track, 0);
		track->end_ns = sample->start_ns;
	}
	while (n_same < MIN(track->depth, sample->n_frames) &&
	       text_equal(track->open[n_same].name->text, sample->frames[n_same].function))
		n_same++;
	end_calls(trace, track, n_same);
	for (size_t i = n_same; i < sample->n_frames; i++) {
		const struct call call = { key_set_add(&trace->names, sample->frames[i].function, NULL),
			                   sample->state != THREAD_BUSY && i + 1 == sample->n_frames };

		if (!call.name)
			return -ENOMEM;
		track->open[track->depth++] = call;
		begin_entry(trace, track, "B", call.is_wait ? "wait" : "stack", call.name->text,
		            track->end_ns);
		putchar('}');
	}
	track->end_ns = MIN(track->end_ns + (int64_t)sample->weight_ns, INT64_MAX / 2);
	return 0;
}

static int write_events(void *context, const struct events *events)
{
	struct trace *trace = context;
	const struct track *track = find_track(trace, events->source, events->type);

	if (!track)
		return problem_set(trace->problem, -ENOMEM, "out of memory");
	begin_entry(trace, track, "I", "event", events->detail.length ? events->detail : events->type,
	            events->start_ns);
	printf(",\"s\":\"t\",\"args\":{\"count\":%" PRIu64 ",\"span\":%.9g,\"quality\":%g,\"peak\":%g,"
	       "\"unit\":\"%s\",\"note\":",
	       events->count, (double)events->span_ns / NS_PER_S, events->mean, events->peak,
	       figure_unit_name(events->unit));
	text_write_json(events->note, stdout);
	fputs("}}", stdout);
	return ferror(stdout) ? -EPIPE : 0;
}

int export_trace(struct selection *selection, struct problem *problem)
{
	struct trace trace = { .tracks = { .data_size = sizeof(struct track) }, .problem = problem };
	struct stack_sample sample;
	int result = 0;

	fputs("{\"traceEvents\":[", stdout);
	while (!result && (result = selection_next(selection, &sample, problem)) > 0)
		result = write_sample(&trace, &sample) ? problem_set(problem, -ENOMEM, "out of memory") : 0;
	end_and_clear(&trace);
	if (!result)
		result = excerpt_play(selection->score, selection->range, write_events, &trace, problem);
	end_and_clear(&trace);
	if (!result)
		puts("\n]}");
	return result;
}
