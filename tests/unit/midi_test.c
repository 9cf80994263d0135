/* From events to MIDI messages, through the router, the live engine and the process callback's work. */
#include "base/random.h"
#include "patch/preset/preset_keys.h"
#include "patch/preset/preset_map.h"
#include "tests/unit/live_path.h"
#include "tests/unit/observe.h"
#include "tests/unit/unit.h"

#include <limits.h>

enum { PERIOD = 480, MESSAGES_MAX = 20000, NOTE_FRAMES = LIVE_PATH_RATE * MIDI_NOTE_MS / 1000 };

#define PERIOD_NS (10 * NS_PER_MS)

static struct {
	struct server_state *state;
	int64_t now_ns, frame;
	unsigned room, room_left; /* for messages in a period */
	struct message {
		int64_t frame;
		uint8_t status, number, value;
	} message[MESSAGES_MAX];
	size_t n_messages;
	int n_sounding;
	bool is_sounding[MIDI_KEYS];
	uint8_t controller[MIDI_KEYS];
} rig;

/* Every test thus checks that messages are in order, and that no note is struck while it sounds. */
static bool listen_to(void *context, unsigned offset, const uint8_t bytes[MIDI_MESSAGE_SIZE])
{
	const unsigned key = midi_key(bytes[0] & 15, bytes[1]);
	const bool is_on = (bytes[0] & 0xf0) == MIDI_NOTE_ON;

	(void)context;
	if (!rig.room_left)
		return false;
	rig.room_left--;
	assert_true(offset < PERIOD && bytes[1] < 128 && bytes[2] < 128 && rig.n_messages < MESSAGES_MAX);
	assert_true(!rig.n_messages || rig.message[rig.n_messages - 1].frame <= rig.frame + offset);
	rig.message[rig.n_messages++] = (struct message){ rig.frame + offset, bytes[0], bytes[1], bytes[2] };
	if ((bytes[0] & 0xf0) == MIDI_CONTROL) {
		rig.controller[key] = bytes[2];
		return true;
	}
	assert_false(is_on && (rig.is_sounding[key] || !bytes[2]));
	rig.n_sounding += is_on - rig.is_sounding[key];
	rig.is_sounding[key] = is_on;
	return true;
}

static void run(int n_periods)
{
	struct live_engine *live = rig.state->live;
	float audio[2][PERIOD];

	for (; n_periods; n_periods--, rig.now_ns += PERIOD_NS, rig.frame += PERIOD) {
		rig.room_left = rig.room;
		server_state_follow_rates(rig.state, rig.now_ns);
		process_period(live, rig.now_ns, PERIOD,
		               &(struct mixer_outputs){ .master = { audio[0], audio[1] } });
		midi_out_play(live->midi,
		              &(struct midi_period){ live->n_frames - PERIOD, PERIOD, listen_to, NULL },
		              live_engine_is_live(live));
	}
}

static int set_up(void **fixture)
{
	(void)fixture;
	memset(&rig, 0, sizeof(rig));
	rig.state = live_path_new();
	rig.now_ns = 100 * NS_PER_S;
	rig.room = UINT_MAX;
	midi_out_open(rig.state->live->midi, LIVE_PATH_RATE);
	run(1);
	return 0;
}

static int tear_down(void **fixture)
{
	(void)fixture;
	live_path_free(rig.state);
	return 0;
}

static int try_map(const char *pattern, const char *target, struct problem *problem)
{
	const int error = preset_map(rig.state->preset, text_of(pattern), text_of(target), problem);

	router_remap(rig.state->router);
	return error;
}

static void map(const char *pattern, const char *target)
{
	assert_int_equal(try_map(pattern, target, &(struct problem){ 0 }), 0);
}

static void play(const char *type, int64_t after_ns, struct events events)
{
	events.type = text_of(type);
	events.source = text_of("host");
	events.start_ns = rig.now_ns + LIVE_PATH_DELAY_NS + after_ns;
	observe(rig.state->cogs, rig.state->router, NULL, &events, rig.now_ns);
}

static void tick(const char *type, int64_t after_ns, float quality)
{
	play(type, after_ns, (struct events){ .count = 1, .mean = quality, .peak = quality });
}

