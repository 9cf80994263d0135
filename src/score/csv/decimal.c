#include "score/csv/decimal.h"

#include "base/macros.h"

#include <math.h>

enum { EXPONENT_MAX = 9999 };

enum { DECIMAL_DIGITS_MAX = 19 };

static const uint64_t powers_of_ten[DECIMAL_DIGITS_MAX + 1] = {
	1U,
	10U,
	100U,
	1000U,
	10000U,
	100000U,
	1000000U,
	10000000U,
	100000000U,
	1000000000U,
	10000000000U,
	100000000000U,
	1000000000000U,
	10000000000000U,
	100000000000000U,
	1000000000000000U,
	10000000000000000U,
	100000000000000000U,
	1000000000000000000U,
	10000000000000000000U,
};

struct scanner {
	const char *at, *end;
};

static bool take(struct scanner *scanner, char one, char other)
{
	if (scanner->at == scanner->end || (*scanner->at != one && *scanner->at != other))
		return false;
	scanner->at++;
	return true;
}

static bool take_minus(struct scanner *scanner)
{
	return take(scanner, '-', '+') && scanner->at[-1] == '-';
}

/* Returns how many there were. Those that no longer fit raise the exponent instead. */
static inline int take_digits(struct scanner *scanner, struct decimal *decimal)
{
	const char *start = scanner->at;
	const char *at = start;
	uint64_t digits = decimal->digits;

	for (; at < scanner->end && *at >= '0' && *at <= '9'; at++) {
		if (digits < powers_of_ten[DECIMAL_DIGITS_MAX - 1])
			digits = digits * 10 + (uint64_t)(*at - '0');
		else
			decimal->exponent++;
	}
	decimal->digits = digits;
	scanner->at = at;
	return (int)(at - start);
}

static bool take_exponent(struct scanner *scanner, struct decimal *decimal)
{
	const int sign = take_minus(scanner) ? -1 : 1;
	struct decimal exponent = { 0 };

	if (!take_digits(scanner, &exponent))
		return false;
	decimal->exponent += sign * (int)MIN(exponent.digits, EXPONENT_MAX);
	decimal->may_be_grouped = false;
	return true;
}

bool decimal_parse(struct text text, struct decimal *decimal)
{
	struct scanner scanner = { text.bytes, text.bytes + text.length };

	*decimal = (struct decimal){ .is_negative = take_minus(&scanner) };

	const int n_whole = take_digits(&scanner, decimal);
	int n_fraction = 0;

	if (take(&scanner, '.', ',')) {
		const bool has_whole = decimal->digits > 0;

		decimal->mark = scanner.at[-1];
		n_fraction = take_digits(&scanner, decimal);
		decimal->exponent -= n_fraction;
		decimal->may_be_grouped = has_whole && n_whole <= 3 && n_fraction == 3;
	}
	if (!(n_whole + n_fraction) || (take(&scanner, 'e', 'E') && !take_exponent(&scanner, decimal)))
		return false;
	decimal->is_negative &= decimal->digits > 0;
	return scanner.at == scanner.end;
}

bool decimal_round(const struct decimal *decimal, int power, uint64_t *out)
{
	const int exponent = decimal->exponent + power;

	*out = 0;
	if (!decimal->digits || exponent < -DECIMAL_DIGITS_MAX)
		return true;
	if (exponent < 0) {
		*out = (decimal->digits + powers_of_ten[-exponent] / 2) / powers_of_ten[-exponent];
		return true;
	}
	return exponent <= DECIMAL_DIGITS_MAX &&
	       !__builtin_mul_overflow(decimal->digits, powers_of_ten[exponent], out);
}

bool decimal_scale(const struct decimal *decimal, int power, int64_t *out)
{
	uint64_t rounded;
	const bool fits = decimal_round(decimal, power, &rounded) && rounded <= INT64_MAX;

	*out = fits ? (int64_t)rounded : 0;
	return fits;
}

double decimal_value(const struct decimal *decimal)
{
	double value = (double)decimal->digits;

	if (decimal->exponent <= 0 && decimal->exponent >= -DECIMAL_DIGITS_MAX)
		value /= (double)powers_of_ten[-decimal->exponent];
	else if (decimal->digits)
		value *= pow(10, decimal->exponent);
	return decimal->is_negative ? -value : value;
}
