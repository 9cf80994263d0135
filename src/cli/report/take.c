#include "cli/report/take.h"

#include "cli/report/page.h"
#include "cli/report/sound.h"
#include "cli/score_render.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
	/* A browser holds all of the sound in memory, and an hour of it makes a page of some 60 MB. */
	MINUTES_MAX = 120,
	/* For the last event to be heard. */
	TAIL_FRAMES = SOUND_RATE / 2,
};

struct take {
	const struct report_request *request;
	const char *path;
	FILE *out;
	struct problem *problem;
	struct score_render rendering;
	struct score *score;
	struct sound *sound;
	int64_t frame, first_frame, end_frame;
	struct survey survey;
	struct lanes lanes;
};

int report_cannot_write(const struct report_request *request, struct problem *problem)
{
	return problem_set(problem, -EIO, "cannot write %s: %s", request->output, strerror(errno));
}

static int take_audio(void *context, const struct player_chunk *chunk)
{
	struct take *take = context;
	const int64_t start = MAX(take->first_frame - take->frame, 0);
	const int64_t end = MIN(take->end_frame - take->frame, (int64_t)chunk->n_frames);

	take->frame += (int64_t)chunk->n_frames;
	if (start >= end)
		return 0;

	const int error = sound_write(take->sound, chunk->master[0] + start, chunk->master[1] + start,
	                              (size_t)(end - start), take->problem);

	return ferror(take->out) ? report_cannot_write(take->request, take->problem) : error;
}

static int take_events(void *context, const struct events *events)
{
	lanes_add(&((struct take *)context)->lanes, events);
	return 0;
}

static int play(struct take *take, double seconds)
{
	struct excerpt_range range = take->request->range;

	score_render_begin(&take->rendering, take->score, range.from_ns);
	range.lead_ns = score_render_lead_ns(&take->rendering, &range);
	if (range.to_ns > score_outline(take->score)->last_ns)
		range.to_ns = INT64_MAX;
	lanes_init(&take->lanes, &take->survey, range.lead_ns, llround(seconds * NS_PER_S));
	take->first_frame = range.lead_ns / NS_PER_S * SOUND_RATE;
	take->end_frame = take->first_frame + llround(seconds * SOUND_RATE) + TAIL_FRAMES;

	const struct score_render_output output = {
		.sample_rate = SOUND_RATE,
		.end_frame = take->end_frame,
		.take_audio = take_audio,
		.take_events = take_events,
		.context = take,
	};

	page_begin_sound(take->out);

	int error = sound_open(&take->sound, take->out, take->problem);

	if (!error)
		error = score_render_play(&take->rendering, &range, &output, take->problem);
	sound_close(take->sound);
	page_end_sound(take->out);
	return error;
}

static int write_take(struct take *take)
{
	const struct excerpt_range *range = &take->request->range;
	const struct excerpt_range endless = { range->from_ns, INT64_MAX, range->speed, 0 };
	const struct score_outline *outline = score_outline(take->score);
	const int64_t end_ns = MIN(range->to_ns - 1, outline->last_ns);
	const double seconds = input_output_seconds(range, end_ns);
	int error = input_check_range(take->score, &endless, take->path, take->problem);

	if (!error && seconds > MINUTES_MAX * 60)
		error = problem_set(take->problem, -EFBIG,
		                    "%s would make %.0f minutes of sound (%s), and a report holds %d; "
		                    "use --from, --to or --speed",
		                    input_name(take->path), ceil(seconds / 60), outline->bounds, MINUTES_MAX);
	if (!error)
		error = survey_take(&take->survey, take->score, range->from_ns, end_ns, take->problem);
	if (!error)
		error = play(take, seconds);

	const struct page_take figures = {
		.name = basename(input_name(take->path)),
		.warning = outline->warning.text,
		.from_s = (double)range->from_ns / NS_PER_S,
		.speed = range->speed,
		.seconds = (double)MAX(end_ns - range->from_ns, NS_PER_MS) / NS_PER_S,
		.survey = &take->survey,
		.lanes = &take->lanes,
	};

	return error ? error : page_write_take(take->out, &figures, take->problem);
}

int take_add_to_page(const struct report_request *request, const char *path, FILE *out,
                     struct problem *problem)
{
	struct take *take = calloc(1, sizeof(*take));

	if (!take)
		return problem_set(problem, -ENOMEM, "no memory for the report");
	take->request = request;
	take->path = path;
	take->out = out;
	take->problem = problem;

	int error = score_render_load(&take->rendering, &request->preset, problem);

	if (!error)
		error = input_open(&take->score, path, problem);
	if (!error)
		error = write_take(take);
	score_close(take->score);
	score_render_end(&take->rendering);
	free(take);
	return error;
}
