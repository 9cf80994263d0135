#include "score/csv/plain_row.h"

#include "base/macros.h"

#include <endian.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

struct plain_number {
	uint64_t digits;
	size_t n_decimals;
	unsigned mark; /* MARK_POINT, MARK_COMMA or 0 */
	bool may_be_grouped;
};

void plain_layout_init(struct plain_layout *layout, const struct columns *columns, char separator)
{
	*layout = (struct plain_layout){
		.width = MIN(columns->width, PLAIN_ROW_WIDTH_MAX),
		.time_unit = columns->time_unit,
		.separator = separator,
	};
	memset(layout->column, N_COLUMNS, sizeof(layout->column));
	for (enum column column = 0; column < N_COLUMNS; column++) {
		if (columns->index[column] < layout->width)
			layout->column[columns->index[column]] = (uint8_t)column;
		if (column <= COLUMN_QUALITY)
			layout->width_min = MAX(layout->width_min, columns->index[column] + 1);
	}
	layout->is_usual = separator == ',';
	for (size_t i = 0; i <= COLUMN_SOURCE && i < layout->width; i++)
		layout->is_usual &= layout->column[i] == i;
}

/* Eight bytes, the first lowest. */
static inline uint64_t word_at(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}

/* Both kinds of name_end() stop at the separator or at a control character up to CR. */
#ifdef __SSE2__

static ALWAYS_INLINE const char *name_end(const char *at, char separator)
{
	for (;; at += sizeof(__m128i)) {
		__m128i bytes;

		memcpy(&bytes, at, sizeof(bytes));

		const __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8('\r')), bytes);
		const __m128i separators = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(separator));
		const unsigned marks = (unsigned)_mm_movemask_epi8(_mm_or_si128(controls, separators));

		if (marks)
			return at + (unsigned)__builtin_ctz(marks);
	}
}

#else

/* Sets the top bit of the first byte that is under limit, and of none before it. */
static inline uint64_t mark_under(uint64_t word, uint8_t limit)
{
	return (word - EACH_BYTE(limit)) & ~word & EACH_BYTE(0x80);
}

static ALWAYS_INLINE const char *name_end(const char *at, char separator)
{
	uint64_t marks;

	while (!(marks = mark_under(word_at(at), '\r' + 1) |
	                 mark_under(word_at(at) ^ EACH_BYTE(separator), 1)))
		at += sizeof(marks);
	return at + (unsigned)__builtin_ctzll(marks) / 8;
}

#endif

/* Quotes, apostrophes and spaces come early in ASCII. */
static ALWAYS_INLINE const char *take_name(const char *at, char separator, struct text *name)
{
	const char *end = name_end(at, separator);
	const size_t length = (size_t)(end - at);

	name->bytes = at;
	name->length = length;
	return !length || ((uint8_t)*at > '\'' && (uint8_t)end[-1] > ' ' && length <= WIRE_TEXT_MAX) ? end
	                                                                                             : NULL;
}

/* Adds to *number, which may wrap. Joins neighbours into pairs, fours and an eight, with no branch for each.
 */
