#include "score/score.h"

#include "base/clock.h"
#include "base/progress.h"
#include "score/csv/csv.h"
#include "score/name_table.h"
#include "score/otlp_file.h"
#include "score/recording/recording_file.h"
#include "score/sorter.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EVENTS_BETWEEN_PROGRESS = 65536, GOODBYES_SORTER_SIZE = 1 << 20 };

/* A server that marked no edits wrote each mix up to 50 ms after it took effect. This is the middle. */
#define UNMARKED_LAG_NS (25 * NS_PER_MS)

/* What the records so far say about the next mix. */
struct edits {
	uint32_t number;
	bool are_marked, is_pending;
	int64_t ns;        /* of the last edit */
	int64_t events_ns; /* the latest start of any events */
};

struct score {
	struct sorter *sorter;
	struct sorter *goodbyes;    /* NULL without any */
	struct stack_spool *stacks; /* likewise */
	int64_t zero_ns;
	struct score_outline outline;
	struct mix_spool mixes;
	size_t n_added;
	struct name_table names;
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
	outline->has_time_of_day = totals->counts_from_first;
	outline->time_of_day_ns = totals->is_local ? time_of_day_from_local(score->zero_ns) : score->zero_ns;
	outline->clock.n_steps = outline->has_time_of_day;
	outline->clock.step[0].offset_ns = outline->time_of_day_ns;
	outline->has_events = totals->earliest_line > 0;
	outline->first_ns = totals->earliest_ns - score->zero_ns;
	outline->last_ns = totals->latest_ns - score->zero_ns;
	snprintf(outline->bounds, sizeof(outline->bounds),
	         "the earliest time is on line %zu, the latest on line %zu", totals->earliest_line,
	         totals->latest_line);
	if (totals->n_clamped)
		problem_set(&outline->warning, 0,
		            "%s:%zu: a quality outside 0 to 1 is taken as 0 or 1 (%zu %s)", name,
		            totals->first_clamped_line, totals->n_clamped,
		            totals->n_clamped == 1 ? "row" : "rows");
	if (totals->unknown_unit_line)
		problem_prefix(&outline->warning, 0,
		               "%s:%zu: a unit other than duration, size or share is ignored%s", name,
		               totals->unknown_unit_line, *outline->warning.text ? "; " : "");
	if (totals->may_be_serial_dates)
		problem_prefix(
			&outline->warning, 0,
			"%s:%zu: the time %.10g is read as seconds, but looks like a spreadsheet's serial "
			"date; format the column as yyyy-mm-dd hh:mm:ss.000, or head it time_s if it is "
			"seconds%s",
			name, totals->earliest_line, (double)totals->earliest_ns / NS_PER_S,
			*outline->warning.text ? "; " : "");
}

static int read_csv(struct score *score, struct text_input *input, const char *name, struct problem *problem)
{
	struct csv *csv;
	const struct events *events;
	int result = csv_open(&csv, input, name, problem);

	if (result)
		return result;
	while ((result = csv_next(csv, &events, problem)) > 0) {
		result = add(score, input->fd, events, problem);
		if (result)
			break;
	}
	outline_csv(score, csv_totals(csv), name);
	csv_close(csv);
	return result;
}

struct otlp_reading {
	struct score *score;
	int fd;
};

static int add_from_otlp(void *context, const struct events *events, struct problem *problem)
{
	const struct otlp_reading *reading = context;

	return add(reading->score, reading->fd, events, problem);
}

static int read_otlp(struct score *score, struct text_input *input, const char *name, struct problem *problem)
{
	struct otlp_reading reading = { score, input->fd };
	struct otlp_totals totals;
	const int error = otlp_file_read(input, name, add_from_otlp, &reading, &totals, problem);

	/* Its times are those of a CSV file with epoch times. */
	outline_csv(score,
	            &(struct csv_totals){ .counts_from_first = true,
	                                  .earliest_ns = totals.earliest_ns,
	                                  .latest_ns = totals.latest_ns,
	                                  .earliest_line = totals.earliest_line,
	                                  .latest_line = totals.latest_line },
	            name);
	if (totals.n_timeless)
		problem_set(&score->outline.warning, 0,
		            "%s:%zu: a span or log record without a time is left out (%zu in all)", name,
		            totals.first_timeless_line, totals.n_timeless);
	return error;
}

static int read_text(struct score *score, int fd, const char *name, struct problem *problem)
{
	struct text_input *input = calloc(1, sizeof(*input));

	if (!input)
		return problem_set(problem, -ENOMEM, "no memory to read %s", name);

	int error = text_input_init(input, fd);

	error = error ? text_input_explain(error, name, problem)
	              : (otlp_file_is_next(input) ? read_otlp : read_csv)(score, input, name, problem);
	free(input);
	return error;
}

static void add_gap(struct score_outline *outline, struct gap gap)
{
	struct gap *last = outline->n_gaps ? &outline->gap[outline->n_gaps - 1] : NULL;

	if (last && (gap.from_ns <= last->to_ns || outline->n_gaps == SCORE_GAPS_MAX))
		last->to_ns = MAX(last->to_ns, gap.to_ns);
	else
		outline->gap[outline->n_gaps++] = gap;
}

