/* The kernel's half of earshot-trace: times calls and waits at tracepoints, and adds them up by type.
 * Only one program writes each type, and none runs twice at once on a CPU, so the totals need no atomics. */
#include "probes/trace/threads.bpf.h"

#define MS 1000000ULL

/* A blocked thread ticks like a clock, and more slowly once its quality can rise no further. */
#define BEAT_NS (100 * MS)
#define SLOW_BEAT_NS (1000 * MS)
#define SLOW_AFTER_NS (10000 * MS)

/* The kernel lets only programs with a licence compatible with its own read its structures. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* At cpu * N_TRACE_TYPES + type. The probe sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct trace_totals);
} all_totals SEC(".maps");

/* At cpu * N_DESCRIBED_TYPES + trace_described_index(). The probe sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct trace_targets);
} all_targets SEC(".maps");

struct event {
	enum trace_type type;
	__u32 error;
	__u64 time_ns, duration_ns, count;
};

static __always_inline void describe_target(struct trace_target *target, const struct call *call)
{
	target->kind = TRACE_UNKNOWN;
	if (call->file) {
		describe_file(target, call->file);
	} else if (call->path[0]) {
		target->kind = TRACE_PATH;
		bpf_probe_read_kernel_str(target->path, sizeof(target->path), call->path);
	}
}

static __always_inline void keep_target(const struct call *call, enum trace_type type, __u64 number)
{
	const int index = trace_described_index(type);

	if (index < 0)
		return;

	const __u32 key = bpf_get_smp_processor_id() * N_DESCRIBED_TYPES + (__u32)index;
	struct trace_targets *targets = bpf_map_lookup_elem(&all_targets, &key);

	if (targets)
		describe_target(&targets->latest[number % TRACE_TARGETS], call);
}

static __always_inline void describe(struct trace_peak *peak, const struct thread *thread,
                                     const struct event *event)
{
	const struct task_struct *task = thread->task;
	const struct call *call = &thread->call;

	peak->duration_ns = event->duration_ns;
	peak->error = event->error;
	peak->pid = pid_of(task);
	BPF_CORE_READ_STR_INTO(&peak->program, task, group_leader, comm);
	peak->target.kind = TRACE_UNKNOWN;
	peak->call = -1;
	peak->is_old = false;
	if (event->type == TRACE_SCHED_WAIT)
		return;
	peak->call = call->number;
	peak->is_old = call->is_old;
	describe_target(&peak->target, call);
}

static __noinline void count(const struct thread *thread, const struct event *event)
{
	const __u32 key = bpf_get_smp_processor_id() * N_TRACE_TYPES + event->type;
	struct trace_totals *totals = bpf_map_lookup_elem(&all_totals, &key);

	if (!totals)
		return;

	const __u32 level = trace_level(event->duration_ns);
	const __u64 before = totals->count;

	totals->ticks[before % TRACE_TICKS] =
		(struct trace_tick){ (__u32)event->time_ns, level, (__u16)thread->call.number,
		                     (__u16)event->error };
	keep_target(&thread->call, event->type, before);
	/* Describing is dear, but the longest so far is seldom beaten. */
	if (totals->peak.number <= totals->taken || event->duration_ns > totals->peak.duration_ns) {
		totals->peak.number = 0;
		barrier();
		describe(&totals->peak, thread, event);
		barrier();
		totals->peak.number = before + event->count;
	}
	totals->level_sum += level * event->count;
	barrier();
	totals->count = before + event->count;
}

/* Returns whether it is a call that we know how to count. */
static __always_inline bool begin_call(struct thread *thread, const struct task_struct *task,
                                       const void *saved)
{
	const struct registers registers = registers_of(saved);
	__u64 number = (__u64)registers.call;

	thread->call.start_ns = 0;
	if (is_in_32_bit_call(task)) { /* its number means something else */
		shared.has_met_32_bits = true;
		return false;
	}
	barrier_var(number);
	if (number >= TRACE_CALLS_MAX)
		return false;
	call_classify(&thread->call, task, shared.rules[number], &registers);
	return true;
}

SEC("tp_btf/sys_enter")
int on_call(const union argument *arguments)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);

	if (!thread || thread->is_ours || !begin_call(thread, task, arguments[0].pointer))
		return 0;
	call_read_path(&thread->call);
	thread->call.is_old = false;
	thread->call.start_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sys_exit")
