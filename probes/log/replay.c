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

struct cursor {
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

static void fail(struct player *player, const struct cursor *cursor, const char *cause)
{
	player->status = report_failure("%s: %s", cursor->name, cause);
	player->is_stopping = true;
}

static void pass_on(struct player *player, struct text bytes)
{
	if (player->job->tees && !player->is_stopping && !tee_write(player->probe, bytes))
		player->is_stopping = true;
}

static void refill(struct player *player, struct cursor *cursor)
{
	struct pollfd readable = { .fd = cursor->input->fd, .events = POLLIN };

	if (!probe_wait(player->probe, PROBE_FOREVER, &readable, 1)) {
		player->is_stopping = true;
		return;
	}

	const ssize_t size = read(readable.fd, cursor->bytes, sizeof(cursor->bytes));

	if (size < 0 && errno != EINTR && errno != EAGAIN)
		fail(player, cursor, strerror(errno));
	cursor->unread = (struct text){ cursor->bytes, (size_t)MAX(size, 0) };
	cursor->has_ended = !size;
	if (!cursor->has_begun && text_starts(cursor->unread, "\x1f\x8b"))
		fail(player, cursor, "it is compressed; pipe it through zcat");
	cursor->has_begun |= size > 0;
}

static bool find_line(struct player *player, struct cursor *cursor, struct text *line)
{
	while (!cursor->has_ended && !player->is_stopping) {
		cursor->raw = cursor->unread;
		if (lines_next(&cursor->input->lines, &cursor->unread, line)) {
			cursor->raw.length -= cursor->unread.length;
			return true;
		}
		pass_on(player, cursor->raw);
		refill(player, cursor);
	}
	cursor->raw.length = 0;
	return lines_finish(&cursor->input->lines, line);
}

static void advance(struct player *player, struct cursor *cursor)
{
	struct text line;

	cursor->has_next = find_line(player, cursor, &line);
	if (!cursor->has_next) {
		if (cursor->n_lines && !cursor->has_stamp && !player->is_stopping)
			fail(player, cursor, "no line has a timestamp that --replay knows");
		return;
	}
	cursor->n_lines++;
	record_read(&cursor->next, line, &cursor->input->reader, &player->job->durations);
	job_check_duration(&cursor->next, cursor->input->path);
	/* A date in the middle of a trace is the program's data. */
	if ((cursor->next.is_event || cursor->input->reader.stack.place < STACK_CALLS) &&
	    stamp_find(&cursor->stamp, cursor->next.time, &player->calendar))
		cursor->has_stamp = true;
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

static struct cursor *earliest(struct cursor *cursors, size_t n_cursors)
{
	struct cursor *best = NULL;

	for (struct cursor *cursor = cursors; cursor < cursors + n_cursors; cursor++)
		if (cursor->has_next && (!best || cursor->stamp.us < best->stamp.us))
			best = cursor;
	return best;
}

static void play_all(struct player *player, struct cursor *cursors)
{
	const struct event_sink event_sink = { moment_add, player->moment };
	const size_t n_cursors = player->job->n_paths;

	for (size_t i = 0; i < n_cursors; i++)
		advance(player, &cursors[i]);
	for (struct cursor *cursor; !player->is_stopping && (cursor = earliest(cursors, n_cursors));
	     advance(player, cursor)) {
		if (cursor->has_stamp)
			move_to(player, cursor->stamp);
		if (moment_is_full(player->moment) && !player->has_stamp)
			fail(player, cursor, "no line so far has a timestamp that --replay knows");
		if (moment_is_full(player->moment))
			play(player, player->moment->span_ns / 2);
		if (player->is_stopping)
			return;
		record_tell(&cursor->next, &event_sink);
		matches_tell(&player->job->matches, cursor->next.line, &player->job->durations, &event_sink);
		pass_on(player, cursor->raw);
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
	struct cursor *cursors = calloc(job->n_paths, sizeof(*cursors));

	if (!cursors)
		return report_failure("out of memory");
	for (size_t i = 0; i < job->n_paths && !player.status; i++) {
		cursors[i].name = job_name_of(job->paths[i]);
		cursors[i].input = input_open(job->paths[i]);
		if (!cursors[i].input)
			fail(&player, &cursors[i], strerror(errno));
	}
	if (!player.status) {
		probe_ready(probe);
		play_all(&player, cursors);
	}
	for (size_t i = 0; i < job->n_paths; i++)
		input_close(cursors[i].input);
	free(cursors);
	return player.status;
}
