#include "config.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "probes/cpu/hot.h"
#include "probes/cpu/perf_map.h"
#include "tests/unit/unit.h"

#define PERIOD_NS (5 * NS_PER_MS)
enum { SAMPLES_PER_SPAN = 10 };

static struct perf_map_pool pool;
static struct perf_map map = { .pool = &pool };

static void start_map(size_t limit, const char *text)
{
	perf_map_clear(&map);
	perf_map_pool_init(&pool, limit);
	perf_map_feed(&map, text_of(text));
}

static void map_lines_are_read_as_runtimes_and_editors_write_them(void **state)
{
	(void)state;
	start_map(9, "\xef\xbb\xbf"
	             "1a0 10 JS:*f /a b.js:1:2\r\n\na title\n0x00000200\t0X0F  long A.b(int) \n");
	assert_null(perf_map_find(&map, 0x19f));
	assert_string_equal(perf_map_find(&map, 0x1af), "JS:*f /a b.js:1:2");
	assert_null(perf_map_find(&map, 0x1b0));
	assert_string_equal(perf_map_find(&map, 0x200), "long A.b(int)");
}

static void malformed_map_lines_are_skipped(void **state)
{
	(void)state;
	start_map(9,
	          "10 0 empty\n10 10\n10 10 \n-10 5 sign\n10 -5 sign\n10 10x f\nfffffffffffffff0 20 wraps\n"
	          "1ffffffffffffffff 1 long\n10 10 unfinished");
	assert_int_equal(pool.n_entries, 0);
}

static void endless_map_line_is_cut(void **state)
{
	(void)state;
	start_map(9, "10 10 ");
	for (int i = 0; i < 10000; i++)
		perf_map_feed(&map, text_of("name"));
	perf_map_feed(&map, text_of("\n20 10 next\n"));
	assert_int_equal(strlen(perf_map_find(&map, 0x10)), PERF_MAP_LINE_MAX - 1 - strlen("10 10 "));
	assert_string_equal(perf_map_find(&map, 0x20), "next");
}

static void full_pool_forgets_the_oldest_name_of_any_map(void **state)
{
	struct perf_map other = { .pool = &pool };

	(void)state;
	start_map(2, "10 10 a\n20 10 b\n");
	perf_map_feed(&other, text_of("10 10 c\n"));
	assert_null(perf_map_find(&map, 0x10));
	assert_string_equal(perf_map_find(&map, 0x20), "b");
	assert_string_equal(perf_map_find(&other, 0x10), "c");
	perf_map_clear(&other);
}

static void random_map_in_random_pieces_agrees_with_a_table(void **state)
{
	unsigned owner[300] = { 0 };
	uint64_t seed = 1;
	char line[32];

	(void)state;
	start_map(999, "");
	for (unsigned n = 1; n < 500; n++) {
		const unsigned start = random_below(&seed, 280), size = 1 + random_below(&seed, 20);
		const size_t length = (size_t)snprintf(line, sizeof(line), "%x %x %u\n", start, size, n);
		const size_t split = random_below(&seed, (uint32_t)length);

		perf_map_feed(&map, (struct text){ line, split });
		perf_map_feed(&map, text_of(line + split));
		for (unsigned at = start; at < start + size; at++) {
			const unsigned old = owner[at];

			for (size_t i = 0; i < COUNT_OF(owner); i++)
				owner[i] = owner[i] == old ? 0 : owner[i];
			owner[at] = n;
		}
		for (size_t at = 0; at < COUNT_OF(owner); at++) {
			const char *name = perf_map_find(&map, at);

			snprintf(line, sizeof(line), "%u", owner[at]);
			assert_string_equal(name ? name : "0", line);
		}
	}
}