int on_return(const union argument *arguments)
{
	struct thread *thread = thread_find(bpf_get_current_task_btf());

	if (!thread || !thread->call.start_ns)
		return 0;

	struct call *call = &thread->call;
	const long result = arguments[1].number;
	struct event event = { .type = call->type, .time_ns = bpf_ktime_get_ns(), .count = 1 };

	event.duration_ns = event.time_ns - call->start_ns;
	call->start_ns = 0;
	if (thread->is_ours)
		return 0;
	if (call_has_failed(call, result)) {
		event.type = TRACE_ERROR;
		event.error = (__u32)-result;
	}
	if (event.type != TRACE_EXEC) /* the memory is another program's by now */
		call_read_path(call);
	count(thread, &event);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(const union argument *arguments)
{
	struct thread *thread = thread_find(arguments[0].task);

	if (thread && !thread->ready_ns)
		thread->ready_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(const union argument *arguments)
{
	const bool is_preempted = arguments[0].number;
	const struct task_struct *previous = arguments[1].task;
	struct thread *leaving = thread_find(previous);
	struct thread *coming = thread_find(arguments[2].task);

	if (!leaving && !coming)
		return 0;

	struct event event = { .type = TRACE_SCHED_WAIT, .time_ns = bpf_ktime_get_ns() };

	if (leaving)
		leaving->ready_ns = is_preempted || !previous->__state ? event.time_ns : 0;
	if (!coming || !coming->ready_ns || coming->ready_ns > event.time_ns)
		return 0;
	event.duration_ns = event.time_ns - coming->ready_ns;
	event.count = (coming->waited_ns + event.duration_ns) / MS;
	coming->waited_ns = (coming->waited_ns + event.duration_ns) % MS;
	coming->ready_ns = 0;
	if (event.count && !coming->is_ours)
		count(coming, &event);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(const union argument *arguments)
{
	const struct task_struct *child = arguments[1].task;

	if (shared.root ? !thread_find(arguments[0].task) : (child->flags & PF_KTHREAD) || !pid_of(child))
		return 0;

	struct thread *thread = thread_add(child);

	if (thread)
		thread->ready_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(const union argument *arguments)
{
	struct thread *thread = thread_find(arguments[0].task);

	if (thread)
		thread->is_ours = is_ours(arguments[0].task, arguments[1].pointer);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(const union argument *arguments)
{
	thread_remove(arguments[0].task);
	return 0;
}

/* The probe runs this over the threads that exist already. One that hangs is heard without making a call. */
SEC("iter/task")
int enrol(const struct task_iteration *iteration)
{
	struct task_struct *task = iteration->task;

	if (!shared.namespace)
		adopt_namespace_of(bpf_get_current_task_btf());
	if (!task || (task->flags & PF_KTHREAD) || (shared.root && !descends_from_root(task)))
		return 0;

	struct thread *thread = thread_add(task);

	if (task->flags & PF_EXITING) { /* on_exit() may have come and gone */
		thread_remove(task);
		return 0;
	}
	if (!thread || thread->is_ours || !shared.root || !(task->__state & TASK_ASLEEP))
		return 0;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): libbpf declares this pointer as a long */
	const void *saved = (const void *)bpf_task_pt_regs(task);

	if (begin_call(thread, task, saved)) {
		thread->call.is_old = true;
		thread->call.start_ns = bpf_ktime_get_ns();
	}
	return 0;
}

static long beat(void *map, const void *key, const struct thread *thread, const __u64 *now_ns)
{
	const __u64 start_ns = *(const volatile __u64 *)&thread->call.start_ns;

	(void)map;
	(void)key;
	if (!start_ns || start_ns + BEAT_NS > *now_ns || thread->is_ours)
		return 0;

	const __u64 age_ns = *now_ns - start_ns;
	const bool is_slow = age_ns >= SLOW_AFTER_NS + BEAT_NS;
	struct event event = { .type = call_blocked_type(&thread->call), .count = 1 };

	/* Most of a host's threads wait for work most of the time, which would be a hum that never stops. */
	if (!shared.root && (is_slow || event.type != TRACE_BLOCKED))
		return 0;
	event.duration_ns = age_ns - age_ns % (is_slow ? SLOW_BEAT_NS : BEAT_NS);
	event.time_ns = start_ns + event.duration_ns;
	if (event.time_ns > shared.scan_ns)
		count(thread, &event);
	return 0;
}

/* The probe runs this before each reading: a call that has not returned passes no tracepoint. */
SEC("raw_tp")
int scan(const void *context)
{
	__u64 now_ns = bpf_ktime_get_ns();

	(void)context;
	bpf_for_each_map_elem(&threads, beat, &now_ns, 0);
	shared.scan_ns = now_ns;
	shared.scan_end_ns = bpf_ktime_get_ns();
	return 0;
}
