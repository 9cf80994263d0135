#include "probes/trace/calls.h"

#include "base/macros.h"

#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

static const char *const names[TRACE_CALLS_MAX] = {
#include "generated/system_calls.h"
};

/* By name, since numbers differ between architectures and none has all of these. */
static const struct {
	struct trace_rule rule;
	const char *names;
} families[] = {
	{ { TRACE_FS_READ, TRACE_FD_0, TRACE_PLAIN }, "read readv pread64 preadv preadv2" },
	{ { TRACE_FS_WRITE, TRACE_FD_0, TRACE_PLAIN }, "write writev pwrite64 pwritev pwritev2 sendfile" },
	{ { TRACE_FS_WRITE, TRACE_FD_2, TRACE_PLAIN }, "splice copy_file_range" },
	{ { TRACE_FS_OPEN, TRACE_PATH_0, TRACE_PLAIN }, "open creat" },
	{ { TRACE_FS_OPEN, TRACE_PATH_1, TRACE_PLAIN }, "openat openat2" },
	{ { TRACE_FS_SYNC, TRACE_FD_0, TRACE_PLAIN }, "fsync fdatasync syncfs sync_file_range" },
	{ { TRACE_FS_SYNC, TRACE_NOTHING, TRACE_PLAIN }, "sync msync" },
	{ { TRACE_FS_META, TRACE_FD_0, TRACE_PLAIN },
	  "fstat fstatfs getdents getdents64 ftruncate fallocate fchmod fchown" },
	{ { TRACE_FS_META, TRACE_PATH_0, TRACE_PLAIN },
	  "stat lstat statfs access readlink unlink rename mkdir rmdir link symlink symlinkat truncate chmod "
	  "chown lchown" },
	{ { TRACE_FS_META, TRACE_PATH_1, TRACE_PLAIN },
	  "newfstatat statx faccessat faccessat2 readlinkat unlinkat renameat renameat2 mkdirat linkat "
	  "fchmodat fchownat utimensat" },
	{ { TRACE_NET_RX, TRACE_FD_0, TRACE_PLAIN }, "recvfrom recvmsg recvmmsg" },
	{ { TRACE_NET_TX, TRACE_FD_0, TRACE_PLAIN }, "sendto sendmsg sendmmsg" },
	{ { TRACE_NET_CONNECT, TRACE_FD_0, TRACE_PLAIN }, "connect" },
	{ { TRACE_NET_ACCEPT, TRACE_FD_0, TRACE_PLAIN }, "accept accept4" },
	{ { TRACE_LOCK_WAIT, TRACE_NOTHING, TRACE_FUTEX }, "futex" },
	{ { TRACE_LOCK_WAIT, TRACE_NOTHING, TRACE_FUTEX2 }, "futex_wait futex_waitv" },
	{ { TRACE_LOCK_WAIT, TRACE_FD_0, TRACE_FCNTL }, "fcntl" },
	{ { TRACE_LOCK_WAIT, TRACE_FD_0, TRACE_FLOCK }, "flock" },
	{ { TRACE_LOCK_WAIT, TRACE_NOTHING, TRACE_PLAIN }, "semop semtimedop" },
	{ { TRACE_SPAWN, TRACE_NOTHING, TRACE_PLAIN }, "fork vfork" },
	{ { TRACE_SPAWN, TRACE_NOTHING, TRACE_CLONE }, "clone" },
	{ { TRACE_SPAWN, TRACE_NOTHING, TRACE_CLONE3 }, "clone3" },
	{ { TRACE_EXEC, TRACE_PATH_0, TRACE_PLAIN }, "execve" },
	{ { TRACE_EXEC, TRACE_PATH_1, TRACE_PLAIN }, "execveat" },
	{ { TRACE_POLL, TRACE_NOTHING, TRACE_PLAIN },
	  "poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 io_getevents io_pgetevents "
	  "io_uring_enter mq_timedreceive" },
	{ { TRACE_SLEEP, TRACE_NOTHING, TRACE_PLAIN },
	  "nanosleep clock_nanosleep pause rt_sigsuspend rt_sigtimedwait wait4 waitid" },
	{ { TRACE_SLEEP, TRACE_NOTHING, TRACE_RESTART }, "restart_syscall" },
	{ { TRACE_OTHER, TRACE_NOTHING, TRACE_SIGRETURN }, "rt_sigreturn" },
	{ { TRACE_OTHER, TRACE_FD_0, TRACE_PLAIN }, "ioctl lseek bind listen shutdown" },
	{ { TRACE_OTHER, TRACE_PATH_0, TRACE_PLAIN }, "chdir" },
};

const char *calls_name(int number)
{
	return number >= 0 && number < TRACE_CALLS_MAX ? names[number] : NULL;
}

static bool has_word(const char *words, const char *word)
{
	const size_t length = strlen(word);

	for (const char *at = words; (at = strstr(at, word)); at += length)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

void calls_fill_rules(struct trace_rule rules[TRACE_CALLS_MAX])
{
	for (size_t number = 0; number < TRACE_CALLS_MAX; number++) {
		rules[number] = (struct trace_rule){ TRACE_OTHER, TRACE_NOTHING, TRACE_PLAIN };
		for (size_t i = 0; names[number] && i < COUNT_OF(families); i++)
			if (has_word(families[i].names, names[number]))
				rules[number] = families[i].rule;
	}
}
