#include "base/macros.h"
#include "base/random.h"
#include "probes/cpu/native/gopclntab.h"
#include "probes/cpu/native/ownership.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

enum { N_FUNCTIONS = 12, N_STRETCHES = 4, TEXT_START = 0x401000 };
enum { NAMES = 72, UNITS = 400, FILES = 420, VALUES = 440, INDEX = 1600, RECORDS = 1720, TABLE_SIZE = 2300 };

static char bytes[TABLE_SIZE];
static struct stretch {
	uint32_t start, length;
	int32_t frame_size, line;
} stretches[N_FUNCTIONS][N_STRETCHES];

static void put(size_t at, uint64_t number, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[at + i] = (char)(number >> 8 * i);
}

static void put_varint(size_t *at, uint32_t number)
{
	for (; number >= 0x80; number >>= 7)
		put((*at)++, number | 0x80, 1);
	put((*at)++, number, 1);
}

static void put_pair(size_t *at, int32_t change, uint32_t length)
{
	put_varint(at, (uint32_t)(change < 0 ? -2 * change - 1 : 2 * change));
	put_varint(at, length);
}

/* Neighbouring values differ, as a change of 0 would end the list. */
static void put_list(size_t *at, size_t field, const struct stretch *list, bool is_lines)
{
	int32_t last = -1;

	put(field, *at - VALUES, 4);
	for (size_t i = 0; i < N_STRETCHES; i++) {
		const int32_t value = is_lines ? list[i].line : list[i].frame_size;

		put_pair(at, value - last, list[i].length);
		last = value;
	}
	++*at;
}

/* Writes a random table as Go's linker would, and returns the size of its code. */
static uint32_t make_table(uint64_t *seed, bool is_1_20)
{
	const uint64_t header[] = { N_FUNCTIONS, 1, TEXT_START, NAMES, UNITS, FILES, VALUES, INDEX };
	size_t at = VALUES + 1;
	uint32_t end = 0;

	memset(bytes, 0, sizeof(bytes));
	put(0, UINT64_C(0x08010000fffffff0) + is_1_20, 8);
	for (size_t i = 0; i < COUNT_OF(header); i++)
		put(8 + 8 * i, header[i], 8);
	snprintf(bytes + FILES, VALUES - FILES, "app/a.go");
	put_pair(&at, 1, 1 << 20);
	at++;
	for (size_t i = 0; i < N_FUNCTIONS; i++) {
		const size_t record = RECORDS + 44 * i;

		snprintf(bytes + NAMES + 16 * i, 16, "main.f%zu", i);
		put(INDEX + 8 * i, end | (uint64_t)(record - INDEX) << 32, 8);
		for (uint32_t j = 0; j < N_STRETCHES; j++) {
			const uint32_t length = 1 + random_below(seed, 200), size = random_below(seed, 9999);

			stretches[i][j] = (struct stretch){ end, length, (int32_t)(4 * size + j),
				                            (int32_t)(4 * random_below(seed, 999) + j) };
			end += length;
		}
		put(record + 4, 16 * i, 4);
		put_list(&at, record + 16, stretches[i], false);
		put(record + 20, 1, 4);
		put_list(&at, record + 24, stretches[i], true);
		put(record + (is_1_20 ? 41 : 37), i % 2, 1);
	}
	put(INDEX + 8 * N_FUNCTIONS, end, 4);
	return end;
}

static void any_go_table_gives_back_what_was_put_in(void **state)
{
	struct gopclntab table;
	struct go_function function;
	char name[16];

	(void)state;
	for (uint64_t round = 0, seed = 1; round < 100; round++) {
		const uint32_t size = make_table(&seed, round % 2);

		assert_int_equal(gopclntab_init(&table, (struct text){ bytes, sizeof(bytes) }, 0), 0);
		assert_false(gopclntab_find(&table, TEXT_START - 1, &function));
		assert_false(gopclntab_find(&table, TEXT_START + size, &function));
		for (size_t i = 0; i < (size_t)2 * N_FUNCTIONS * N_STRETCHES; i++) {
			const size_t index = i / 2 / N_STRETCHES;
			const struct stretch *stretch = &stretches[index][i / 2 % N_STRETCHES];

			assert_true(gopclntab_find(
				&table, TEXT_START + stretch->start + i % 2 * (stretch->length - 1),
				&function));
			snprintf(name, sizeof(name), "main.f%zu", index);
			assert_string_equal(function.name, name);
			assert_string_equal(function.file, "app/a.go");
			assert_int_equal(function.line, stretch->line);
			assert_int_equal(function.frame_size, stretch->frame_size);
			assert_int_equal(function.is_outermost, index % 2);
		}
	}
}

