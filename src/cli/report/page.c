#include "cli/report/page.h"

#include "cli/what/incident_text.h"

#include <errno.h>
#include <stdlib.h>

/* page.html, with page.css and the scripts in their places. */
static const unsigned char page[] = {
#include "generated/report_page.inc"
};

void page_begin(FILE *out)
{
	fwrite(page, 1, sizeof(page), out);
}

void page_begin_sound(FILE *out)
{
	fputs("<script type=\"text/plain\" class=\"sound\">", out);
}

void page_end_sound(FILE *out)
{
	fputs("</script>\n", out);
}

static void write_text(FILE *out, const char *key, struct text text)
{
	fprintf(out, "\"%s\":", key);
	text_write_json(text, out);
	putc(',', out);
}

static void write_bin(FILE *out, const struct totals *bin, int digits)
{
	if (bin->count > 0)
		fprintf(out, "[%.*g,%.3f,%.3f]", digits, bin->count, bin->quality_sum / bin->count,
		        bin->peak);
	else
		fputs("[0,0,0]", out);
}

static void write_lane(FILE *out, const struct totals *lane, size_t n_bins)
{
	putc('[', out);
	for (size_t i = 0; i < n_bins; i++) {
		fputs(i ? "," : "", out);
		write_bin(out, &lane[i], 5);
	}
	putc(']', out);
}

static void write_cog(FILE *out, const struct listed_cog *cog, size_t n_bins)
{
	static const char *const units[N_UNITS] = { "quality", "duration", "size", "share" };

	putc('{', out);
	write_text(out, "type", cog->type);
	write_text(out, "source", cog->source);
	fprintf(out, "\"unit\":\"%s\",\"total\":", units[cog->unit]);
	write_bin(out, &cog->total, 12);
	if (cog->lane) {
		fputs(",\"lane\":", out);
		write_lane(out, cog->lane, n_bins);
	}
	putc('}', out);
}

static void write_surprise(FILE *out, const struct page_section *section, size_t index)
{
	const struct change *surprise = &section->overview->surprise[index];
	const struct lanes *lanes = section->lanes;
	const struct findings times = {
		.from_ns = (int64_t)(section->from_s * NS_PER_S),
		.to_ns = (int64_t)((section->from_s + section->seconds) * NS_PER_S),
		.has_time_of_day = section->clock,
		.clock = section->clock,
	};
	char sentence[CHANGE_TEXT_SIZE], moment[MOMENT_TEXT_SIZE];

	fprintf(out, "{\"isFirstCause\":%d,", section->overview->is_first_cause[index]);
	write_text(out, "summary", change_text(surprise, sentence));
	if (section->clock)
		write_text(out, "timeOfDay", text_of(incident_moment(&times, surprise->at_ns, moment)));
	write_text(out, "type", kept_text(&surprise->type));
	write_text(out, "source", kept_text(&surprise->source));
	write_text(out, "note", kept_text(&surprise->note));
	if (surprise->n_peers)
		fprintf(out, "\"peers\":%u,", (unsigned)surprise->n_peers);
	fprintf(out, "\"cog\":%d,\"time\":%.3f,\"change\":\"%s\",\"before\":%.6g,\"after\":%.6g}",
	        lanes_find(lanes, kept_text(&surprise->type), kept_text(&surprise->source)),
	        (double)surprise->at_ns / NS_PER_S, change_name(surprise->kind),
	        change_figure(surprise, &surprise->before), change_figure(surprise, &surprise->after));
}

static void write_section_json(FILE *out, const void *context)
{
	const struct page_section *section = context;
	const struct overview *overview = section->overview;
	const struct lanes *lanes = section->lanes;

	putc('{', out);
	write_text(out, "name", text_of(section->name));
	write_text(out, "warning", text_of(section->warning));
	fprintf(out, "\"from\":%.9f,\"seconds\":%.9f,\"speed\":%.12g,\"events\":%.0f,\"cogCount\":%zu,",
	        section->from_s, section->seconds, section->speed, lanes->n_events, overview->n_cogs);
	fprintf(out, "\"hasMoreCogs\":%d,\"hasMoreSurprises\":%d,\"cogs\":[", overview->has_more_cogs,
	        overview->has_more_surprises);
	for (size_t i = 0; i < lanes->n_cogs; i++) {
		fputs(i ? ",\n" : "\n", out);
		write_cog(out, &lanes->cog[i], lanes->n_bins);
	}
	fputs("],\n\"rest\":", out);
	write_lane(out, lanes->rest, lanes->n_bins);
	fputs(",\n\"surprises\":[", out);
	for (size_t i = 0; i < overview->n_surprises; i++) {
		fputs(i ? ",\n" : "\n", out);
		write_surprise(out, section, i);
	}
	fputs("]}", out);
}

static int write_block(FILE *out, const char *attribute, void (*write_json)(FILE *, const void *),
                       const void *context, struct problem *problem)
{
	char *json = NULL;
	size_t length = 0;
	FILE *memory = open_memstream(&json, &length);

	if (memory)
		write_json(memory, context);
	if (!memory || fclose(memory)) {
		free(json);
		return problem_set(problem, -ENOMEM, "no memory for the report's figures");
	}
	/* With no "<" left, no name can end the block or open a comment. */
	fprintf(out, "<script type=\"application/json\" %s>", attribute);
	for (size_t i = 0; i < length; i++)
		if (json[i] == '<')
			fputs("\\u003c", out);
		else
			putc(json[i], out);
	fputs("</script>\n", out);
	free(json);
	return 0;
}

int page_write_section(FILE *out, const struct page_section *section, struct problem *problem)
{
	return write_block(out, "class=\"take\"", write_section_json, section, problem);
}

static void write_comparison_json(FILE *out, const void *comparison)
{
	comparison_write_json(comparison, out);
}

int page_write_comparison(FILE *out, const struct summary *before, const struct summary *after,
                          struct problem *problem)
{
	struct comparison *comparison = comparison_new(before, after, INFINITY);
	const int error =
		comparison ? write_block(out, "id=\"diff\"", write_comparison_json, comparison, problem)
			   : problem_set(problem, -ENOMEM, "no memory for the comparison");

	free(comparison);
	return error;
}
