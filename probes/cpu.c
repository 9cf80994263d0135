/* earshot-cpu: which functions a process tree spends its CPU time in. */
#include "probes/cpu/attach.h"
#include "probes/cpu/hot.h"
#include "probes/cpu/stack_reader.h"
#include "probes/cpu/wait/waits.h"
#include "probes/probe.h"
#include "probes/proc/root.h"

#include <sys/resource.h>

/* Samples are evenly spaced, which would sound as a note of ours. So each span sends only counts. */
#define SPAN_NS (50 * NS_PER_MS)
#define SPAN_MAX_NS (500 * NS_PER_MS)

enum { READS_PER_SPAN = 128 };
enum { PID, RATE };

static const struct option_spec option_specs[] = {
	[PID] = ROOT_OPTION,
	[RATE] = { "rate", 0, "HZ", "samples for each second of CPU time (default: 199)" },
};

static pid_t pid;
static int64_t rate_hz = 199; /* prime, so as not to keep step with a program's timers */
static struct task_stat root;
static struct sampler sampler;
static struct stack_reader reader;
static struct hot hot;
static struct waits waits;

/* The CPU time that no sample falls on: in the kernel, and in threads that end before their first. */
static struct {
	int64_t accounted_ns, due_ns;
	int64_t spans_left; /* until the total is read again */
	pid_t pid, tid;     /* who is charged: the last to be sampled or to start a program */
	char program[32];
} unsampled;

static void take_option(const struct options *options, int index)
{
	if (index == PID)
		pid = root_read_option(options);
	else
		rate_hz = options_integer(options, 20, 5000);
}

static void take_operands(const struct options *options)
{
	options_limit_operands(options, 0);
	if (!pid)
		options_refuse(options, "say which process to watch, with --pid N");
}

static const char *program(void)
{
	return root_program(pid);
}

/* "parse in json.c:212, calling memcpy" */
static void describe(const struct frame *own, const struct frame *leaf, char note[HOT_NOTE_SIZE])
{
	const char *slash = strrchr(own->file, '/'), *file = slash ? slash + 1 : own->file;
	char line[16] = "";

	if (own->line)
		snprintf(line, sizeof(line), ":%u", own->line);
	snprintf(note, HOT_NOTE_SIZE, "%.80s in %.48s%s%s%.80s",
	         own->is_named ? own->function : "code with no symbols", *file ? file : "compiled code", line,
	         leaf != own && *leaf->function ? ", calling " : "", leaf != own ? leaf->function : "");
}

/* Charges the innermost of the program's own frames, or else the innermost outside the kernel. */
static void add_to_hot(const struct frames *frames, bool is_in_kernel)
{
	const struct frame *end = frames->at + frames->count, *own = frames->at;
	char note[HOT_NOTE_SIZE];

	while (own < end && !own->is_own)
		own++;
	if (own == end)
		own = frames->at + is_in_kernel;
	if (own < end) {
		describe(own, frames->at, note);
		hot_add_sample(&hot, own->function, note);
	} else {
		hot_add_nameless(&hot, sampler.period_ns);
	}
}

static void charge_unsampled_to(pid_t process, pid_t thread, struct text name)
{
	unsampled.pid = process;
	unsampled.tid = thread;
	snprintf(unsampled.program, sizeof(unsampled.program), "%.*s", (int)name.length, name.bytes);
}

static void take_sample(struct probe *probe, const struct record *record, int64_t now_ns)
{
	struct stack_sample sample = {
		.pid = (uint32_t)record->pid,
		.tid = (uint32_t)record->tid,
		.start_ns = (int64_t)record->time_ns - sampler.period_ns,
		.span_ns = (uint32_t)sampler.period_ns,
		.weight_ns = (uint64_t)sampler.period_ns,
		.state = THREAD_BUSY,
	};

	stack_reader_read(&reader, &record->snapshot, now_ns, &sample);
	probe_stack(probe, &sample);
	add_to_hot(&reader.frames, record->snapshot.is_in_kernel);
	if (sample.program.length)
		charge_unsampled_to(record->pid, record->tid, sample.program);
}

static void collect_records(void)
{
	sampler_collect(&sampler);
	for (size_t i = 0; i < sampler.n_records; i++)
		unsampled.accounted_ns += sampler.records[i].kind == RECORD_SAMPLE ? sampler.period_ns : 0;
}