/* A value of -1 matches any. */
static int count(int status, int number, int value)
{
	int n = 0;

	for (const struct message *message = rig.message; message < rig.message + rig.n_messages; message++)
		n += message->status == status && message->number == number &&
		     (value < 0 || message->value == value);
	return n;
}

static void notes_keep_their_spacing_and_their_quality(void **fixture)
{
	(void)fixture;
	map("a", "none note=0");
	map("b", "wood note=127 channel=16");
	tick("b", 7 * NS_PER_MS, 1);
	tick("a", 0, 0);
	tick("unmapped", 0, 1);
	run(20);
	assert_int_equal(rig.n_messages, 4);
	assert_int_equal(count(0x90, 0, 1), 1);
	assert_int_equal(count(0x9f, 127, 127), 1);
	assert_int_equal(rig.message[1].frame - rig.message[0].frame, 7 * 48);
	assert_int_equal(rig.message[2].frame - rig.message[0].frame, NOTE_FRAMES);
	assert_int_equal(rig.n_sounding, 0);
}

static void steady_440_a_second_all_pass_and_ratio_gears_them_down(void **fixture)
{
	(void)fixture;
	map("a", "none note=60");
	for (int i = 0; i < 440; i++)
		tick("a", i * NS_PER_S / 440, 0.5F);
	run(120);
	assert_int_equal(count(0x90, 60, 64), 440);
	map("a", "none note=61 ratio=10");
	map("b", "wood note=62 ratio=20");
	for (int i = 0; i < 880; i++)
		tick(i % 2 ? "a" : "b", i * NS_PER_S / 880, 0.5F);
	run(120);
	assert_int_equal(count(0x90, 61, -1), 44);
	assert_int_equal(count(0x90, 62, -1), 22);
}

static void a_storm_is_thinned_to_a_cable_loudest_first(void **fixture)
{
	(void)fixture;
	map("soft", "none note=1 cc=1");
	map("equal", "none note=2");
	map("loud", "none note=3");
	for (int i = 0; i < 20000; i++)
		tick(i < 10000 ? "soft" : "equal", i % 10000 * NS_PER_S / 10000, 0.5F);
	for (int i = 0; i < 100; i++)
		tick("loud", i * NS_PER_S / 100, 0.52F);
	run(120);
	assert_int_equal(count(0x90, 3, -1), 100);
	assert_in_range(count(0x90, 1, -1), 130, 220);
	assert_in_range(count(0x90, 2, -1), 130, 220);
	assert_in_range(rig.n_messages, 880, 1040);
	assert_int_equal(rig.n_sounding, 0);
}

static void runs_of_any_count_fill_their_span_and_keep_their_peak(void **fixture)
{
	(void)fixture;
	map("few", "none note=1");
	map("many", "none note=2");
	play("few", 0, (struct events){ .span_ns = NS_PER_S, .count = 20, .mean = 0.5F, .peak = 1 });
	for (int i = 0; i < 1000; i++)
		play("many", 2 * NS_PER_S,
		     (struct events){
			     .span_ns = NS_PER_S, .count = UINT64_C(1) << 63, .peak = (float)(i == 999) });
	run(320);
	assert_int_equal(count(0x90, 1, 64), 19);
	assert_int_equal(count(0x90, 1, 127), 1);
	assert_in_range(count(0x90, 2, 1), 440, 459);
	assert_int_equal(count(0x90, 2, 127), 1);
}

static void a_controller_follows_the_sum_of_its_cogs_and_falls_to_zero(void **fixture)
{
	(void)fixture;
	map("*", "none cc=74 channel=2 ratio=50");
	for (int i = 0; i < 200; i++) {
		tick(i % 2 ? "a" : "b", 0, 0.5F);
		run(1);
	}
	assert_int_equal(rig.controller[midi_key(1, 74)], 59);
	/* A summary a second holds it steady. */
	for (int i = 0; i < 4; i++) {
		play("a", 0, (struct events){ .span_ns = NS_PER_S, .count = 1000 });
		run(100);
		assert_in_range(rig.controller[midi_key(1, 74)], 88, 89);
	}
	play("a", 0, (struct events){ .count = UINT64_MAX });
	run(2);
	assert_int_equal(rig.controller[midi_key(1, 74)], 127);
	for (int i = 0; i < 300; i++) {
		tick("a", 0, 0.5F);
		run(1);
	}
	assert_in_range(rig.controller[midi_key(1, 74)], 59, 61);
	map("*", "none");
	run(80);
	assert_int_equal(rig.controller[midi_key(1, 74)], 0);
}

