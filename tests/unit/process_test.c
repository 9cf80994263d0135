#include "server/play/process.h"

#include "tests/unit/live_path.h"
#include "tests/unit/unit.h"

#include <linux/seccomp.h>
#include <malloc.h>
#include <math.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MS NS_PER_MS

enum { PERIOD = 480, PERIOD_MS = 10, FRAMES_PER_MS = 48, N_FRAMES = 2 * LIVE_PATH_RATE };

static struct server_state *state;
static float audio[2][N_FRAMES];
static size_t n_played;
static int64_t now_ns;

static int set_up(void **fixture)
{
	(void)fixture;
	state = live_path_new();
	n_played = 0;
	now_ns = 1000 * NS_PER_S;
	memset(audio, 0, sizeof(audio));
	return 0;
}

static int tear_down(void **fixture)
{
	(void)fixture;
	live_path_free(state);
	return 0;
}

static void play_for(int ms)
{
	for (; ms > 0; ms -= PERIOD_MS, now_ns += PERIOD_MS * MS, n_played += PERIOD) {
		const size_t at = n_played % N_FRAMES;

		process_period(state->live, now_ns, PERIOD,
		               &(struct mixer_outputs){ .master = { audio[0] + at, audio[1] + at } });
	}
}

/* Two ticks, 60 ms apart, in a span of 100 ms that ended a while ago. */
static void send_pair(uint32_t sequence, int64_t ago_ms)
{
	const struct wire_tick ticks[] = { { 0, 0.5F }, { 60 * MS, 0.5F } };
	const struct wire_batch batch = { .sequence = sequence,
		                          .source = text_of("host/test"),
		                          .start_ns = (uint64_t)(now_ns - (100 + ago_ms) * MS),
		                          .span_ns = 100 * MS };
	const struct wire_run run = { text_of("tick"), 2, 0.5F, 0.5F, .n_ticks = 2 };

	live_path_send(state, &batch, &run, ticks, now_ns);
}

/* The first frame of the nth click, from 0; or -1. */
static int click(int nth)
{
	int quiet_frames = PERIOD;

	for (int i = 0; i < N_FRAMES; i++) {
		if (fabsf(audio[0][i]) < 1e-4F)
			quiet_frames++;
		else if (quiet_frames >= PERIOD && nth-- == 0)
			return i;
		else
			quiet_frames = 0;
	}
	return -1;
}

static void assert_counts(uint64_t played, uint64_t dropped, uint64_t late)
{
	const struct counters counters = server_state_counters(state);

	assert_int_equal(counters.of[COUNT_RECEIVED], played + dropped);
	assert_int_equal(counters.of[COUNT_PLAYED], played);
	assert_int_equal(counters.of[COUNT_DROPPED], dropped);
	assert_int_equal(counters.of[COUNT_LATE], late);
}

static void a_batch_sounds_after_its_interval_the_delay_and_a_period(void **fixture)
{
	const int due = (20 + PERIOD_MS) * FRAMES_PER_MS + ENGINE_LATENCY_FRAMES;

	(void)fixture;
	send_pair(0, 0);
	play_for(200);
	assert_in_range(click(0), due, due + FRAMES_PER_MS + 2);
	assert_int_equal(click(1) - click(0), 60 * FRAMES_PER_MS);
	assert_counts(2, 0, 0);
}

/* More ticks than a group holds, close together but for the last two, which are out of order. */
static void ticks_that_come_together_keep_their_times_and_counts(void **fixture)
{
	enum { N_CLOSE = 300 };
	struct wire_tick ticks[N_CLOSE + 2] = { [N_CLOSE] = { 64 * MS, 0.5F }, { 60 * MS, 0.5F } };
	const struct wire_run run = { text_of("tick"), COUNT_OF(ticks), 0.5F, 0.5F,
		                      .n_ticks = COUNT_OF(ticks) };
	const struct wire_batch batch = { .source = text_of("host/test"), .span_ns = 100 * MS };
	int64_t start_ns[COUNT_OF(ticks)];
	size_t n_cues = 0;

	(void)fixture;
	for (uint32_t i = 0; i < N_CLOSE; i++)
		ticks[i] = (struct wire_tick){ i * 25000, 0.5F };
	live_path_send(state, &batch, &run, ticks, now_ns);
	for (struct cue cue; n_cues < COUNT_OF(ticks) && ring_read(&state->live->cues, &cue); n_cues++) {
		start_ns[n_cues] = cue.start_ns;
		assert_int_equal(cue.count, 1);
		assert_int_equal(cue.start_ns - start_ns[0], ticks[n_cues].offset_ns);
	}
	assert_int_equal(n_cues, COUNT_OF(ticks));
	assert_int_equal(ring_length(&state->live->cues), 0);
	assert_int_equal(server_state_counters(state).of[COUNT_RECEIVED], COUNT_OF(ticks));
	assert_int_equal(cogs_at(state->cogs, 0)->count, COUNT_OF(ticks));
}

