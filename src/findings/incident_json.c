#include "findings/incident_json.h"

#include "base/clock.h"

#include <stdlib.h>

static void write_time(const struct findings *findings, int64_t ns, FILE *out)
{
	const int64_t ms = findings_time_of_day_ns(findings, ns) / NS_PER_MS;
	const time_t seconds = ms / 1000;
	char text[32];
	struct tm local;

	if (!findings->has_time_of_day || ms < 0 || !localtime_r(&seconds, &local)) {
		fputs("null", out);
		return;
	}
	strftime(text, sizeof(text), "%FT%T", &local);
	fprintf(out, "\"%s.%03d%c%02ld:%02ld\"", text, (int)(ms % 1000), local.tm_gmtoff < 0 ? '-' : '+',
	        labs(local.tm_gmtoff) / 3600, labs(local.tm_gmtoff) / 60 % 60);
}

void incident_write_members(const struct findings *findings, const struct incident *incident, FILE *out)
{
	char summary[CHANGE_TEXT_SIZE];

	fprintf(out, "\"start\": %.3f, \"end\": %.3f, \"time\": ", (double)incident->start_ns / NS_PER_S,
	        (double)incident->end_ns / NS_PER_S);
	write_time(findings, incident->start_ns, out);
	fputs(", \"summary\": ", out);
	text_write_json(incident_summary(incident, summary), out);
	fprintf(out, ", \"repeats\": %u, \"ongoing\": %s, \"causes\": [", (unsigned)incident->repeats,
	        incident->is_open ? "true" : "false");
	for (size_t i = 0; i < incident->n_causes; i++) {
		fputs(i ? ", " : "", out);
		change_write_json(&incident->causes[i], 0, out);
	}
	fputc(']', out);
}

void incidents_write_unseen(const struct findings *findings, FILE *out)
{
	char sentence[BLIND_SPOT_TEXT_SIZE];
	const char *comma = "";

	fputc('[', out);
	for (enum blind_spot spot = 0; spot < N_BLIND_SPOTS; spot++) {
		if (!blind_spots_describe(&findings->blind_spots, spot, findings->from_ns, sentence))
			continue;
		fputs(comma, out);
		text_write_json(text_of(sentence), out);
		comma = ", ";
	}
	fputc(']', out);
}

void incidents_write_json(const struct findings *findings, const struct incidents *incidents, FILE *out)
{
	fputs("{\"incidents\": [", out);
	for (size_t i = 0; i < incidents->length; i++) {
		fputs(i ? ", {" : "{", out);
		incident_write_members(findings, &incidents->incident[i], out);
		fputc('}', out);
	}
	fputs("], \"unseen\": ", out);
	incidents_write_unseen(findings, out);
	fputs("}\n", out);
}
