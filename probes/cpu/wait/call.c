#include "probes/cpu/wait/call.h"

#include "probes/proc/stat.h"

#include <stdlib.h>
#include <sys/uio.h>

bool call_parse(struct call *call, const char *text)
{
	char *at;

	call->number = strtol(text, &at, 10);
	if (at == text)
		return false;
	for (size_t i = 0; i < 6; i++)
		call->arguments[i] = call->number < 0 ? 0 : strtoull(at, &at, 16);
	call->sp = strtoull(at, &at, 16);
	call->pc = strtoull(at, &at, 16);
	return true;
}

bool call_read_memory(const struct call *call, uint64_t address, void *out, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the other process's */
	const struct iovec ours = { out, size }, theirs = { (void *)(uintptr_t)address, size };

	return process_vm_readv(call->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

bool call_is_uninterruptible(const struct call *call)
{
	struct task_stat stat;
	char text[1024];

	return !file_read(NULL, text, sizeof(text), "/proc/%d/task/%d/stat", call->pid, call->tid) &&
	       !stat_parse(&stat, text) && stat.state == 'D';
}
