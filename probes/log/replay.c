/* --replay: merges old logs by their timestamps, and plays them at that pace. */
#include "probes/log/job.h"

#include "probes/log/input.h"
#include "probes/log/moment.h"
#include "probes/log/scan.h"
#include "probes/log/stamp.h"
#include "probes/log/tee.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* Threads log a little out of order. A longer step back is a new clock: midnight, or another log. */
#define DISORDER_MAX_US (60 * INT64_C(1000000))
/* The server would drop what is much later than this. */
#define LATE_MAX_NS (100 * NS_PER_MS)

struct tape {
	const char *name;
	struct input *input;
	char bytes[INPUT_READ_SIZE];
	struct text unread;
	struct text raw; /* the end of the next line as it was written, for --tee */
	struct record next;
	struct stamp stamp; /* of the next line, or else the latest before it */
	uint64_t n_lines;
	bool has_next, has_stamp, has_begun, has_ended;
};

struct player {
	struct probe *probe;
	const struct job *job;
	struct calendar calendar;
	struct moment *moment;
	int64_t stamp_us, stamp_ns; /* the moment's, in the log and on our clock */
	bool has_stamp, has_cut_gap, is_stopping;
	int status;
};

static void fail(struct player *player, const struct tape *tape, const char *cause)
{
	player->status = report_failure("%s: %s", tape->name, cause);
	player->is_stopping = true;
}

static void pass_on(struct player *player, struct text bytes)
{
	if (player->job->tees && !player->is_stopping && !tee_write(player->probe, bytes))
		player->is_stopping = true;
}

static void refill(struct player *player, struct tape *tape)
{
	struct pollfd readable = { .fd = tape->input->fd, .events = POLLIN };

	if (!probe_wait(player->probe, PROBE_FOREVER, &readable, 1)) {
		player->is_stopping = true;
		return;
	}

	const ssize_t size = read(readable.fd, tape->bytes, sizeof(tape->bytes));

	if (size < 0 && errno != EINTR && errno != EAGAIN)
		fail(player, tape, strerror(errno));
	tape->unread = (struct text){ tape->bytes, (size_t)MAX(size, 0) };
	tape->has_ended = !size;
	if (!tape->has_begun && text_starts(tape->unread, "\x1f\x8b"))
		fail(player, tape, "it is compressed; pipe it through zcat");
	tape->has_begun |= size > 0;
}

static bool find_line(struct player *player, struct tape *tape, struct text *line)
{
	while (!tape->has_ended && !player->is_stopping) {
		tape->raw = tape->unread;
		if (lines_next(&tape->input->lines, &tape->unread, line)) {
			tape->raw.length -= tape->unread.length;
			return true;
		}
		pass_on(player, tape->raw);
		refill(player, tape);
	}
	tape->raw.length = 0;
	return lines_finish(&tape->input->lines, line);
}

static void advance(struct player *player, struct tape *tape)
{
	struct text line;

	tape->has_next = find_line(player, tape, &line);
	if (!tape->has_next) {
		if (tape->n_lines && !tape->has_stamp && !player->is_stopping)
			fail(player, tape, "no line has a timestamp that --replay knows");
		return;
	}
	tape->n_lines++;
	record_read(&tape->next, line, &tape->input->reader);
	/* A date in the middle of a trace is the program's data. */
	if ((tape->next.is_event || tape->input->reader.stack.place < STACK_FRAMES) &&
	    stamp_find(&tape->stamp, tape->next.time, &player->calendar))
		tape->has_stamp = true;
}

static void play(struct player *player, int64_t span_ns)
{
	if (!player->is_stopping && !moment_play(player->moment, player->probe, span_ns))
		player->is_stopping = true;
}

static int64_t playing_ns(struct player *player, int64_t log_us)
{
	const double seconds = (double)log_us / 1e6 / player->job->speed;

	return (int64_t)(fmin(seconds, player->job->gap_max_s) * 1e9 + 0.5);
}

static void move_to(struct player *player, struct stamp stamp)
{
	struct moment *moment = player->moment;
	const int64_t ahead_us = stamp.us - player->stamp_us;

	if (player->has_stamp && ahead_us <= 0 && ahead_us > -DISORDER_MAX_US)
		return;

	const int64_t gap_ns = !player->has_stamp ? 0
	                       : ahead_us > 0     ? playing_ns(player, ahead_us)
	                                          : moment->span_ns;
	int64_t due_ns = player->has_stamp ? player->stamp_ns + gap_ns : clock_now_ns();

	if (!player->has_stamp)
		moment->start_ns = due_ns;
	play(player, CLAMP(due_ns - moment->start_ns, 0, moment->span_ns));
	if (!player->has_cut_gap && (double)gap_ns >= player->job->gap_max_s * 1e9) {
		report("silences are cut to %g s; --max-gap changes that", player->job->gap_max_s);
		player->has_cut_gap = true;
	}

	const int64_t now_ns = clock_now_ns();

	if (due_ns < now_ns - LATE_MAX_NS)
		due_ns = now_ns;
	if (due_ns > now_ns && !player->is_stopping && !probe_wait(player->probe, due_ns, NULL, 0))
		player->is_stopping = true;
	player->has_stamp = true;
	player->stamp_us = stamp.us;
	player->stamp_ns = moment->start_ns = due_ns;
	moment->span_ns = playing_ns(player, stamp.step_us);
}

static struct tape *earliest(struct tape *tapes, size_t n_tapes)
{
	struct tape *best = NULL;

	for (struct tape *tape = tapes; tape < tapes + n_tapes; tape++)
		if (tape->has_next && (!best || tape->stamp.us < best->stamp.us))
			best = tape;
	return best;
}

static void play_all(struct player *player, struct tape *tapes)
{
	const struct hearer hearer = { moment_add, player->moment };
	const size_t n_tapes = player->job->n_paths;

	for (size_t i = 0; i < n_tapes; i++)
		advance(player, &tapes[i]);
	for (struct tape *tape; !player->is_stopping && (tape = earliest(tapes, n_tapes));
	     advance(player, tape)) {
		if (tape->has_stamp)
			move_to(player, tape->stamp);
		if (moment_is_full(player->moment) && !player->has_stamp)
			fail(player, tape, "no line so far has a timestamp that --replay knows");
		if (moment_is_full(player->moment))
			play(player, player->moment->span_ns / 2);
		if (player->is_stopping)
			return;
		record_tell(&tape->next, &hearer);
		matches_tell(&player->job->matches, tape->next.line, &hearer);
		pass_on(player, tape->raw);
	}
	play(player, player->moment->span_ns);
}

int replay_run(struct probe *probe, const struct job *job)
{
	static struct moment moment;
	const time_t now = time(NULL);
	struct tm today = { 0 };

	localtime_r(&now, &today);

	struct player player = { .probe = probe,
		                 .job = job,
		                 .calendar = { today.tm_year + 1900, today.tm_gmtoff },
		                 .moment = &moment };
	struct tape *tapes = calloc(job->n_paths, sizeof(*tapes));

	if (!tapes)
		return report_failure("out of memory");
	for (size_t i = 0; i < job->n_paths && !player.status; i++) {
		tapes[i].name = job_name_of(job->paths[i]);
		tapes[i].input = input_open(job->paths[i]);
		if (!tapes[i].input)
			fail(&player, &tapes[i], strerror(errno));
	}
	if (!player.status) {
		probe_ready(probe);
		play_all(&player, tapes);
	}
	for (size_t i = 0; i < job->n_paths; i++)
		input_close(tapes[i].input);
	free(tapes);
	return player.status;
}
