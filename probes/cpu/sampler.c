#include "probes/cpu/sampler.h"

#include "base/clock.h"
#include "probes/cpu/online.h"
#include "probes/proc/file.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The least is half of what a user may lock for each online CPU by default. */
enum { RING_SIZE_MIN = 256 << 10, RING_SIZE_MAX = 2 << 20 };

/* How much of its stack a sample copies. Each sample takes that much of the ring, however little it fills. */
enum { STACK_SIZE_MIN = 8 << 10, STACK_SIZE_MAX = 32 << 10, STACKS_PER_RING = 32 };

/* The registers that unwinding needs, in the order of their bits in <asm/perf_regs.h>. */
#if defined(__x86_64__)
enum { REGISTER_FP, REGISTER_SP, REGISTER_PC, N_REGISTERS, REGISTER_LR = N_REGISTERS };
#define REGISTER_MASK (UINT64_C(7) << 6)
#else
enum { REGISTER_FP, REGISTER_LR, REGISTER_SP, REGISTER_PC, N_REGISTERS };
#ifdef __aarch64__
#define REGISTER_MASK (UINT64_C(15) << 29)
#else
#define REGISTER_MASK 0
#endif
#endif

struct ring {
	struct perf_event_mmap_page *page;
	size_t mapped_size;
	int cpu, fd;
	uint64_t end; /* of what is being collected */
};

/* The kernel's records, as sample_type shapes them. All but a sample end with the time. */
union raw {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint64_t address;
		pid_t pid, tid;
		uint64_t time_ns, abi, registers[N_REGISTERS], stack_room;
		/* Then the stack, and how much of it is filled. */
	} sample;
	struct {
		struct perf_event_header header;
		pid_t pid, tid;
		char name[16];
	} program;
	struct {
		struct perf_event_header header;
		pid_t pid, parent, tid, parent_tid;
	} task;
	struct {
		struct perf_event_header header;
		pid_t pid, tid;
		uint64_t address, length, offset, device, inode, generation;
		uint32_t protection, flags;
		char path[PATH_MAX + 32];
	} map;
};

static int open_event(const struct sampler *sampler, pid_t tid, int cpu)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = (uint64_t)sampler->period_ns,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
		               (REGISTER_MASK != 0 ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0),
		.sample_regs_user = REGISTER_MASK,
		.sample_stack_user = (uint32_t)sampler->stack_size,
		.sample_id_all = 1,
		.inherit = 1,
		.exclude_kernel = !sampler->sees_kernel,
		.exclude_hv = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.wakeup_events = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	const int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int explain_refusal(const struct sampler *sampler, pid_t tid, int error, struct problem *problem)
{
	char text[16];

	if (error == -EMFILE)
		return problem_set(problem, error, "each thread takes %d open files: raise \"ulimit -Hn\"",
		                   sampler->n_cpus);
	if (error == -ENOSYS || error == -ENOENT)
		return problem_set(
			problem, error,
			"this kernel has no perf events: use one with CONFIG_PERF_EVENTS, or earshot-proc");
	if (error != -EACCES && error != -EPERM)
		return problem_set(problem, error, "%s", strerror(-error));

	const int own_fd = open_event(sampler, 0, -1);

	if (own_fd >= 0) {
		close(own_fd);
		return problem_set(problem, error, "%d is another user's, or protected: run this with sudo",
		                   tid);
	}
	/* Levels above 2 are Debian's and Ubuntu's own, and CAP_PERFMON does not lift them. */
	if (!file_read(NULL, text, sizeof(text), "/proc/sys/kernel/perf_event_paranoid") &&
	    strtol(text, NULL, 10) > 2)
		return problem_set(problem, error,
		                   "perf events are restricted: run \"sudo sysctl "
		                   "kernel.perf_event_paranoid=2\" on the host, or run this with sudo there");
	return problem_set(problem, error,
	                   "a security policy forbids perf events: in a container, add --cap-add PERFMON");
}

/* Settles for a smaller ring when other profilers have used up the user's locked memory. */
static int map_ring(struct sampler *sampler, struct ring *ring, int fd, struct problem *problem)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);

	for (size_t size = sampler->ring_size; size >= MAX(2 * sampler->stack_size, page_size); size /= 2) {
		void *memory = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (memory != MAP_FAILED) {
			*ring = (struct ring){ memory, page_size + size, ring->cpu, fd, 0 };
			sampler->ring_size = size;
			return 0;
		}
		if (errno == ENODEV)
			return -ESRCH; /* the thread has just exited */
	}
	return problem_set(problem, -ENOMEM, "no locked memory is left for samples: raise \"ulimit -l\"");
}

/* Beyond the allowance for each CPU, the rings take up to half of "ulimit -l". */
static void choose_sizes(struct sampler *sampler)
{
	struct rlimit locked = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &locked);
	sampler->ring_size = RING_SIZE_MAX;
	while (sampler->ring_size > RING_SIZE_MIN &&
	       sampler->ring_size * (size_t)sampler->n_cpus > locked.rlim_cur / 2)
		sampler->ring_size /= 2;
	sampler->stack_size = CLAMP(sampler->ring_size / STACKS_PER_RING, STACK_SIZE_MIN, STACK_SIZE_MAX);
}

