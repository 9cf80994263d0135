/* A fleet, as the router plays it and as "what" tells of it. */
#include "fleet/peers.h"

#include "base/random.h"
#include "insight/surprises.h"
#include "patch/route/router.h"
#include "tests/unit/observe.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

enum { SICK = 617, NOBODY = -1, HOSTS_MAX = 10000 };

struct load {
	double rate;
	float quality;
};

struct scene {
	int n_hosts, n_types, interval_ms;
	struct load usual, sick; /* the sick host differs in type 0 only, and is well while this is zeros */
	double mixture;          /* hosts' rates lie up to this many doublings either way */
	int n_also_sick;         /* the hosts after it */
};

static struct {
	struct preset *preset;
	struct cogs *cogs;
	struct router *router;
	struct insight *insight;
	struct surprises found;
	uint64_t seed;
	int64_t now_ns;
	struct cue last;
	struct cue of_host[HOSTS_MAX]; /* its latest of type 0 */
	unsigned n_lifted;
} rig;

static void keep_cue(void *context, const struct cue *cue)
{
	(void)context;
	rig.last = *cue;
	rig.n_lifted += abs(cue->sound.place) > 50;
}

static int set_up(void **state)
{
	const uint64_t seed = rig.seed;

	(void)state;
	memset(&rig, 0, sizeof(rig));
	rig.seed = seed;
	rig.preset = preset_new();
	rig.cogs = cogs_new(1);
	rig.router = router_new(rig.preset, &(struct router_output){ .sink = keep_cue });
	rig.insight = insight_new(rig.cogs, 0, 1);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	insight_free(rig.insight);
	router_free(rig.router);
	cogs_free(rig.cogs);
	preset_free(rig.preset);
	return 0;
}

static void start_again(void)
{
	tear_down(NULL);
	set_up(NULL);
}

static uint64_t poisson(double mean)
{
	uint64_t count = 0;

	if (mean > 200)
		return (uint64_t)(mean + sqrt(12 * mean) * (random_unit(&rig.seed) - 0.5));
	while ((mean += log(1 - random_unit(&rig.seed))) > 0)
		count++;
	return count;
}

static struct cue play(const struct events *events)
{
	insight_advance(rig.insight, rig.now_ns);
	observe(rig.cogs, rig.router, rig.insight, events, events->start_ns);
	router_flush(rig.router);
	return rig.last;
}

static struct cue tick(const char *type, const char *source)
{
	return play(&(struct events){ text_of(type), text_of(source), .start_ns = rig.now_ns, .count = 1 });
}

static void summarise(const struct scene *scene, int host, int64_t start_ns)
{
	const double scale = exp2(scene->mixture * (2.0 * host / scene->n_hosts - 1));
	char source[32];

	snprintf(source, sizeof(source), "host-%d/app", host);
	for (int type = 0; type < MAX(scene->n_types, 1); type++) {
		const char name[] = { 't', (char)('0' + type) };
		const bool is_sick =
			(unsigned)(host - SICK % scene->n_hosts) <= (unsigned)scene->n_also_sick && !type &&
			scene->sick.quality > 0;
		const struct load load = is_sick ? scene->sick : scene->usual;
		const uint64_t count = poisson(scale * load.rate * scene->interval_ms / 1000);

		if (!count)
			continue;

		/* One event's quality has a standard deviation of 0.1. */
		const float mean =
			load.quality + (float)((random_unit(&rig.seed) - 0.5) * 0.35 / sqrt((double)count));
		const struct cue cue = play(&(struct events){
			.type = { name, sizeof(name) },
			.source = text_of(source),
			.note = text_of(is_sick ? "ailing" : "well"),
			.start_ns = start_ns,
			.span_ns = (uint32_t)(scene->interval_ms * NS_PER_MS),
			.count = count,
			.mean = mean,
			.peak = mean,
		});

		if (!type)
			rig.of_host[host] = cue;
	}
}

static void run(struct scene scene, double seconds)
{
	const int64_t interval_ns = scene.interval_ms * NS_PER_MS;

	for (int i = 0; i < lround(seconds * 1000 / scene.interval_ms); i++, rig.now_ns += interval_ns)
		for (int host = 0; host < scene.n_hosts; host++)
			summarise(&scene, host, rig.now_ns + interval_ns * host / scene.n_hosts);
}

