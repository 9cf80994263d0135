#include "cli/run/runtimes.h"

#include "base/libc_compat.h"
#include "cli/common/programs.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The user's own profiling keeps its files, and Node's permission model would refuse our script. */
static bool rules_us_out(const char *options)
{
	return options && (strstr(options, "--perf-basic") || strstr(options, "--perf_basic") ||
	                   strstr(options, "--permission") || strstr(options, "--experimental-permission"));
}

static bool is_ruled_out(const struct target *target)
{
	for (char *const *argument = target->argv; *argument; argument++)
		if (rules_us_out(*argument))
			return true;
	return rules_us_out(getenv("NODE_OPTIONS"));
}

void runtimes_prepare(const struct target *target)
{
	const char *theirs = getenv("NODE_OPTIONS");
	char script[PATH_MAX];
	struct problem problem;

	if (is_ruled_out(target) || programs_find_library("earshot-node.cjs", script, &problem) ||
	    strpbrk(script, "\"\\"))
		return;
	target_set_variable(target,
	                    "NODE_OPTIONS=--perf-basic-prof-only-functions --interpreted-frames-native-stack "
	                    "--require \"%s\"%s%s",
	                    script, theirs ? " " : "", theirs ? theirs : "");
}

void runtimes_clean_up(const struct target *target)
{
	char path[64];
	glob_t logs;

	/* Our script unlinks the map first, so the log is the user's own unless the map is there too. */
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", target->pid);
	if (is_ruled_out(target) || strcmp(basename(target->argv[0]), "node") != 0 || unlink(path))
		return;
	snprintf(path, sizeof(path), "isolate-0x*-%d-v8.log", target->pid);
	if (glob(path, 0, NULL, &logs))
		return;
	for (size_t i = 0; i < logs.gl_pathc; i++)
		unlink(logs.gl_pathv[i]);
	globfree(&logs);
}
