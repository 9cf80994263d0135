#include "server/web_service/web_history.h"

#include "base/scratch.h"
#include "base/write_all.h"
#include "patch/file/preset_save.h"
#include "score/memory/memory_saver.h"
#include "server/web_service/self_run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define PRESET_FILE "./alone.ini"
#define ANSWER_FILE "answer"

/* Somebody is waiting to hear sound, so it gives way less. */
enum { NICENESS = 10, SOUND_NICENESS = 5 };
enum { PIECE_SIZE = 1 << 16 };
/* As much as a render plays unheard before its start, without habituation and with it. */
enum { SOUND_LEAD_S = 10, HABITUATING_LEAD_S = 70 };
/* Under a heavy load the lead is shorter, or a replay could not keep up. */
enum { SOUND_LEAD_MIN_S = 2, SOUND_SNAPSHOT_MAX = 4 << 20 };

/* From sparse and light to dense and heavy. */
static const char audition[] = "time,type,quality,count,span\n"
			       "0.1,audition,0.3,1,0\n0.6,audition,0.5,1,0\n1.1,audition,0.7,1,0\n"
			       "1.6,audition,0.4,8,0.8\n2.4,audition,0.55,40,0.6\n3.0,audition,0.7,200,0.5\n";

/* The present mix, with nothing to be heard but that effect. */
static int format_alone(struct web_job *job, const struct preset *live)
{
	const int effect = preset_find_effect(live, text_of(job->query.field[0]), &job->problem);

	if (effect < 0)
		return effect;

	/* It borrows the samples. */
	struct preset *alone = malloc(sizeof(*alone));

	if (!alone)
		return problem_set(&job->problem, -ENOMEM, "out of memory");
	*alone = *live;
	alone->master.mute = false;
	alone->master.habituate = alone->master.tail = alone->master.focus = 0;
	memset(alone->strip, 0, sizeof(alone->strip));
	for (int i = 0; i < EFFECTS_MAX; i++) {
		alone->effect[i].mute = alone->effect[i].is_off_master = false;
		alone->effect[i].solo = i == effect;
	}
	if (job->query.kind == QUERY_AUDITION) {
		alone->rules.length = 0;
		alone->master.db = alone->effect[effect].db = 0;
		rules_add(&alone->rules, text_of("*"), &(struct mapping){ .effect = effect }, &job->problem);
	}

	const int error = preset_format(&job->preset, alone, &job->problem);

	free(alone);
	return error;
}

/* How much of what went before the answer depends on. */
static int64_t lead_ns_of(const struct web_job *job)
{
	if (job->query.kind == QUERY_SOUND)
		return (preset_remembers(job->state->preset) && !job->preset ? HABITUATING_LEAD_S
		                                                             : SOUND_LEAD_S) *
		       NS_PER_S;
	return job->query.kind == QUERY_REPORT ? MEMORY_SPAN_NS : 0;
}

static int take_snapshot(struct web_job *job, struct control_state *controls)
{
	struct server_state *state = controls->state;
	struct web_query *query = &job->query;
	const int64_t now_ns = clock_now_ns();

	if (live_memory_check(state, &job->problem))
		return -ENOENT;
	live_memory_flush(&controls->memory, state, now_ns);

	const int64_t first_ns = memory_from_ns(state->memory, now_ns);

	query->to_ns = MIN(query->to_ns, now_ns - state->started_ns);
	/* The page lines lanes and sound up by the start that it asked for. */
	if (query->kind == QUERY_REPORT || query->kind == QUERY_RECORDING)
		query->from_ns = MAX(query->from_ns, first_ns);
	if (query->to_ns - MAX(query->from_ns, first_ns) < NS_PER_MS)
		return problem_set(&job->problem, -ERANGE,
		                   "the server remembers only from %.1f s to %.1f s after its start",
		                   (double)first_ns / NS_PER_S,
		                   (double)(now_ns - state->started_ns) / NS_PER_S);
	for (int64_t lead_ns = lead_ns_of(job);; lead_ns /= 2) {
		job->snapshot =
			memory_snapshot_of(state->memory, now_ns, query->from_ns - lead_ns, query->to_ns);
		if (!job->snapshot)
			return problem_set(&job->problem, -ENOMEM, "out of memory");
		if (query->kind != QUERY_SOUND || job->snapshot->size <= SOUND_SNAPSHOT_MAX ||
		    lead_ns / 2 < SOUND_LEAD_MIN_S * NS_PER_S)
			return 0;
		memory_snapshot_free(job->snapshot);
	}
}

