/* earshot-trace: system calls, failures and waits, from eBPF programs that add them up in the kernel. */
#include "probes/probe.h"
#include "probes/proc/root.h"
#include "probes/trace/note.h"
#include "probes/trace/reading.h"
#include "probes/trace/tracer.h"

#include <errno.h>
#include <stdlib.h>

/* At the tick budget, this long just about fills the ticks of one trace_totals. */
#define INTERVAL_NS (25 * NS_PER_MS)
/* After we were stopped or starved, a longer span would arrive too late to be played. */
#define SPAN_MAX_NS (500 * NS_PER_MS)

static const char *const type_names[N_TRACE_TYPES] = {
	[TRACE_OTHER] = "sys.other",
	[TRACE_FS_READ] = "fs.read",
	[TRACE_FS_WRITE] = "fs.write",
	[TRACE_FS_OPEN] = "fs.open",
	[TRACE_FS_SYNC] = "fs.sync",
	[TRACE_FS_META] = "fs.meta",
	[TRACE_NET_RX] = "net.rx",
	[TRACE_NET_TX] = "net.tx",
	[TRACE_NET_CONNECT] = "net.connect",
	[TRACE_NET_ACCEPT] = "net.accept",
	[TRACE_LOCK_WAIT] = "lock.wait",
	[TRACE_SPAWN] = "proc.spawn",
	[TRACE_EXEC] = "proc.exec",
	[TRACE_POLL] = "sys.poll",
	[TRACE_SLEEP] = "sys.sleep",
	[TRACE_ERROR] = "sys.error",
	[TRACE_SCHED_WAIT] = "sched.wait",
	[TRACE_BLOCKED] = "sys.wait",
	[TRACE_BLOCKED_FUTEX] = "futex.wait",
	[TRACE_BLOCKED_IDLE] = "idle.wait",
};

static const struct option_spec option_specs[] = {
	ROOT_OPTION,
};

struct watch {
	struct tracer tracer;
	uint64_t *taken_sums; /* one for each of tracer.totals */
	int64_t offset_ns;    /* our clock less the kernel's, which differ in a time namespace */
	int64_t last_ns;
	bool has_told_of_threads, has_told_of_32_bits;
};

static pid_t pid;

static void take_option(const struct options *options, int index)
{
	(void)index;
	pid = root_read_option(options);
}

static const char *program(void)
{
	return root_program(pid);
}

static void send_ticks(struct probe *probe, enum trace_type type, const struct reading *reading,
                       const struct events *events, int64_t offset_ns)
{
	const uint32_t kernel_start_ns = (uint32_t)(events->start_ns - offset_ns);
	char detail[NOTE_SIZE];

	for (size_t i = 0; i < reading->count; i++) {
		const struct trace_tick *tick = &reading->ticks[i];
		const int64_t since_ns = (int32_t)(tick->time_ns - kernel_start_ns);

		probe_event(
			probe,
			&(struct single_event){
				.type = events->type,
				.detail = text_of(note_write_detail(detail, type, tick, reading->targets[i])),
				.note = tick->level >= reading->peak_level ? events->note : text_of(""),
				.time_ns = events->start_ns + CLAMP(since_ns, 0, events->span_ns - 1),
				.quality = reading_quality(tick->level),
				.unit = events->unit,
			});
	}
}

