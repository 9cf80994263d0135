#include "insight/incidents.h"

#include "tests/unit/traffic.h"
#include "tests/unit/unit.h"

enum { TRIALS = 10 };

static struct incidents found;

static size_t ask(double at_s)
{
	size_t n_changes;

	hear_until(at_s);

	struct change *changes = insight_changes(insight, INT64_MIN, &n_changes);

	incidents_free(&found);
	assert_int_equal(incidents_find(&found, changes, n_changes, INT64_MIN, INT64_MAX), 0);
	free(changes);
	return found.length;
}

static void print_found(void)
{
	char out[CHANGE_TEXT_SIZE];

	for (const struct incident *incident = found.incident; incident < found.incident + found.length;
	     incident++) {
		for (const struct change *cause = incident->causes;
		     cause < incident->causes + incident->n_causes; cause++) {
			const struct text text = change_text(cause, out);

			print_message("%s %.2f to %.2f: %.*s\n", cause == incident->causes ? "*" : " ",
			              seconds_at(cause->at_ns), seconds_at(cause->end_ns), (int)text.length,
			              text.bytes);
		}
	}
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static void expect(bool holds, const char *condition, int line)
{
	if (!holds) {
		print_found();
		fail_msg("line %d: %s", line, condition);
	}
}

static const struct change *first_cause(void)
{
	return found.incident[0].causes;
}

static bool is(const struct kept_text *kept, const char *text)
{
	return text_equal(kept_text(kept), text_of(text));
}

static bool is_near(double value, double wanted, double share)
{
	return fabs(value - wanted) <= share * wanted;
}

static double ms_of(double quality)
{
	return 1000 * quality_in_unit(quality, UNIT_DURATION);
}

/* Lognormal, with a 99th percentile of three times the median. */
static struct traffic timed(const char *type, const char *detail, double rate, double ms)
{
	return (struct traffic){ type,
		                 .detail = detail,
		                 .rate = rate,
		                 .quality = quality_of_duration(ms / 1000),
		                 .spread = 0.03F,
		                 .unit = UNIT_DURATION };
}

static void start_again(void)
{
	tear_down(NULL);
	set_up(NULL);
}

static void a_step_of_a_half_is_found_within_five_seconds(void **state)
{
	(void)state;
	for (int trial = 0; trial < 4 * TRIALS; trial++, start_again()) {
		const double at_s = 10 + 30 * random_unit(&seed);
		struct traffic before = timed("http.request", NULL, 100, 20),
			       after = timed("http.request", NULL, 100, 30);

		before.spread = after.spread = 0.0125F * (float)(trial % 4 + 1);
		send_traffic(before, 0, at_s);
		send_traffic(after, at_s, at_s + 20);
		EXPECT(ask(at_s + 5) == 1 && first_cause()->kind == HEAVIER);
		EXPECT(ask(at_s + 20) == 1 && fabs(seconds_at(first_cause()->at_ns) - at_s) < 2);
		EXPECT(is_near(ms_of(first_cause()->before.value), 20, 0.12) &&
		       is_near(ms_of(first_cause()->after.value), 30, 0.12));
	}
}

static void a_creep_is_one_incident(void **state)
{
	(void)state;
	for (int trial = 0; trial < 4; trial++, start_again()) {
		const int lead_s = trial % 2 * 120;

		send_traffic(timed("db.query", NULL, 50, 5), 0, lead_s);
		for (int second = 0; second < 600; second++)
			send_traffic(timed("db.query", NULL, 50,
			                   trial < 2 ? 5 * pow(20, second / 600.0) : 5 + 95 * second / 600.0),
			             lead_s + second, lead_s + second + 1);
		EXPECT(ask(lead_s + 600) == 1 && found.incident[0].n_causes == 1 &&
		       first_cause()->flags & CHANGE_GRADUAL);
		EXPECT(ms_of(first_cause()->before.value) < 8 && ms_of(first_cause()->after.value) > 70);
	}
}

static void the_route_that_changed_is_named_and_not_the_slowest(void **state)
{
	char out[CHANGE_TEXT_SIZE];

	(void)state;
	for (int trial = 0; trial < TRIALS; trial++, start_again()) {
		const double rate = trial % 2 ? 1 : 30;

		send_traffic(timed("http.request", "GET /", 90, 3), 0, 120);
		send_traffic(timed("http.request", "GET /report", 9, 900), 0, 120);
		send_traffic(timed("http.request", "GET /cart/17", rate, 5), 0, 60);
		send_traffic(timed("http.request", "GET /cart/4711", rate, 325), 60, 90);
		send_traffic(timed("http.request", "GET /cart/9", rate, 5), 90, 120);
		EXPECT(ask(120) == 1 && found.incident[0].n_causes == 1 &&
		       is(&first_cause()->detail, "GET /cart/{id}"));
		EXPECT(is_near(ms_of(first_cause()->before.value), 5, 0.25) &&
		       is_near(ms_of(first_cause()->after.value), 325, 0.35));
		EXPECT(fabs(seconds_at(found.incident[0].start_ns) - 60) < 6 / rate &&
		       !found.incident[0].is_open);
		EXPECT(fabs(seconds_at(found.incident[0].end_ns) - 90) < 6 / rate);
		EXPECT(!memcmp(incident_summary(found.incident, out).bytes, "GET /cart/{id} became ", 22));
	}
}

static void when_every_route_slows_the_cog_is_named(void **state)
{
	static const char *const routes[] = { "/a", "/b", "/c", "/d", "/e" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(routes); i++) {
		send_traffic(timed("http.request", routes[i], 40, 10), 0, 30);
		send_traffic(timed("http.request", routes[i], 40, 50), 30, 45);
	}
	EXPECT(ask(45) == 1 && found.incident[0].n_causes == 1 && !first_cause()->detail.length);
}

static void a_tail_that_moves_is_told_as_the_99th_percentile(void **state)
{
	(void)state;
	for (int trial = 0; trial < TRIALS; trial++, start_again()) {
		send_traffic(timed("http.request", NULL, 200, 10), 0, 90);
		send_traffic(timed("http.request", NULL, 8, 500), 30, 60);
		EXPECT(ask(90) == 1 && found.incident[0].n_causes == 1 &&
		       first_cause()->flags & CHANGE_OF_TAIL);
		EXPECT(is_near(ms_of(first_cause()->before.p99), 31, 0.3) &&
		       ms_of(first_cause()->after.p99) > 400);
		EXPECT(fabs(seconds_at(found.incident[0].end_ns) - 60) < 2);
	}
}

static void a_freeze_is_one_incident_with_the_request_first(void **state)
{
	(void)state;
	for (int trial = 0; trial < TRIALS; trial++, start_again()) {
		const struct traffic steady[] = { timed("http.request", NULL, 100, 5),
			                          timed("db.query", NULL, 300, 1),
			                          { "mem.fault", .rate = 2000, .clump = 20 },
			                          { "sched.switch", .rate = 900 } };

		for (size_t i = 0; i < COUNT_OF(steady); i++) {
			send_traffic(steady[i], 0, 30);
			send_traffic(steady[i], 34, 60);
		}
		send_traffic((struct traffic){ "mem.fault", .rate = 1e5, .clump = 100 }, 29.8, 30);
		emit((struct traffic){ "http.request", .quality = quality_of_duration(4) }, 34);
		EXPECT(ask(60) == 1 && is(&first_cause()->type, "http.request") &&
		       first_cause()->kind == OUTLIER);
		EXPECT(fabs(seconds_at(found.incident[0].start_ns) - 30) < 0.25 &&
		       fabs(seconds_at(found.incident[0].end_ns) - 34) < 0.25);
	}
}

static void onsets_are_timed_from_the_events_and_the_first_leads(void **state)
{
	(void)state;
	for (int trial = 0; trial < TRIALS; trial++, start_again()) {
		send_traffic((struct traffic){ "fs.write", .rate = 200 }, 0, 8.02);
		send_traffic((struct traffic){ "net.send", .rate = 200 }, 0, 16);
		send_traffic((struct traffic){ "http.5xx", .rate = 500 }, 8.13, 16);
		EXPECT(ask(16) == 1 && found.incident[0].n_causes == 2 &&
		       is(&first_cause()->type, "fs.write"));
		EXPECT(fabs(seconds_at(first_cause()[0].at_ns) - 8.02) < 0.04 &&
		       fabs(seconds_at(first_cause()[1].at_ns) - 8.13) < 0.02);
	}
}

static void run_job(double at_s, double size)
{
	send_traffic(timed("job.step", NULL, 200, 2), at_s, at_s + size);
	send_traffic(timed("db.query", NULL, 600, 1), at_s, at_s + size);
}

static void a_job_on_a_timer_is_one_routine_until_it_is_missed_or_doubles(void **state)
{
	char out[CHANGE_TEXT_SIZE];

	(void)state;
	for (int trial = 0; trial < 3 * TRIALS; trial++, start_again()) {
		const double phase_s = 3 + 5 * random_unit(&seed);

		send_traffic(timed("db.query", NULL, 50, 1), 0, 240);
		for (int turn = 0; turn < 18; turn++)
			run_job(phase_s + 10 * turn, 1);
		EXPECT(ask(180 + phase_s - 5) == 1 && found.incident[0].repeats == 18 &&
		       found.incident[0].is_routine);

		const struct text summary = incident_summary(found.incident, out);

		EXPECT(memmem(summary.bytes, summary.length, "every 10 s, 18 times", 20));
		for (int turn = 18; turn < 23; turn++)
			run_job(phase_s + 10 * turn, turn == 18 ? trial % 3 : 1);
		EXPECT(ask(228) == (trial % 3 == 1 ? 1U : 2U));
		if (trial % 3 == 1)
			continue;
		EXPECT(first_cause()->flags & (trial % 3 ? CHANGE_OUTSIZED : CHANGE_MISSED) &&
		       !found.incident[0].is_open);
		EXPECT(fabs(seconds_at(first_cause()->at_ns) - 180 - phase_s) < 0.5);
	}
}

static void a_job_that_comes_twice_as_often_is_news(void **state)
{
	(void)state;
	send_traffic(timed("db.query", NULL, 50, 1), 0, 150);
	for (int at_s = 5; at_s < 150; at_s += at_s < 105 ? 10 : 5)
		emit(timed("job.run", NULL, 0, 200), at_s);
	EXPECT(ask(100) == 1 && found.incident[0].is_routine);
	EXPECT(ask(150) > 1 && first_cause()->kind == FASTER &&
	       is_near(first_cause()->after.value, 0.2, 0.1));
}

static bool is_told_as(const char *words)
{
	char out[CHANGE_TEXT_SIZE];
	const struct text summary = incident_summary(found.incident, out);

	return memmem(summary.bytes, summary.length, words, strlen(words));
}

static void a_job_between_its_turns_is_news_unless_that_is_common(void **state)
{
	(void)state;
	send_traffic(timed("db.query", NULL, 20, 1), 0, 600);
	for (int at_s = 5; at_s < 600; at_s += 10) {
		emit(timed("job.run", NULL, 0, 20), at_s);
		if (at_s % 150 == 135)
			emit(timed("job.run", NULL, 0, 20), at_s + 5);
	}
	EXPECT(ask(200) == 2 && is_told_as("job.run came between its turns: it comes every 10 s"));
	EXPECT(is_near(seconds_at(first_cause()->at_ns), 140, 0.001));
	EXPECT(ask(600) == 1 && found.incident[0].is_routine);
}

static void a_step_in_one_event_every_few_seconds_is_found(void **state)
{
	int n_found = 0;

	(void)state;
	for (int trial = 0; trial < 2 * TRIALS; trial++, start_again()) {
		send_traffic(timed("http.request", NULL, 0.2, 5), 0, 300);
		send_traffic(timed("http.request", NULL, 0.2, 50), 300, 600);
		n_found += ask(600) && first_cause()->kind == HEAVIER;
	}
	assert_in_range(n_found, 17, 20);
}

static void a_step_of_a_half_is_found_without_a_unit(void **state)
{
	(void)state;
	send_traffic((struct traffic){ .rate = 100, .quality = 0.61F, .spread = 0.01F }, 0, 30);
	send_traffic((struct traffic){ .rate = 100, .quality = 0.638F, .spread = 0.01F }, 30, 35);
	EXPECT(ask(35) == 1 && is_told_as("heavier: quality 0.61 to 0.64 (99th percentile 0.6"));
}

static void what_begins_in_the_first_moments_is_usual_and_a_leap_from_a_trickle_is_a_start(void **state)
{
	(void)state;
	emit(timed("fs.write", NULL, 0, 1), 0.03);
	send_traffic(timed("fs.write", NULL, 5000, 1), 0.9, 25);
	for (int at_s = 0; at_s < 3; at_s++)
		emit(timed("fs.sync", NULL, 0, 1), at_s);
	send_traffic(timed("fs.sync", NULL, 1000, 1), 20, 25);
	EXPECT(ask(25) == 1 && found.incident[0].n_causes == 1 && is_told_as("fs.sync started: ") &&
	       is_told_as(" a second, up from "));
}

static void hear_run(struct traffic traffic, double at_s)
{
	struct events events = events_of(traffic, at_s);

	events.span_ns = NS_PER_S / 2;
	events.peak += 0.1F;
	hear(&events);
}

static void in_a_relays_runs_errors_follow_their_cause_and_no_99th_percentile_is_made_up(void **state)
{
	(void)state;
	for (unsigned size = 30; size <= 300; size *= 10, start_again()) {
		for (int half = 0; half < 70; half++) {
			struct traffic requests = timed("http.request", NULL, 0, half < 40 ? 10 : 60);

			requests.clump = size;
			requests.spread = 0.004F;
			hear_run(requests, half / 2.0 + 0.2);
			if (half >= 42)
				hear_run((struct traffic){ "http.5xx", .clump = 3 }, half / 2.0 + 0.2);
		}
		EXPECT(ask(35) == 1 && found.incident[0].n_causes == 2 && first_cause()->kind == HEAVIER);
		EXPECT(is_told_as("99th percentile") == (size < 100));
	}
}

static void a_stall_that_begins_to_recur_is_one_incident(void **state)
{
	(void)state;
	send_traffic(timed("db.query", NULL, 200, 1), 0, 120);
	for (int at_s = 120; at_s < 240; at_s += 20)
		send_traffic(timed("db.query", NULL, 200, 1), at_s + 2, at_s + 20);
	EXPECT(ask(240) == 1 && found.incident[0].repeats == 6 && !found.incident[0].is_routine);
}

static void two_faults_apart_are_two_incidents_and_a_service_is_one_source(void **state)
{
	static const char *const sources[] = { "a/api", "b/api", "c/api" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(sources); i++) {
		struct traffic requests = timed("http.request", NULL, 50, 10);

		requests.source = sources[i];
		send_traffic(requests, 0, 30);
		requests.quality += 0.15F;
		send_traffic(requests, 30, 90);
	}
	send_traffic((struct traffic){ "fs.write", "a/api", .rate = 100 }, 0, 60);
	EXPECT(ask(90) == 2 && is(&first_cause()->source, "*/api") && found.incident[0].n_causes == 1);
	EXPECT(found.incident[1].causes->kind == STOPPED && found.incident[1].is_open);
}

/* Steady, clumped, on and off, in random bursts, or on a timer. */
static void send_healthy_minute(const char *type, int index, double from_s, double *next_s)
{
	uint64_t own = (uint64_t)index;
	struct traffic traffic =
		timed(type, NULL, 0.05 * pow(1000, random_unit(&own)), 0.1 * pow(1000, random_unit(&own)));
	const double period_s = 3 + 57 * random_unit(&own), length_s = 0.1 + random_unit(&own);

	traffic.spread = 0.01F + 0.05F * (float)random_unit(&own);
	traffic.clump = index % 6 == 1 ? 10 : 0;
	if (index % 6 < 2 || index % 6 == 5)
		send_traffic(traffic, from_s, from_s + 60);
	traffic.rate = index % 6 == 2 ? 10 + traffic.rate : 50 + 10 * traffic.rate;
	while (index % 6 >= 2 && *next_s < from_s + 60) {
		const double on_s = index % 6 == 2 ? -5 * log(1 - random_unit(&seed)) : length_s;

		send_traffic(traffic, *next_s, *next_s + on_s);
		*next_s += index % 6 >= 4 ? period_s : on_s - period_s / 3 * log(1 - random_unit(&seed));
	}
}

static void an_hour_of_a_hundred_healthy_cogs_has_one_false_incident_at_most(void **state)
{
	enum { N_COGS = 100 };
	char types[N_COGS][16];
	double next_s[N_COGS];
	size_t n_false = 0;

	(void)state;
	for (int i = 0; i < N_COGS; i++) {
		snprintf(types[i], sizeof(types[i]), "work.%d.%d", i % 6, i);
		next_s[i] = 5 * random_unit(&seed);
	}
	for (int minute = 0; minute < 60; minute++) {
		for (int i = 0; i < N_COGS; i++)
			send_healthy_minute(types[i], i, 60 * minute, &next_s[i]);
		hear_until(60 * minute + 60);
	}
	for (size_t i = ask(3600); i--;)
		n_false += !found.incident[i].is_routine;
	EXPECT(n_false <= 1 && found.length - n_false == 1);
}

static void a_busy_detail_gets_in_among_endless_others(void **state)
{
	char detail[16];

	(void)state;
	for (int ms = 0; ms < 120000; ms++) {
		snprintf(detail, sizeof(detail), "file-%d", ms);
		emit_now(timed("fs.read", ms % 10 || ms < 5000 ? detail : "index", 0,
		               ms % 10 || ms < 100000 ? 2 : 8),
		         ms / 1e3);
	}
	EXPECT(ask(120) == 1 && is(&first_cause()->detail, "index"));
	assert_in_range(insight_length(insight), 65, 66);
	assert_true(insight_blind_spots(insight)->has_happened[BLIND_DETAILS]);
}

static void a_gap_is_no_change(void **state)
{
	(void)state;
	send_traffic(timed("db.query", NULL, 200, 1), 0, 20);
	hear_until(20);
	blind_spots_note_gap(insight_blind_spots(insight), (struct gap){ ns_at(20), ns_at(100) });
	send_traffic(timed("db.query", NULL, 200, 1), 100, 110);
	send_traffic(timed("db.query", NULL, 200, 10), 110, 120);
	EXPECT(ask(110) == 0);
	EXPECT(ask(120) == 1);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		CASE(a_step_of_a_half_is_found_within_five_seconds),
		CASE(a_creep_is_one_incident),
		CASE(the_route_that_changed_is_named_and_not_the_slowest),
		CASE(when_every_route_slows_the_cog_is_named),
		CASE(a_tail_that_moves_is_told_as_the_99th_percentile),
		CASE(a_freeze_is_one_incident_with_the_request_first),
		CASE(onsets_are_timed_from_the_events_and_the_first_leads),
		CASE(a_job_on_a_timer_is_one_routine_until_it_is_missed_or_doubles),
		CASE(a_job_that_comes_twice_as_often_is_news),
		CASE(a_job_between_its_turns_is_news_unless_that_is_common),
		CASE(a_step_in_one_event_every_few_seconds_is_found),
		CASE(a_step_of_a_half_is_found_without_a_unit),
		CASE(what_begins_in_the_first_moments_is_usual_and_a_leap_from_a_trickle_is_a_start),
		CASE(in_a_relays_runs_errors_follow_their_cause_and_no_99th_percentile_is_made_up),
		CASE(a_stall_that_begins_to_recur_is_one_incident),
		CASE(two_faults_apart_are_two_incidents_and_a_service_is_one_source),
		CASE(an_hour_of_a_hundred_healthy_cogs_has_one_false_incident_at_most),
		CASE(a_busy_detail_gets_in_among_endless_others),
		CASE(a_gap_is_no_change),
	};

	/* Another seed may be given, to see that the tests do not lean on this one. */
	seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
