#include "patch/preset_save.h"

#include "patch/ini.h"
#include "patch/preset_file.h"
#include "patch/preset_keys.h"
#include "patch/sample.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* Also for a built-in effect whose name has gone to another kind. */
static void write_removals(const struct preset *preset, FILE *out)
{
	for (const struct effect_kind *const *kind = effect_kinds; *kind; kind++) {
		const int index = preset_find_effect(preset, text_of((*kind)->name), &(struct problem){ 0 });
		const struct preset_effect *effect = index < 0 ? NULL : &preset->effect[index];

		if (!(*kind)->needs_sample &&
		    (!effect || effect->kind != *kind || strcmp(effect->name, (*kind)->name) != 0))
			fprintf(out, "\n[effect %s]\nkind = none\n", (*kind)->name);
	}
}

static int write_effect(const struct preset_effect *effect, int slot, FILE *out, struct problem *problem)
{
	fprintf(out, "\n[effect %s]\nslot = %d\n", effect->name, slot);

	const int error = preset_write_effect(effect, out, problem);

	return error || !effect->sample ? error
	                                : ini_write(out, "file", sample_path(effect->sample), problem);
}

static int write_rule(const struct preset *preset, const struct rule *rule, FILE *out,
                      struct problem *problem)
{
	char keys[MAPPING_TEXT_SIZE];
	char target[EFFECT_NAME_MAX + MAPPING_TEXT_SIZE];

	preset_format_mapping(&rule->mapping, keys);
	snprintf(target, sizeof(target), "%s%s", preset_effect_name(preset, rule->mapping.effect), keys);
	return ini_write(out, rule->pattern, target, problem);
}

static int write_sections(const struct preset *preset, FILE *out, struct problem *problem)
{
	fprintf(out, "; Saved by Earshot. See earshot-preset(5).\n[preset]\nversion = %d\n\n[master]\n",
	        PRESET_VERSION);

	int error = preset_write_master(&preset->master, out, problem);

	write_removals(preset, out);
	for (int i = 0; !error && i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind)
			error = write_effect(&preset->effect[i], i, out, problem);
	fputs("\n[map]\n", out);
	for (size_t i = 0; !error && i < preset->rules.length; i++)
		error = write_rule(preset, &preset->rules.rule[i], out, problem);
	for (int i = 0; !error && i < STRIPS_MAX; i++) {
		if (!strip_is_free(&preset->strip[i])) {
			fprintf(out, "\n[cog %d]\n", i + 1);
			error = preset_write_strip(&preset->strip[i], out, problem);
		}
	}
	return error;
}

int preset_format(char **out, const struct preset *preset, struct problem *problem)
{
	size_t size = 0;

	*out = NULL;

	FILE *stream = open_memstream(out, &size);

	if (!stream)
		return problem_set(problem, -ENOMEM, "out of memory");

	int error = write_sections(preset, stream, problem);
	const bool is_short = ferror(stream);

	if (fclose(stream) || is_short)
		error = problem_set(problem, -ENOMEM, "out of memory");
	else if (size > PRESET_SIZE_MAX)
		error = problem_set(problem, -EFBIG, "it would be larger than a preset's limit of 1 MiB");
	if (error) {
		free(*out);
		*out = NULL;
	}
	return error;
}

/* A failure shows when the file is opened. */
static void make_directories(char *path)
{
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
}

static int fill(int fd, struct text text, const char *replaced)
{
	struct stat status;

	if (!lstat(replaced, &status) && S_ISREG(status.st_mode))
		fchmod(fd, status.st_mode & 0777);
	while (text.length) {
		const ssize_t n_written = write(fd, text.bytes, text.length);

		if (n_written < 0)
			return -errno;
		text = (struct text){ text.bytes + n_written, text.length - (size_t)n_written };
	}
	return fsync(fd) ? -errno : 0;
}

static int replace_file(const char *path, struct text text)
{
	char draft[PATH_MAX];
	unsigned tag = (unsigned)getpid();

	if (getrandom(&tag, sizeof(tag), GRND_NONBLOCK) < 0 && errno != EAGAIN && errno != ENOSYS)
		return -errno;
	if (snprintf(draft, sizeof(draft), "%s.%08x~", path, tag) >= PATH_MAX)
		return -ENAMETOOLONG;
	make_directories(draft);

	const int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return -errno;

	int error = fill(fd, text, path);

	if (close(fd) && !error)
		error = -errno;
	if (!error && rename(draft, path))
		error = -errno;
	if (error)
		unlink(draft);
	return error;
}

int preset_save(const struct preset *preset, const char *path, struct problem *problem)
{
	char *text;
	int error = preset_format(&text, preset, problem);

	if (!text)
		return problem_prefix(problem, error, "cannot save %.600s: ", path);
	error = replace_file(path, text_of(text));
	free(text);
	return error ? problem_set(problem, error, "cannot save %.600s: %s", path, strerror(-error)) : 0;
}
