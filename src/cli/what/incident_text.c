#include "cli/what/incident_text.h"

#include "base/clock.h"

#define DAY_NS (NS_PER_S * 24 * 60 * 60)
/* Onsets that are closer than this have no order. */
#define AT_ONCE_NS (20 * NS_PER_MS)

enum { LENGTH_TEXT_SIZE = FIGURE_TEXT_SIZE + 16, LEAD_SIZE = 2 * (MOMENT_TEXT_SIZE + LENGTH_TEXT_SIZE) };

struct columns {
	int moment, length;
};

char *incident_moment(const struct findings *findings, int64_t ns, char out[MOMENT_TEXT_SIZE])
{
	const time_t seconds = findings_time_of_day_ns(findings, ns) / NS_PER_S;
	struct tm local;

	if (!findings->has_time_of_day || !localtime_r(&seconds, &local))
		snprintf(out, MOMENT_TEXT_SIZE, "at %.1f s", (double)ns / NS_PER_S);
	else if (findings->to_ns - MIN(ns, findings->from_ns) >= DAY_NS)
		strftime(out, MOMENT_TEXT_SIZE, "%F %T", &local);
	else
		strftime(out, MOMENT_TEXT_SIZE, "%T", &local);
	return out;
}

static char *length_text(const struct incident *incident, char out[LENGTH_TEXT_SIZE])
{
	const int64_t length_ns = incident->end_ns - incident->start_ns;
	char figure[FIGURE_TEXT_SIZE];

	if (length_ns < 50 * NS_PER_MS && !incident->is_open)
		snprintf(out, LENGTH_TEXT_SIZE, "once");
	else
		snprintf(out, LENGTH_TEXT_SIZE, "for %s%s",
		         figure_text_of_seconds((double)length_ns / NS_PER_S, figure),
		         incident->is_open ? " so far" : "");
	return out;
}

static void print_escaped(const char *before, struct text text, FILE *out)
{
	char shown[TEXT_ESCAPED_SIZE(CHANGE_TEXT_SIZE)];

	fprintf(out, "%s%s", before, text_escape(text, shown, sizeof(shown)));
}

void incident_print_change(const struct change *change, const char *lead, const char *effect, FILE *out)
{
	const bool has_source = change->source.length;
	char sentence[CHANGE_TEXT_SIZE];

	print_escaped(lead, change_text(change, sentence), out);
	if (has_source)
		print_escaped("  (", kept_text(&change->source), out);
	if (*effect)
		print_escaped(has_source ? ", on " : "  (on ", text_of(effect), out);
	fputs(has_source || *effect ? ")\n" : "\n", out);
	if (change->note.length && !kept_text_equal(&change->note, &change->detail)) {
		fprintf(out, "%*s", (int)strlen(lead), "");
		print_escaped("  ", kept_text(&change->note), out);
		fputc('\n', out);
	}
}

static const char *link_word(const struct incident *incident, const struct change *cause)
{
	const int64_t later_ns = cause->at_ns - incident->causes->at_ns;

	if (incident->n_routines)
		return "";
	if (later_ns > AT_ONCE_NS)
		return "then";
	/* A rare cog seems to stop at its last event, which may be well before the cause. */
	return cause->latest_ns + AT_ONCE_NS < incident->causes->earliest_ns ? "earlier" : "also";
}

static void print_incident(const struct findings *findings, const struct incident *incident,
                           struct columns columns, FILE *out)
{
	char moment[MOMENT_TEXT_SIZE], length[LENGTH_TEXT_SIZE], lead[LEAD_SIZE], summary[CHANGE_TEXT_SIZE];

	snprintf(lead, sizeof(lead), "%-*s  %-*s  ", columns.moment,
	         incident_moment(findings, incident->start_ns, moment), columns.length,
	         length_text(incident, length));
	if (incident->n_routines) {
		print_escaped(lead, incident_summary(incident, summary), out);
		fputs(":\n", out);
	}
	for (size_t i = 0; i < incident->n_causes; i++) {
		const struct change *cause = &incident->causes[i];

		if (i || incident->n_routines)
			snprintf(lead, sizeof(lead), "%*s  %-*s  ", columns.moment, "", columns.length,
			         link_word(incident, cause));
		incident_print_change(cause, lead, findings_effect(findings, cause), out);
	}
	if (incident->n_left_out)
		fprintf(out, "%*sand %zu more\n", (int)strlen(lead), "", incident->n_left_out);
}

void incidents_print(const struct findings *findings, const struct incident *incidents, size_t length,
                     FILE *out)
{
	struct columns columns = { 0, (int)strlen("earlier") };
	char moment[MOMENT_TEXT_SIZE], lasting[LENGTH_TEXT_SIZE];

	for (size_t i = 0; i < length; i++) {
		incident_moment(findings, incidents[i].start_ns, moment);
		length_text(&incidents[i], lasting);
		columns.moment = MAX(columns.moment, (int)strlen(moment));
		columns.length = MAX(columns.length, (int)strlen(lasting));
	}
	for (size_t i = 0; i < length; i++)
		print_incident(findings, &incidents[i], columns, out);
}

void incidents_print_unseen(const struct findings *findings, FILE *out)
{
	char sentence[BLIND_SPOT_TEXT_SIZE];

	for (enum blind_spot spot = 0; spot < N_BLIND_SPOTS; spot++)
		if (blind_spots_describe(&findings->blind_spots, spot, findings->from_ns, sentence))
			fprintf(out, "%s\n", sentence);
}
