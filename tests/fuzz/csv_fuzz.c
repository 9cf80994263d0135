/* Any file is either refused by name, or gives events that are fit to play. */
#include "score/csv/csv.h"
#include "wire/batch.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void check_events(const struct events *events, const struct csv_totals *totals)
{
	require(events->count && events->type.length);
	require(MAX(events->type.length, MAX(events->source.length, events->note.length)) <= WIRE_TEXT_MAX);
	require(events->mean >= 0 && events->mean <= 1 && events->peak >= 0 && events->peak <= 1);
	require(totals->earliest_ns >= 0 && events->start_ns >= totals->earliest_ns);
	require(events->start_ns + events->span_ns <= totals->latest_ns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int fd = memfd_create("csv", 0);
	struct problem problem = { "" };
	struct csv *csv = NULL;
	const struct events *events;

	require(pwrite(fd, data, size, 0) == (ssize_t)size);

	static struct text_input input;
	int result = text_input_init(&input, fd);

	result = result ? text_input_explain(result, "a.csv", &problem)
	                : csv_open(&csv, &input, "a.csv", &problem);

	while (result >= 0 && (result = csv_next(csv, &events, &problem)) > 0)
		check_events(events, csv_totals(csv));
	require(!result || strstr(problem.text, "a.csv"));
	csv_close(csv);
	close(fd);
	return 0;
}
