/* Implements probe.h: sorts a probe's events into spans, and sends each when it ends. */
#include "probes/runner.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define STACKS_INTERVAL_NS (250 * NS_PER_MS)

volatile sig_atomic_t probe_is_stopping;

static sigset_t stop_signals;

static void note_stop(int signal_number)
{
	(void)signal_number;
	probe_is_stopping = 1;
}

void probe_catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };

	sigemptyset(&stop_signals);
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		struct sigaction action;

		sigaction(numbers[i], NULL, &action);
		if (numbers[i] == SIGHUP && action.sa_handler == SIG_IGN)
			continue; /* nohup */
		sigaction(numbers[i], &(struct sigaction){ .sa_handler = note_stop }, NULL);
		sigaddset(&stop_signals, numbers[i]);
	}
	sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
	signal(SIGPIPE, SIG_IGN);
}

bool probe_ready_with(struct probe *probe, const char *text)
{
	if (probe->ready_fd < 0)
		return false;
	if (dprintf(probe->ready_fd, "%s\n", text) < 0)
		report("cannot write to descriptor %d: %s", probe->ready_fd, strerror(errno));
	probe->ready_fd = -1;
	return true;
}

void probe_ready(struct probe *probe)
{
	probe_ready_with(probe, "");
}

bool probe_omits(const struct probe *probe, struct text type)
{
	for (const char *at = probe->omitted, *end; at; at = *end ? end + 1 : NULL) {
		end = strchrnul(at, ',');
		if (text_equal(text_trim((struct text){ at, (size_t)(end - at) }), type))
			return true;
	}
	return false;
}

/* A server sets the sender's clock by every batch, so these seem just as late and as long as the last. */
static void send_stacks(struct probe *probe, int64_t now_ns)
{
	if (probe->stacks)
		stack_batcher_send(probe->stacks, &probe->batcher,
		                   now_ns - probe->lag_ns - probe->sent_span_ns, probe->sent_span_ns);
	probe->stacks_due_ns = now_ns + STACKS_INTERVAL_NS;
}

/* Stacks follow another batch. Just before one, they would make it look like part of the previous flush. */
static void note_sent(struct probe *probe, int64_t start_ns, int64_t end_ns, int64_t now_ns)
{
	probe->lag_ns = now_ns - end_ns;
	probe->sent_span_ns = (uint32_t)(end_ns - start_ns);
	if (now_ns >= probe->stacks_due_ns)
		send_stacks(probe, now_ns);
}

void probe_stack(struct probe *probe, const struct stack_sample *sample)
{
	if (!sample->weight_ns || (!probe->stacks && !(probe->stacks = calloc(1, sizeof(*probe->stacks)))))
		return;
	if (!stack_batcher_add(probe->stacks, sample)) {
		send_stacks(probe, clock_now_ns());
		stack_batcher_add(probe->stacks, sample);
	}
}

/* A span that is sent early ends there, since the server takes its end for the time of sending. */
static void send_span(struct probe *probe)
{
	if (!probe->is_gathering)
		return;

	const int64_t now_ns = clock_now_ns();

	probe->end_ns = MIN(probe->end_ns, MAX(now_ns, probe->last_event_ns + 1));
	if (probe->batcher.first) {
		batcher_send(&probe->batcher, probe->start_ns, probe->end_ns);
		note_sent(probe, probe->start_ns, probe->end_ns, now_ns);
	}
	probe->is_gathering = false;
}

static void begin_span(struct probe *probe, int64_t start_ns, int64_t span_ns)
{
	probe->start_ns = probe->last_event_ns = start_ns;
	probe->end_ns = start_ns + span_ns;
	probe->is_gathering = true;
}

void probe_event(struct probe *probe, const struct single_event *event)
{
	const int64_t time_ns = event->time_ns;

	if (probe_omits(probe, event->type))
		return;
	/* A tick that is a little out of order stretches the span rather than costing a datagram. */
	if (time_ns >= probe->end_ns || time_ns < MIN(probe->start_ns, probe->end_ns - 2 * BATCHER_SPAN_NS))
		send_span(probe);
	if (!probe->is_gathering) {
		const bool follows_on = time_ns >= probe->end_ns && time_ns < probe->end_ns + BATCHER_SPAN_NS;

		begin_span(probe, follows_on ? probe->end_ns : time_ns, BATCHER_SPAN_NS);
	}
	probe->start_ns = MIN(probe->start_ns, time_ns);
	probe->last_event_ns = MAX(probe->last_event_ns, time_ns);
	probe->has_news = true;
	batcher_event(&probe->batcher, event);
}

void probe_tick(struct probe *probe, struct text type, int64_t time_ns, float quality, struct text note)
{
	probe_event(probe, &(struct single_event){
				   .type = type, .note = note, .time_ns = time_ns, .quality = quality });
}