int web_history_prepare(struct web_job *job, struct control_state *controls)
{
	const bool is_audition = job->query.kind == QUERY_AUDITION;
	const int error =
		is_audition || *job->query.field[0] ? format_alone(job, controls->state->preset) : 0;

	return error || is_audition ? error : take_snapshot(job, controls);
}

/* The recording's time 0. */
static int64_t zero_ns_of(const struct web_job *job)
{
	const bool has_lead = job->query.kind == QUERY_SOUND || job->query.kind == QUERY_REPORT;

	return has_lead ? MIN(job->snapshot->from_ns, job->query.from_ns) : job->query.from_ns;
}

static int write_recording(struct web_job *job, int fd)
{
	struct memory_saver *saver = memory_saver_new(fd, "the copy of the server's memory", zero_ns_of(job));
	uint8_t piece[PIECE_SIZE];
	uint64_t n_events;
	int error = 0;

	if (!saver)
		return problem_set(&job->problem, -ENOMEM, "out of memory");
	memory_saver_set_end(saver, job->query.to_ns);
	for (uint64_t offset = 0; !error && offset < job->snapshot->size; offset += sizeof(piece))
		error = job->is_cancelled ? problem_set(&job->problem, -ECANCELED, "cancelled")
		                          : memory_saver_add(saver, piece,
		                                             memory_snapshot_read(job->snapshot, offset,
		                                                                  piece, sizeof(piece)),
		                                             &job->problem);
	if (!error)
		error = memory_saver_finish(saver, &n_events, &job->problem);
	memory_saver_free(saver);
	return error;
}

/* With that text, or else the recording. */
static int write_file(struct web_job *job, int directory, const char *name, const char *text)
{
	const int fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int error = fd < 0 ? -errno : text ? write_all(fd, text, strlen(text)) : 0;

	if (error)
		scratch_fail("copy the server's memory", error, &job->problem);
	else if (!text)
		error = write_recording(job, fd);
	if (fd >= 0)
		close(fd);
	return error;
}

static int convert(struct web_job *job, const char *path, const char *input)
{
	const struct web_query *query = &job->query;
	char from[32] = "0", to[32] = "4";
	const char *argv[16] = { "earshot", web_query_is_sound(query) ? "render" : "report",
		                 "--from",  from,
		                 "--to",    to,
		                 "-o",      ANSWER_FILE };
	const char **end = argv + 8;

	if (job->snapshot) {
		snprintf(from, sizeof(from), "%.6f", (double)(query->from_ns - zero_ns_of(job)) / NS_PER_S);
		snprintf(to, sizeof(to), "%.6f", (double)(query->to_ns - zero_ns_of(job)) / NS_PER_S);
	}
	if (query->kind == QUERY_LANES)
		*end++ = "--no-sound";
	if (job->preset) {
		*end++ = "--preset";
		*end++ = PRESET_FILE;
	}
	*end = input;
	return self_run(argv, path, &job->is_cancelled, &job->problem);
}

static int answer_in(struct web_job *job, const char *path, int directory)
{
	const char *host = job->state->host;
	char input[sizeof(job->state->host) + sizeof(".ear")];

	/* A report is titled by its input's name. */
	snprintf(input, sizeof(input), "%s.%s", *host && *host != '-' && !strchr(host, '/') ? host : "server",
	         job->snapshot ? "ear" : "csv");

	int error = write_file(job, directory, input, job->snapshot ? NULL : audition);

	if (!error && job->preset)
		error = write_file(job, directory, PRESET_FILE, job->preset);
	if (!error && job->query.kind != QUERY_RECORDING)
		error = convert(job, path, input);
	if (error)
		return error;
	job->fd = openat(directory, job->query.kind == QUERY_RECORDING ? input : ANSWER_FILE,
	                 O_RDONLY | O_CLOEXEC);
	return job->fd < 0 ? scratch_fail("read the answer", -errno, &job->problem) : 0;
}

int web_history_answer(struct web_job *job)
{
	char path[PATH_MAX];
	int error = scratch_make_directory(path);

	if (error)
		return scratch_fail("copy the server's memory", error, &job->problem);
	/* On Linux this is for one thread, and the processes that it starts. */
	setpriority(PRIO_PROCESS, 0,
	            MAX(getpriority(PRIO_PROCESS, 0),
	                web_query_is_sound(&job->query) ? SOUND_NICENESS : NICENESS));

	const int directory = open(path, O_DIRECTORY | O_CLOEXEC);

	error = directory < 0 ? scratch_fail("copy the server's memory", -errno, &job->problem)
	                      : answer_in(job, path, directory);
	if (directory >= 0)
		close(directory);
	scratch_remove_directory(path);
	return error;
}
