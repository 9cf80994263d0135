#include "probes/cpu/wait/charge.h"

#include <stdio.h>
#include <stdlib.h>

void charge_wait(struct probe *probe, struct events span, struct thread *thread, int64_t blocked_ns,
                 int64_t until_ns)
{
	const struct stack_frame *frame = stack_own_frame(thread->frames, thread->n_frames);
	const char *peer = thread->cause.peer;
	char type[32], detail[DETAIL_MAX + PEER_SIZE];

	if (blocked_ns <= 0)
		return;
	thread->blocked_ns -= blocked_ns;
	thread->unsent_wait_ns += blocked_ns;
	thread->wait_until_ns = until_ns;
	if (thread->cause.state == THREAD_IDLE)
		return;

	/* The name of a system call's wrapper says no more than the type does. */
	const struct text function = frame && (frame->is_own || !*peer) ? frame->function : text_of("");

	snprintf(type, sizeof(type), "wait.%s", thread_state_name(thread->cause.state));
	snprintf(detail, sizeof(detail), "%.*s%s%s", (int)function.length, function.bytes,
	         function.length && *peer ? " on " : "", peer);
	span.type = text_of(type);
	span.note = span.detail = text_shorten(text_of(detail), DETAIL_MAX);
	span.unit = UNIT_DURATION;
	span.mean = span.peak = quality_of_duration((double)thread->length_ns / NS_PER_S);
	span.count = (uint64_t)((thread->odd_ns + blocked_ns) / NS_PER_MS);
	thread->odd_ns = (thread->odd_ns + blocked_ns) % NS_PER_MS;
	probe_count(probe, &span);
}

void charge_flush(struct probe *probe, struct thread *thread, int64_t now_ns)
{
	const int64_t span_ns = CLAMP(now_ns - thread->unsent_since_ns, 1, UINT32_MAX);
	struct stack_sample sample = {
		.program = text_of(thread->process->name),
		.pid = (uint32_t)thread->process->pid,
		.tid = (uint32_t)thread->tid,
		.start_ns = now_ns - span_ns,
		.span_ns = (uint32_t)span_ns,
		.weight_ns = (uint64_t)thread->unsent_ready_ns,
		.state = THREAD_READY,
	};

	if (sample.weight_ns)
		probe_stack(probe, &sample);
	sample.span_ns = (uint32_t)CLAMP(thread->wait_until_ns - thread->wait_from_ns, 1, UINT32_MAX);
	sample.start_ns = thread->wait_until_ns - sample.span_ns;
	sample.weight_ns = (uint64_t)thread->unsent_wait_ns;
	sample.state = thread->cause.state;
	sample.peer = text_of(thread->cause.peer);
	sample.frames = thread->frames;
	sample.n_frames = thread->n_frames;
	if (sample.weight_ns)
		probe_stack(probe, &sample);
	thread->unsent_ready_ns = thread->unsent_wait_ns = 0;
	thread->unsent_since_ns = now_ns;
	thread->wait_from_ns = MAX(thread->wait_from_ns, thread->wait_until_ns);
}

void charge_set_frames(struct thread *thread, const struct stack_frame *frames, size_t n_frames)
{
	size_t size = n_frames * sizeof(*frames);

	for (size_t i = 0; i < n_frames; i++)
		size += frames[i].function.length + frames[i].file.length;
	free(thread->frames);
	thread->frames = n_frames ? malloc(size) : NULL;
	thread->n_frames = thread->frames ? n_frames : 0;
	if (!thread->frames)
		return;

	char *end = (char *)(thread->frames + n_frames);

	for (size_t i = 0; i < n_frames; i++) {
		thread->frames[i] = frames[i];
		thread->frames[i].function = text_append(&end, frames[i].function);
		thread->frames[i].file = text_append(&end, frames[i].file);
	}
}
