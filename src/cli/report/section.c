#include "cli/report/section.h"

#include "cli/common/score_render.h"
#include "cli/report/page.h"
#include "cli/report/sound.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
	/* A browser holds all of the sound in memory, and an hour of it makes a page of some 60 MB. */
	MINUTES_MAX = 120,
	/* For the last event to be heard. */
	TAIL_FRAMES = SOUND_RATE / 2,
};

struct section {
	const struct report_request *request;
	const char *path;
	FILE *out;
	struct problem *problem;
	struct score_render rendering;
	struct score *score;
	struct sound *sound;
	int64_t frame, first_frame, end_frame;
	struct overview overview;
	struct lanes lanes;
};

int report_cannot_write(const struct report_request *request, struct problem *problem)
{
	return problem_set(problem, -EIO, "cannot write %s: %s", request->output, strerror(errno));
}

static int take_audio(void *context, const struct player_chunk *chunk)
{
	struct section *section = context;
	const int64_t start = MAX(section->first_frame - section->frame, 0);
	const int64_t end = MIN(section->end_frame - section->frame, (int64_t)chunk->n_frames);

	section->frame += (int64_t)chunk->n_frames;
	if (start >= end)
		return 0;

	const int error = sound_write(section->sound, chunk->master[0] + start, chunk->master[1] + start,
	                              (size_t)(end - start), section->problem);

	return ferror(section->out) ? report_cannot_write(section->request, section->problem) : error;
}

static int take_events(void *context, const struct events *events)
{
	lanes_add(&((struct section *)context)->lanes, events);
	return 0;
}

static int play(struct section *section, double seconds)
{
	struct excerpt_range range = section->request->range;

	score_render_begin(&section->rendering, section->score, range.from_ns);
	range.lead_ns = score_render_lead_ns(&section->rendering, &range);
	if (range.to_ns > score_outline(section->score)->last_ns)
		range.to_ns = INT64_MAX;
	lanes_init(&section->lanes, &section->overview, range.lead_ns, llround(seconds * NS_PER_S));
	section->first_frame = range.lead_ns / NS_PER_S * SOUND_RATE;
	section->end_frame = section->first_frame + llround(seconds * SOUND_RATE) + TAIL_FRAMES;

	const struct score_render_output output = {
		.sample_rate = SOUND_RATE,
		.end_frame = section->end_frame,
		.take_audio = take_audio,
		.take_events = take_events,
		.context = section,
	};

	page_begin_sound(section->out);

	int error = sound_open(&section->sound, section->out, section->problem);

	if (!error)
		error = score_render_play(&section->rendering, &range, &output, section->problem);
	sound_close(section->sound);
	page_end_sound(section->out);
	return error;
}

static int write_section(struct section *section)
{
	const struct excerpt_range *range = &section->request->range;
	const struct excerpt_range endless = { .from_ns = range->from_ns,
		                               .to_ns = INT64_MAX,
		                               .speed = range->speed };
	const struct score_outline *outline = score_outline(section->score);
	const int64_t end_ns = MIN(range->to_ns - 1, outline->last_ns);
	const double seconds = input_output_seconds(range, end_ns);
	int error = input_check_range(section->score, &endless, section->path, section->problem);

	if (!error && seconds > MINUTES_MAX * 60)
		error = problem_set(section->problem, -EFBIG,
		                    "%s would make %.0f minutes of sound (%s), and a report holds %d; "
		                    "use --from, --to or --speed",
		                    input_name(section->path), ceil(seconds / 60), outline->bounds,
		                    MINUTES_MAX);
	if (!error)
		error = overview_read(&section->overview, section->score, section->rendering.preset,
		                      range->from_ns, end_ns, section->problem);
	if (!error)
		error = play(section, seconds);

	const struct page_section figures = {
		.name = basename(input_name(section->path)),
		.warning = outline->warning.text,
		.from_s = (double)range->from_ns / NS_PER_S,
		.speed = range->speed,
		.seconds = (double)MAX(end_ns - range->from_ns, NS_PER_MS) / NS_PER_S,
		.clock = outline->has_time_of_day ? &outline->clock : NULL,
		.overview = &section->overview,
		.lanes = &section->lanes,
	};

	return error ? error : page_write_section(section->out, &figures, section->problem);
}

int section_write(const struct report_request *request, const char *path, struct summary *summary, FILE *out,
                  struct problem *problem)
{
	struct report_request placed = *request; /* a time of day is another second in each input */
	struct section *section = calloc(1, sizeof(*section));

	if (!section)
		return problem_set(problem, -ENOMEM, "no memory for the report");
	section->request = &placed;
	section->path = path;
	section->out = out;
	section->problem = problem;

	int error = score_render_load(&section->rendering, &request->preset, problem);

	if (!error)
		error = input_open(&section->score, path, problem);
	if (!error && summary)
		error = summing_read(summary, section->score, section->rendering.preset, &request->range,
		                     (struct cog_patterns){ 0 }, problem);
	if (!error)
		error = input_place_range(section->score, &placed.range, path, problem);
	if (!error)
		error = write_section(section);
	score_close(section->score);
	score_render_end(&section->rendering);
	free(section);
	return error;
}
