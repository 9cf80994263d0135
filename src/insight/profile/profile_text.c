#include "insight/profile/profile_text.h"

#include "base/clock.h"
#include "base/macros.h"

/* Of a phase. Less is not worth a line. */
#define SHARE_MIN 0.04

enum { ENTRIES_SHOWN = 4, ENTRIES_SHOWN_ALONE = 8 };

static void print_escaped(const char *before, struct text text, FILE *out)
{
	char shown[TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];

	if (text.length)
		fprintf(out, "%s%s", before, text_escape(text, shown, sizeof(shown)));
}

static struct text base_name(struct text path)
{
	const char *slash = path.length ? memrchr(path.bytes, '/', path.length) : NULL;

	return slash ? text_from(path, (size_t)(slash + 1 - path.bytes)) : path;
}

static void print_function(const struct profile_entry *entry, bool names_program, FILE *out)
{
	const struct text file = base_name(entry->file);

	if (names_program && entry->program.length && !text_equal(entry->program, entry->function)) {
		print_escaped("", entry->program, out);
		fputs(": ", out);
	}
	print_escaped("", entry->function.length ? entry->function : text_of("an unknown function"), out);
	/* Without a line it is often just the program's binary. */
	if (file.length && !text_equal(file, entry->function) &&
	    (entry->line || !text_equal(file, entry->program))) {
		print_escaped(" (", file, out);
		if (entry->line)
			fprintf(out, ":%u", entry->line);
		fputc(')', out);
	}
}

void profile_entry_print(const struct profile_entry *entry, bool names_program, FILE *out)
{
	fprintf(out, "%-8s ", thread_state_name(entry->state));
	profile_entry_print_place(entry, names_program, out);
}

void profile_entry_print_place(const struct profile_entry *entry, bool names_program, FILE *out)
{
	if (entry->state == THREAD_READY) {
		fputs("waiting for a free processor", out);
		return;
	}
	print_function(entry, names_program, out);
	print_escaped(", mostly in ", entry->leaf, out);
	print_escaped(", waiting for ", entry->peer, out);
	if (entry->n_peers > 1)
		fprintf(out, ", waiting for %zu %s", entry->n_peers,
		        entry->state == THREAD_WAITS_FOR_NETWORK ? "peers"
		        : entry->state == THREAD_WAITS_FOR_CHILD ? "children"
		                                                 : "files");
}

static int decimals(const struct profile *profile)
{
	const double seconds = phase_seconds(&profile->whole);

	return seconds < 10 ? 2 : seconds < 1000;
}

static void print_figures(const struct profile *profile, const struct phase *phase, double seconds, FILE *out)
{
	fprintf(out, "  %7.*f s %3.0f%%  ", decimals(profile), seconds, 100 * seconds / phase_seconds(phase));
}

static void print_rest(const struct profile *profile, const struct phase *phase, double seconds,
                       const char *what, FILE *out)
{
	if (seconds < SHARE_MIN * phase_seconds(phase))
		return;
	print_figures(profile, phase, seconds, out);
	fprintf(out, "%s\n", what);
}

/* Where the time is spread thin, or mostly idle, the first few are still the place to look. */
static bool is_worth_a_line(const struct phase *phase, size_t index, double rest_s)
{
	const double share = phase->entry[index].seconds / phase_seconds(phase);
	const bool is_much_left = rest_s > (phase->busy_s + phase->waiting_s) / 4;

	return share >= (is_much_left && index < ENTRIES_SHOWN ? SHARE_MIN / 8 : SHARE_MIN);
}

static void print_phase(const struct profile *profile, const struct phase *phase, FILE *out)
{
	const size_t most =
		MIN(phase->n_entries, profile->n_phases > 1 ? ENTRIES_SHOWN : ENTRIES_SHOWN_ALONE);
	const double seconds = phase_seconds(phase);
	double rest_s = phase->busy_s + phase->waiting_s;
	char others[48];
	size_t i = 0;

	for (; i < most && is_worth_a_line(phase, i, rest_s); i++) {
		print_figures(profile, phase, phase->entry[i].seconds, out);
		profile_entry_print(&phase->entry[i], profile->has_many_programs, out);
		fputc('\n', out);
		rest_s -= phase->entry[i].seconds;
	}
	snprintf(others, sizeof(others), "%-8s %zu more", "other", phase->n_entries - i);
	print_rest(profile, phase, rest_s, others, out);
	print_rest(profile, phase, phase->idle_s, thread_state_name(THREAD_IDLE), out);
	print_rest(profile, phase, seconds - phase->busy_s - phase->waiting_s - phase->idle_s, "not sampled",
	           out);
}

void profile_print(const struct profile *profile, int64_t shift_ns, FILE *out)
{
	const struct phase *whole = &profile->whole;
	const int places = decimals(profile);

	fprintf(out, "%.*f s", places, phase_seconds(whole));
	print_escaped(" of ", profile->source, out);
	fprintf(out, ": %.*f s busy, %.*f s waiting", places, whole->busy_s, places, whole->waiting_s);
	if (whole->idle_s >= phase_seconds(whole) / 100)
		fprintf(out, ", %.*f s idle", places, whole->idle_s);
	fputc('\n', out);
	for (const struct phase *phase = profile->phase; phase < profile->phase + profile->n_phases;
	     phase++) {
		if (profile->n_phases > 1)
			fprintf(out, "  from %.1f to %.1f s\n",
			        (double)(phase->from_ns + shift_ns) / NS_PER_S,
			        (double)(phase->to_ns + shift_ns) / NS_PER_S);
		print_phase(profile, phase, out);
	}
}

void profiles_print_unseen(const struct profiles *profiles, FILE *out)
{
	if (profiles->timeline.lacks_sources)
		fprintf(out, "Only the first %d sources were profiled.\n", TIMELINE_SOURCES_MAX);
	if (profiles->timeline.lacks_names)
		fputs("There were too many functions and peers, and those that came last have no name.\n",
		      out);
}
