#include "bus/libnats.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define LIBNATS_LOCATE(name) { #name, &libnats.name },

struct libnats libnats;

int libnats_load(struct problem *problem)
{
	static const struct {
		const char *name;
		void *pointer;
	} calls[] = { LIBNATS_CALLS(LIBNATS_LOCATE) };
	static void *loaded;
	char name[64];

	if (loaded)
		return 0;
	snprintf(name, sizeof(name), "libnats.so.%d.%d", NATS_VERSION_MAJOR, NATS_VERSION_MINOR);

	void *library = dlopen(name, RTLD_NOW);

	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		void *call = library ? dlsym(library, calls[i].name) : NULL;

		if (!call)
			return problem_set(problem, -ELIBACC, "NATS needs libnats (Debian: libnats%d.%d): %s",
			                   NATS_VERSION_MAJOR, NATS_VERSION_MINOR, dlerror());
		memcpy(calls[i].pointer, &call, sizeof(call));
	}
	loaded = library;
	return 0;
}
