#include "server/web_service/web_incidents.h"

#include "findings/incident_json.h"

#include <errno.h>
#include <inttypes.h>

#define RECENT_NS (60 * NS_PER_S)

/* Pages are sent the most serious, and beyond those the recent ones. */
enum { SERIOUS_MAX = 100, LISTED_MAX = 150 };

static void count_from(struct findings *findings, int64_t origin_ns)
{
	struct blind_spots *spots = &findings->blind_spots;

	for (struct change *at = findings->changes; at < findings->changes + findings->n_changes; at++) {
		int64_t *const times[] = { &at->at_ns, &at->end_ns, &at->earliest_ns, &at->latest_ns,
			                   &at->last_at_ns };

		for (size_t i = 0; i < COUNT_OF(times); i++)
			*times[i] -= origin_ns;
	}
	for (enum blind_spot spot = 0; spot < N_BLIND_SPOTS; spot++)
		spots->last_ns[spot] -= origin_ns;
	spots->gap.from_ns -= origin_ns;
	spots->gap.to_ns -= origin_ns;
}

static int copy_changes(struct findings *findings, void *context, int64_t span_ns, struct problem *problem)
{
	struct server_state *state = context;
	const int64_t now_ns = clock_now_ns();

	*findings = (struct findings){ .to_ns = now_ns - state->started_ns,
		                       .has_time_of_day = true,
		                       .time_of_day_ns = server_state_time_of_day_ns(state),
		                       .server = state->started_ns };
	server_state_lock(state);
	findings->changes = insight_changes(state->insight, now_ns - span_ns, &findings->n_changes);
	findings->blind_spots = *insight_blind_spots(state->insight);
	server_state_unlock(state);
	if (!findings->changes)
		return problem_set(problem, -ENOMEM, "no memory to look for incidents");
	count_from(findings, state->started_ns);
	return 0;
}

static void want_lanes(struct server_state *state, const struct incident *incident)
{
	server_state_lock(state);
	for (size_t i = 0; state->lanes && i < incident->n_causes; i++) {
		const struct change *cause = &incident->causes[i];
		const bool is_crowd = cause->n_sources ||
		                      text_equal(kept_text(&cause->source), text_of(CHANGE_ALL_SOURCES));

		lane_tally_name(state->lanes, kept_text(&cause->type),
		                is_crowd ? text_of("") : kept_text(&cause->source), kept_text(&cause->detail),
		                true);
	}
	server_state_unlock(state);
}

static void write_for_all(struct server_state *state, const struct findings *findings,
                          const struct incidents *incidents, FILE *out)
{
	const struct blind_spots *spots = &findings->blind_spots;
	size_t n_listed = 0;

	fputs("{\"kind\":\"incidents\",\"incidents\":[", out);
	for (size_t i = 0; i < incidents->length && n_listed < LISTED_MAX; i++) {
		const struct incident *incident = &incidents->incident[i];
		const bool is_recent = incident->end_ns > findings->to_ns - RECENT_NS;

		if (i >= SERIOUS_MAX && !is_recent)
			continue;
		if (is_recent)
			want_lanes(state, incident);
		fprintf(out, "%s{\"id\":%" PRIu64 ",", n_listed++ ? "," : "", incident->id);
		incident_write_members(findings, incident, out);
		fputc('}', out);
	}
	fprintf(out, "],\"unlisted\":%zu,\"unseen\":", incidents->length - n_listed);
	incidents_write_unseen(findings, out);
	if (spots->has_happened[BLIND_GAP])
		fprintf(out, ",\"gap\":{\"from\":%.3f,\"to\":%.3f}", (double)spots->gap.from_ns / NS_PER_S,
		        (double)spots->gap.to_ns / NS_PER_S);
	fputc('}', out);
}

static int write_answer(struct web_job *job, const struct findings *findings,
                        const struct incidents *incidents)
{
	FILE *out = open_memstream(&job->json, &job->json_length);

	if (out && job->is_for_all)
		write_for_all(job->state, findings, incidents, out);
	else if (out)
		incidents_write_json(findings, incidents, out);
	return !out || fclose(out) ? problem_set(&job->problem, -ENOMEM, "out of memory") : 0;
}

int web_incidents_answer(struct web_job *job)
{
	struct findings findings = { 0 };
	struct incidents incidents;
	int error =
		findings_look_back(&findings, copy_changes, job->state, job->query.since_ns, &job->problem);

	if (!error)
		error = findings_group(&findings, &incidents, &job->problem);
	if (!error) {
		error = write_answer(job, &findings, &incidents);
		incidents_free(&incidents);
	}
	findings_free(&findings);
	return error;
}
