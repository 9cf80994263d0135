#include "score/otlp_file.h"

#include "config.h"
#include "otlp/conventions.h"
#include "otlp/joiner.h"
#include "otlp/json.h"

#include <errno.h>
#include <stdlib.h>

static struct text in_view(const struct text_input *input)
{
	return (struct text){ input->at, (size_t)(input->end - input->at) };
}

/* A later line counts too, so that a damaged first one is not explained as bad CSV. */
bool otlp_file_is_next(const struct text_input *input)
{
	static const char later[] = "\n{\"resource";
	const struct text text = text_trim(in_view(input));

	return (text_starts(text, "{") && text_starts(text_trim(text_from(text, 1)), "\"")) ||
	       memmem(text.bytes, text.length, later, strlen(later));
}

#ifdef HAVE_JANSSON

struct reader {
	struct text_input *input;
	const char *name;
	char *line; /* OTLP_LINE_MAX bytes, of which only those used take memory */
	size_t line_number;
	struct joiner *joiner;
	otlp_file_output *output;
	void *context;
	struct otlp_totals *totals;
	struct problem *problem;
	int error; /* the output's first */
};

static void put_out(void *context, const struct events *events)
{
	struct reader *reader = context;
	struct otlp_totals *totals = reader->totals;

	if (!totals->earliest_line || events->start_ns < totals->earliest_ns) {
		totals->earliest_ns = events->start_ns;
		totals->earliest_line = reader->line_number;
	}
	if (!totals->latest_line || events->start_ns > totals->latest_ns) {
		totals->latest_ns = events->start_ns;
		totals->latest_line = reader->line_number;
	}
	if (!reader->error)
		reader->error = reader->output(reader->context, events, reader->problem);
}

static void count_timeless(struct reader *reader)
{
	if (!reader->totals->n_timeless++)
		reader->totals->first_timeless_line = reader->line_number;
}

static void take_span(void *context, const struct otlp_span *span)
{
	struct reader *reader = context;
	struct otlp_texts texts;

	if (!span->start_ns || !span->end_ns) {
		count_timeless(reader);
		return;
	}

	const struct events events = otlp_span_events(span, &texts);

	put_out(reader, &events);
	joiner_add(reader->joiner, span, events.source, events.detail, 0);
}

static void take_log(void *context, const struct otlp_log *log)
{
	struct otlp_texts texts;
	const struct events events = otlp_log_events(log, &texts);

	if (log->ns)
		put_out(context, &events);
	else
		count_timeless(context);
}

/* Returns 1, 0 at the end, or -errno. */
static int next_line(struct reader *reader, struct text *line)
{
	struct text_input *input = reader->input;

	*line = (struct text){ reader->line, 0 };
	for (;;) {
		const int error = text_input_fill(input);

		if (error)
			return text_input_explain(error, reader->name, reader->problem);
		if (input->at == input->end)
			return line->length > 0;

		const char *end = rawmemchr(input->at, '\n');
		const size_t length = (size_t)(end - input->at);

		if (length > OTLP_LINE_MAX - line->length)
			return problem_set(reader->problem, -E2BIG, "%s:%zu: the line is longer than %d MiB",
			                   reader->name, reader->line_number, OTLP_LINE_MAX >> 20);
		memcpy(reader->line + line->length, input->at, length);
		line->length += length;
		input->at = end + (end < input->end);
		if (end < input->end)
			return 1;
	}
}

static int read_lines(struct reader *reader)
{
	const struct otlp_sink sink = { take_span, take_log, reader };
	struct text line;
	int result;

	for (; (result = next_line(reader, &line)) > 0; reader->line_number++) {
		/* Files that were joined have a byte order mark in the middle. */
		line = text_trim(text_without_bom(line));
		if (text_equal(line, text_of("{")))
			result = problem_set(reader->problem, -EINVAL,
			                     "each request must be on one line, as \"jq -c .\" writes it");
		else
			result = line.length ? otlp_json_decode(line, &sink, reader->problem) : 0;
		if (result)
			return problem_prefix(reader->problem, result, "%s:%zu: ", reader->name,
			                      reader->line_number);
		if (reader->error)
			return reader->error;
	}
	if (result)
		return result;
	if (!reader->totals->earliest_line)
		return problem_set(reader->problem, -EINVAL,
		                   "%s is JSON, but has no OpenTelemetry span or log record with a time",
		                   reader->name);
	joiner_flush(reader->joiner);
	return reader->error;
}

int otlp_file_read(struct text_input *input, const char *name, otlp_file_output *output, void *context,
                   struct otlp_totals *totals, struct problem *problem)
{
	struct reader reader = {
		.input = input,
		.name = name,
		.line = malloc(OTLP_LINE_MAX),
		.line_number = 1,
		.output = output,
		.context = context,
		.totals = totals,
		.problem = problem,
	};

	*totals = (struct otlp_totals){ 0 };
	/* The seed is fixed, so that a file always gives the same events. */
	reader.joiner = joiner_new(JOINER_SPANS, 1, put_out, &reader);

	const int error = reader.line && reader.joiner
	                          ? read_lines(&reader)
	                          : problem_set(problem, -ENOMEM, "no memory to read %s", name);

	if (reader.joiner)
		joiner_free(reader.joiner);
	free(reader.line);
	return error;
}

#else

int otlp_file_read(struct text_input *input, const char *name, otlp_file_output *output, void *context,
                   struct otlp_totals *totals, struct problem *problem)
{
	(void)input, (void)output, (void)context;
	*totals = (struct otlp_totals){ 0 };
	return problem_set(problem, -ENOTSUP, "%s is JSON, and this earshot was built without libjansson-dev",
	                   name);
}

#endif
