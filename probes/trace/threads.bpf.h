/* Which threads are watched. Any other costs one failed look-up for each call that it makes. */
#pragma once

#include "probes/trace/call.bpf.h"

enum { ANCESTORS_MAX = 64 };

struct thread {
	const struct task_struct *task;
	__u64 ready_ns;  /* since when it has waited for a CPU, or 0 */
	__u64 waited_ns; /* the part of a millisecond that is yet to be counted */
	bool is_ours;
	struct call call;
};

struct trace_shared shared;

/* By the task's address, which unlike its number survives an exec from another thread. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TRACE_THREADS_MAX);
	__type(key, __u64);
	__type(value, struct thread);
} threads SEC(".maps");

static __always_inline struct thread *thread_find(const struct task_struct *task)
{
	return bpf_map_lookup_elem(&threads, &task);
}

static __always_inline void thread_remove(const struct task_struct *task)
{
	bpf_map_delete_elem(&threads, &task);
}

static __always_inline const struct upid *number_at(const struct pid *pid, __u64 level)
{
	return (const void *)((const char *)pid + bpf_core_field_offset(struct pid, numbers) +
	                      level * bpf_core_type_size(struct upid));
}

/* The number that the probe knows the task's process by, or 0 if it cannot see it. */
static __always_inline __u32 pid_of(const struct task_struct *task)
{
	const struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	const struct upid *number = number_at(pid, shared.namespace_level);

	if (BPF_CORE_READ(pid, level) < shared.namespace_level ||
	    (__u64)BPF_CORE_READ(number, ns) != shared.namespace)
		return 0;
	return (__u32)BPF_CORE_READ(number, nr);
}

static __always_inline void adopt_namespace_of(const struct task_struct *task)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	const unsigned level = BPF_CORE_READ(pid, level);
	const struct upid *number = number_at(pid, level);

	shared.namespace_level = level;
	shared.namespace = (__u64)BPF_CORE_READ(number, ns);
}

static __always_inline bool descends_from_root(const struct task_struct *task)
{
	for (int i = 0; i < ANCESTORS_MAX; i++) {
		const __u32 pid = pid_of(task);

		if (!pid || pid == shared.root)
			return pid;
		task = BPF_CORE_READ(task, real_parent);
	}
	return false;
}

static __always_inline bool has_prefix(const char *name, const char *prefix, unsigned length)
{
	unsigned difference = 0;

#pragma unroll
	for (unsigned i = 0; i < length; i++)
		difference |= (unsigned)(name[i] ^ prefix[i]);
	return !difference;
}

#define STARTS(name, literal) has_prefix(name, literal, sizeof(literal) - 1)
#define EQUALS(name, literal) has_prefix(name, literal, sizeof(literal))

/* Whatever carries or plays the sound would feed on itself. The library's sender thread is "earshot" too. */
static __noinline bool is_our_name(const void *kernel_name)
{
	char name[TRACE_NAME_SIZE] = { 0 };

	bpf_probe_read_kernel_str(name, sizeof(name), kernel_name);
	if (EQUALS(name, "earshot") || STARTS(name, "earshot-") || EQUALS(name, "signal-witness"))
		return true;
	return !shared.root && (STARTS(name, "jackd") || STARTS(name, "pipewire"));
}

static __always_inline bool is_ours(const struct task_struct *task, const void *name)
{
	const struct task_struct *leader = task->group_leader;

	return is_our_name(name) || (leader != task && is_our_name(leader->comm));
}

/* NULL if it was there already, or there is no room. */
static __always_inline struct thread *thread_add(const struct task_struct *task)
{
	const struct thread thread = { .task = task, .is_ours = is_ours(task, task->comm) };
	const long error = bpf_map_update_elem(&threads, &task, &thread, BPF_NOEXIST);

	if (error && error != -EEXIST)
		shared.has_missed_thread = true;
	return error ? NULL : thread_find(task);
}
