/* One system call: its family, and whether it failed. */
#pragma once

#include "probes/trace/target.bpf.h"

#include <linux/errno.h>
#include <linux/futex.h>
#include <linux/sched.h>

struct call {
	__u64 start_ns; /* 0 once it has returned */
	const struct file *file;
	const void *user_path;
	__s32 number;
	__u8 type, quirk;
	bool is_old;
	char path[TRACE_PATH_SIZE];
};

static __always_inline bool is_futex_wait(long operation)
{
	const int command = (int)operation & FUTEX_CMD_MASK;

	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_WAIT_REQUEUE_PI ||
	       command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

static __always_inline __u8 type_of(const struct call *call, __u8 usual, const union argument *arguments)
{
	long flags = arguments[0].number;
	const int command = (int)arguments[1].number;

	switch (call->quirk) {
	case TRACE_FUTEX:
		return is_futex_wait(command) ? usual : TRACE_OTHER;
	case TRACE_FCNTL:
		return command == F_SETLKW || command == F_OFD_SETLKW ? usual : TRACE_OTHER;
	case TRACE_FLOCK:
		return command & LOCK_UN ? TRACE_OTHER : usual;
	case TRACE_CLONE3:
		bpf_probe_read_user(&flags, sizeof(flags), arguments[0].pointer);
		__attribute__((fallthrough));
	case TRACE_CLONE:
		return flags & CLONE_THREAD ? TRACE_OTHER : usual;
	default:
		if ((usual == TRACE_FS_READ || usual == TRACE_FS_WRITE) && format_of(call->file) == S_IFSOCK)
			return usual == TRACE_FS_READ ? TRACE_NET_RX : TRACE_NET_TX;
		return usual;
	}
}

/* Only in the caller's own context. It fails while the page is yet to be faulted in. */
static __always_inline void call_read_path(struct call *call)
{
	if (call->user_path && bpf_probe_read_user_str(call->path, sizeof(call->path), call->user_path) > 0)
		call->user_path = NULL;
}

static __always_inline void call_classify(struct call *call, const struct task_struct *task,
                                          struct trace_rule rule, const struct registers *registers)
{
	const union argument *arguments = registers->arguments;

	/* The call that a signal interrupted is still here, unless that was before our time. */
	if (rule.quirk == TRACE_RESTART && call->type != TRACE_OTHER)
		return;
	call->number = (__s32)registers->call;
	call->quirk = rule.quirk;
	call->file = call->user_path = NULL;
	call->path[0] = '\0';
	if (rule.object == TRACE_FD_0 || rule.object == TRACE_FD_2)
		call->file = file_of(task, (unsigned)(rule.object == TRACE_FD_0 ? arguments[0].number
		                                                                : arguments[2].number));
	else if (rule.object != TRACE_NOTHING)
		call->user_path = rule.object == TRACE_PATH_0 ? arguments[0].pointer : arguments[1].pointer;
	call->type = type_of(call, rule.type, arguments);
}

/* "Not yet", "interrupted" and "your time is up" are answers that a healthy program asks for. */
static __always_inline bool call_has_failed(const struct call *call, long result)
{
	if (result >= 0 || result < -ERRNO_MAX || call->quirk == TRACE_SIGRETURN)
		return false;
	switch (-result) {
	case EINTR:
	case EINPROGRESS:
	case EALREADY:
	case ETIME:
		return false;
	case EAGAIN: /* from these it means that a limit was reached */
		return call->type == TRACE_SPAWN || call->quirk == TRACE_CLONE || call->quirk == TRACE_CLONE3;
	case ETIMEDOUT:
		return call->type != TRACE_LOCK_WAIT && call->type != TRACE_POLL;
	default:
		return -result < ERESTARTSYS || -result > ERESTART_RESTARTBLOCK;
	}
}

static __always_inline enum trace_type call_blocked_type(const struct call *call)
{
	if (call->quirk == TRACE_FUTEX || call->quirk == TRACE_FUTEX2)
		return TRACE_BLOCKED_FUTEX;
	if (call->type == TRACE_POLL || call->type == TRACE_SLEEP || call->type == TRACE_NET_ACCEPT)
		return TRACE_BLOCKED_IDLE;
	return TRACE_BLOCKED;
}
