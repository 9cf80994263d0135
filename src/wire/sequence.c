#include "wire/sequence.h"

#include "base/macros.h"

/* The datagrams of a split flush do not start in the order of their numbers. This many may belong to one. */
enum { FLUSH_DATAGRAMS = 64 };

static uint64_t *word_of(struct sequence *sequence, uint32_t number)
{
	return &sequence->seen[number % SEQUENCE_WINDOW / 64];
}

static uint64_t bit_of(uint32_t number)
{
	return UINT64_C(1) << number % 64;
}

static void advance(struct sequence *sequence, uint32_t number, uint64_t *n_lost)
{
	const uint32_t distance = number - sequence->highest;

	*n_lost = saturating_add(*n_lost, distance - 1);
	for (uint32_t i = 0; i < MIN(distance, SEQUENCE_WINDOW); i++)
		*word_of(sequence, number - i) &= ~bit_of(number - i);
	sequence->n_expected = MIN(sequence->n_expected + distance, SEQUENCE_WINDOW);
	sequence->highest = number;
}

bool sequence_accept(struct sequence *sequence, uint32_t number, uint64_t start_ns, uint64_t *n_lost)
{
	const uint32_t age = sequence->highest - number;
	const bool is_ahead = age > INT32_MAX;
	const bool is_seen =
		!is_ahead && age < SEQUENCE_WINDOW && (*word_of(sequence, number) & bit_of(number));
	/* A used number on a later batch: the sender has started again under the same identity. */
	const bool is_long_past =
		!is_ahead && age >= MIN(sequence->n_expected + FLUSH_DATAGRAMS, SEQUENCE_WINDOW);
	const bool is_restart = (is_seen || is_long_past) && start_ns > sequence->newest_start_ns;

	if (!sequence->n_expected || is_restart) {
		*sequence = (struct sequence){ .highest = number, .n_expected = 1 };
	} else if (is_ahead) {
		advance(sequence, number, n_lost);
	} else if (is_seen) {
		return false;
	} else if (age >= SEQUENCE_WINDOW) {
		return true;
	} else if (age >= sequence->n_expected) {
		/* The first to be heard had overtaken this one, and any between them are missing. */
		*n_lost = saturating_add(*n_lost, age - sequence->n_expected);
		sequence->n_expected = age + 1;
	} else if (*n_lost) {
		--*n_lost;
	}
	*word_of(sequence, number) |= bit_of(number);
	sequence->newest_start_ns = MAX(sequence->newest_start_ns, start_ns);
	return true;
}
