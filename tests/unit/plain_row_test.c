#include "unit.h"

#include "base/random.h"
#include "score/csv/plain_row.h"

enum { N_LINES = 200000, LINE_SIZE = 4096 };

static uint64_t seed = 8;
static struct cells cells;

static char any_of(const char *characters)
{
	return characters[random_below(&seed, (uint32_t)strlen(characters))];
}

static char *put_some(char *at, const char *characters, uint32_t fewest, uint32_t most)
{
	for (uint32_t n = fewest + random_below(&seed, most - fewest + 1); n; n--)
		*at++ = any_of(characters);
	return at;
}

static char *put_cell(char *at, enum column column)
{
	static const char digits[] = "00123456789";
	const bool is_long = !random_below(&seed, 8);

	switch (column) {
	case COLUMN_TIME:
	case COLUMN_QUALITY:
		at = column == COLUMN_TIME ? put_some(at, digits, 1, is_long ? 21 : 4)
		                           : put_some(at, "0001", 1, 1);
		if (!random_below(&seed, 8))
			return at;
		*at++ = any_of("......,");
		return put_some(at, digits, 0, is_long ? 21 : 9);
	case COLUMN_TYPE:
	case COLUMN_SOURCE:
	case N_COLUMNS:
		return put_some(at, "abcdefghijklmnopqrstuvwxyz0189./- \xc3\xa4\x8d\xac",
		                is_long ? WIRE_TEXT_MAX - 2 : 0, is_long ? WIRE_TEXT_MAX + 2 : 20);
	default:
		return is_long ? put_some(at, digits, 1, 2) : at;
	}
}

/* The columns that are needed and some others, in any order. */
static void choose_columns(struct columns *columns, enum column order[])
{
	static const enum time_unit units[] = { TIME_UNSTATED, TIME_S, TIME_MS, TIME_US, TIME_NS };

	*columns = (struct columns){ .time_unit = units[random_below(&seed, COUNT_OF(units))] };

	const bool is_in_order = random_below(&seed, 2);

	memset(columns->index, 0xff, sizeof(columns->index));
	for (enum column column = 0; column <= N_COLUMNS; column++) {
		if (column > COLUMN_QUALITY && random_below(&seed, 2))
			continue;

		const size_t place =
			is_in_order ? columns->width : random_below(&seed, (uint32_t)columns->width + 1);

		order[columns->width++] = order[place];
		order[place] = column;
	}
	for (size_t i = 0; i < columns->width; i++)
		if (order[i] != N_COLUMNS)
			columns->index[order[i]] = i;
}

/* Some have a cell too few or too many, or a stray byte. Returns the end. */
static char *put_line(char *line, const enum column order[], size_t width, char separator)
{
	static const char strays[] = "\"'\\ \t\r\n\v\f,;|.+-e%#/:0\x80\xff";
	const size_t n_cells = random_below(&seed, 8) ? width : width - 1 + random_below(&seed, 3);
	char *at = line;

	for (size_t i = 0; i < n_cells; i++) {
		at = put_cell(at, i < width ? order[i] : N_COLUMNS);
		*at++ = separator;
	}
	at[-1] = any_of("\n\r");
	if (!random_below(&seed, 3))
		line[random_below(&seed, (uint32_t)(at - line))] =
			strays[random_below(&seed, sizeof(strays))];
	*at = '\n';
	return at;
}

static void assert_same(const struct row *a, const struct row *b)
{
	assert_true(text_equal(a->events.type, b->events.type));
	assert_true(text_equal(a->events.source, b->events.source));
	assert_true(text_equal(a->events.note, b->events.note));
	assert_int_equal(a->events.start_ns, b->events.start_ns);
	assert_int_equal(a->events.count, b->events.count);
	assert_true(a->events.mean == b->events.mean && a->events.peak == b->events.peak);
	assert_int_equal(a->span_ns, b->span_ns);
	assert_int_equal(a->base, b->base);
	assert_int_equal(a->marks, b->marks);
	assert_int_equal(a->unclear_mark, b->unclear_mark);
	assert_int_equal(a->is_clamped, b->is_clamped);
}

static void whatever_it_reads_the_general_reader_reads_the_same(void **state)
{
	static char line[LINE_SIZE];
	static struct row plain, general;
	size_t n_plain = 0;

	(void)state;
	for (size_t i = 0; i < N_LINES; i++) {
		const char separator = any_of(",,,;|\t");
		enum column order[N_COLUMNS + 1] = { 0 };
		struct columns columns;
		struct plain_layout layout;
		struct problem problem;

		choose_columns(&columns, order);
		plain_layout_init(&layout, &columns, separator);

		const char *end = put_line(line, order, columns.width, separator);
		const char *line_end = plain_row_read(&plain, line, &layout);

		if (!line_end)
			continue;
		n_plain++;
		assert_int_equal(cells_split(&cells, line, end, separator), 0);
		assert_int_equal(row_read(&general, &cells, &columns, &problem), 0);
		assert_ptr_equal(cells_skip_line_end(line_end, end), cells.next);
		assert_int_equal(cells.n_lines, 1);
		assert_same(&plain, &general);
	}
	assert_in_range(n_plain, N_LINES / 8, N_LINES / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whatever_it_reads_the_general_reader_reads_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
