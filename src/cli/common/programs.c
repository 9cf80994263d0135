#include "cli/common/programs.h"

#include <errno.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int programs_find_self(char path[PATH_MAX], struct problem *problem)
{
	if (!realpath("/proc/self/exe", path))
		return problem_set(problem, -errno, "cannot find my own executable in /proc: %s",
		                   strerror(errno));
	return 0;
}

static bool is_program(const char *directory, const char *step, const char *name, char path[PATH_MAX])
{
	return snprintf(path, PATH_MAX, "%s/%s/%s", directory, step, name) < PATH_MAX &&
	       !access(path, strchr(name, '.') ? R_OK : X_OK);
}

/* The way from BINDIR to another configured directory, such as "../libexec/earshot". */
static void step_from_bindir(const char *to, char step[PATH_MAX])
{
	static const char from[] = BINDIR "/";
	size_t shared = 0;
	char *end = step;

	for (size_t i = 0; from[i] && from[i] == to[i]; i++)
		if (from[i] == '/')
			shared = i + 1;
	for (const char *slash = strchr(from + shared, '/'); slash; slash = strchr(slash + 1, '/'))
		end = stpcpy(end, "../");
	snprintf(end, (size_t)(step + PATH_MAX - end), "%s", to + shared);
}

static int find(const char *name, const char *built_in, const char *installed_in, char path[PATH_MAX],
                struct problem *problem)
{
	char self[PATH_MAX], step[PATH_MAX];
	const int error = programs_find_self(self, problem);

	if (error)
		return error;

	const char *here = dirname(self);

	step_from_bindir(installed_in, step);
	if (is_program(here, built_in, name, path) || is_program(here, step, name, path) ||
	    is_program(installed_in, ".", name, path))
		return 0;
	return problem_set(problem, -ENOENT, "\"%s\" is missing from %s: install Earshot again", name,
	                   installed_in);
}

int programs_find_probe(const char *name, char path[PATH_MAX], struct problem *problem)
{
	return find(name, ".", BINDIR, path, problem);
}

int programs_find_scene(const char *name, char path[PATH_MAX], struct problem *problem)
{
	return find(name, "demo", PKGLIBEXECDIR, path, problem);
}

int programs_find_library(const char *name, char path[PATH_MAX], struct problem *problem)
{
	return find(name, ".libs", PKGLIBDIR, path, problem);
}

bool programs_search_path(const char *name, int mode, char path[PATH_MAX])
{
	const char *directories = strchr(name, '/') ? "" : getenv("PATH");

	for (const char *start = directories ? directories : "/bin:/usr/bin";; start++) {
		const int length = (int)strcspn(start, ":");

		snprintf(path, PATH_MAX, "%.*s%s%s", length, start, length ? "/" : "", name);
		if (!access(path, mode))
			return true;
		start += length;
		if (!*start)
			return false;
	}
}
