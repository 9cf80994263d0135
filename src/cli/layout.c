/* earshot layout: writes a TouchOSC layout for a preset. */
#include "base/options.h"
#include "base/report.h"
#include "base/write_all.h"
#include "cli/commands.h"
#include "cli/common/outputs.h"
#include "cli/layout/pages.h"
#include "patch/file/preset_file.h"
#include "patch/file/preset_path.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { OUTPUT, PRESET };

static const struct option_spec specs[] = {
	[OUTPUT] = { "output", 'o', "OUT.tosc", "the file to write" },
	[PRESET] = { "preset", 0, "NAME|FILE", "whose effects get controls (default: default)" },
};

static const struct usage usage = {
	.name = "earshot layout",
	.synopsis = "-o OUT.tosc [--preset NAME|FILE]",
	.about = "Write a TouchOSC layout that plays \"earshot serve --tablet\".",
	.options = specs,
	.n_options = COUNT_OF(specs),
};

static bool fits_an_address(const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at <= ' ' || *at > '~' || strchr("#*,/?[]{}", *at))
			return false;
	return true;
}

static void add_preset_name(void *context, const char *name)
{
	struct layout *layout = context;

	if (layout_is_snapshot(name) || !*name || *name == '.')
		return;
	if (!fits_an_address(name))
		report("the preset \"%s\" gets no button: an OSC address cannot hold that name", name);
	else if (layout->n_presets == LAYOUT_PRESETS_MAX)
		report("the preset \"%s\" gets no button: the limit is %d", name, LAYOUT_PRESETS_MAX);
	else
		snprintf(layout->preset_name[layout->n_presets++], sizeof(layout->preset_name[0]), "%s",
		         name);
}

static int write_file(const char *path, const unsigned char *bytes, size_t size, struct problem *problem)
{
	const int fd = outputs_open(path, problem);

	if (fd < 0)
		return fd;

	int error = -write_all(fd, bytes, size);

	if (close(fd) && !error)
		error = errno;
	if (error)
		return problem_set(problem, -error, "cannot write %s: %s", path, strerror(error));
	return outputs_commit(problem);
}

static int write_layout(const struct preset *preset, const char *name, const char *path,
                        struct problem *problem)
{
	struct layout layout = { .preset = preset, .title = basename(name) };
	unsigned char *bytes;
	size_t size;
	struct stat status;
	char found[PATH_MAX];

	if (!stat(name, &status))
		outputs_protect(&status);
	if (!preset_path_find(found, name, problem) && !stat(found, &status))
		outputs_protect(&status);
	preset_path_list(add_preset_name, &layout);

	int error = layout_encode(&layout, &bytes, &size);

	if (error)
		return problem_set(problem, error, "cannot make the layout: %s", strerror(-error));
	error = write_file(path, bytes, size, problem);
	outputs_discard();
	free(bytes);
	return error;
}

int layout_main(int argc, char **argv)
{
	struct options options;
	const char *path = NULL, *name = "default";
	struct preset *preset;
	struct problem problem;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;)
		*(option == OUTPUT ? &path : &name) = options.value;
	options_limit_operands(&options, 0);
	if (!path)
		options_refuse(&options, "-o OUT.tosc is needed");

	int error = preset_load(&preset, name, &problem);

	if (!error)
		error = write_layout(preset, name, path, &problem);
	preset_free(preset);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}
