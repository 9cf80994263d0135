#include "probes/cpu/wait/waits.h"

#include "probes/cpu/wait/cause.h"
#include "probes/cpu/wait/charge.h"

#include <errno.h>
#include <stdio.h>

/* What one span may spend on each queue, after a few threads. The rest have their turn in later spans. */
#define ACTIVE_BUDGET_NS (400 * NS_PER_US)
#define IDLE_BUDGET_NS (100 * NS_PER_US)
enum { LOOKS_MIN = 8 };

/* A loop with many sockets is costly to judge, so the next time waits this many times as long. */
enum { JUDGEMENT_PAUSE = 200 };

#define UNSEEN_MAX_NS (500 * NS_PER_MS) /* more blocked time than this goes to the wait last seen */
#define AT_WORK_NS (150 * NS_PER_MS)    /* how long a process counts as working after it was seen to */
#define FLUSH_NS (200 * NS_PER_MS)
#define IDLE_FLUSH_NS NS_PER_S

enum { REFUSALS_TO_REPORT = 5 };
enum { RUN_NS, QUEUED_NS, TURNS, N_COUNTERS };

/* A wrapper around an idle server is as idle as the server. */
static void find_child(struct cause *cause, const struct process *process, int64_t now_ns)
{
	if (!cause->may_be_child)
		return;
	cause->state = THREAD_IDLE;
	*cause->peer = '\0';
	for (const struct process *child = LIST_FIRST(&process->children); child;
	     child = LIST_NEXT(child, sibling)) {
		if ((!cause->child || cause->child == child->pid) && now_ns - child->worked_ns < AT_WORK_NS) {
			cause->state = THREAD_WAITS_FOR_CHILD;
			snprintf(cause->peer, sizeof(cause->peer), "%s", child->name);
			return;
		}
	}
}

static bool is_same_place(const struct call *a, const struct call *b)
{
	return a->number == b->number && a->arguments[0] == b->arguments[0] && a->sp == b->sp &&
	       a->pc == b->pc;
}

static void read_stack(struct waits *waits, struct thread *thread, struct cause *cause, int64_t now_ns)
{
	const struct call *call = &thread->call;
	const struct snapshot snapshot = {
		.pid = call->pid, .tid = call->tid, .pc = call->pc, .sp = call->sp
	};
	/* A wait that is heard is worth its symbols at once, or its detail would change midway. A build's
	 * many brief parents are not. */
	const bool is_urgent = cause->state != THREAD_IDLE && cause->state != THREAD_WAITS_FOR_CHILD;
	struct stack_sample sample = {
		.weight_ns = (uint64_t)(is_urgent ? NS_PER_S : MAX(thread->length_ns, waits->span.span_ns))
	};

	stack_reader_read(waits->reader, &snapshot, now_ns, &sample);
	cause_refine(cause, call, sample.frames, sample.n_frames);
	charge_set_frames(thread, sample.frames,
	                  cause->state != THREAD_IDLE || call->tid == call->pid ? sample.n_frames : 0);

	/* Names may come later, from a runtime or with a file's symbols. */
	thread->next_stack_ns = now_ns + MAX(2 * thread->length_ns, 4 * (int64_t)waits->span.span_ns);
}

static void judge(struct waits *waits, struct thread *thread, const struct call *call, bool has_run,
                  int64_t now_ns)
{
	const struct cause *old = &thread->cause;
	const bool is_same = is_same_place(call, &thread->call), is_due = now_ns >= thread->next_stack_ns;
	const bool may_differ = has_run || is_due || !is_same ||
	                        (old->state == THREAD_WAITS_FOR_NETWORK && (old->is_poll || !*old->peer)) ||
	                        (old->is_poll && thread->process->ran_ns >= thread->judged_ns);
	struct cause cause = *old;

	if (may_differ && (!is_same || now_ns >= thread->next_judgement_ns)) {
		const int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

		cause = cause_of_call(&waits->sockets, call);
		thread->judged_ns = now_ns;
		thread->next_judgement_ns =
			MAX(thread->next_judgement_ns, now_ns - NS_PER_S) +
			JUDGEMENT_PAUSE * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
		/* Connections that come and go faster than they can be listed are taken to be alike. */
		if (cause.state == THREAD_WAITS_FOR_NETWORK && !*cause.peer && call->pc == thread->call.pc &&
		    call->sp == thread->call.sp)
			cause = *old;
	}
	find_child(&cause, thread->process, now_ns);

	const bool is_new = !is_same || cause.state != old->state || strcmp(cause.peer, old->peer) != 0;

	if (is_new || is_due || (has_run && cause.state != THREAD_IDLE)) {
		charge_flush(waits->probe, thread, thread->seen_ns);
		thread->call = *call;
		read_stack(waits, thread, &cause, now_ns);
	}
	thread->cause = cause;
}

