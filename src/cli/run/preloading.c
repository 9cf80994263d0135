#include "cli/run/preloading.h"

#include "cli/common/programs.h"
#include "cli/run/probe_choice.h"
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

int preloading_find(char library[PATH_MAX], struct problem *problem)
{
	const int error = programs_find_library("libearshot-preload.so", library, problem);

#ifdef STATIC_PROGRAMS
	if (error)
		return problem_set(problem, error,
		                   "a static build has no preload library: use the trace probe");
#endif
	if (!error && strpbrk(library, " :"))
		return problem_set(
			problem, -EINVAL,
			"LD_PRELOAD cannot name %s: install Earshot in a path without spaces or colons",
			library);
	return error;
}

static bool gains_privileges(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && ((file.st_mode & S_ISUID && file.st_uid != getuid()) ||
	                             (file.st_mode & S_ISGID && file.st_gid != getgid()) ||
	                             (getuid() && fgetxattr(fd, "security.capability", NULL, 0) > 0));
}

/* NULL if there is none. A script is given the benefit of the doubt. */
static const char *find_obstacle(int fd)
{
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;

	if (read(fd, &file, sizeof(file)) != sizeof(file) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	if (file.e_ident[EI_CLASS] != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32))
		return "has another word size";
	if (gains_privileges(fd))
		return "gains privileges";
	for (size_t i = 0; i < file.e_phnum; i++)
		if (pread(fd, &segment, sizeof(segment), (off_t)(file.e_phoff + i * sizeof(segment))) !=
		            sizeof(segment) ||
		    segment.p_type == PT_INTERP)
			return NULL;
	return "is statically linked";
}

int preloading_check(const struct target *target, struct problem *problem)
{
	char path[PATH_MAX];
	const int fd = programs_search_path(target->argv[0], X_OK, path)
	                       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
	                       : -1;

	if (fd < 0)
		return 0;

	const char *obstacle = find_obstacle(fd);

	close(fd);
	return obstacle
	               ? problem_set(problem, -ENOEXEC,
	                             "preload cannot enter %s, which %s: use the trace probe", path, obstacle)
	               : 0;
}

void preloading_apply(const struct target *target, const char *library, const char *source, unsigned attached)
{
	const char *others = getenv("LD_PRELOAD");
	char omissions[PROBE_LIST_SIZE];

	/* Last, because a sanitizer's runtime insists on being first. */
	target_set_variable(target, "LD_PRELOAD=%s%s%s", others ? others : "", others && *others ? ":" : "",
	                    library);
	target_set_variable(target, "EARSHOT_SOURCE=%s", source);
	target_set_variable(target, "EARSHOT_OMIT=%s",
	                    probe_choice_omissions(PROBE_PRELOAD, attached, omissions));
}