static void try_kernel(struct sampler *sampler)
{
	sampler->sees_kernel = true;

	const int fd = open_event(sampler, 0, -1);

	sampler->sees_kernel = fd >= 0;
	if (fd >= 0)
		close(fd);
}

int sampler_watch(const struct sampler *sampler)
{
	const int watch = epoll_create1(EPOLL_CLOEXEC);

	/* By edge, since a ring whose first thread has ended is always ready. */
	for (int i = 0; watch >= 0 && i < sampler->n_cpus; i++)
		if (sampler->rings[i].page)
			epoll_ctl(watch, EPOLL_CTL_ADD, sampler->rings[i].fd,
			          &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return watch;
}

void sampler_rearm_watch(int watch)
{
	struct epoll_event events[64];

	epoll_wait(watch, events, COUNT_OF(events), 0);
}

int64_t sampler_patience_ns(const struct sampler *sampler)
{
	return sampler->period_ns * (int64_t)MAX(sampler->ring_size / MAX(sampler->stack_size, 1) / 3, 1);
}

/* The kernel would accept an offline CPU too, but allows no locked memory for its ring. */
static void make_rings(struct sampler *sampler)
{
	int cpus[ONLINE_CPUS_MAX];

	sampler->n_cpus = online_list_cpus(cpus);
	sampler->rings = calloc((size_t)sampler->n_cpus, sizeof(*sampler->rings));
	for (int i = 0; sampler->rings && i < sampler->n_cpus; i++)
		sampler->rings[i].cpu = cpus[i];
	choose_sizes(sampler);
	try_kernel(sampler);
}

int sampler_add(struct sampler *sampler, pid_t tid, struct problem *problem)
{
	if (!sampler->rings)
		make_rings(sampler);

	int *fds = reallocarray(sampler->fds, sampler->n_fds + (size_t)sampler->n_cpus, sizeof(*fds));

	sampler->fds = fds ? fds : sampler->fds;
	if (!fds || !sampler->rings)
		return problem_set(problem, -ENOMEM, "out of memory");

	/* The kernel lets an event be inherited and mapped only if it is bound to one CPU. */
	for (struct ring *ring = sampler->rings; ring < sampler->rings + sampler->n_cpus; ring++) {
		const int fd = open_event(sampler, tid, ring->cpu);
		int error = 0;

		if (fd == -ENODEV)
			continue; /* it has just gone offline */
		if (fd < 0)
			return explain_refusal(sampler, tid, fd, problem);
		fds[sampler->n_fds++] = fd;
		if (!ring->page)
			error = map_ring(sampler, ring, fd, problem);
		else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
			error = errno == ENODEV ? -ESRCH : explain_refusal(sampler, tid, -errno, problem);
		if (error)
			return error;
	}
	return 0;
}

static uint64_t head_of(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static void copy_out(const struct ring *ring, uint64_t at, void *out, size_t size)
{
	const char *data = (const char *)ring->page + ring->page->data_offset;
	const size_t start = at % ring->page->data_size, first = MIN(size, ring->page->data_size - start);

	memcpy(out, data + start, first);
	memcpy((char *)out + first, data, size - first);
}

/* Reads the record at *at, if there is one yet, and moves past it. */
static bool read_raw(const struct ring *ring, uint64_t *at, union raw *raw, uint64_t *time_ns)
{
	if (*at >= head_of(ring))
		return false;
	copy_out(ring, *at, raw, sizeof(raw->header));

	const bool is_sample = raw->header.type == PERF_RECORD_SAMPLE;

	copy_out(ring, *at, raw, MIN(raw->header.size, is_sample ? sizeof(raw->sample) : sizeof(*raw)));
	*at += raw->header.size;
	if (is_sample)
		*time_ns = raw->sample.time_ns;
	else
		copy_out(ring, *at - sizeof(*time_ns), time_ns, sizeof(*time_ns));
	return true;
}

/* The record ends at that place in the ring. Of a 32-bit program, only the address is kept. */
static void decode_sample(const struct ring *ring, uint64_t end, const union raw *raw, struct record *record)
{
	struct snapshot *snapshot = &record->snapshot;
	uint64_t registers[N_REGISTERS + 1] = { 0 }, size;

	*record = (struct record){ RECORD_SAMPLE, .pid = raw->sample.pid, .tid = raw->sample.tid };
	*snapshot = (struct snapshot){
		.time_ns = (int64_t)raw->sample.time_ns,
		.pid = record->pid,
		.tid = record->tid,
		.pc = raw->sample.address,
		.is_sample = true,
		.is_in_kernel = (raw->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
	};
	if (raw->header.size < sizeof(raw->sample) || raw->sample.abi != PERF_SAMPLE_REGS_ABI_64)
		return;
	memcpy(registers, raw->sample.registers, sizeof(raw->sample.registers));
	snapshot->pc = registers[REGISTER_PC];
	snapshot->sp = registers[REGISTER_SP];
	snapshot->fp = registers[REGISTER_FP];
	snapshot->lr = registers[REGISTER_LR];
	copy_out(ring, end - sizeof(size), &size, sizeof(size));
	if (!size || size > raw->sample.stack_room || !(record->stack = malloc(size)))
		return;
	copy_out(ring, end - raw->header.size + sizeof(raw->sample), record->stack, size);
	snapshot->stack = record->stack;
	snapshot->stack_size = size;
}

/* Returns whether the record is of interest. */
static bool decode(const struct ring *ring, uint64_t end, const union raw *raw, struct record *record)
{
	switch (raw->header.type) {
	case PERF_RECORD_SAMPLE:
		decode_sample(ring, end, raw, record);
		return true;
	case PERF_RECORD_MMAP2:
		*record = (struct record){ RECORD_MAP,
			                   .pid = raw->map.pid,
			                   .address = raw->map.address,
			                   .length = raw->map.length,
			                   .offset = raw->map.offset,
			                   .inode = raw->map.inode,
			                   .path = strndup(raw->map.path, PATH_MAX) };
		return record->path;
	case PERF_RECORD_COMM:
		*record = (struct record){ RECORD_EXEC, .pid = raw->task.pid };
		if (raw->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			record->path = strndup(raw->program.name, sizeof(raw->program.name));
		return record->path;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		*record = (struct record){ raw->header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT,
			                   .pid = raw->task.pid, .parent = raw->task.parent };
		return raw->task.pid == raw->task.tid;
	default:
		*record = (struct record){ .kind = RECORD_LOSS };
		return raw->header.type == PERF_RECORD_LOST;
	}
}

static bool make_room(struct sampler *sampler)
{
	if (sampler->n_records < sampler->records_room)
		return true;

	const size_t room = MAX(2 * sampler->records_room, 256);
	struct record *records = reallocarray(sampler->records, room, sizeof(*records));

	if (records) {
		sampler->records = records;
		sampler->records_room = room;
	}
	return records;
}

static void drop_records(struct sampler *sampler)
{
	while (sampler->n_records) {
		free(sampler->records[--sampler->n_records].path);
		free(sampler->records[sampler->n_records].stack);
	}
}

static int compare_times(const void *a, const void *b)
{
	const struct record *first = a, *second = b;

	return (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

void sampler_collect(struct sampler *sampler)
{
	/* One moment for all the rings, or a sample could overtake the region that it lies in. */
	for (int cpu = 0; cpu < sampler->n_cpus; cpu++)
		if (sampler->rings[cpu].page)
			sampler->rings[cpu].end = head_of(&sampler->rings[cpu]);
	drop_records(sampler);
	for (int cpu = 0; cpu < sampler->n_cpus; cpu++) {
		const struct ring *ring = &sampler->rings[cpu];
		uint64_t time_ns;
		union raw raw;

		if (!ring->page)
			continue;
		for (uint64_t at = ring->page->data_tail;
		     at < ring->end && make_room(sampler) && read_raw(ring, &at, &raw, &time_ns);) {
			if (decode(ring, at, &raw, &sampler->records[sampler->n_records]))
				sampler->records[sampler->n_records++].time_ns = time_ns;
			__atomic_store_n(&ring->page->data_tail, at, __ATOMIC_RELEASE);
		}
	}
	if (sampler->n_records)
		qsort(sampler->records, sampler->n_records, sizeof(*sampler->records), compare_times);
}

bool sampler_saw_birth(const struct sampler *sampler, pid_t tid)
{
	for (int cpu = 0; cpu < sampler->n_cpus; cpu++) {
		const struct ring *ring = &sampler->rings[cpu];
		uint64_t time_ns;
		union raw raw;

		if (!ring->page)
			continue;
		for (uint64_t at = ring->page->data_tail; read_raw(ring, &at, &raw, &time_ns);)
			if (raw.header.type == PERF_RECORD_FORK && raw.task.tid == tid)
				return true;
	}
	return false;
}

int64_t sampler_read_cpu_ns(const struct sampler *sampler)
{
	int64_t total_ns = 0, ns;

	for (size_t i = 0; i < sampler->n_fds; i++)
		if (read(sampler->fds[i], &ns, sizeof(ns)) == sizeof(ns))
			total_ns += ns;
	return total_ns;
}

void sampler_close(struct sampler *sampler)
{
	for (int cpu = 0; sampler->rings && cpu < sampler->n_cpus; cpu++)
		if (sampler->rings[cpu].page)
			munmap(sampler->rings[cpu].page, sampler->rings[cpu].mapped_size);
	for (size_t i = 0; i < sampler->n_fds; i++)
		close(sampler->fds[i]);
	drop_records(sampler);
	free(sampler->records);
	free(sampler->rings);
	free(sampler->fds);
}