static void send_type(struct probe *probe, struct watch *watch, enum trace_type type, struct events events)
{
	const int described = trace_described_index(type);
	struct reading reading;
	char note[NOTE_SIZE];

	reading_init(&reading);
	for (size_t cpu = 0; cpu < watch->tracer.n_cpus; cpu++) {
		const size_t i = cpu * N_TRACE_TYPES + type;

		reading_add(&reading, &watch->tracer.totals[i],
		            described < 0
		                    ? NULL
		                    : &watch->tracer.targets[cpu * N_DESCRIBED_TYPES + (size_t)described],
		            &watch->taken_sums[i]);
	}
	if (!reading.count)
		return;
	events.type = text_of(type_names[type]);
	events.note = text_of(reading.peak.number ? note_write(note, &reading.peak) : "");
	events.count = reading.count;
	events.mean = reading_quality((double)reading.level_sum / (double)reading.count);
	events.peak = reading.peak.number ? reading_quality(reading.peak_level) : events.mean;
	events.mean = MIN(events.mean, events.peak); /* the sum may be an event ahead of the count */
	/* The milliseconds of sched.wait have no times of their own. */
	if (reading.is_timed && type != TRACE_SCHED_WAIT && events.span_ns < SPAN_MAX_NS) {
		probe_begin_span(probe, events.start_ns, events.span_ns);
		send_ticks(probe, type, &reading, &events, watch->offset_ns);
	} else {
		probe_count(probe, &events);
	}
}

static void tell_of_gaps(struct watch *watch)
{
	const struct trace_shared *shared = watch->tracer.shared;

	if (shared->has_missed_thread && !watch->has_told_of_threads) {
		report("there are more than %d threads to watch; the rest are not heard", TRACE_THREADS_MAX);
		watch->has_told_of_threads = true;
	}
	if (shared->has_met_32_bits && !watch->has_told_of_32_bits) {
		report("32-bit system calls are not heard; earshot-proc counts their reads and writes");
		watch->has_told_of_32_bits = true;
	}
}

static int send_span(struct probe *probe, struct watch *watch)
{
	const int error = tracer_scan(&watch->tracer);

	if (error)
		return report_failure("cannot look for blocked calls: %s", strerror(-error));

	const int64_t now_ns = clock_now_ns(), span_ns = CLAMP(now_ns - watch->last_ns, 1, SPAN_MAX_NS);
	const struct events span = { .start_ns = now_ns - span_ns,
		                     .span_ns = (uint32_t)span_ns,
		                     .unit = UNIT_DURATION };

	watch->offset_ns = MIN(watch->offset_ns, now_ns - (int64_t)watch->tracer.shared->scan_end_ns);
	watch->last_ns = now_ns;
	for (enum trace_type type = 0; type < N_TRACE_TYPES; type++)
		send_type(probe, watch, type, span);
	tell_of_gaps(watch);
	return EXIT_DONE;
}

static int follow(struct probe *probe, struct watch *watch, struct pollfd *exit_watch)
{
	int status = EXIT_DONE;

	watch->taken_sums = calloc(watch->tracer.n_cpus * N_TRACE_TYPES, sizeof(*watch->taken_sums));
	if (!watch->taken_sums)
		return report_failure("out of memory");
	watch->last_ns = clock_now_ns();
	probe_ready(probe);
	for (bool goes_on = true; goes_on && !status;) {
		goes_on = probe_wait(probe, watch->last_ns + INTERVAL_NS, exit_watch, 1) &&
		          !exit_watch->revents;
		status = send_span(probe, watch);
	}
	free(watch->taken_sums);
	return status;
}

static int refuse_pid(int error)
{
	if (error == ESRCH)
		return report_failure("there is no process %d", pid);
	if (error == EINVAL || error == ENOENT)
		return report_failure("%d is a thread, not a process", pid);
	return report_failure("cannot watch process %d (%s): it takes Linux 5.15 or later", pid,
	                      strerror(error));
}

static int run(struct probe *probe)
{
	struct pollfd exit_watch = root_watch_exit(pid);
	struct watch watch = { .offset_ns = INT64_MAX };

	if (pid && exit_watch.fd < 0)
		return refuse_pid(errno);
	if (tracer_open(&watch.tracer, pid))
		return EXIT_FAILED;

	const int status = follow(probe, &watch, &exit_watch);

	tracer_close(&watch.tracer);
	return status;
}

const struct probe_kind probe_kind = {
	.usage = {
		.name = "earshot-trace",
		.synopsis = "[OPTION]...",
		.about = "Send the system calls, failures and waits of a process tree, or else of the host.",
		.options = option_specs,
		.n_options = COUNT_OF(option_specs),
	},
	.take_option = take_option,
	.program = program,
	.run = run,
};