static size_t ask(void)
{
	return observe_surprises(rig.insight, &rig.found, rig.now_ns);
}

static void print_found(void)
{
	for (const struct change *at = rig.found.surprise; at < rig.found.surprise + rig.found.length; at++)
		print_message("%.2f s %.*s %s %g -> %g, %u peers\n", (double)at->at_ns / NS_PER_S,
		              (int)at->source.length, at->source.bytes, change_name(at->kind),
		              at->before.value, at->after.value, (unsigned)at->n_peers);
}

static void assert_nothing_told(void)
{
	ask();
	print_found();
	assert_int_equal(rig.found.length, 0);
}

static const struct change *assert_told(size_t index, const char *source, enum change_kind change)
{
	const struct change *surprise = &rig.found.surprise[index];

	assert_true(index < ask());
	if (!text_equal(kept_text(&surprise->source), text_of(source)))
		print_found();
	assert_true(text_equal(kept_text(&surprise->source), text_of(source)));
	assert_string_equal(change_name(surprise->kind), change_name(change));
	return surprise;
}

static bool is_lifted(int host)
{
	return rig.of_host[host].sound.cents == rig.of_host[0].sound.cents - 500;
}

static const struct scene thousand = { 1000, 1, 500, .usual = { 10, 0.3F } };

static void a_place_comes_from_the_name_alone(void **state)
{
	char source[32];
	int n_left = 0;

	(void)state;
	assert_int_equal(tick("a", "").sound.place, 0);
	for (int host = 0; host < 40; host++) {
		snprintf(source, sizeof(source), "web-%d/nginx", host);

		const int place = (int)tick("a", source).sound.place;

		n_left += place < 0;
		assert_true(abs(place) <= 29);
		start_again();
		assert_true(tick("b", source).sound.place == place);
		snprintf(source, sizeof(source), "web-%d/redis", host);
		assert_true(abs(tick("a", source).sound.place - place) <= 9);
	}
	assert_in_range(n_left, 12, 28);
	rig.preset->master.spread = 0;
	router_remap(rig.router);
	assert_int_equal(tick("a", source).sound.place, 0);
}

static void a_type_fuses_once_the_cogs_outnumber_the_voices(void **state)
{
	struct scene scene = { COG_VOICES, 1, 500, .usual = { 50, 0.3F } };

	(void)state;
	run(scene, 12);
	for (int host = 0; host < COG_VOICES; host++)
		assert_int_equal(rig.of_host[host].voice, host);
	scene.n_hosts++;
	run(scene, 12);
	for (int host = 0; host < scene.n_hosts; host++) {
		assert_int_equal(rig.of_host[host].voice, rig.of_host[0].voice);
		assert_int_equal(rig.of_host[host].sound.place, 0);
	}

	bool is_taken[VOICES_MAX] = { false };

	is_taken[rig.of_host[0].voice] = true;
	for (char type[2] = { 1 }; type[0] < COG_VOICES - 1; type[0]++) {
		const unsigned voice = tick(type, "other").voice;

		assert_true(voice < COG_VOICES && !is_taken[voice]);
		is_taken[voice] = true;
	}
}

static void one_in_a_thousand_is_lifted_and_named_first_within_four_seconds(void **state)
{
	static const struct {
		enum change_kind change;
		struct load usual, sick;
	} cases[] = {
		{ FASTER, { 10, 0.3F }, { 50, 0.3F } },    { FASTER, { 2000, 0.3F }, { 10000, 0.3F } },
		{ SLOWER, { 100, 0.3F }, { 20, 0.3F } },   { HEAVIER, { 20, 0.3F }, { 20, 0.7F } },
		{ LIGHTER, { 100, 0.6F }, { 100, 0.3F } },
	};

	(void)state;
	for (size_t i = 0; i < 4 * COUNT_OF(cases); i++) {
		const __typeof__(cases[0]) *each = &cases[i / 4];
		const bool is_rate = each->change <= SLOWER;
		const double usual = is_rate ? each->usual.rate : each->usual.quality;
		const double own = is_rate ? each->sick.rate : each->sick.quality;
		struct scene scene = { 1000, 1, i & 1 ? 500 : 1000, .usual = each->usual };

		start_again();
		run(scene, i & 2 ? 6 : 0);
		scene.sick = each->sick;
		run(scene, 4);

		const struct change *first = assert_told(0, "host-617/app", each->change);

		assert_int_equal(rig.found.length, 1);
		assert_int_equal(first->n_peers, 999);
		assert_float_equal(first->before.value, usual, (0.2 * usual));
		assert_float_equal(first->after.value, own, (0.4 * own));
		assert_true(text_equal(kept_text(&first->note), text_of("ailing")));
		assert_true(is_lifted(SICK));
		assert_int_not_equal(rig.of_host[SICK].voice, rig.of_host[999].voice);
		assert_int_equal(rig.of_host[SICK].sound.millibels - rig.of_host[999].sound.millibels, 1800);
	}
}

