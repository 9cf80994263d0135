#include "score/csv/csv.h"

#include "base/macros.h"
#include "score/csv/row.h"
#include "score/csv/text_input.h"
#include "wire/run_split.h"

#include <errno.h>
#include <stdlib.h>

enum { TITLE_LINES_MAX = 1000 };

/* A spreadsheet counts days from 1900, or from 1904. These are the years 2000 to 2064. */
enum { SERIAL_DAY_MIN = 35064, SERIAL_DAY_MAX = 60000 };

/* The comma is last, since it is also a decimal mark in files that use the others. */
static const char separators[] = { '\t', ';', '|', ',' };

struct csv {
	const char *name;
	size_t line; /* of the row at input->at */
	char separator;
	struct columns columns;
	struct csv_totals totals;
	enum time_base base;
	unsigned marks;
	size_t unclear_line[MARK_COMMA + 1]; /* by mark: the first time where it might separate thousands */
	struct row row;
	bool has_rest; /* row holds what is left of a long one */
	struct events piece;
	uint64_t random;
	struct text_input *input;
	struct cells cells;
};

static int fail_at(const struct csv *csv, size_t line, struct problem *problem)
{
	return problem_prefix(problem, -EINVAL, "%s:%zu: ", csv->name, line);
}

static int split(struct csv *csv, struct problem *problem)
{
	const int error = cells_split(&csv->cells, csv->input->at, csv->input->end, csv->separator);

	if (error == -E2BIG)
		return problem_set(problem, error, "the line is longer than 64 KiB%s",
		                   csv->cells.n_lines > 1 ? ", or a quote is not closed" : "");
	if (error)
		return problem_set(problem, error, "a quote is not closed at the end of its cell");
	return 0;
}

static void pass_row(struct csv *csv)
{
	csv->input->at = csv->cells.next;
	csv->line += csv->cells.n_lines;
}

static void pass_line(struct csv *csv)
{
	csv->input->at = cells_skip_line(csv->input->at, csv->input->end);
	csv->line++;
}

/* For a line that cannot be read. A broken row may start with # too: "#1", or a spreadsheet's "#DIV/0!". */
static bool is_comment(const struct csv *csv)
{
	const char *at = csv->input->at;

	if (*at != '#')
		return false;

	const bool is_row_switched_off = !csv->columns.index[COLUMN_TIME] && at[1] >= '0' && at[1] <= '9';

	return at[1] == ' ' || csv->cells.length <= COLUMN_QUALITY || is_row_switched_off;
}

/* Why the file has no start so far. A line of several cells may be a broken row, and so is no title
 * unless a header follows. */
struct rejection {
	size_t line;
	bool is_header;
	struct problem problem;
};

static void note_rejection(struct rejection *rejection, size_t line, bool is_header,
                           const struct problem *problem)
{
	if (!rejection->line || (is_header && !rejection->is_header))
		*rejection = (struct rejection){ line, is_header, *problem };
}

/* Returns 1 if the line is a header or a first row, 0 if it is neither, or -E2BIG. */
static int try_start(struct csv *csv, struct rejection *rejection, struct problem *problem)
{
	struct rejection own = { 0 };

	for (size_t i = 0; i < COUNT_OF(separators); i++) {
		struct row row;

		csv->separator = separators[i];

		int error = split(csv, problem);

		if (error == -E2BIG)
			return error;
		if (error)
			continue;
		error = columns_read_header(&csv->columns, &csv->cells, problem);
		if (!error || (error == -ENOENT && !row_read(&row, &csv->cells, &csv->columns, problem)))
			return 1;
		if (csv->cells.length > 1 && !is_comment(csv))
			note_rejection(&own, csv->line, error != -ENOENT, problem);
	}
	if (own.line)
		note_rejection(rejection, own.line, own.is_header, &own.problem);
	return 0;
}

static int fail_to_start(const struct csv *csv, const struct rejection *rejection, struct problem *problem)
{
	static const char wanted[] = "expected a header with the columns time, type and quality";

	if (!rejection->line)
		return problem_set(problem, -EINVAL, "%s: %s%s", csv->name,
		                   csv->line == 1 ? "it is empty; " : "", wanted);
	if (rejection->is_header)
		*problem = rejection->problem;
	else
		problem_set(problem, -EINVAL, "%s, or a row of them, but %s", wanted,
		            rejection->problem.text);
	return fail_at(csv, rejection->line, problem);
}

/* Passes over titles and the header. */
static int find_start(struct csv *csv, struct problem *problem)
{
	struct rejection rejection = { 0 };

	columns_init_unnamed(&csv->columns);
	while (csv->input->at < csv->input->end && csv->line <= TITLE_LINES_MAX) {
		const int found = try_start(csv, &rejection, problem);

		if (found < 0)
			return fail_at(csv, csv->line, problem);
		if (found && csv->columns.are_named) {
			pass_row(csv);
			return 0;
		}
		if (found)
			return rejection.line ? fail_to_start(csv, &rejection, problem) : 0;
		pass_line(csv);

		const int error = text_input_fill(csv->input);

		if (error)
			return text_input_explain(error, csv->name, problem);
	}
	return fail_to_start(csv, &rejection, problem);
}

int csv_open(struct csv **out, struct text_input *input, const char *name, struct problem *problem)
{
	struct csv *csv = calloc(1, sizeof(*csv));

	if (!csv)
		return problem_set(problem, -ENOMEM, "no memory to read %s", name);
	csv->name = name;
	csv->line = 1;
	csv->input = input;

	const int error = find_start(csv, problem);

	if (error)
		csv_close(csv);
	else
		*out = csv;
	return error;
}

