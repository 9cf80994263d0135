#include "score/csv/columns.h"

#include <ctype.h>
#include <errno.h>

static const char *const names[N_COLUMNS] = { "time", "type", "quality", "source", "count",
	                                      "span", "peak", "note",    "unit",   "detail" };

/* These serve only if no column has the proper name. */
static const struct {
	const char *name;
	enum column column;
} aliases[] = {
	{ "timestamp", COLUMN_TIME },
	{ "datetime", COLUMN_TIME },
	{ "event", COLUMN_TYPE },
	{ "eventtype", COLUMN_TYPE },
};

static const struct {
	const char *suffix;
	enum time_unit unit;
} units[] = {
	{ "", TIME_UNSTATED }, { "utc", TIME_UNSTATED }, { "s", TIME_S },   { "sec", TIME_S },
	{ "seconds", TIME_S }, { "ms", TIME_MS },        { "us", TIME_US }, { "ns", TIME_NS },
};

struct heading {
	enum column column;
	enum time_unit unit;
	int rank; /* 0 for a heading that means nothing here */
};

/* Leaves letters and digits, so that "Time (ms)" and "time_ms" are the same. */
static void simplify(struct text text, char *out, size_t size)
{
	size_t used = 0;

	for (size_t i = 0; i < text.length && used + 1 < size; i++) {
		const unsigned char byte = (unsigned char)text.bytes[i];

		if (byte == 0xb5 || byte == 0xbc) /* how the micro sign and mu end */
			out[used++] = 'u';
		else if (byte < 0x80 && isalnum(byte))
			out[used++] = (char)tolower(byte);
	}
	out[used] = '\0';
}

static bool matches(const char *word, const char *name, struct heading *heading)
{
	const size_t length = strlen(name);
	const size_t n_units = heading->column == COLUMN_TIME ? COUNT_OF(units) : 1;

	if (strncmp(word, name, length) != 0)
		return false;
	for (size_t i = 0; i < n_units; i++) {
		heading->unit = units[i].unit;
		if (!strcmp(word + length, units[i].suffix))
			return true;
	}
	return false;
}

static struct heading read_heading(struct text text)
{
	char word[32] = "";

	simplify(text, word, sizeof(word));
	for (enum column column = 0; column < N_COLUMNS; column++) {
		struct heading heading = { .column = column };

		if (matches(word, names[column], &heading)) {
			heading.rank = word[strlen(names[column])] ? 2 : 3;
			return heading;
		}
	}
	for (size_t i = 0; i < COUNT_OF(aliases); i++) {
		struct heading heading = { .column = aliases[i].column, .rank = 1 };

		if (matches(word, aliases[i].name, &heading))
			return heading;
	}
	return (struct heading){ .rank = 0 };
}

void columns_init_unnamed(struct columns *columns)
{
	*columns = (struct columns){ .width = N_COLUMNS, .time_unit = TIME_UNSTATED };
	for (size_t i = 0; i < N_COLUMNS; i++)
		columns->index[i] = i;
}

int columns_read_header(struct columns *columns, const struct cells *cells, struct problem *problem)
{
	struct columns found = { .width = cells->length, .are_named = true };
	int rank[N_COLUMNS] = { 0 };
	bool is_repeated[N_COLUMNS] = { false };

	memset(found.index, 0xff, sizeof(found.index));
	for (size_t i = 0; i < cells->length; i++) {
		const struct heading heading = read_heading(cells->cell[i]);

		if (!heading.rank || heading.rank < rank[heading.column])
			continue;
		is_repeated[heading.column] = heading.rank == rank[heading.column];
		rank[heading.column] = heading.rank;
		found.index[heading.column] = i;
		if (heading.column == COLUMN_TIME)
			found.time_unit = heading.unit;
	}
	if (!!rank[COLUMN_TIME] + !!rank[COLUMN_TYPE] + !!rank[COLUMN_QUALITY] < 2)
		return -ENOENT;
	for (enum column column = 0; column < N_COLUMNS; column++) {
		if (is_repeated[column])
			return problem_set(problem, -EINVAL, "two columns could be \"%s\"; rename one",
			                   names[column]);
		if (!rank[column] && column <= COLUMN_QUALITY)
			return problem_set(problem, -EINVAL, "the header has no \"%s\" column",
			                   names[column]);
	}
	*columns = found;
	return 0;
}
