#include "probes/cpu/runtime/node.h"

#include "base/report.h"

#include <stdlib.h>

bool node_is_binary(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	return !strcmp(name, "node") || !strcmp(name, "nodejs") || text_starts(text_of(name), "libnode.so");
}

bool node_is_library(const char *path)
{
	return text_starts(text_of(path), "node:") || strstr(path, "/node_modules/") ||
	       text_starts(text_of(path), "/usr/share/nodejs/") || strstr(path, "/earshot-node.cjs");
}

/* "JS:*parse /app/a.js:3:15". Builtins, stubs and regular expressions have no place. */
void node_describe(const char *label, struct frame *frame)
{
	const char *path = strstr(label, " /"), *url = strstr(label, " file://");
	const char *start = url ? url + strlen(" file:/") : path ? path : strrchr(label, ' ');
	const char *column = start ? strrchr(++start, ':') : NULL;
	const char *line = column ? memrchr(start, ':', (size_t)(column - start)) : NULL;

	frame->is_own = line && !node_is_library(start) && !text_starts(text_of(label), "RegExp");
	if (!line)
		return;
	frame->line = (uint32_t)strtoul(line + 1, NULL, 10);
	while (line - start >= FRAME_FILE_SIZE || (*start & 0xc0) == 0x80)
		start++;
	memcpy(frame->file, start, (size_t)(line - start));
	frame->file[line - start] = '\0';
}

void node_advise(struct jit *jit)
{
	enum { ENOUGH = 40 };
	static bool has_advised;

	if (has_advised || jit->offset || ++jit->n_unnamed < ENOUGH)
		return;
	has_advised = true;
	report("to name JavaScript functions, start node with \"earshot run\", or with "
	       "--perf-basic-prof-only-functions --interpreted-frames-native-stack");
}
