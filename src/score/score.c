#include "score/score.h"

#include "base/clock.h"
#include "base/progress.h"
#include "score/csv/csv.h"
#include "score/recording/recording_file.h"
#include "score/sorter.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EVENTS_BETWEEN_PROGRESS = 65536 };

struct score {
	struct sorter *sorter;
	int64_t zero_ns;
	struct score_outline outline;
	struct mix_spool mixes;
	size_t n_added;
};

static void show_progress(int fd)
{
	struct stat status;

	if (!fstat(fd, &status) && status.st_size)
		progress_show("reading", (double)lseek(fd, 0, SEEK_CUR) / (double)status.st_size);
}

static inline int add(struct score *score, int fd, const struct events *events, struct problem *problem)
{
	if (++score->n_added % EVENTS_BETWEEN_PROGRESS == 0)
		show_progress(fd);
	return sorter_add(score->sorter, events, problem);
}

static void outline_csv(struct score *score, const struct csv_totals *totals, const char *name)
{
	struct score_outline *outline = &score->outline;

	score->zero_ns = totals->counts_from_first ? totals->earliest_ns : 0;
	outline->has_events = totals->earliest_line > 0;
	outline->last_ns = totals->latest_ns - score->zero_ns;
	snprintf(outline->bounds, sizeof(outline->bounds),
	         "the earliest time is on line %zu, the latest on line %zu", totals->earliest_line,
	         totals->latest_line);
	if (totals->n_clamped)
		problem_set(&outline->warning, 0,
		            "%s:%zu: a quality outside 0 to 1 is taken as 0 or 1 (%zu %s)", name,
		            totals->first_clamped_line, totals->n_clamped,
		            totals->n_clamped == 1 ? "row" : "rows");
}

static int read_csv(struct score *score, int fd, const char *name, struct problem *problem)
{
	struct csv *csv;
	const struct events *events;
	int result = csv_open(&csv, fd, name, problem);

	if (result)
		return result;
	while ((result = csv_next(csv, &events, problem)) > 0) {
		result = add(score, fd, events, problem);
		if (result)
			break;
	}
	outline_csv(score, csv_totals(csv), name);
	csv_close(csv);
	return result;
}

static void add_gap(struct score_outline *outline, struct gap gap)
{
	struct gap *last = outline->n_gaps ? &outline->gap[outline->n_gaps - 1] : NULL;

	if (last && (gap.from_ns <= last->to_ns || outline->n_gaps == SCORE_GAPS_MAX))
		last->to_ns = MAX(last->to_ns, gap.to_ns);
	else
		outline->gap[outline->n_gaps++] = gap;
}

static int read_recording(struct score *score, int fd, const char *name, struct problem *problem)
{
	struct score_outline *outline = &score->outline;
	struct recording_reader *reader;
	struct events events;
	int result = recording_open(&reader, fd, name, problem);

	if (result)
		return result;
	while (!result && (result = recording_next(reader, &events, problem)) > 0) {
		if (result == RECORDING_MIX) {
			result = mix_spool_add(&score->mixes, events.start_ns, events.note, problem);
			continue;
		}
		if (result == RECORDING_GAP) {
			add_gap(outline,
			        (struct gap){ events.start_ns, events.start_ns + (int64_t)events.count });
			result = 0;
			continue;
		}
		outline->has_events = true;
		outline->last_ns = MAX(outline->last_ns, events.start_ns + events.span_ns);
		result = add(score, fd, &events, problem);
	}
	snprintf(outline->bounds, sizeof(outline->bounds), "it ends at %.0f s",
	         (double)outline->last_ns / NS_PER_S);
	recording_warn(reader, &outline->warning);
	recording_close(reader);
	return result ? result : mix_spool_rewind(&score->mixes, problem);
}

static int read_all(struct score *score, int fd, const char *name, struct problem *problem)
{
	const int error = (recording_is_next(fd) ? read_recording : read_csv)(score, fd, name, problem);

	progress_clear();
	return error ? error : sorter_finish(score->sorter, problem);
}

int score_open(struct score **out, int fd, const char *name, struct problem *problem)
{
	struct score *score = calloc(1, sizeof(*score));

	if (score)
		score->sorter = sorter_new(SORTER_SIZE);

	const int error = score && score->sorter
	                          ? read_all(score, fd, name, problem)
	                          : problem_set(problem, -ENOMEM, "no memory to read %s", name);

	if (error)
		score_close(score);
	else
		*out = score;
	return error;
}

void score_close(struct score *score)
{
	if (!score)
		return;
	sorter_free(score->sorter);
	mix_spool_close(&score->mixes);
	free(score);
}

const struct score_outline *score_outline(const struct score *score)
{
	return &score->outline;
}

int score_next(struct score *score, struct events *events, struct problem *problem)
{
	const int result = sorter_next(score->sorter, events, problem);

	if (result > 0)
		events->start_ns -= score->zero_ns;
	return result;
}

int score_rewind(struct score *score, struct problem *problem)
{
	return sorter_rewind(score->sorter, problem);
}

struct mix_spool *score_mixes(struct score *score)
{
	return &score->mixes;
}
