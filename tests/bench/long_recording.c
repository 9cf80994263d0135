/* For what.py. "long_recording FILE SECONDS" writes 10,000 events a second from 100 cogs, one of which is ten
 * times slower for a while after half time. "long_recording FILE" decodes it, and prints how many it holds.
 */
#include "base/clock.h"
#include "base/random.h"
#include "base/report.h"
#include "score/recording/recorder.h"
#include "score/score.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

enum { N_COGS = 100, N_DETAILS = 4, EVENTS_PER_TENTH = 1000, FAULT_TENTHS = 300 };

/* A recorder leaves out what its thread has no time for. */
static void wait_for_writer(void)
{
	for (int64_t busy_ns = NS_PER_S; busy_ns > NS_PER_MS / 2;) {
		busy_ns = -clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
		clock_sleep_until(clock_now_ns() + 20 * NS_PER_MS);
		busy_ns += clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	}
}

static int write_events(const char *path, int64_t n_tenths, struct problem *problem)
{
	static const char *const details[N_DETAILS] = { "GET /", "GET /cart", "GET /search", "POST /pay" };
	char types[N_COGS][16];
	struct recorder *recorder;
	uint64_t seed = 1;
	const int error = recorder_open(&recorder, path, true, 0, problem);

	if (error)
		return error;
	for (int i = 0; i < N_COGS; i++)
		snprintf(types[i], sizeof(types[i]), "job.%d", i);
	for (int64_t tenth = 0; tenth < n_tenths; tenth++) {
		const bool is_faulty = tenth >= n_tenths / 2 && tenth < n_tenths / 2 + FAULT_TENTHS;

		for (int64_t i = 0; i < EVENTS_PER_TENTH; i++) {
			const uint64_t bits = random_next(&seed);
			const uint64_t cog = (bits >> 32) % N_COGS;
			const float quality = 0.5F + 0.05F * (float)(bits & 0xffff) / 0xffff +
			                      (is_faulty && !cog ? 1.0F / 7 : 0);

			recorder_add(
				recorder,
				&(struct events){
					.type = text_of(types[cog]),
					.source = text_of("host/app"),
					.note = text_of(""),
					.detail = text_of(cog % 10 ? "" : details[(bits >> 16) % N_DETAILS]),
					.unit = UNIT_DURATION,
					.start_ns = (tenth * EVENTS_PER_TENTH + i) * 100 * NS_PER_US +
			                            (int64_t)(bits >> 18 & 0x3fff),
					.count = 1,
					.mean = quality,
					.peak = quality,
				});
		}
		recorder_advance(recorder, (tenth + 1) * NS_PER_S / 10);
		if (tenth % 200 == 0)
			wait_for_writer();
	}
	return recorder_close(recorder, problem);
}

static int count_events(const char *path, struct problem *problem)
{
	struct events events;
	struct score *score;
	uint64_t count = 0;
	int result = score_open(&score, open(path, O_RDONLY | O_CLOEXEC), path, problem);

	if (result)
		return result;
	while ((result = score_next(score, &events, problem)) > 0)
		count += events.count;
	score_close(score);
	printf("%" PRIu64 "\n", count);
	return result;
}

int main(int argc, char **argv)
{
	struct problem problem;

	if (argc < 2 || argc > 3)
		return report_failure("it takes a file, and the seconds to write into it");
	return (argc == 3 ? write_events(argv[1], 10 * strtol(argv[2], NULL, 10), &problem)
	                  : count_events(argv[1], &problem))
	               ? report_failure("%s", problem.text)
	               : EXIT_DONE;
}
