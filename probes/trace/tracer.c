#include "probes/trace/tracer.h"

#include "base/report.h"
#include "probes/trace/calls.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        ".globl trace_object, trace_object_end\n"
        ".hidden trace_object, trace_object_end\n"
        "trace_object: .incbin \"generated/trace.bpf\"\n"
        "trace_object_end:\n"
        ".popsection");
extern const char trace_object[], trace_object_end[];

static size_t totals_size(const struct tracer *tracer)
{
	return tracer->n_cpus * N_TRACE_TYPES * sizeof(*tracer->totals);
}

static size_t targets_size(const struct tracer *tracer)
{
	return tracer->n_cpus * N_DESCRIBED_TYPES * sizeof(*tracer->targets);
}

static void *map_memory(const struct bpf_map *map, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static int load(struct tracer *tracer)
{
	const int n_cpus = libbpf_num_possible_cpus();

	if (n_cpus < 0)
		return n_cpus;
	tracer->n_cpus = (size_t)n_cpus;
	tracer->object = bpf_object__open_mem(trace_object, (size_t)(trace_object_end - trace_object), NULL);
	if (!tracer->object)
		return -errno;

	struct bpf_map *totals = bpf_object__find_map_by_name(tracer->object, "all_totals");
	struct bpf_map *targets = bpf_object__find_map_by_name(tracer->object, "all_targets");
	int error = bpf_map__set_max_entries(totals, (__u32)n_cpus * N_TRACE_TYPES);

	if (!error)
		error = bpf_map__set_max_entries(targets, (__u32)n_cpus * N_DESCRIBED_TYPES);
	if (!error)
		error = bpf_object__load(tracer->object);
	if (error)
		return error;
	tracer->scan_fd = bpf_program__fd(bpf_object__find_program_by_name(tracer->object, "scan"));
	tracer->totals = map_memory(totals, totals_size(tracer));
	tracer->targets = map_memory(targets, targets_size(tracer));
	tracer->shared =
		map_memory(bpf_object__find_map_by_name(tracer->object, ".bss"), sizeof(*tracer->shared));
	return tracer->totals && tracer->targets && tracer->shared ? 0 : -errno;
}

static int attach(struct tracer *tracer, const char *name)
{
	struct bpf_link *link = bpf_program__attach(bpf_object__find_program_by_name(tracer->object, name));

	if (!link)
		return -errno;
	tracer->links[tracer->n_links++] = link;
	return 0;
}

static int enrol_threads(const struct bpf_link *iterator)
{
	const int fd = bpf_iter_create(bpf_link__fd(iterator));
	char nothing;
	int error;

	if (fd < 0)
		return fd;
	do
		error = read(fd, &nothing, 1) < 0 ? -errno : 0;
	while (error == -EAGAIN || error == -EINTR);
	close(fd);
	return error;
}

static int start(struct tracer *tracer)
{
	/* What ends a thread or a call is attached before what begins one, so that none is left open. */
	static const char *const programs[] = { "on_exit", "on_rename", "on_fork",   "on_return",
		                                "on_call", "on_switch", "on_wakeup", "enrol" };
	int error = 0;

	_Static_assert(COUNT_OF(programs) <= COUNT_OF(tracer->links), "each program needs a link");
	for (size_t i = 0; !error && i < COUNT_OF(programs); i++)
		error = attach(tracer, programs[i]);
	/* The second pass finds a child that was born behind the first, to a parent ahead of it. */
	for (int pass = 0; !error && pass < 2; pass++)
		error = enrol_threads(tracer->links[tracer->n_links - 1]);
	return error;
}

static int explain(int error)
{
	if (error == -EPERM)
		return report_failure(
			"no permission to use eBPF: run as root, or after \"sudo setcap "
			"cap_bpf,cap_perfmon+ep\" on earshot-trace; a container needs both from its host");
	if (access(KERNEL_TYPES, R_OK))
		return report_failure("cannot read " KERNEL_TYPES
		                      ": mount /sys, and use a kernel with CONFIG_DEBUG_INFO_BTF");
	return report_failure("the kernel refused the eBPF program (%s): it needs Linux 5.15 or later with "
	                      "CONFIG_BPF_EVENTS and CONFIG_FTRACE_SYSCALLS; EARSHOT_TRACE_DEBUG=1 shows why",
	                      strerror(-error));
}

int tracer_open(struct tracer *tracer, pid_t root)
{
	*tracer = (struct tracer){ 0 };
	if (!getenv("EARSHOT_TRACE_DEBUG"))
		libbpf_set_print(NULL);

	int error = load(tracer);

	if (!error && tracer->shared) {
		calls_fill_rules(tracer->shared->rules);
		tracer->shared->root = (__u32)root;
		error = start(tracer);
	}
	if (!error)
		return EXIT_DONE;
	tracer_close(tracer);
	return explain(error);
}

void tracer_close(struct tracer *tracer)
{
	while (tracer->n_links)
		bpf_link__destroy(tracer->links[--tracer->n_links]);
	if (tracer->totals)
		munmap(tracer->totals, totals_size(tracer));
	if (tracer->targets)
		munmap(tracer->targets, targets_size(tracer));
	if (tracer->shared)
		munmap(tracer->shared, sizeof(*tracer->shared));
	bpf_object__close(tracer->object);
}

int tracer_scan(const struct tracer *tracer)
{
	struct bpf_test_run_opts options = { .sz = sizeof(options) };

	return bpf_prog_test_run_opts(tracer->scan_fd, &options);
}
