/* The processes and threads whose waits are watched. */
#pragma once

#include "base/hash_table.h"
#include "probes/cpu/wait/call.h"
#include "probes/proc/stat.h"

#include <sys/queue.h>

struct process {
	struct hash_link link; /* the hash is the pid */
	pid_t pid;
	struct process *parent; /* may be NULL */
	LIST_HEAD(, process) children;
	LIST_ENTRY(process) sibling;
	size_t n_threads;
	char name[TASK_NAME_SIZE];
	int64_t listed_ns; /* when its threads were last counted */
	int64_t ran_ns;    /* when one was last found to have run */
	int64_t worked_ns; /* when one was last found to be other than idle */
};

struct thread {
	struct hash_link link; /* the hash is the tid */
	TAILQ_ENTRY(thread) turn;
	struct process *process;
	pid_t tid;
	struct file schedstat, syscall;

	/* At the last look. Without is_counted, the counters have yet to be read. */
	bool is_counted, is_blocked;
	int64_t seen_ns;
	uint64_t run_ns, queued_ns, turns;
	int64_t blocked_ns; /* that no wait has been charged with yet */

	/* The wait that it was last seen in. */
	struct call call;
	struct cause cause;
	struct stack_frame *frames; /* one allocation, with their texts */
	size_t n_frames;
	int64_t length_ns;                    /* so far */
	int64_t judged_ns, next_judgement_ns; /* of the cause */
	int64_t next_stack_ns;

	/* What has yet to be sent. */
	int64_t unsent_since_ns, unsent_ready_ns;
	int64_t unsent_wait_ns, wait_from_ns, wait_until_ns; /* it lies between the two */
	int64_t odd_ns;
};

TAILQ_HEAD(thread_queue, thread);

struct tasks {
	struct hash_table processes, threads;
	struct thread_queue active, idle; /* each thread is in one, or is being looked at */
	size_t n_active, n_idle;
};

void tasks_init(struct tasks *tasks);

/* Adds a process and its threads. With a born_ns of 0 it is older than we are, and its descendants are added.
 */
void tasks_add_process(struct tasks *tasks, pid_t pid, pid_t parent, int64_t born_ns);

/* Adds the threads that a process has started, and reads its name again. */
void tasks_update_process(struct tasks *tasks, struct process *process, int64_t now_ns);

/* The thread must be in no queue. Its process goes with the last. */
void tasks_remove_thread(struct tasks *tasks, struct thread *thread);