static void take_records(struct probe *probe, int64_t now_ns)
{
	for (size_t i = 0; i < sampler.n_records; i++) {
		if (sampler.records[i].kind == RECORD_SAMPLE)
			take_sample(probe, &sampler.records[i], now_ns);
		else
			spaces_update(&reader.spaces, &sampler.records[i]);
		if (sampler.records[i].kind == RECORD_EXEC)
			charge_unsampled_to(sampler.records[i].pid, sampler.records[i].pid,
			                    text_of(sampler.records[i].path));
	}
}

/* No function is blamed for it, since any of them may have made the system calls. */
static void send_unsampled(struct probe *probe, int64_t start_ns, int64_t span_ns, int64_t cpu_ns)
{
	const struct stack_frame kernel = { text_of(KERNEL_FUNCTION), text_of(""), 0, false };
	const struct space *space = *unsampled.program ? NULL : spaces_get(&reader.spaces, pid, pid);
	const struct stack_sample sample = {
		.program = text_of(space ? space->program : unsampled.program),
		.pid = (uint32_t)unsampled.pid,
		.tid = (uint32_t)unsampled.tid,
		.start_ns = start_ns,
		.span_ns = (uint32_t)span_ns,
		.weight_ns = (uint64_t)cpu_ns,
		.state = THREAD_BUSY,
		.n_frames = 1,
		.frames = &kernel,
	};

	probe_stack(probe, &sample);
}

/* With many threads the total is read less often, and what it adds is spread over the spans until the next.
 */
static int64_t take_unsampled_ns(bool is_last)
{
	if (!unsampled.spans_left || is_last) {
		/* The first misses the cost of switching threads, and the second brief processes. */
		const int64_t sampler_ns = sampler_read_cpu_ns(&sampler);
		const int64_t total_ns = MAX(sampler_ns, waits.run_ns);

		unsampled.due_ns += MAX(total_ns - unsampled.accounted_ns, 0);
		unsampled.accounted_ns = MAX(total_ns, unsampled.accounted_ns);
		unsampled.spans_left = is_last ? 1 : 1 + (int64_t)sampler.n_fds / READS_PER_SPAN;
	}

	const int64_t part_ns = unsampled.due_ns / unsampled.spans_left--;

	unsampled.due_ns -= part_ns;
	return part_ns;
}

/* One event is a millisecond. What is left of one is carried over in *odd_ns. */
static void send_time(struct probe *probe, struct events events, int64_t cpu_ns, int64_t *odd_ns,
                      double share)
{
	events.mean = events.peak = (float)MAX(share, 0);
	events.unit = UNIT_SHARE;
	events.count = (uint64_t)((*odd_ns + cpu_ns) / NS_PER_MS);
	*odd_ns = (*odd_ns + cpu_ns) % NS_PER_MS;
	probe_count(probe, &events);
}

static void send_spot(struct probe *probe, struct events events, struct spot *spot)
{
	const double share = hot_share(&hot, spot);
	char type[NAME_SIZE + 8], note[HOT_NOTE_SIZE + 16];

	snprintf(type, sizeof(type), "cpu.%.*s", NAME_SIZE, spot->name);
	snprintf(note, sizeof(note), "%.*s, %.0f%%", HOT_NOTE_SIZE, spot->note, 100 * share);
	events.type = text_of(type);
	events.note = text_of(note);
	send_time(probe, events, spot->span_ns, &spot->odd_ns, share);
}

static void send_span(struct probe *probe, struct events events, int64_t unsampled_ns)
{
	const struct spot *warmest = NULL;
	char note[NAME_SIZE + 32] = "the kernel, or code without a name";
	int64_t named_ns = 0;
	double share = 1;

	hot_add_nameless(&hot, unsampled_ns);
	hot_choose(&hot);
	for (struct spot *spot = hot.spots; spot < hot.spots + HOT_CANDIDATES; spot++) {
		if (spot->is_hot) {
			send_spot(probe, events, spot);
			named_ns += spot->span_ns;
			share -= hot_share(&hot, spot);
		} else if (spot->span_ns > (warmest ? warmest->span_ns : unsampled_ns)) {
			warmest = spot;
		}
	}
	if (warmest)
		snprintf(note, sizeof(note), "%.*s, %.0f%%", NAME_SIZE, warmest->name,
		         100 * hot_share(&hot, warmest));
	events.type = text_of("cpu.sample");
	events.note = text_of(note);
	send_time(probe, events, hot.all.span_ns - named_ns, &hot.all.odd_ns, share);
	hot_next_span(&hot, events.span_ns);
}