static void it_stays_out_while_it_is_odd_and_then_rejoins(void **state)
{
	struct scene scene = thousand;

	(void)state;
	scene.sick = (struct load){ 50, 0.3F };
	run(scene, 4);
	scene.sick.rate = 28;
	for (int second = 0; second < 40; second++) {
		run(scene, 1);
		assert_true(is_lifted(SICK));
	}
	assert_told(0, "host-617/app", FASTER);
	run(thousand, 12);
	assert_int_equal(rig.of_host[SICK].voice, rig.of_host[0].voice);
	assert_int_equal(rig.of_host[0].sound.millibels, 0);
	run(thousand, 28);
	assert_nothing_told();
}

static void a_few_hosts_have_an_odd_one_too(void **state)
{
	(void)state;
	run((struct scene){ PEERS_MIN - 1, 1, 500, { 50, 0.3F }, { 250, 0.3F }, 0, 0 }, 5);
	assert_int_equal(ask() + rig.n_lifted, 0);
	start_again();
	run((struct scene){ PEERS_MIN, 1, 500, { 50, 0.3F }, { 250, 0.3F }, 0, 0 }, 5);
	assert_told(0, "host-1/app", FASTER);
	assert_true(is_lifted(1));
}

static void steady_random_traffic_makes_nobody_odd(void **state)
{
	static const double rates[] = { 0.2, 1, 3, 10 };

	(void)state;
	for (size_t i = 0; i < 2 * COUNT_OF(rates); i++) {
		const struct scene scene = { i & 1 ? 2000 : 100, 1, 1000, .usual = { rates[i / 2], 0.3F } };

		start_again();
		/* A sparse source's first event is its arrival. */
		run(scene, rates[i / 2] < 3 && !(i & 1) ? 90 : 0);
		for (int step = 0; step < 8; step++) {
			run(scene, 5);
			assert_nothing_told();
		}
		assert_int_equal(rig.n_lifted, 0);
	}
}

static void a_change_of_the_whole_fleet_is_one_surprise_and_lifts_nobody(void **state)
{
	static const struct {
		enum change_kind change;
		struct load before, after;
	} cases[] = {
		{ FASTER, { 1, 0.3F }, { 100, 0.3F } }, { FASTER, { 20, 0.3F }, { 100, 0.3F } },
		{ SLOWER, { 100, 0.3F }, { 2, 0.3F } }, { HEAVIER, { 20, 0.3F }, { 20, 0.8F } },
		{ STOPPED, { 50, 0.3F }, { 0, 0.3F } },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		start_again();
		run((struct scene){ 1000, 1, 500, .usual = cases[i].before }, 10);
		run((struct scene){ 1000, 1, 500, .usual = cases[i].after }, 8);
		assert_int_equal(assert_told(0, "*", cases[i].change)->n_peers, 0);
		assert_int_equal(rig.found.length, 1);
		run((struct scene){ 1000, 1, 500, .usual = cases[i].before }, 6);
		for (size_t n = ask(); n--;)
			assert_int_equal(rig.found.surprise[n].n_peers, 0);
		assert_int_equal(rig.n_lifted, 0);
	}
}

