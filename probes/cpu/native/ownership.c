#include "probes/cpu/native/ownership.h"

#include "base/macros.h"

#include <ctype.h>
#include <fnmatch.h>

static bool matches_any(const char *text, const char *const *patterns, size_t n_patterns)
{
	for (size_t i = 0; i < n_patterns; i++)
		if (!fnmatch(patterns[i], text, 0))
			return true;
	return false;
}

/* Each word of the list is followed by a space. */
static bool is_listed(const char *list, const char *word, size_t length)
{
	for (const char *end; (end = strchr(list, ' ')); list = end + 1)
		if ((size_t)(end - list) == length && !memcmp(list, word, length))
			return true;
	return false;
}

static bool is_vendored(const char *path)
{
	static const char folders[] =
		"vendor vendored third_party third-party thirdparty 3rdparty external deps "
		"_deps subprojects node_modules site-packages dist-packages vcpkg_installed "
		".cargo .rustup .conan .conan2 ";
	const char *previous = "";

	for (const char *end; (end = strchr(path, '/')); previous = path, path = end + 1) {
		/* Cargo builds a package's own tests and benchmarks in target/PROFILE/deps. */
		const bool is_cargo =
			!strncmp(previous, "debug/deps/", 11) || !strncmp(previous, "release/deps/", 13);

		if (!is_cargo && is_listed(folders, path, (size_t)(end - path)))
			return true;
	}
	return false;
}

bool ownership_of_binary(const char *path)
{
	static const char *const runtimes[] = { "python",     "python[0-9]*", "libpython*",  "node",
		                                "nodejs",     "libnode.*",    "java",        "libjvm.*",
		                                "libc.so*",   "libm.so*",     "libstdc++.*", "libc++*",
		                                "libgcc_s.*", "libstd-*",     "ld-*.so*",    "libearshot*",
		                                "\\[vdso]" };
	static const char *const installed[] = { "/usr/lib*",      "/lib*/*",         "/usr/local/lib*",
		                                 "/nix/store/*",   "/snap/*",         "*conda*/lib/*",
		                                 "*/envs/*/lib/*", "*/lib-dynload/*", "*/jvm/*",
		                                 "*jdk*/lib/*" };
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	const bool is_library = strstr(name, ".so") || strstr(name, ".node");

	return !matches_any(name, runtimes, COUNT_OF(runtimes)) &&
	       !(is_library && (is_vendored(path) || matches_any(path, installed, COUNT_OF(installed))));
}

bool ownership_of_source(const char *path)
{
	static const char *const installed[] = { "/usr/include/*",   "/usr/local/include/*",
		                                 "/usr/lib*",        "*/include/c++/*",
		                                 "/rustc/*",         "/rust/deps/*",
		                                 "/usr/src/rustc-*", "*/registry/src/*" };

	return !is_vendored(path) && !matches_any(path, installed, COUNT_OF(installed));
}

/* ".../registry/src/INDEX/regex-syntax-0.8.2/src/..." */
void ownership_find_crates(struct crates *crates, struct text constants)
{
	static const char mark[] = "/registry/src/";
	size_t used = strlen(crates->names);

	for (const char *at;
	     constants.length && (at = memmem(constants.bytes, constants.length, mark, strlen(mark)));) {
		char path[160] = "";

		constants = text_from(constants, (size_t)(at - constants.bytes) + strlen(mark));
		memcpy(path, constants.bytes, MIN(constants.length, sizeof(path) - 1));

		char *name = strchr(path, '/'), *end = name ? strchr(++name, '.') : NULL;

		while (end && end > name && *end != '-')
			end--;

		const size_t length = end ? (size_t)(end - name) : 0;

		for (size_t i = 0; i < length; i++)
			name[i] = isalnum((unsigned char)name[i]) ? name[i] : '_';
		if (length && used + length + 1 < CRATES_SIZE && !is_listed(crates->names, name, length)) {
			memcpy(crates->names + used, name, length);
			used += length;
			crates->names[used++] = ' ';
		}
	}
}

bool ownership_of_function(const char *name, const struct crates *crates)
{
	static const char cpp[] = "std boost absl ";
	static const char rust[] =
		"std core alloc hashbrown compiler_builtins bool char str u8 u16 u32 u64 u128 "
		"usize i8 i16 i32 i64 i128 isize f32 f64 ";
	/* What is left of "<dyn Trait>", "<&mut T>" and "<*const T>". */
	static const char *const qualifiers[] = { "dyn_", "mut_", "const_" };

	for (size_t i = 0; crates && i < COUNT_OF(qualifiers); i++)
		if (!strncmp(name, qualifiers[i], strlen(qualifiers[i])))
			name += strlen(qualifiers[i]);

	const size_t length = strcspn(name, ":");

	/* The languages reserve these names. */
	if (*name == '_' || !strncmp(name, "operator_new", 12) || !strncmp(name, "operator_delete", 15))
		return false;
	if (!name[length])
		return !crates || (strcmp(name, "main") != 0 && strncmp(name, "rust_", 5) != 0);
	if (!crates)
		return !is_listed(cpp, name, length);
	/* One letter is a type parameter, as in "<T as Trait>::f". */
	return length > 1 && !is_listed(rust, name, length) && !is_listed(crates->names, name, length);
}

bool ownership_of_go_function(const char *symbol, const char *source)
{
	/* The first part of a standard package's path, and the prefixes of generated code. */
	static const char standard[] = "archive bufio bytes cmp compress container context crypto database "
				       "debug embed encoding errors "
				       "expvar flag fmt go hash html image index internal io iter log maps "
				       "math mime net os path plugin "
				       "reflect regexp runtime slices sort strconv strings structs sync "
				       "syscall testing text time type "
				       "unicode unique unsafe vendor weak ";
	const size_t length = strcspn(symbol, "./:");
	const char *dot = symbol + length;
	/* As in "go.example.com/app.Run". */
	const bool is_host = *dot == '.' && dot[strcspn(dot, "/[(")] == '/';

	return *dot && (is_host || !is_listed(standard, symbol, length)) && !strstr(source, "@v") &&
	       *source != '<' && !strstr(source, "vendor/") && !strstr(source, "/gocode/src/");
}
