#include "server/control/preset_loader.h"

#include "patch/file/preset_file.h"
#include "patch/sample/sample_file.h"

#include <errno.h>
#include <sys/stat.h>

static void *load(void *context)
{
	struct preset_loader *loader = context;
	struct stat status;

	/* A pipe might never end, or read as an empty preset the second time. */
	if (!stat(loader->path, &status) && !S_ISREG(status.st_mode))
		loader->error =
			problem_set(&loader->problem, -EINVAL, "%s: not a regular file", loader->path);
	else
		loader->error = preset_load_path(&loader->preset, loader->path, &loader->problem);
	return NULL;
}

static void *load_sample(void *context)
{
	struct preset_loader *loader = context;

	loader->error = sample_load(&loader->sample, text_of(loader->path), "", &loader->problem);
	return NULL;
}

static int start(struct preset_loader *loader, void *(*job)(void *), const char *path,
                 struct problem *problem)
{
	loader->preset = NULL;
	snprintf(loader->path, sizeof(loader->path), "%s", path);

	const int error = pthread_create(&loader->thread, NULL, job, loader);

	loader->is_busy = !error;
	return error ? problem_set(problem, -error, "cannot start a thread: %s", strerror(error)) : 0;
}

int preset_loader_start(struct preset_loader *loader, const char *path, struct problem *problem)
{
	return start(loader, load, path, problem);
}

int preset_loader_start_sample(struct preset_loader *loader, const char *path, struct problem *problem)
{
	return start(loader, load_sample, path, problem);
}

bool preset_loader_collect(struct preset_loader *loader)
{
	if (!loader->is_busy || pthread_tryjoin_np(loader->thread, NULL))
		return false;
	loader->is_busy = false;
	return true;
}
