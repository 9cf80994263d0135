#include "probes/cpu/wait/cause.h"

#include "base/glob.h"
#include "base/macros.h"
#include "probes/cpu/wait/descriptors.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>

/* The locks of glibc and of Rust hold 2 while they are contended. Condition variables count, and may pass 2,
 * so the stack has the last word. */
static bool is_mutex(const struct call *call)
{
	const int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;

	return operation == FUTEX_LOCK_PI || ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	                                      (uint32_t)call->arguments[2] == 2);
}

static void judge_file(const struct call *call, enum thread_state state, struct cause *cause)
{
	cause->state = state;
	descriptor_name(call, (int)call->arguments[0], cause->peer);
}

/* Returns false for a call that neither transfers nor polls. */
static bool judge_io(struct sockets *sockets, const struct call *call, struct cause *cause)
{
	const int first = (int)call->arguments[0];

	switch (call->number) {
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
		descriptor_judge(sockets, call, first, false, cause);
		return true;
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
	case SYS_connect:
		descriptor_judge(sockets, call, first, true, cause);
		return true;
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		descriptors_judge_poll(sockets, call, cause);
		return true;
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		descriptors_judge_select(sockets, call, cause);
		return true;
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
#ifdef SYS_epoll_pwait2
	case SYS_epoll_pwait2:
#endif
	case SYS_epoll_pwait:
		descriptors_judge_epoll(sockets, call, cause);
		return true;
	default:
		return false;
	}
}

struct cause cause_of_call(struct sockets *sockets, const struct call *call)
{
	struct cause cause = { .state = THREAD_IDLE };
	const int first = (int)call->arguments[0], second = (int)call->arguments[1];

	switch (call->number) {
	case SYS_futex:
		cause.state = is_mutex(call) ? THREAD_WAITS_FOR_LOCK : THREAD_IDLE;
		break;
#ifdef SYS_semtimedop
	case SYS_semop:
	case SYS_semtimedop:
		cause.state = THREAD_WAITS_FOR_LOCK;
		break;
#endif
	case SYS_fcntl:
		if (second == F_SETLKW || second == F_OFD_SETLKW)
			judge_file(call, THREAD_WAITS_FOR_LOCK, &cause);
		break;
	case SYS_flock:
		judge_file(call, THREAD_WAITS_FOR_LOCK, &cause);
		break;
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_syncfs:
	case SYS_fallocate:
		judge_file(call, THREAD_WAITS_FOR_DISK, &cause);
		break;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
		cause.state = THREAD_SLEEPS;
		break;
	case SYS_wait4:
		cause.child = MAX(first, 0);
		cause.may_be_child = true;
		break;
	case SYS_waitid:
		cause.child = first == 1 /* P_PID */ ? second : 0;
		cause.may_be_child = true;
		break;
#ifdef SYS_vfork
	case SYS_vfork:
#endif
#ifdef SYS_clone3
	case SYS_clone3:
#endif
	case SYS_clone:
		cause.may_be_child = true;
		break;
	default:
		if (!judge_io(sockets, call, &cause) && call_is_uninterruptible(call))
			cause.state = THREAD_WAITS_FOR_DISK;
	}
	return cause;
}

/* The first that is on the stack decides. */
static const struct {
	const char *function;
	enum thread_state state;
	const char *peer;
} known_functions[] = {
	/* PostgreSQL */
	{ "ProcSleep", THREAD_WAITS_FOR_LOCK, "a table or row lock" },
	{ "LWLockAcquire*", THREAD_WAITS_FOR_LOCK, "" },
	{ "pg_sleep", THREAD_SLEEPS, "" },
	/* The JVM */
	{ "JVM_Sleep*", THREAD_SLEEPS, "" },
	{ "ObjectMonitor*wait", THREAD_IDLE, "" },
	{ "ObjectMonitor*nter*", THREAD_WAITS_FOR_LOCK, "" },
	{ "*ConditionObject.await*", THREAD_IDLE, "" },
	{ "*Reentrant*Lock.lock*", THREAD_WAITS_FOR_LOCK, "" },
	/* Go's own housekeeping */
	{ "runtime.usleep*", THREAD_IDLE, "" },
	{ "runtime.futex*", THREAD_IDLE, "" },
	/* C and Rust */
	{ "*pthread_cond_*wait*", THREAD_IDLE, "" },
	{ "*Condvar*wait*", THREAD_IDLE, "" },
	{ "*pthread_rwlock_*lock*", THREAD_WAITS_FOR_LOCK, "" },
	{ "*pthread_mutex_*lock*", THREAD_WAITS_FOR_LOCK, "" },
	{ "*RwLock*_contended", THREAD_WAITS_FOR_LOCK, "" },
};

/* Python builds its queues, events and joins from locks. Only one that the program takes itself is a lock. */
static bool takes_python_lock(const struct call *call, const struct stack_frame *frames, size_t n_frames)
{
	if (call->number != SYS_futex)
		return false;
	for (size_t i = n_frames; i-- && !glob_match(text_of("*queue*"), frames[i].function);)
		if (glob_match(text_of("*.py"), frames[i].file) || glob_match(text_of("<*>"), frames[i].file))
			return frames[i].is_own;
	return false;
}

/* Returns whether a known function is among the innermost frames, which are those about the wait. */
static bool judge_by_function(struct cause *cause, const struct stack_frame *frames, size_t n_frames)
{
	for (size_t i = 0; i < COUNT_OF(known_functions); i++) {
		for (size_t at = n_frames - MIN(n_frames, 16); at < n_frames; at++) {
			if (glob_match(text_of(known_functions[i].function), frames[at].function)) {
				*cause = (struct cause){ .state = known_functions[i].state };
				snprintf(cause->peer, sizeof(cause->peer), "%s", known_functions[i].peer);
				return true;
			}
		}
	}
	return false;
}

void cause_refine(struct cause *cause, const struct call *call, const struct stack_frame *frames,
                  size_t n_frames)
{
	const struct stack_frame *own = stack_own_frame(frames, n_frames);

	if (cause->state == THREAD_WAITS_FOR_NETWORK || *cause->peer)
		return;
	if (!judge_by_function(cause, frames, n_frames) && takes_python_lock(call, frames, n_frames))
		cause->state = THREAD_WAITS_FOR_LOCK;
	/* A thread that runs none of the program's code sleeps and locks for a runtime's housekeeping. */
	if ((cause->state == THREAD_SLEEPS || cause->state == THREAD_WAITS_FOR_LOCK) &&
	    call->tid != call->pid && !(own && own->is_own))
		cause->state = THREAD_IDLE;
}