static void a_damaged_go_table_is_read_within_its_bounds(void **state)
{
	struct gopclntab table;
	struct go_function function;
	size_t n_found = 0;

	(void)state;
	for (uint64_t round = 0, seed = 2; round < 2000; round++) {
		const uint32_t code_size = make_table(&seed, true),
			       size = TABLE_SIZE - random_below(&seed, 900);
		char *copy = malloc(size);

		assert_non_null(copy);
		for (int i = 0; i < 30; i++)
			put(random_below(&seed, TABLE_SIZE), random_next(&seed), 1);
		memcpy(copy, bytes, size);
		for (uint32_t at = 0;
		     at < code_size && !gopclntab_init(&table, (struct text){ copy, size }, 0); at += 97) {
			if (gopclntab_find(&table, TEXT_START + at, &function)) {
				assert_in_range(function.name + strlen(function.name) - copy, 1, size - 1);
				n_found++;
			}
		}
		free(copy);
	}
	assert_true(n_found > 1000);
}

static void libraries_and_runtimes_are_not_the_programs_own(void **state)
{
	(void)state;
	assert_true(ownership_of_binary("/usr/bin/gzip"));
	assert_true(ownership_of_binary("/home/ann/app/build/libapp.so.1"));
	assert_false(ownership_of_binary("/usr/lib/x86_64-linux-gnu/libz.so.1"));
	assert_false(ownership_of_binary("/srv/venv/lib/python3.11/site-packages/numpy/core.so"));
	assert_false(ownership_of_binary("/usr/bin/python3.11"));
	assert_false(ownership_of_binary("[vdso]"));
	assert_true(ownership_of_source("/home/ann/app/src/vendors.c"));
	assert_false(ownership_of_source("third_party/sqlite/sqlite3.c"));
	assert_false(ownership_of_source("/usr/include/c++/12/bits/stl_tree.h"));
	assert_true(ownership_of_function("stdio_copy", NULL));
	assert_false(ownership_of_function("std::sort", NULL));
	assert_false(ownership_of_function("_start", NULL));
}

static void crates_from_a_registry_are_not_the_programs_own(void **state)
{
	static struct crates crates;

	(void)state;
	ownership_find_crates(&crates,
	                      text_of("x/registry/src/i.x-6f/regex-syntax-0.8.2/src/a.rs/registry/src/"));
	assert_false(ownership_of_function("regex_syntax::parse", &crates));
	assert_false(ownership_of_function("core::slice::sort", &crates));
	assert_false(ownership_of_function("dyn_core::ops::function::Fn::call_once", &crates));
	assert_false(ownership_of_function("mut_F::call_mut", &crates));
	assert_true(ownership_of_function("regex::parse", &crates));
}

static void gos_library_and_modules_are_not_the_programs_own(void **state)
{
	(void)state;
	assert_true(ownership_of_go_function("main.run", "/app/main.go"));
	assert_true(ownership_of_go_function("app/internal/db.(*Pool).Get", "app/internal/db/pool.go"));
	assert_true(ownership_of_go_function("go.example.com/app.Run", "/app/run.go"));
	assert_false(ownership_of_go_function("net/http.(*conn).serve", "net/http/server.go"));
	assert_false(ownership_of_go_function("memeqbody", "internal/bytealg/equal_amd64.s"));
	assert_false(
		ownership_of_go_function("example.com/pq.Open", "/go/pkg/mod/example.com/pq@v1.2.0/conn.go"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_go_table_gives_back_what_was_put_in),
		cmocka_unit_test(a_damaged_go_table_is_read_within_its_bounds),
		cmocka_unit_test(libraries_and_runtimes_are_not_the_programs_own),
		cmocka_unit_test(crates_from_a_registry_are_not_the_programs_own),
		cmocka_unit_test(gos_library_and_modules_are_not_the_programs_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