static bool has_exited(const struct pollfd *exit_watch)
{
	struct task_stat stat;

	if (exit_watch->fd >= 0)
		return exit_watch->revents;
	return stat_read(&stat, NULL, pid) || stat.birth_ticks != root.birth_ticks ||
	       (stat.state == 'Z' && stat.n_threads == 1);
}

/* Python's frames are not in a sample, and are only right if they are read at once. */
static bool wait_for_samples(struct probe *probe, int64_t until_ns, struct pollfd *exit_watch)
{
	static int sample_watch = -1;
	const bool is_prompt = runtime_needs_prompt_samples(clock_now_ns());

	if (is_prompt && sample_watch < 0)
		sample_watch = sampler_watch(&sampler);

	struct pollfd fds[] = { *exit_watch, { is_prompt ? sample_watch : -1, POLLIN, 0 } };
	const bool goes_on = probe_wait(probe, until_ns, fds, COUNT_OF(fds));

	*exit_watch = fds[0];
	if (fds[1].revents)
		sampler_rearm_watch(sample_watch);
	return goes_on;
}

static void watch(struct probe *probe, struct pollfd *exit_watch)
{
	int64_t last_ns = clock_now_ns();

	for (bool is_last = false; !is_last;) {
		const int64_t end_ns = last_ns + SPAN_NS;

		is_last =
			!wait_for_samples(probe, MIN(end_ns, clock_now_ns() + sampler_patience_ns(&sampler)),
		                          exit_watch) ||
			has_exited(exit_watch);

		/* After we were stopped or starved, a longer span would arrive too late to be played. */
		const int64_t now_ns = clock_now_ns(), span_ns = CLAMP(now_ns - last_ns, 1, SPAN_MAX_NS);

		collect_records();
		waits_take_births(&waits, &sampler);
		if (!is_last && now_ns < end_ns) {
			take_records(probe, now_ns);
			continue;
		}

		/* Before the naming, which may take a while. */
		const int64_t unsampled_ns = take_unsampled_ns(is_last);

		take_records(probe, now_ns);
		send_unsampled(probe, now_ns - span_ns, span_ns, unsampled_ns);
		send_span(probe,
		          (struct events){ .start_ns = now_ns - span_ns, .span_ns = (uint32_t)span_ns },
		          unsampled_ns);
		waits_look(&waits, now_ns - span_ns, (uint32_t)span_ns);
		last_ns = now_ns;
	}
}

static int run(struct probe *probe)
{
	struct rlimit files;
	struct problem problem;
	int status = EXIT_DONE;

	if (root_find(&root, pid))
		return EXIT_FAILED;
	file_raise_limit();
	/* The sampler needs a descriptor for each thread on each CPU: more than file_raise_limit() allows. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });

	/* Without it, before Linux 5.3, we look in /proc. */
	struct pollfd exit_watch = root_watch_exit(pid);

	sampler.period_ns = hot.period_ns = NS_PER_S / rate_hz;
	stack_reader_init(&reader, pid);
	unsampled.pid = unsampled.tid = pid;
	if (attach_tree(&sampler, pid, &problem)) {
		status = report_failure("cannot sample process %d: %s", pid, problem.text);
	} else {
		waits_start(&waits, probe, &reader, pid);
		probe_ready(probe);
		watch(probe, &exit_watch);
		waits_finish(&waits);
	}
	stack_reader_clear(&reader);
	sampler_close(&sampler);
	return status;
}

const struct probe_kind probe_kind = {
	.usage = {
		.name = "earshot-cpu",
		.synopsis = "--pid N [OPTION]...",
		.about = "Send the CPU time of a process tree, by function.",
		.options = option_specs,
		.n_options = COUNT_OF(option_specs),
	},
	.take_option = take_option,
	.take_operands = take_operands,
	.program = program,
	.run = run,
};