static void names_are_short_and_fit_for_a_rule(void **state)
{
	static const struct {
		void (*namer)(const char *, char[NAME_SIZE]);
		const char *given, *name;
	} cases[] = {
		{ name_of_symbol, "deflate.part.0.cold", "deflate" },
		{ name_of_symbol, "memcpy@@GLIBC_2.14", "memcpy" },
		{ name_of_symbol, "main.(*Tree).Walk", "main.Tree.Walk" },
		{ name_of_symbol, "main.coldStart", "main.coldStart" },
		{ name_of_symbol, "sample", "sample_" },
		{ name_of_symbol, "Throttled", "Throttled_" },
		{ name_of_symbol, "a\x1b\xff\xe2\x80\xae?größe", "a_größe" },
#ifdef HAVE_LIBIBERTY
		{ name_of_symbol, "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back" },
		{ name_of_symbol, "_ZN12_GLOBAL__N_14spinEv.isra.0", "spin" },
		{ name_of_symbol, "_ZN3BiglsEi", "Big::operator<<" },
		{ name_of_symbol, "_ZN3app4spin17h0123456789abcdefE", "app::spin" },
		{ name_of_symbol, "_RNvCs1234_3app4spin", "app::spin" },
		{ name_of_symbol,
		  "_ZN45_$LT$app..Tree$u20$as$u20$core..ops..Drop$GT$4drop17h0123456789abcdefE",
		  "app::Tree::drop" },
#endif
		{ name_of_jit_code, "JS:*parse /my app/a.js:3:15", "parse" },
		{ name_of_jit_code, "LazyCompile:~get size node:buffer:3:15", "get_size" },
		{ name_of_jit_code, "JS:^ /app/a.js:3:15", "a.js:3:15" },
		{ name_of_jit_code, "long app.Parser.parse(int, char[])", "app.Parser.parse" },
		{ name_of_jit_code, "py::Parser.parse:/app/a.py", "Parser.parse" },
		{ name_of_jit_code, "***", "" },
		{ name_of_file, "/usr/lib/libz.so.1 (deleted)", "libz.so.1" },
		{ name_of_file, "[vdso]", "vdso" },
	};
	char name[NAME_SIZE];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cases[i].namer(cases[i].given, name);
		assert_string_equal(name, cases[i].name);
	}
}

/* Spends that many spans of 50 ms at random in n functions, numbered from first. Returns how many end hot. */
static int spend(struct hot *hot, int n_spans, uint32_t first, uint32_t n)
{
	static uint64_t seed;
	char name[16];
	int n_hot = 0;

	for (int span = 0; span < n_spans; span++) {
		for (int i = 0; i < SAMPLES_PER_SPAN; i++) {
			snprintf(name, sizeof(name), "%u", first + random_below(&seed, n));
			hot_add_sample(hot, name, "file");
		}
		hot_choose(hot);
		hot_next_span(hot, SAMPLES_PER_SPAN * PERIOD_NS);
	}
	for (size_t i = 0; i < HOT_CANDIDATES; i++)
		n_hot += hot->spots[i].is_hot;
	return n_hot;
}

static void new_hot_spot_is_named_within_a_quarter_of_a_second(void **state)
{
	struct hot hot = { .period_ns = PERIOD_NS };

	(void)state;
	assert_int_equal(spend(&hot, 1000, 0, 1), 1);
	assert_int_equal(spend(&hot, 5, 1, 1), 2);
	assert_int_equal(spend(&hot, 25, 1, 1), 1);
}

static void few_functions_are_named_however_many_are_busy(void **state)
{
	struct hot hot = { .period_ns = PERIOD_NS };

	(void)state;
	assert_int_equal(spend(&hot, 100, 0, 7), HOT_MAX);
	spend(&hot, 30, 10, 200);
	for (int i = 0; i < 1000; i++)
		assert_int_equal(spend(&hot, 1, 10, 200), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_lines_are_read_as_runtimes_and_editors_write_them),
		cmocka_unit_test(malformed_map_lines_are_skipped),
		cmocka_unit_test(endless_map_line_is_cut),
		cmocka_unit_test(full_pool_forgets_the_oldest_name_of_any_map),
		cmocka_unit_test(random_map_in_random_pieces_agrees_with_a_table),
		cmocka_unit_test(names_are_short_and_fit_for_a_rule),
		cmocka_unit_test(new_hot_spot_is_named_within_a_quarter_of_a_second),
		cmocka_unit_test(few_functions_are_named_however_many_are_busy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
