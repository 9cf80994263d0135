/* Any bytes give events with a type and a true quality, and timestamps with a step. */
#include "probes/log/matches.h"
#include "probes/log/stamp.h"
#include "probes/log/type_units.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void hear(void *context, struct single_event *event)
{
	static struct type_units units;

	(void)context;
	type_units_apply(&units, event);
	assert(event->type.length && event->quality >= 0 && event->quality <= 1);
	assert(!memchr(event->note.bytes, '\n', event->note.length));
	assert(event->detail.length <= DETAIL_MAX);
	assert(!event->detail.length || !memchr(event->detail.bytes, '\n', event->detail.length));
}

static void take_line(struct reader *reader, struct text line)
{
	static const struct calendar calendar = { 2024, 0 };
	static const struct event_sink event_sink = { hear, NULL };
	static struct matches matches;
	static struct duration_rules rules;
	struct problem problem;
	struct record record;
	struct stamp stamp;

	if (!matches.count && matches_add(&matches, "a=(\\d\\S*)(?<detail> /.*)?", &problem))
		abort();
	if (!rules.count &&
	    (duration_add_rule(&rules, "a.b:us", &problem) || duration_add_rule(&rules, "9:s", &problem)))
		abort();
	matches_tell(&matches, line, &rules, &event_sink);

	/* In a block of its own size, so that a read past either end shows. */
	char *copy = malloc(MAX(line.length, 1));

	assert(copy);
	record_read(&record, (struct text){ memcpy(copy, line.bytes, line.length), line.length }, reader,
	            &rules);
	record_tell(&record, &event_sink);
	assert(!stamp_find(&stamp, record.time, &calendar) || stamp.step_us > 0);
	free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct lines lines;
	static struct reader reader;
	struct text bytes = { (const char *)data, size };
	struct text line;

	reader.stack = (struct stack){ 0 };
	while (lines_next(&lines, &bytes, &line))
		take_line(&reader, line);
	if (lines_finish(&lines, &line))
		take_line(&reader, line);
	return 0;
}
