#include "cli/report/take_json.h"

#include "base/clock.h"
#include "base/macros.h"
#include "insight/change_text.h"
#include "insight/profile/profile_text.h"

/* Zones change their offset on a quarter of an hour. */
#define QUARTER_NS (NS_PER_S * 15 * 60)

enum { SENTENCE_SIZE = 8 * TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX) };

static double seconds_of(int64_t ns)
{
	return (double)ns / NS_PER_S;
}

static void write_gaps(const struct score_outline *outline, int64_t from_ns, int64_t to_ns, FILE *out)
{
	const char *comma = "";

	for (const struct gap *gap = outline->gap; gap < outline->gap + outline->n_gaps; gap++) {
		if (gap->to_ns <= from_ns || gap->from_ns >= to_ns)
			continue;
		fprintf(out, "%s{\"from\":%.6f,\"to\":%.6f}", comma, seconds_of(MAX(gap->from_ns, from_ns)),
		        seconds_of(MIN(gap->to_ns, to_ns)));
		comma = ",";
	}
}

static int64_t next_step_ns(const struct wall_clock *clock, int64_t ns)
{
	for (size_t i = 0; i < clock->n_steps; i++)
		if (clock->step[i].ns > ns)
			return clock->step[i].ns;
	return INT64_MAX;
}

/* Pairs of a time, and the milliseconds to add from then on to get the local time as if it were UTC. */
static void write_clock(const struct wall_clock *clock, int64_t from_ns, int64_t to_ns, FILE *out)
{
	double written_ms = NAN;

	for (int64_t ns = from_ns; ns <= to_ns;) {
		const int64_t epoch_ns = wall_clock_at(clock, ns);
		const time_t seconds = (time_t)(epoch_ns / NS_PER_S);
		struct tm local = { 0 };

		localtime_r(&seconds, &local);

		const double offset_ms = (double)(epoch_ns - ns) / NS_PER_MS + 1000 * (double)local.tm_gmtoff;

		if (offset_ms != written_ms)
			fprintf(out, "%s[%.9f,%.3f]", ns > from_ns ? "," : "", seconds_of(ns), offset_ms);
		written_ms = offset_ms;
		ns = MIN(ns + QUARTER_NS - epoch_ns % QUARTER_NS, next_step_ns(clock, ns));
	}
}

void take_json_write_outline(const struct score_outline *outline, const char *name, int64_t from_ns,
                             int64_t to_ns, FILE *out)
{
	fputs("\"name\":", out);
	text_write_json(text_of(name), out);
	fprintf(out, ",\"from\":%.9f,\"to\":%.9f,\"gaps\":[", seconds_of(from_ns), seconds_of(to_ns));
	write_gaps(outline, from_ns, to_ns, out);
	fputs("],\"clock\":[", out);
	if (outline->has_time_of_day)
		write_clock(&outline->clock, from_ns, to_ns, out);
	putc(']', out);
}

static void print_profile(const struct profile *profile, FILE *out)
{
	const struct phase *whole = &profile->whole;
	char source[TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];

	fprintf(out, "%s was busy for %.2f s and waited for %.2f s; the largest part, %.2f s, went to ",
	        profile->source.length ? text_escape(profile->source, source, sizeof(source)) : "The program",
	        whole->busy_s, whole->waiting_s, whole->entry->seconds);
	profile_entry_print_place(whole->entry, profile->has_many_programs, out);
	putc('.', out);
}

void take_json_write_profile(const struct profiles *profiles, FILE *out)
{
	char sentence[SENTENCE_SIZE] = "";
	const bool has_entry = profiles->length && profiles->profile->whole.n_entries;
	FILE *memory = has_entry ? fmemopen(sentence, sizeof(sentence) - 1, "w") : NULL;

	if (memory) {
		print_profile(profiles->profile, memory);
		fclose(memory);
	}
	text_write_json(text_of(sentence), out);
}
