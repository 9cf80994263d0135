#include "probes/cpu/runtime/memory.h"

#include "base/report.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

static size_t read_some(pid_t tid, uint64_t address, void *out, size_t size)
{
	static bool was_refused;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the other process's */
	const struct iovec local = { out, size }, remote = { (void *)(uintptr_t)address, size };
	const ssize_t length = address ? process_vm_readv(tid, &local, 1, &remote, 1, 0) : 0;

	if (length < 0 && (errno == EPERM || errno == ENOSYS) && !was_refused) {
		was_refused = true;
		report("may not read the memory of process %d, so Python and Java functions have no names: "
		       "run as root, or set kernel.yama.ptrace_scope to 0",
		       tid);
	}
	return length < 0 ? 0 : (size_t)length;
}

bool memory_read(pid_t tid, uint64_t address, void *out, size_t size)
{
	if (read_some(tid, address, out, size) == size)
		return true;
	memset(out, 0, size);
	return false;
}

void memory_read_string(pid_t tid, uint64_t address, char *out, size_t size)
{
	out[read_some(tid, address, out, size - 1)] = '\0';
}
