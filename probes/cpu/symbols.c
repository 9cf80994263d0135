/* libdw searches all of a file's symbols for each address, so they are copied out and sorted once. The file
 * is then closed, and may be rebuilt or unmounted. */
#include "probes/cpu/symbols.h"

#include "base/macros.h"
#include "probes/cpu/rooted.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUILD_ID_MAX = 64, SYMBOLS_MAX = 1 << 21, NAME_LENGTH_MAX = 1024, NAMES_SIZE_MAX = 1 << 27 };

struct function {
	uint64_t address;
	uint32_t size, name_at;
};

struct symbols {
	size_t size;
	char *names;
	size_t n_functions;
	struct function functions[];
};

/* Opens the file if it belongs to that build. */
static int open_debug_file(pid_t pid, const char *path, const unsigned char *id, int id_length)
{
	struct stat status;
	const int fd = rooted_open(pid, path, &status);

	if (fd < 0)
		return -1;

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *its_id;
	const bool matches = elf && dwelf_elf_gnu_build_id(elf, &its_id) == id_length &&
	                     !memcmp(id, its_id, (size_t)id_length);

	elf_end(elf);
	if (matches)
		return fd;
	close(fd);
	return -1;
}

/* Stands in for libdw's own search, which would ask debuginfod servers and knows nothing of containers. */
static int find_debug_file(Dwfl_Module *module, void **pid, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found)
{
	const unsigned char *id;
	GElf_Addr id_address;
	const int id_length = dwfl_module_build_id(module, &id, &id_address);
	const char *slash = strrchr(name, '/');
	char hex[2 * BUILD_ID_MAX + 1], paths[3][PATH_MAX];
	int fd = -1;

	(void)base, (void)file, (void)checksum, (void)found;
	if (id_length < 2 || id_length > BUILD_ID_MAX || !slash)
		return -1;
	for (size_t i = 0; i < (size_t)id_length; i++)
		snprintf(hex + 2 * i, 3, "%02x", id[i]);
	snprintf(paths[0], PATH_MAX, "/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
	snprintf(paths[1], PATH_MAX, "%.*s/%s", (int)(slash - name), name, link ? link : "");
	snprintf(paths[2], PATH_MAX, "%.*s/.debug/%s", (int)(slash - name), name, link ? link : "");
	for (size_t i = 0; i < 2 * COUNT_OF(paths) && fd < 0; i++)
		fd = open_debug_file(i % 2 ? 0 : *(pid_t *)*pid, paths[i / 2], id, id_length);
	return fd;
}

static bool read_functions(struct symbols *symbols, Dwfl_Module *module, int n_symbols, GElf_Addr bias)
{
	size_t size, used = 0;
	FILE *names = open_memstream(&symbols->names, &size);

	if (!names)
		return false;
	for (int i = 0; i < n_symbols && used < NAMES_SIZE_MAX; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

		if (!name || !*name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size)
			continue;
		symbols->functions[symbols->n_functions++] =
			(struct function){ address - bias, (uint32_t)symbol.st_size, (uint32_t)used };
		used += fwrite(name, 1, strnlen(name, NAME_LENGTH_MAX), names) + 1;
		fputc('\0', names);
	}
	symbols->size = used + symbols->n_functions * sizeof(struct function);
	return !fclose(names) && size == used && symbols->n_functions;
}

/* Of several names for one address the plainest comes last, where a search ends: "malloc", not
 * "__libc_malloc". */
static int compare_functions(const void *a, const void *b, void *names)
{
	const struct function *one = a, *other = b;

	if (one->address != other->address)
		return one->address < other->address ? -1 : 1;
	return (int)strlen((char *)names + other->name_at) - (int)strlen((char *)names + one->name_at);
}

static struct symbols *read_module(Dwfl_Module *module)
{
	GElf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);
	const int n_in_file = dwfl_module_getsymtab(module), n_symbols = MIN(n_in_file, SYMBOLS_MAX);

	if (!elf || n_symbols <= 0)
		return NULL;

	struct symbols *symbols = calloc(1, sizeof(*symbols) + (size_t)n_symbols * sizeof(struct function));

	if (!symbols || !read_functions(symbols, module, n_symbols, bias)) {
		symbols_free(symbols);
		return NULL;
	}
	qsort_r(symbols->functions, symbols->n_functions, sizeof(struct function), compare_functions,
	        symbols->names);
	return symbols;
}

struct symbols *symbols_new(int fd, const char *path, pid_t pid)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file };
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = session ? dwfl_report_elf(session, path, path, fd, 0, true) : NULL;
	struct symbols *symbols = NULL;
	void **user_data;

	if (module) {
		dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
		*user_data = &pid;
		dwfl_report_end(session, NULL, NULL);
		symbols = read_module(module);
	} else {
		close(fd);
	}
	dwfl_end(session);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	if (symbols)
		free(symbols->names);
	free(symbols);
}

uint64_t symbols_address_of(const struct symbols *symbols, const char *name)
{
	for (size_t i = 0; symbols && i < symbols->n_functions; i++)
		if (!strcmp(symbols->names + symbols->functions[i].name_at, name))
			return symbols->functions[i].address;
	return 0;
}

size_t symbols_size(const struct symbols *symbols)
{
	return symbols ? symbols->size : 0;
}

const char *symbols_find(const struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->n_functions;

	while (high - low > 1) {
		const size_t middle = (low + high) / 2;

		if (symbols->functions[middle].address <= address)
			low = middle;
		else
			high = middle;
	}

	/* The size matters: in a stripped file, the nearest name is usually another function's. */
	const struct function *function = &symbols->functions[low];

	return address - function->address < function->size ? symbols->names + function->name_at : NULL;
}