static ALWAYS_INLINE const char *take_digits(const char *at, uint64_t *number)
{
	for (;; at += sizeof(uint64_t)) {
		uint64_t word = word_at(at) ^ EACH_BYTE('0');
		const uint64_t marks = ((word + EACH_BYTE(0x80 - 10)) | word) & EACH_BYTE(0x80);
		const unsigned n_digits = marks ? (unsigned)__builtin_ctzll(marks) / 8 : 8;

		if (!n_digits)
			return at;
		word <<= 64 - 8 * n_digits;
		word = (word * (1 + (10 << 8)) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
		word = (word * (1 + (100 << 16)) >> 16) & UINT64_C(0x0000ffff0000ffff);
		*number = *number * decimal_powers[n_digits] + (word * (1 + (UINT64_C(10000) << 32)) >> 32);
		if (marks)
			return at + n_digits;
	}
}

static ALWAYS_INLINE const char *take_number(const char *start, char separator, struct plain_number *number)
{
	const char *at = start;
	uint64_t whole = 0;

	for (uint64_t digit; (digit = (uint8_t)*at - (uint64_t)'0') < 10; at++)
		whole = whole * 10 + digit;

	const size_t n_whole = (size_t)(at - start);

	*number = (struct plain_number){ .digits = whole };
	if (*at == '.' || (*at == ',' && separator != ',')) {
		const char *fraction = at + 1;

		number->mark = *at == '.' ? MARK_POINT : MARK_COMMA;
		at = take_digits(fraction, &number->digits);
		number->n_decimals = (size_t)(at - fraction);
		number->may_be_grouped = number->n_decimals == 3 && whole && n_whole <= 3;
	}
	return n_whole && n_whole + number->n_decimals <= DECIMAL_DIGITS_MAX ? at : NULL;
}

/* For those that need rounding, or whose size gives their unit away. */
static OUT_OF_LINE bool scale_time(uint64_t digits, size_t n_decimals, enum time_unit unit, struct row *row)
{
	struct timestamp time;

	if (!timestamp_of_number(&(struct decimal){ .digits = digits, .exponent = -(int)n_decimals }, unit,
	                         &time))
		return false;
	row->events.start_ns = time.ns;
	row->base = time.base;
	return true;
}

static ALWAYS_INLINE const char *take_time(struct row *row, const char *at, char separator,
                                           enum time_unit unit)
{
	const size_t power = (size_t)(unit == TIME_UNSTATED ? TIME_S : unit);
	struct plain_number number;
	int64_t ns;

	at = take_number(at, separator, &number);
	if (!at)
		return NULL;
	if (number.may_be_grouped)
		row->unclear_mark = number.mark;
	else
		row->marks |= number.mark;
	if (number.n_decimals > power ||
	    __builtin_mul_overflow(number.digits, decimal_powers[power - number.n_decimals], &ns))
		return scale_time(number.digits, number.n_decimals, unit, row) ? at : NULL;
	row->events.start_ns = ns;
	row->base = timestamp_base_of(ns);
	return at;
}

static ALWAYS_INLINE const char *take_quality(struct row *row, const char *at, char separator)
{
	struct plain_number number;

	at = take_number(at, separator, &number);
	if (!at || number.digits > decimal_powers[number.n_decimals])
		return NULL;

	/* With a digit before the mark, both are under 2^63, and the signed conversion is the quicker. */
	const double quality =
		(double)(int64_t)number.digits / (double)(int64_t)decimal_powers[number.n_decimals];

	row->events.mean = row->events.peak = (float)quality;
	row->marks |= number.mark;
	return at;
}

/* A run's cells must be empty, so nothing is taken of them. */
static ALWAYS_INLINE const char *take_cell(struct row *row, const char *at, enum column column,
                                           char separator, enum time_unit unit)
{
	struct text ignored;

	if (column == COLUMN_TIME)
		return take_time(row, at, separator, unit);
	if (column == COLUMN_QUALITY)
		return take_quality(row, at, separator);
	if (column == COLUMN_TYPE)
		return take_name(at, separator, &row->events.type);
	if (column == COLUMN_SOURCE)
		return take_name(at, separator, &row->events.source);
	return column == N_COLUMNS ? take_name(at, separator, &ignored) : at;
}

static OUT_OF_LINE const char *take_any_cells(struct row *row, const char *at,
                                              const struct plain_layout *layout)
{
	for (size_t i = 0; i < layout->width; i++, at++) {
		at = take_cell(row, at, layout->column[i], layout->separator, layout->time_unit);
		if (!at || *at != layout->separator)
			return i + 1 >= layout->width_min ? at : NULL;
	}
	return NULL;
}

/* The same without the loop, which takes half the instructions. */
static ALWAYS_INLINE const char *take_usual_cells(struct row *row, const char *at,
                                                  const struct plain_layout *layout)
{
	at = take_time(row, at, ',', layout->time_unit);
	if (!at || *at != ',')
		return NULL;
	at = take_name(at + 1, ',', &row->events.type);
	if (!at || *at != ',')
		return NULL;
	at = take_quality(row, at + 1, ',');
	return at && *at == ',' && layout->width > COLUMN_SOURCE ? take_name(at + 1, ',', &row->events.source)
	                                                         : at;
}

const char *plain_row_read(struct row *row, const char *at, const struct plain_layout *layout)
{
	struct events *events = &row->events;

	events->source = (struct text){ "", 0 };
	events->note = (struct text){ "", 0 };
	events->count = 1;
	row->span_ns = 0;
	row->marks = row->unclear_mark = 0;
	row->is_clamped = false;
	at = layout->is_usual ? take_usual_cells(row, at, layout) : take_any_cells(row, at, layout);
	return at && (*at == '\n' || *at == '\r') && events->type.length ? at : NULL;
}