void probe_begin_span(struct probe *probe, int64_t start_ns, uint32_t span_ns)
{
	if (start_ns != probe->start_ns || start_ns + span_ns != probe->end_ns)
		send_span(probe);
	if (!probe->is_gathering)
		begin_span(probe, start_ns, span_ns);
}

void probe_count(struct probe *probe, const struct events *events)
{
	if (!events->count || probe_omits(probe, events->type))
		return;
	probe_begin_span(probe, events->start_ns, events->span_ns);
	batcher_count(&probe->batcher, events);
}

struct outlet *probe_outlet(struct probe *probe)
{
	return &probe->outlet;
}

const struct endpoint *probe_server(const struct probe *probe)
{
	return probe->outlet.is_stream ? NULL : &probe->outlet.server;
}

uint32_t probe_take_remote_datagrams(struct probe *probe)
{
	const uint32_t n = probe->batcher.sequence - probe->taken_sequence;

	probe->taken_sequence = probe->batcher.sequence;
	return probe->outlet.is_stream || endpoint_is_loopback(&probe->outlet.server) ? 0 : n;
}

const char *probe_source(const struct probe *probe)
{
	return probe->batcher.source;
}

int64_t probe_span_end(const struct probe *probe)
{
	return probe->is_gathering ? probe->end_ns : 0;
}

/* A reader that has gone is the ordinary end of a pipeline. */
static bool check_outlet(struct probe *probe)
{
	const struct outlet *outlet = &probe->outlet;
	char server[ENDPOINT_TEXT_SIZE];

	if (outlet->was_refused && !probe->has_told_refusal)
		report("nobody listens at %s: start \"earshot serve\", or give --server the address that "
		       "\"earshot run\" prints",
		       endpoint_format(&outlet->server, server));
	probe->has_told_refusal = outlet->was_refused;
	if (!outlet->error || outlet->error == -EPIPE)
		return true;
	if (!probe->has_warned)
		report("cannot send to %s: %s",
		       outlet->is_stream ? "standard output" : endpoint_format(&outlet->server, server),
		       strerror(-outlet->error));
	probe->has_warned = true;
	return false;
}

/* A network may come back, but a stream will not. */
static bool may_go_on(const struct probe *probe)
{
	return !probe_is_stopping && !(probe->outlet.is_stream && probe->outlet.error);
}

/* Returns whether the caller has something to look at. No stop signal can slip in before the sleep. */
static bool sleep_until(int64_t until_ns, struct pollfd *fds, size_t n_fds)
{
	const int64_t left_ns = until_ns - clock_now_ns();
	const struct timespec timeout = clock_timespec_of(MAX(left_ns, 0));
	sigset_t before;

	sigprocmask(SIG_BLOCK, &stop_signals, &before);

	const int n_ready = probe_is_stopping ? 0 : ppoll(fds, n_fds, &timeout, &before);
	const bool has_failed = n_ready < 0 && errno != EINTR;

	sigprocmask(SIG_SETMASK, &before, NULL);
	return n_ready > 0 || has_failed;
}

bool probe_wait(struct probe *probe, int64_t until_ns, struct pollfd *fds, size_t n_fds)
{
	/* A probe that is due back by the end of the span may have more for it, however late it wakes. */
	const bool is_held = until_ns <= probe->end_ns && (probe->has_news || clock_now_ns() < probe->end_ns);

	probe->has_news = false;
	for (size_t i = 0; i < n_fds; i++)
		fds[i].revents = 0;
	while (may_go_on(probe)) {
		const int64_t now_ns = clock_now_ns();

		if (!is_held && now_ns >= probe->end_ns)
			send_span(probe);
		if (now_ns >= probe->batcher.heartbeat_ns) {
			batcher_keep_alive(&probe->batcher, now_ns);
			note_sent(probe, now_ns, now_ns, now_ns);
		}
		check_outlet(probe);

		const int64_t due_ns =
			MIN(probe->is_gathering ? probe->end_ns : PROBE_FOREVER, probe->batcher.heartbeat_ns);

		if (!may_go_on(probe) || sleep_until(CLAMP(until_ns, 0, due_ns), fds, n_fds) ||
		    clock_now_ns() >= until_ns)
			break;
	}
	return may_go_on(probe);
}

int probe_finish(struct probe *probe, int status)
{
	send_span(probe);
	send_stacks(probe, clock_now_ns());
	free(probe->stacks);
	probe->stacks = NULL;
	batcher_say_goodbye(&probe->batcher, clock_now_ns());
	batcher_clear(&probe->batcher);
	return check_outlet(probe) ? status : EXIT_FAILED;
}