static void a_late_batch_is_shifted_whole_and_a_later_one_dropped(void **fixture)
{
	(void)fixture;
	send_pair(0, 0);
	play_for(400);
	send_pair(1, 20 + 249);
	play_for(200);
	send_pair(2, 20 + 251);
	play_for(400);
	assert_int_equal(click(3) - click(2), 60 * FRAMES_PER_MS);
	assert_int_equal(click(4), -1);
	assert_counts(4, 2, 2);
}

static void cues_that_an_xrun_made_late_keep_their_spacing(void **fixture)
{
	(void)fixture;
	play_for(100);
	send_pair(0, 0);
	now_ns += 200 * MS;
	play_for(200);
	assert_int_equal(click(1) - click(0), 60 * FRAMES_PER_MS);
	assert_counts(2, 0, 2);
}

static void no_backlog_plays_after_an_outage(void **fixture)
{
	(void)fixture;
	play_for(100);
	send_pair(0, 0);
	now_ns += 1000 * MS;
	play_for(100);
	live_engine_close(state->live);
	send_pair(1, 0);
	live_engine_open(state->live, state->preset, LIVE_PATH_RATE);
	play_for(1500);
	assert_int_equal(click(0), -1);
	assert_counts(0, 4, 0);
}

static void what_does_not_fit_is_counted_as_dropped(void **fixture)
{
	uint64_t n_fitting = 0;

	(void)fixture;
	while (live_engine_add_cue(state->live, &(struct cue){ .start_ns = now_ns + NS_PER_S, .count = 1 }))
		n_fitting++;
	state->counters.of[COUNT_RECEIVED] = n_fitting;
	send_pair(0, 0);
	play_for(PERIOD_MS);
	assert_in_range(ring_length(&state->live->cues), 1, n_fitting - 1);
	play_for(200);
	assert_counts(n_fitting, 2, 0);
}

static void *send_pairs(void *is_done)
{
	for (uint32_t i = 0; i < 20000; i++) {
		const struct wire_batch batch = { .sequence = i,
			                          .source = text_of("host/test"),
			                          .span_ns = 5 * MS };

		live_path_send(state, &batch, &(struct wire_run){ text_of("tick"), 3, .peak = 1 }, NULL,
		               1000 * NS_PER_S);
	}
	server_state_lock(state);
	router_flush(state->router);
	server_state_unlock(state);
	*(atomic_bool *)is_done = true;
	return NULL;
}

static void *move_faders(void *is_done)
{
	for (int i = 0; !*(atomic_bool *)is_done; i++, sched_yield()) {
		state->preset->effect[0].db = (float)-(i % 10);
		live_engine_follow(state->live, state->preset);
		server_state_counters(state);
	}
	return NULL;
}

static void three_threads_lose_no_event(void **fixture)
{
	atomic_bool is_done = false;
	pthread_t receiver;
	pthread_t control;

	(void)fixture;
	pthread_create(&receiver, NULL, send_pairs, &is_done);
	pthread_create(&control, NULL, move_faders, &is_done);
	while (!is_done || ring_length(&state->live->cues)) {
		process_period(state->live, now_ns, 32,
		               &(struct mixer_outputs){ .master = { audio[0], audio[1] } });
		sched_yield();
	}
	pthread_join(receiver, NULL);
	pthread_join(control, NULL);
	assert_counts(60000, 0, 0);
}

/* A sanitizer's own work takes system calls. */
static bool is_sanitized(void)
{
	extern void sanitizer_marker(void) __asm__("__sanitizer_set_report_path") __attribute__((weak));

	return sanitizer_marker != NULL;
}

static void a_period_makes_no_system_call_and_allocates_nothing(void **fixture)
{
	int status;

	(void)fixture;
	if (is_sanitized())
		skip();
	send_pair(0, 0);
	state->preset->master.db = -3;
	live_engine_follow(state->live, state->preset);

	const pid_t child = fork();

	if (!child) {
		const size_t allocated = mallinfo2().uordblks;

		/* Strict mode kills on any call but read, write and exit. A container's own filter rules it
		 * out. */
		if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
			_exit(2);
		play_for(500);
		syscall(SYS_exit, click(1) < 0 || mallinfo2().uordblks != allocated);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	if (WIFEXITED(status) && WEXITSTATUS(status) == 2)
		skip();
	assert_int_equal(status, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_batch_sounds_after_its_interval_the_delay_and_a_period),
		CASE(ticks_that_come_together_keep_their_times_and_counts),
		CASE(a_late_batch_is_shifted_whole_and_a_later_one_dropped),
		CASE(cues_that_an_xrun_made_late_keep_their_spacing),
		CASE(no_backlog_plays_after_an_outage),
		CASE(what_does_not_fit_is_counted_as_dropped),
		CASE(three_threads_lose_no_event),
		CASE(a_period_makes_no_system_call_and_allocates_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