static void start_a_note(void)
{
	map("a", "none note=60 cc=1");
	tick("a", 0, 1);
	tick("a", NS_PER_S, 1);
	run(5);
	assert_int_equal(rig.n_sounding, 1);
	assert_int_not_equal(rig.controller[1], 0);
}

static void closing_ends_everything_even_with_a_full_buffer(void **fixture)
{
	(void)fixture;
	start_a_note();
	midi_out_close(rig.state->live->midi);
	rig.room = 0;
	run(5);
	assert_false(midi_out_is_stopped(rig.state->live->midi));
	rig.room = 1;
	run(4);
	assert_true(midi_out_is_stopped(rig.state->live->midi));
	assert_int_equal(rig.n_sounding + rig.controller[1], 0);
}

static void freewheeling_ends_notes_at_once_and_again_afterwards(void **fixture)
{
	(void)fixture;
	start_a_note();
	rig.state->live->is_freewheeling = true;
	run(1);
	assert_int_equal(rig.n_sounding, 0);
	rig.state->live->is_freewheeling = false;
	run(120);
	assert_int_equal(count(0x90, 60, -1), 1);
	assert_int_equal(count(0x80, 60, -1), 2);
}

static void a_note_cut_off_by_a_restart_ends_when_its_listener_returns(void **fixture)
{
	(void)fixture;
	start_a_note();
	live_engine_open(rig.state->live, rig.state->preset, LIVE_PATH_RATE);
	midi_out_open(rig.state->live->midi, LIVE_PATH_RATE);
	run(200);
	rig.state->live->midi->has_new_listener = true;
	run(4);
	assert_int_equal(rig.n_sounding, 0);
	assert_int_equal(count(0x90, 60, -1), 1);
}

static void no_note_hangs_whatever_the_rules_and_the_room(void **fixture)
{
	uint64_t seed = 4;

	(void)fixture;
	for (int i = 0; i < 1000; i++) {
		char target[64];
		const unsigned number = random_below(&seed, 4);

		snprintf(target, sizeof(target), "none note=%u cc=%u channel=%u", number, number,
		         1 + random_below(&seed, 16));
		map("a", target);
		for (unsigned n = random_below(&seed, 20); n; n--)
			tick("a", random_below(&seed, 300 * NS_PER_MS), (float)random_unit(&seed));
		rig.room = random_below(&seed, 12);
		run(1);
	}
	assert_true(rig.n_sounding > 0);
	rig.room = 1;
	run(1200);
	assert_int_equal(rig.n_sounding, 0);
	assert_memory_equal(rig.controller, (uint8_t[MIDI_KEYS]){ 0 }, MIDI_KEYS);
}

static void keys_are_checked_and_can_be_saved(void **fixture)
{
	static const char *const wrong[] = { "none note=128", "none note=-1",   "none note=60.5",
		                             "none note=",    "none channel=0", "none channel=17",
		                             "none cc=120",   "none cc=nan" };
	struct problem problem;
	char text[MAPPING_TEXT_SIZE];

	(void)fixture;
	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		assert_int_not_equal(try_map("a", wrong[i], &problem), 0);
		assert_non_null(strstr(problem.text, "must be a whole number from"));
	}
	map("a", "none CC = 0, Note=0 channel=16");

	const struct mapping mapping = preset_mapping(rig.state->preset, text_of("a"), text_of("host"));

	preset_format_mapping(&mapping, text);
	assert_string_equal(text, " note=0 channel=16 cc=0");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(notes_keep_their_spacing_and_their_quality),
		CASE(steady_440_a_second_all_pass_and_ratio_gears_them_down),
		CASE(a_storm_is_thinned_to_a_cable_loudest_first),
		CASE(runs_of_any_count_fill_their_span_and_keep_their_peak),
		CASE(a_controller_follows_the_sum_of_its_cogs_and_falls_to_zero),
		CASE(closing_ends_everything_even_with_a_full_buffer),
		CASE(freewheeling_ends_notes_at_once_and_again_afterwards),
		CASE(a_note_cut_off_by_a_restart_ends_when_its_listener_returns),
		CASE(no_note_hangs_whatever_the_rules_and_the_room),
		CASE(keys_are_checked_and_can_be_saved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
