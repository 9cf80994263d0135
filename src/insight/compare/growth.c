#include "insight/compare/growth.h"

#include "base/macros.h"
#include "insight/profile/profile_json.h"
#include "insight/profile/profile_text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* A function's time differs by this much of itself from run to run. */
#define SCATTER 0.2
/* Of the longer run. */
#define SHARE_MIN 0.03
#define SAMPLE_S 0.01
#define DEVIATE 3

enum { GROWTHS_SHOWN = 8 };

/* Builds lie in different folders, and test servers take different ports. */
static int by_function(const void *a, const void *b)
{
	const struct profile_entry *first = &((const struct growth *)a)->entry;
	const struct profile_entry *second = &((const struct growth *)b)->entry;

	return first->state != second->state ? (int)first->state - (int)second->state
	                                     : text_compare(&first->function, &second->function);
}

static double gain(const struct growth *growth)
{
	return growth->after_s - growth->before_s;
}

static int by_gain(const void *a, const void *b)
{
	const double more = gain(b) - gain(a);

	return more != 0 ? (more > 0) - (more < 0) : by_function(a, b);
}

static bool is_beyond_chance(const struct growth *growth, double run_s)
{
	const double sampling_s = DEVIATE * sqrt((growth->before_s + growth->after_s) * SAMPLE_S);
	const double scatter_s = SCATTER * MIN(growth->before_s, growth->after_s);

	return fabs(gain(growth)) > MAX(MAX(sampling_s, scatter_s), SHARE_MIN * run_s);
}

static void keep(struct growths *growths, const struct growth *growth)
{
	struct growth *least = growths->growth;

	if (growths->length < GROWTHS_MAX) {
		growths->growth[growths->length++] = *growth;
		return;
	}
	for (struct growth *at = growths->growth; at < growths->growth + GROWTHS_MAX; at++)
		least = fabs(gain(at)) < fabs(gain(least)) ? at : least;
	if (fabs(gain(growth)) > fabs(gain(least)))
		*least = *growth;
}

/* How much longer a function's wait for one peer became. */
static double gain_of_peer(const struct growth *part, const struct growth *parts, size_t length)
{
	double seconds = 0;

	for (size_t i = 0; i < length; i++)
		seconds += text_equal(parts[i].entry.peer, part->entry.peer) ? gain(&parts[i]) : 0;
	return seconds;
}

/* The parts are one function's entries in both runs. It is named after the one that changed most. */
static struct growth sum_of(const struct growth *parts, size_t length)
{
	struct growth sum = *parts;
	double most = -INFINITY;

	for (size_t i = 1; i < length; i++) {
		sum.before_s += parts[i].before_s;
		sum.after_s += parts[i].after_s;
	}
	for (const struct growth *part = parts; part < parts + length; part++) {
		const double step = gain_of_peer(part, parts, length) * copysign(1, gain(&sum));

		if (step > most || (step == most && part->after_s > 0)) {
			most = step;
			sum.entry = part->entry;
		}
	}
	return sum;
}

static int compare(struct growths *growths, const struct profile *before, const struct profile *after)
{
	const size_t n_before = before->whole.n_entries, length = n_before + after->whole.n_entries;
	const double run_s = MAX(phase_seconds(&before->whole), phase_seconds(&after->whole));
	struct growth *parts = calloc(length + 1, sizeof(*parts));

	if (!parts)
		return -ENOMEM;
	for (size_t i = 0; i < length; i++) {
		parts[i].entry = i < n_before ? before->whole.entry[i] : after->whole.entry[i - n_before];
		parts[i].source = after->source;
		parts[i].names_program = before->has_many_programs || after->has_many_programs;
		*(i < n_before ? &parts[i].before_s : &parts[i].after_s) = parts[i].entry.seconds;
	}
	qsort(parts, length, sizeof(*parts), by_function);
	for (size_t at = 0, end; at < length; at = end) {
		for (end = at + 1; end < length && !by_function(&parts[at], &parts[end]);)
			end++;

		const struct growth sum = sum_of(parts + at, end - at);

		if (is_beyond_chance(&sum, run_s))
			keep(growths, &sum);
	}
	free(parts);
	return 0;
}

static const struct profile *counterpart(const struct profiles *before, const struct profile *profile)
{
	const struct profile *alike = NULL;

	for (const struct profile *at = before->profile; at < before->profile + before->length; at++) {
		if (text_equal(at->source, profile->source))
			return at;
		if (!alike && change_program(at->source).length &&
		    text_equal(change_program(at->source), change_program(profile->source)))
			alike = at;
	}
	return alike;
}

int growths_find(struct growths *growths, const struct profiles *before, const struct profiles *after)
{
	const bool is_one_each = before->length == 1 && after->length == 1;
	int error = 0;

	growths->length = 0;
	for (size_t i = 0; !error && i < after->length; i++) {
		const struct profile *earlier =
			is_one_each ? before->profile : counterpart(before, &after->profile[i]);

		error = earlier ? compare(growths, earlier, &after->profile[i]) : 0;
	}
	qsort(growths->growth, growths->length, sizeof(struct growth), by_gain);
	return error;
}

static void print_growth(const struct growth *growth, FILE *out)
{
	char shown[TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];

	fprintf(out, "  %+.2f s  ", gain(growth));
	profile_entry_print(&growth->entry, growth->names_program, out);
	fprintf(out, ": %.2f s to %.2f s  (%s)\n", growth->before_s, growth->after_s,
	        text_escape(growth->source, shown, sizeof(shown)));
}

void growths_print(const struct growths *growths, FILE *out)
{
	for (size_t i = 0; i < growths->length; i++) {
		const size_t n_after = growths->length - 1 - i;

		/* The largest gains and losses are at the two ends. */
		if (MIN(i, n_after) < GROWTHS_SHOWN / 2)
			print_growth(&growths->growth[i], out);
		else if (i == GROWTHS_SHOWN / 2)
			fprintf(out, "  and %zu more, which --json lists\n", growths->length - GROWTHS_SHOWN);
	}
}

void growths_write_json(const struct growths *growths, FILE *out)
{
	fputc('[', out);
	for (size_t i = 0; i < growths->length; i++) {
		const struct growth *growth = &growths->growth[i];

		fputs(i ? ", {\"source\": " : "{\"source\": ", out);
		text_write_json(growth->source, out);
		fputs(", ", out);
		profile_entry_write_members(&growth->entry, out);
		fprintf(out, ", \"seconds\": [%.3f, %.3f]}", growth->before_s, growth->after_s);
	}
	fputc(']', out);
}