static void a_mixed_fleet_has_no_odd_one_until_one_is_outside_it(void **state)
{
	struct scene scene = { 1000, 1, 500, .usual = { 40, 0.3F }, .mixture = 2 };

	(void)state;
	run(scene, 15);
	assert_nothing_told();
	scene.sick = (struct load){ 400, 0.3F };
	run(scene, 3);
	assert_told(0, "host-617/app", FASTER);

	/* Of thirty alike, only a few are lifted. */
	start_again();
	run((struct scene){ 1000, 1, 500, .usual = { 100, 0.3F }, .sick = { 500, 0.3F }, .n_also_sick = 29 },
	    10);
	assert_int_equal(ask(), PEERS_ODD_MAX);
}

static void a_cog_that_stops_on_a_living_host_is_named(void **state)
{
	struct scene scene = { 1000, 2, 500, .usual = { 20, 0.3F } };

	(void)state;
	run(scene, 5);
	scene.sick = (struct load){ 0, 0.3F };
	run(scene, 7);
	assert_int_equal(assert_told(0, "host-617/app", STOPPED)->n_peers, 999);
	assert_int_equal(rig.found.length, 1);
}

static void a_hundred_thousand_cogs_hide_nothing_and_raise_nothing(void **state)
{
	struct scene scene = { HOSTS_MAX, 10, 1000, .usual = { 10, 0.3F } };

	(void)state;
	for (int second = 0; second < 9; second++) {
		if (second == 5) {
			assert_int_equal(ask() + rig.n_lifted, 0);
			scene.sick = (struct load){ 50, 0.3F };
		}
		for (int i = 0; i < (second < 5 ? 100 : 400); i++)
			play(&(struct events){ text_of("db.query"), text_of("db"), .count = 1,
			                       .start_ns = rig.now_ns + random_below(&rig.seed, NS_PER_S) });
		run(scene, 1);
	}
	tick("earshot.source.lost", "host-9000/app");
	assert_told(0, "host-617/app", FASTER);
	assert_told(1, "host-9000/app", STARTED);
	assert_told(2, "db", FASTER);
	assert_int_equal(rig.found.length, 3);
}

static void a_full_watch_list_makes_room_for_the_odd_and_the_lost(void **state)
{
	struct scene scene = thousand;
	char name[16];

	(void)state;
	for (int i = 0; i < 2 * INSIGHT_SERIES_MAX; i++, rig.now_ns += NS_PER_US) {
		snprintf(name, sizeof(name), "name.%d", i / 2);
		tick(name, "other");
	}
	scene.sick = (struct load){ 50, 0.3F };
	run(scene, 4);
	for (int host = 0; host < 500; host++) {
		snprintf(name, sizeof(name), "rack-%d", host);
		tick("earshot.source.lost", name);
	}
	assert_told(0, "host-617/app", FASTER);
	assert_told(1, "*", STARTED);
	assert_told(2, "rack-0", STARTED);
}

static void single_ticks_and_huge_counts_are_judged_alike(void **state)
{
	char source[16];

	(void)state;
	for (; rig.now_ns < 4 * NS_PER_S; rig.now_ns += 100 * NS_PER_US) {
		const uint32_t host = random_below(&rig.seed, 204);

		snprintf(source, sizeof(source), "host-%u", host < 200 ? (unsigned)host : 7);
		tick("ticks", source);
		play(&(struct events){ text_of("huge"), text_of(source), .start_ns = rig.now_ns,
		                       .count = UINT64_MAX });
	}
	assert_told(0, "host-7", FASTER);
	assert_told(1, "host-7", FASTER);
	assert_int_equal(rig.found.length, 2);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_place_comes_from_the_name_alone),
		CASE(a_type_fuses_once_the_cogs_outnumber_the_voices),
		CASE(one_in_a_thousand_is_lifted_and_named_first_within_four_seconds),
		CASE(it_stays_out_while_it_is_odd_and_then_rejoins),
		CASE(a_few_hosts_have_an_odd_one_too),
		CASE(steady_random_traffic_makes_nobody_odd),
		CASE(a_change_of_the_whole_fleet_is_one_surprise_and_lifts_nobody),
		CASE(a_mixed_fleet_has_no_odd_one_until_one_is_outside_it),
		CASE(a_cog_that_stops_on_a_living_host_is_named),
		CASE(a_hundred_thousand_cogs_hide_nothing_and_raise_nothing),
		CASE(single_ticks_and_huge_counts_are_judged_alike),
		CASE(a_full_watch_list_makes_room_for_the_odd_and_the_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