/* Returns 1 if the thread is blocked, 0 if it is not, or -errno. */
static int read_call(struct waits *waits, struct thread *thread, struct call *call)
{
	char text[256];
	const int error = file_read(&thread->syscall, text, sizeof(text), "/proc/%d/task/%d/syscall",
	                            call->pid, call->tid);

	/* A process that is exiting refuses too, but not for long. */
	if ((error == -EPERM || error == -EACCES) && call->tid == waits->root &&
	    waits->n_refusals < REFUSALS_TO_REPORT && ++waits->n_refusals == REFUSALS_TO_REPORT)
		report("may not see what process %d waits for: run this with sudo, or set "
		       "kernel.yama.ptrace_scope=0",
		       waits->root);
	return error ? error : call_parse(call, text);
}

/* Returns false if the thread has gone. */
static bool count_time(struct thread *thread, int64_t now_ns, uint64_t *new_turns, int64_t *run_ns)
{
	uint64_t counters[N_COUNTERS];
	char text[96];

	if (file_read(&thread->schedstat, text, sizeof(text), "/proc/%d/task/%d/schedstat",
	              thread->process->pid, thread->tid))
		return false;
	file_numbers(text, counters, N_COUNTERS);
	*new_turns = 0;
	*run_ns = 0;
	if (thread->is_counted) {
		const int64_t queued_ns = (int64_t)rise(thread->queued_ns, counters[QUEUED_NS]);

		*new_turns = rise(thread->turns, counters[TURNS]);
		*run_ns = (int64_t)rise(thread->run_ns, counters[RUN_NS]);
		thread->unsent_ready_ns += queued_ns;

		const int64_t blocked_ns = now_ns - thread->seen_ns - *run_ns - queued_ns;

		thread->blocked_ns += blocked_ns;
		/* It has not waited, so its next wait must not be spread back over this time. */
		if (blocked_ns < (now_ns - thread->seen_ns) / 50 && !thread->unsent_wait_ns)
			thread->wait_from_ns = MAX(thread->wait_from_ns, now_ns - MAX(thread->blocked_ns, 0));
	} else {
		thread->seen_ns = thread->unsent_since_ns = thread->wait_from_ns = now_ns;
	}
	thread->is_counted = true;
	thread->run_ns = counters[RUN_NS];
	thread->queued_ns = counters[QUEUED_NS];
	thread->turns = counters[TURNS];
	return true;
}

/* The thread is a zombie, or we may not look at it. Its last wait is over, as far as anyone can tell. */
static void lose_sight(struct waits *waits, struct thread *thread, int64_t now_ns)
{
	charge_wait(waits->probe, waits->span, thread, thread->blocked_ns, now_ns);
	if (thread->call.pc) {
		charge_flush(waits->probe, thread, now_ns);
		charge_set_frames(thread, NULL, 0);
	}
	thread->call = (struct call){ 0 };
	thread->cause = (struct cause){ .state = THREAD_IDLE };
}

/* Returns false if the thread has gone. */
static bool look_at(struct waits *waits, struct thread *thread, int64_t now_ns)
{
	struct process *process = thread->process;
	struct call call = { .pid = process->pid, .tid = thread->tid };
	uint64_t new_turns;
	int64_t run_ns;

	if (!count_time(thread, now_ns, &new_turns, &run_ns))
		return false;

	const int64_t interval_ns = now_ns - thread->seen_ns;
	const bool has_run = new_turns || run_ns || !thread->is_blocked;
	/* One that has been woken but has had no turn yet shows no change. That matters if it is being heard.
	 */
	const bool is_parked = !has_run && thread->cause.state == THREAD_IDLE;
	const int found = is_parked ? 1 : read_call(waits, thread, &call);
	const bool is_blocked = found > 0 && (is_parked || call.pc);

	waits->run_ns += run_ns;
	if (has_run) {
		process->ran_ns = now_ns;
		tasks_update_process(&waits->tasks, process, now_ns);
	}
	if (is_blocked) {
		/* A long wait that has ended had some of this interval. */
		if (has_run && thread->is_blocked && thread->length_ns > interval_ns &&
		    !is_same_place(&call, &thread->call))
			charge_wait(waits->probe, waits->span, thread, thread->blocked_ns / 2,
			            now_ns - interval_ns / 2);
		thread->length_ns = has_run ? MAX(thread->blocked_ns, 0) / (int64_t)(new_turns + 1)
		                            : thread->length_ns + interval_ns;
		if (is_parked)
			call = thread->call;
		judge(waits, thread, &call, has_run, now_ns);
		charge_wait(waits->probe, waits->span, thread, thread->blocked_ns, now_ns);
	} else if (found) {
		lose_sight(waits, thread, now_ns);
	} else if (thread->is_blocked && new_turns && thread->length_ns > interval_ns) {
		charge_wait(waits->probe, waits->span, thread, MIN(thread->blocked_ns, interval_ns),
		            thread->seen_ns + MIN(thread->blocked_ns, interval_ns));
	} else if (new_turns && thread->blocked_ns > UNSEEN_MAX_NS) {
		charge_wait(waits->probe, waits->span, thread, thread->blocked_ns, now_ns);
	}
	if (!found || thread->cause.state != THREAD_IDLE || run_ns > interval_ns / 20)
		process->worked_ns = now_ns;
	thread->is_blocked = is_blocked;
	thread->seen_ns = now_ns;
	if (now_ns - thread->unsent_since_ns >= (is_parked ? IDLE_FLUSH_NS : FLUSH_NS))
		charge_flush(waits->probe, thread, now_ns);
	return true;
}