void csv_close(struct csv *csv)
{
	free(csv);
}

/* Without a header, nothing else tells 1,fs.read,0,5 from a quality of 0 and a source named 5. */
static bool splits_at_decimal_comma(const struct csv *csv, const struct row *row)
{
	struct decimal number;

	return !csv->columns.are_named && csv->separator == ',' && !row->marks && !row->unclear_mark &&
	       decimal_parse(row->events.source, &number);
}

static int check_row(const struct csv *csv, const struct row *row, struct problem *problem)
{
	static const char *const bases[] = {
		[TIME_FROM_ZERO] = "seconds from the start",
		[TIME_EPOCH] = "an epoch time or a date with a zone",
		[TIME_LOCAL] = "a date without a zone",
	};

	if (csv->totals.earliest_line && row->base != csv->base)
		return problem_set(problem, -EINVAL, "this time is %s, but that of line %zu is %s",
		                   bases[row->base], csv->totals.earliest_line, bases[csv->base]);
	if (splits_at_decimal_comma(csv, row))
		return problem_set(
			problem, -EINVAL,
			"the fourth cell could be a source or the quality's decimals; add a header");
	return 0;
}

static void count_row(struct csv *csv, const struct row *row)
{
	struct csv_totals *totals = &csv->totals;
	const int64_t ns = row->events.start_ns;

	if (!totals->earliest_line || ns < totals->earliest_ns) {
		totals->earliest_ns = ns;
		totals->earliest_line = csv->line;
	}
	if (ns + row->span_ns >= totals->latest_ns) {
		totals->latest_ns = ns + row->span_ns;
		totals->latest_line = csv->line;
	}
	if (row->is_clamped && !totals->n_clamped++)
		totals->first_clamped_line = csv->line;
	if (row->has_unknown_unit && !totals->unknown_unit_line)
		totals->unknown_unit_line = csv->line;
	totals->is_local = row->base == TIME_LOCAL;
	totals->counts_from_first = row->base != TIME_FROM_ZERO;
	totals->may_be_serial_dates = csv->columns.time_unit == TIME_UNSTATED &&
	                              totals->earliest_ns >= SERIAL_DAY_MIN * NS_PER_S &&
	                              totals->latest_ns < SERIAL_DAY_MAX * NS_PER_S;
	csv->base = row->base;
	csv->marks |= row->marks;
	if (!csv->unclear_line[row->unclear_mark])
		csv->unclear_line[row->unclear_mark] = csv->line;
}

/* A time such as 1,234 has decimals if the file's other numbers, or failing them its separator, say so. */
static int check_marks(const struct csv *csv, struct problem *problem)
{
	const unsigned usual = csv->separator == ';' ? MARK_POINT | MARK_COMMA : MARK_POINT;
	const unsigned decimal = csv->marks ? csv->marks : usual;

	for (unsigned mark = MARK_POINT; mark <= MARK_COMMA; mark++) {
		if (!csv->unclear_line[mark] || decimal & mark)
			continue;
		problem_set(problem, -EINVAL,
		            "the %s in this time could mark decimals or thousands; write all numbers with "
		            "the same decimal mark, and no other",
		            mark == MARK_POINT ? "point" : "comma");
		return fail_at(csv, csv->unclear_line[mark], problem);
	}
	return 0;
}

/* Returns 1 for a row of events, 0 for one to pass over, or -EINVAL. */
static int read_row(struct csv *csv, struct row *row, struct problem *problem)
{
	struct problem ignored;

	if (!csv->cells.length)
		return 0;
	/* Files joined end to end repeat their header. */
	if (row_read(row, &csv->cells, &csv->columns, problem))
		return columns_read_header(&csv->columns, &csv->cells, &ignored) ? -EINVAL : 0;
	if (check_row(csv, row, problem))
		return -EINVAL;
	count_row(csv, row);
	return 1;
}

/* Returns 1 with csv->row filled, 0 at the end, or -errno. */
static int next_row(struct csv *csv, struct problem *problem)
{
	for (;;) {
		int result = text_input_fill(csv->input);

		if (result)
			return text_input_explain(result, csv->name, problem);
		if (csv->input->at == csv->input->end)
			return check_marks(csv, problem);
		result = split(csv, problem);
		if (!result)
			result = read_row(csv, &csv->row, problem);
		if (result == -EINVAL && is_comment(csv)) {
			pass_line(csv);
			continue;
		}
		if (result < 0)
			return fail_at(csv, csv->line, problem);
		pass_row(csv);
		if (result)
			return 1;
	}
}

int csv_next(struct csv *csv, const struct events **events, struct problem *problem)
{
	struct row *row = &csv->row;
	struct events *piece = &csv->piece;

	*events = piece;
	do {
		const int result = csv->has_rest ? 1 : next_row(csv, problem);

		if (result <= 0)
			return result;
		if (row->span_ns > RUN_SPLIT_PIECE_NS) {
			*piece = run_split_head(&row->events, RUN_SPLIT_PIECE_NS, row->span_ns, &csv->random);
			row->span_ns -= RUN_SPLIT_PIECE_NS;
		} else {
			*piece = row->events;
			piece->span_ns = (uint32_t)row->span_ns;
			row->events.count = 0;
		}
		csv->has_rest = row->events.count > 0;
	} while (!piece->count);
	return 1;
}

const struct csv_totals *csv_totals(const struct csv *csv)
{
	return &csv->totals;
}
