/* Reads a preset on a thread of its own, since its samples can take seconds. All are [control]. */
#pragma once

#include "patch/preset/preset.h"

#include <limits.h>
#include <pthread.h>

/* Starts as zeros. The thread writes the last four. */
struct preset_loader {
	bool is_busy;
	pthread_t thread;
	char path[PATH_MAX];
	struct preset *preset;
	const struct sample *sample;
	int error;
	struct problem problem;
};

/* Only while it is not busy. Returns 0 or -errno. */
int preset_loader_start(struct preset_loader *loader, const char *path, struct problem *problem);
/* The same for one sound file. The caller then holds the sample. */
int preset_loader_start_sample(struct preset_loader *loader, const char *path, struct problem *problem);

/* True once for each load, when it has ended. The caller then owns the preset, which is NULL after an error.
 */
bool preset_loader_collect(struct preset_loader *loader);