/* A thread's last moments cannot be seen. It is taken to have gone on as it was, for half of the interval. */
static void end_thread(struct waits *waits, struct thread *thread, int64_t now_ns)
{
	if (thread->is_blocked)
		thread->blocked_ns += MIN(now_ns - thread->seen_ns, IDLE_FLUSH_NS) / 2;
	charge_wait(waits->probe, waits->span, thread, thread->call.pc ? thread->blocked_ns : 0, now_ns);
	charge_flush(waits->probe, thread, now_ns);
	tasks_remove_thread(&waits->tasks, thread);
}

static void look_at_queue(struct waits *waits, struct thread_queue *queue, size_t *length, size_t n,
                          int64_t budget_ns)
{
	struct tasks *tasks = &waits->tasks;
	int64_t now_ns = clock_now_ns();
	const int64_t end_ns = now_ns + budget_ns;

	for (size_t i = 0; i < n && (i < LOOKS_MIN || now_ns < end_ns); i++, now_ns = clock_now_ns()) {
		struct thread *thread = TAILQ_FIRST(queue);
		const uint64_t turns = thread->turns;

		TAILQ_REMOVE(queue, thread, turn);
		--*length;
		if (!look_at(waits, thread, now_ns)) {
			end_thread(waits, thread, now_ns);
		} else if (thread->is_blocked && thread->cause.state == THREAD_IDLE &&
		           thread->turns == turns && thread->tid != waits->root) {
			TAILQ_INSERT_TAIL(&tasks->idle, thread, turn);
			tasks->n_idle++;
		} else {
			TAILQ_INSERT_TAIL(&tasks->active, thread, turn);
			tasks->n_active++;
		}
	}
}

void waits_start(struct waits *waits, struct probe *probe, struct stack_reader *reader, pid_t root)
{
	uint64_t turns;
	int64_t run_ns;

	waits->probe = probe;
	waits->reader = reader;
	waits->root = root;
	tasks_init(&waits->tasks);
	tasks_add_process(&waits->tasks, root, 0, 0);
	for (struct thread *thread = TAILQ_FIRST(&waits->tasks.active); thread;
	     thread = TAILQ_NEXT(thread, turn))
		count_time(thread, clock_now_ns(), &turns, &run_ns);
}

void waits_take_births(struct waits *waits, const struct sampler *sampler)
{
	for (const struct record *record = sampler->records; record < sampler->records + sampler->n_records;
	     record++)
		if (record->kind == RECORD_FORK)
			tasks_add_process(&waits->tasks, record->pid, record->parent,
			                  (int64_t)record->time_ns);
}

void waits_look(struct waits *waits, int64_t start_ns, uint32_t span_ns)
{
	struct tasks *tasks = &waits->tasks;
	const size_t n_idle = tasks->n_idle;

	waits->span = (struct events){ .start_ns = start_ns, .span_ns = span_ns };
	look_at_queue(waits, &tasks->active, &tasks->n_active, tasks->n_active, ACTIVE_BUDGET_NS);
	look_at_queue(waits, &tasks->idle, &tasks->n_idle, n_idle, IDLE_BUDGET_NS);
}

void waits_finish(struct waits *waits)
{
	struct tasks *tasks = &waits->tasks;
	const int64_t now_ns = clock_now_ns();

	TAILQ_CONCAT(&tasks->active, &tasks->idle, turn);
	for (struct thread *thread = TAILQ_FIRST(&tasks->active), *next; thread; thread = next) {
		next = TAILQ_NEXT(thread, turn);
		end_thread(waits, thread, now_ns);
	}
	hash_table_release(&tasks->threads);
	hash_table_release(&tasks->processes);
	sockets_close(&waits->sockets);
}