static void note_edit(struct edits *edits, struct score_outline *outline, const struct events *record)
{
	const struct text home = text_shorten(record->note, WIRE_TEXT_MAX);

	edits->number++;
	edits->are_marked = edits->is_pending = true;
	edits->ns = record->start_ns;
	if (home.length)
		outline->home[text_copy(outline->home, home).length] = '\0';
}

static struct mix_start start_of_mix(struct edits *edits, int64_t written_ns)
{
	const int64_t ns = edits->is_pending ? edits->ns : written_ns;

	edits->number += !edits->is_pending;
	edits->is_pending = false;
	if (edits->are_marked)
		return (struct mix_start){ ns, edits->number, INT64_MAX };
	return (struct mix_start){ MAX(ns - UNMARKED_LAG_NS, 0), edits->number,
		                   MAX(ns, edits->events_ns) - UNMARKED_LAG_NS };
}

static int add_goodbye(struct score *score, const struct events *record, struct problem *problem)
{
	const struct events goodbye = { .source = record->source, .start_ns = record->start_ns, .count = 1 };

	if (!score->goodbyes)
		score->goodbyes = sorter_new(GOODBYES_SORTER_SIZE);
	return score->goodbyes ? sorter_add(score->goodbyes, &goodbye, problem)
	                       : problem_set(problem, -ENOMEM, "out of memory");
}

static int add_stacks(struct score *score, const struct events *record, struct problem *problem)
{
	const int error = score->stacks ? 0 : stack_spool_open(&score->stacks, problem);

	return error ? error
	             : stack_spool_add(score->stacks, record->start_ns, record->source, record->note,
	                               &score->outline.stacks, problem);
}

static int take_other(struct score *score, struct edits *edits, int item, const struct events *record,
                      struct problem *problem)
{
	struct score_outline *outline = &score->outline;

	if (item == RECORDING_MIX)
		return mix_spool_add(&score->mixes, start_of_mix(edits, record->start_ns), record->note,
		                     problem);
	if (item == RECORDING_GOODBYE)
		return add_goodbye(score, record, problem);
	if (item == RECORDING_STACKS)
		return add_stacks(score, record, problem);
	if (item == RECORDING_EDIT)
		note_edit(edits, outline, record);
	else if (item == RECORDING_GAP)
		add_gap(outline, (struct gap){ record->start_ns, record->start_ns + (int64_t)record->count });
	else if (item == RECORDING_CLOCK)
		wall_clock_note(&outline->clock, record->start_ns, (int64_t)record->count);
	return 0;
}

static int read_recording(struct score *score, int fd, const char *name, struct problem *problem)
{
	struct score_outline *outline = &score->outline;
	struct recording_reader *reader;
	struct edits edits = { 0 };
	struct events events = { 0 };
	int result = recording_open(&reader, fd, name, problem);

	if (result)
		return result;
	while (!result && (result = recording_next(reader, &events, problem)) > 0) {
		if (result != RECORDING_EVENTS) {
			result = take_other(score, &edits, result, &events, problem);
			continue;
		}
		events.edit = edits.number;
		edits.events_ns = MAX(edits.events_ns, events.start_ns);
		outline->first_ns =
			outline->has_events ? MIN(outline->first_ns, events.start_ns) : events.start_ns;
		outline->has_events = true;
		outline->last_ns = MAX(outline->last_ns, events.start_ns + events.span_ns);
		name_table_shorten(&score->names, recording_name_serial(reader), &events);
		result = add(score, fd, &events, problem);
	}
	outline->has_time_of_day = outline->clock.n_steps > 0;
	outline->time_of_day_ns = wall_clock_at(&outline->clock, 0);
	snprintf(outline->bounds, sizeof(outline->bounds), "it ends at %.0f s",
	         (double)outline->last_ns / NS_PER_S);
	recording_warn(reader, &outline->warning);
	recording_close(reader);
	if (!result && score->goodbyes)
		result = sorter_finish(score->goodbyes, problem);
	if (!result && score->stacks)
		result = stack_spool_finish(score->stacks, problem);
	return result ? result : mix_spool_rewind(&score->mixes, problem);
}

static int read_all(struct score *score, int fd, const char *name, struct problem *problem)
{
	const int error = (recording_is_next(fd) ? read_recording : read_text)(score, fd, name, problem);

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
	sorter_free(score->goodbyes);
	stack_spool_close(score->stacks);
	name_table_release(&score->names);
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

	if (result <= 0)
		return result;
	events->start_ns -= score->zero_ns;
	if (events->name_number)
		name_table_restore(&score->names, events);
	return result;
}

int score_next_goodbye(struct score *score, struct events *goodbye, struct problem *problem)
{
	return score->goodbyes ? sorter_next(score->goodbyes, goodbye, problem) : 0;
}

int score_rewind(struct score *score, struct problem *problem)
{
	const int error = score->goodbyes ? sorter_rewind(score->goodbyes, problem) : 0;

	return error ? error : sorter_rewind(score->sorter, problem);
}

int score_next_stack(struct score *score, struct stack_sample *sample, struct problem *problem)
{
	return score->stacks ? stack_spool_next(score->stacks, sample, problem) : 0;
}

int score_rewind_stacks(struct score *score, struct problem *problem)
{
	return score->stacks ? stack_spool_rewind(score->stacks, problem) : 0;
}

struct mix_spool *score_mixes(struct score *score)
{
	return &score->mixes;
}
