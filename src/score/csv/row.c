#include "score/csv/row.h"

#include "base/clock.h"
#include "score/csv/cell_escape.h"
#include "score/csv/figure.h"

#include <errno.h>
#include <math.h>

enum { SHOWN_MAX = 60, SPAN_S_MAX = 86400 };

static int refuse(struct problem *problem, const char *column, struct text cell, const char *wanted)
{
	char shown[TEXT_ESCAPED_SIZE(SHOWN_MAX)];

	if (!cell.length)
		return problem_set(problem, -EINVAL, "the %s is missing", column);
	return problem_set(problem, -EINVAL, "the %s \"%s\" is not %s", column,
	                   text_escape(text_shorten(cell, SHOWN_MAX), shown, sizeof(shown)), wanted);
}

static unsigned mark_of(const struct decimal *number)
{
	if (!number->mark)
		return 0;
	return number->mark == '.' ? MARK_POINT : MARK_COMMA;
}

static int read_time(struct row *row, struct text cell, enum time_unit unit, struct problem *problem)
{
	struct decimal number;
	struct timestamp time;

	if (decimal_parse(cell, &number)) {
		if (!timestamp_of_number(&number, unit, &time))
			return refuse(problem, "time", cell,
			              "seconds from 0, or an epoch time in s, ms, us or ns");
		*(number.may_be_grouped ? &row->unclear_mark : &row->marks) |= mark_of(&number);
	} else if (!timestamp_of_date(cell, &time)) {
		return refuse(problem, "time", cell,
		              "seconds, such as 1234.5, or a date, such as 2024-05-31T14:00:00.5Z");
	}
	row->events.start_ns = time.ns;
	row->base = time.base;
	return 0;
}

/* Such as 325ms. It gives the row its unit. */
static int read_figure(struct row *row, const char *column, struct text cell, struct decimal *number,
                       double *quality, struct problem *problem)
{
	enum unit unit;

	if (!figure_parse(cell, number, quality, &unit))
		return refuse(problem, column, cell,
		              "a number from 0 to 1, or a figure such as 325ms or 4KiB");
	if (unit && number->may_be_grouped && number->mark == ',')
		return refuse(problem, column, cell,
		              "clear, since its comma could mark decimals or thousands");
	if (unit && row->events.unit && unit != row->events.unit)
		return problem_set(problem, -EINVAL, "the %s is a %s, but the row's unit is %s", column,
		                   figure_unit_name(unit), figure_unit_name(row->events.unit));
	row->events.unit = unit ? unit : row->events.unit;
	return 0;
}

static int read_quality(struct row *row, const char *column, struct text cell, float *quality,
                        struct problem *problem)
{
	struct decimal number;
	double value;

	if (decimal_parse(cell, &number))
		value = decimal_value(&number);
	else if (read_figure(row, column, cell, &number, &value, problem))
		return -EINVAL;
	*quality = (float)CLAMP(value, 0, 1);
	row->is_clamped |= value < 0 || value > 1;
	row->marks |= mark_of(&number);
	return 0;
}

/* Saturates, as counters do. */
static int read_count(struct text cell, uint64_t *count, struct problem *problem)
{
	struct decimal number;

	if (!decimal_parse(cell, &number) || number.is_negative || number.may_be_grouped ||
	    decimal_value(&number) != floor(decimal_value(&number)))
		return refuse(problem, "count", cell, "a whole number in plain digits");
	if (!decimal_round(&number, 0, count))
		*count = UINT64_MAX;
	return 0;
}

static int read_span(struct row *row, struct text cell, struct problem *problem)
{
	struct decimal number;

	if (!decimal_parse(cell, &number) || number.is_negative ||
	    !decimal_scale(&number, TIME_S, &row->span_ns) || row->span_ns > SPAN_S_MAX * NS_PER_S ||
	    row->span_ns > INT64_MAX - row->events.start_ns)
		return refuse(problem, "span", cell, "a number of seconds from 0 to 86400");
	return 0;
}

static int read_run(struct row *row, const struct cells *cells, const size_t *index, struct problem *problem)
{
	const struct text count = cells_at(cells, index[COLUMN_COUNT]);
	const struct text span = cells_at(cells, index[COLUMN_SPAN]);
	const struct text peak = cells_at(cells, index[COLUMN_PEAK]);
	struct events *events = &row->events;

	events->count = 1;
	row->span_ns = 0;
	events->peak = events->mean;
	events->note = cell_unescape(cells_at(cells, index[COLUMN_NOTE]), row->unescaped[2]);
	if (events->note.length > WIRE_TEXT_MAX)
		events->note = text_shorten(events->note, WIRE_TEXT_MAX);
	events->detail = cell_unescape(cells_at(cells, index[COLUMN_DETAIL]), row->unescaped[3]);
	if (events->detail.length > DETAIL_MAX)
		events->detail = text_shorten(events->detail, DETAIL_MAX);
	if ((count.length && read_count(count, &events->count, problem)) ||
	    (span.length && read_span(row, span, problem)) ||
	    (peak.length && read_quality(row, "peak", peak, &events->peak, problem)))
		return -EINVAL;
	return 0;
}

static int check_names(const struct events *events, struct problem *problem)
{
	if (!events->type.length)
		return refuse(problem, "type", events->type, "");
	if (MAX(events->type.length, events->source.length) > WIRE_TEXT_MAX)
		return problem_set(problem, -EINVAL, "the %s is longer than %d bytes",
		                   events->type.length > WIRE_TEXT_MAX ? "type" : "source", WIRE_TEXT_MAX);
	return 0;
}

int row_read(struct row *row, const struct cells *cells, const struct columns *columns,
             struct problem *problem)
{
	const size_t *index = columns->index;

	row->marks = row->unclear_mark = 0;
	row->is_clamped = false;
	row->has_unknown_unit = !figure_parse_unit(cells_at(cells, index[COLUMN_UNIT]), &row->events.unit);
	row->events.type = cell_unescape(cells_at(cells, index[COLUMN_TYPE]), row->unescaped[0]);
	row->events.source = cell_unescape(cells_at(cells, index[COLUMN_SOURCE]), row->unescaped[1]);
	if (cells->length > columns->width)
		return problem_set(
			problem, -EINVAL,
			"%zu cells, but only %zu columns; put quotes around a cell that holds the separator",
			cells->length, columns->width);
	if (read_time(row, cells_at(cells, index[COLUMN_TIME]), columns->time_unit, problem) ||
	    check_names(&row->events, problem) ||
	    read_quality(row, "quality", cells_at(cells, index[COLUMN_QUALITY]), &row->events.mean, problem))
		return -EINVAL;
	return read_run(row, cells, index, problem);
}
