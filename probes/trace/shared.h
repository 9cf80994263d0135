/* The memory that the kernel's half of earshot-trace shares with the probe. */
#pragma once

#include <linux/types.h>

enum trace_type {
	TRACE_OTHER,
	TRACE_FS_READ,
	TRACE_FS_WRITE,
	TRACE_FS_OPEN,
	TRACE_FS_SYNC,
	TRACE_FS_META,
	TRACE_NET_RX,
	TRACE_NET_TX,
	TRACE_NET_CONNECT,
	TRACE_NET_ACCEPT,
	TRACE_LOCK_WAIT,
	TRACE_SPAWN,
	TRACE_EXEC,
	TRACE_POLL,
	TRACE_SLEEP,
	TRACE_ERROR,
	TRACE_SCHED_WAIT,
	TRACE_BLOCKED,
	TRACE_BLOCKED_FUTEX,
	TRACE_BLOCKED_IDLE,
	N_TRACE_TYPES
};

/* Which argument says what a call acts on. */
enum trace_object { TRACE_NOTHING, TRACE_FD_0, TRACE_FD_2, TRACE_PATH_0, TRACE_PATH_1 };

/* Calls that their number alone does not explain. */
enum trace_quirk {
	TRACE_PLAIN,
	TRACE_FUTEX,     /* waits or wakes, by its second argument */
	TRACE_FUTEX2,    /* always waits */
	TRACE_FCNTL,     /* a few of its commands wait for a lock */
	TRACE_FLOCK,     /* takes a lock or gives it up */
	TRACE_CLONE,     /* makes a process or a thread */
	TRACE_CLONE3,    /* the same, with its flags in memory */
	TRACE_RESTART,   /* carries on with the call before */
	TRACE_SIGRETURN, /* returns whatever was in a register */
};

enum {
	TRACE_CALLS_MAX = 1024,
	TRACE_THREADS_MAX = 16384,
	TRACE_TICKS = 512,
	TRACE_TARGETS = 64,
	TRACE_NAME_SIZE = 16,
	TRACE_PATH_SIZE = 160,
	TRACE_PARTS_MAX = 8,
	TRACE_PART_SIZE = 64,
};

struct trace_rule {
	__u8 type, object, quirk;
};

enum trace_target_kind { TRACE_UNKNOWN, TRACE_PATH, TRACE_FILE, TRACE_PIPE, TRACE_SOCKET };

/* What a call acted on. */
struct trace_target {
	__u32 kind;
	union {
		char path[TRACE_PATH_SIZE]; /* as the program gave it */
		struct {
			__u32 n_parts, is_whole;
			char parts[TRACE_PARTS_MAX][TRACE_PART_SIZE]; /* the last comes first */
		} file;
		struct {
			__u16 family, own_port;
			__be16 peer_port;
			__u8 peer[16];
		} socket;
	};
};

struct trace_peak {
	__u64 number; /* the count of its totals just after it; 0 while it is being written */
	__u64 duration_ns;
	__s32 call;   /* or -1 */
	__u32 error;  /* or 0 */
	__u32 pid;    /* in the probe's namespace */
	__u32 is_old; /* it began before we watched, so it took longer than this */
	char program[TRACE_NAME_SIZE];
	struct trace_target target;
};

struct trace_tick {
	__u32 time_ns; /* the low bits */
	__u32 level;
	__u16 call, error; /* of a failure */
};

/* One type on one CPU. Its counters only ever rise, so the probe reads them exactly without a lock. */
struct trace_totals {
	__u64 count, level_sum;
	__u64 taken;                          /* [probe] the count that it has sent */
	struct trace_peak peak;               /* the longest since then */
	struct trace_tick ticks[TRACE_TICKS]; /* the latest, at count % TRACE_TICKS */
};

/* The types whose events are few and slow enough for every one to be described. */
enum { N_DESCRIBED_TYPES = 3 };

/* From 0, or -1 for any other type. */
static inline int trace_described_index(enum trace_type type)
{
	return type == TRACE_FS_SYNC ? 0 : type == TRACE_NET_CONNECT ? 1 : type == TRACE_BLOCKED ? 2 : -1;
}

/* What the latest events of such a type on one CPU acted on, at count % TRACE_TARGETS. */
struct trace_targets {
	struct trace_target latest[TRACE_TARGETS];
};

struct trace_shared {
	/* [probe] before attaching */
	struct trace_rule rules[TRACE_CALLS_MAX];
	__u32 root; /* 0 for every process in the probe's PID namespace */
	/* [kernel] */
	__u32 namespace_level;
	__u64 namespace;
	__u64 scan_ns;
	__u64 scan_end_ns; /* to compare clocks by: a scan can take half a millisecond */
	__u32 has_missed_thread, has_met_32_bits;
};

/* Quality in whole numbers, for the kernel has no others: 256 * log2(ns), from 1 microsecond to 10 seconds.
 */
enum { TRACE_LEVEL_MIN = 2551, TRACE_LEVEL_MAX = 8504 };

static inline __u32 trace_level(__u64 ns)
{
	if (ns <= 1000)
		return TRACE_LEVEL_MIN;
	if (ns >= 10000000000)
		return TRACE_LEVEL_MAX;

	__u64 octave = 8;

	/* Leaves nine bits. It has no branches, which the verifier would have to follow one by one. */
	for (__u64 step = 16; step; step /= 2) {
		const __u64 shift = ((255 - (ns >> step)) >> 63) * step;

		ns >>= shift;
		octave += shift;
	}

	const __u64 fraction = ns - 256;

	/* Within an octave, a parabola is close enough. */
	return (__u32)(256 * octave + fraction + ((fraction * (256 - fraction) * 89) >> 16));
}
