#include "patch/file/preset_save.h"

#include "base/file_replace.h"
#include "base/ini.h"
#include "patch/file/preset_file.h"
#include "patch/preset/bindings_edit.h"
#include "patch/preset/preset_keys.h"
#include "patch/sample/sample.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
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

static bool leads_to(const char *link, const char *file)
{
	char target[PATH_MAX];

	return realpath(link, target) && !strcmp(target, file);
}

/* Returns the link's path from the preset's directory, made in link; or the file's own if there can be none.
 */
static const char *link_sample(const struct preset_effect *effect, const char *beside, char link[PATH_MAX])
{
	const char *file = sample_path(effect->sample);
	const int start = (int)(basename(beside) - beside);
	struct stat status;

	if (snprintf(link, PATH_MAX, "%.*ssamples/%s/%s", start, beside, effect->name, basename(file)) >=
	    PATH_MAX)
		return file;
	if (leads_to(link, file))
		return link + start;
	file_make_directories(link);
	if (!lstat(link, &status) && S_ISLNK(status.st_mode))
		unlink(link);
	return symlink(file, link) ? file : link + start;
}

static int write_effect(const struct preset_effect *effect, int slot, const char *links_beside, FILE *out,
                        struct problem *problem)
{
	char link[PATH_MAX];

	fprintf(out, "\n[effect %s]\nslot = %d\n", effect->name, slot);

	const int error = preset_write_effect(effect, out, problem);

	if (error || !effect->sample)
		return error;
	return ini_write(out, "file",
	                 links_beside ? link_sample(effect, links_beside, link) : sample_path(effect->sample),
	                 problem);
}

static int write_rule(const struct preset *preset, const struct rule *rule, FILE *out,
                      struct problem *problem)
{
	char keys[MAPPING_TEXT_SIZE];
	char target[EFFECT_NAME_MAX + MAPPING_TEXT_SIZE];

	preset_format_mapping(&rule->mapping, keys);
	if (rule->mapping.effect == EFFECT_UNSAID)
		return ini_write(out, rule->pattern, keys + strlen(" "), problem);
	snprintf(target, sizeof(target), "%s%s", preset_effect_name(preset, rule->mapping.effect), keys);
	return ini_write(out, rule->pattern, target, problem);
}

static int write_sections(const struct preset *preset, const char *links_beside, FILE *out,
                          struct problem *problem)
{
	fprintf(out, "; Saved by Earshot. See earshot-preset(5).\n[preset]\nversion = %d\n\n[master]\n",
	        PRESET_VERSION);

	int error = preset_write_master(&preset->master, out, problem);

	if (!error && preset->master.time.is_set) {
		fputs("\n[time]\n", out);
		error = preset_write_time(&preset->master.time, out, problem);
	}
	fputs("\n[room]\n", out);
	if (!error)
		error = preset_write_room(&preset->master.room, out, problem);
	write_removals(preset, out);
	for (int i = 0; !error && i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind)
			error = write_effect(&preset->effect[i], i, links_beside, out, problem);
	fputs("\n[map]\n", out);
	for (size_t i = 0; !error && i < preset->rules.length; i++)
		error = write_rule(preset, &preset->rules.rule[i], out, problem);
	for (int i = 0; !error && i < STRIPS_MAX; i++) {
		if (!strip_is_free(&preset->strip[i])) {
			fprintf(out, "\n[cog %d]\n", i + 1);
			error = preset_write_strip(&preset->strip[i], out, problem);
		}
	}
	return error ? error : bindings_write(&preset->bindings, out, problem);
}

static int format(char **out, const struct preset *preset, const char *links_beside, struct problem *problem)
{
	size_t size = 0;

	*out = NULL;

	FILE *stream = open_memstream(out, &size);

	if (!stream)
		return problem_set(problem, -ENOMEM, "out of memory");

	int error = write_sections(preset, links_beside, stream, problem);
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

int preset_format(char **out, const struct preset *preset, struct problem *problem)
{
	return format(out, preset, NULL, problem);
}

int preset_save(const struct preset *preset, const char *path, enum preset_samples samples,
                struct problem *problem)
{
	char *text;
	int error = format(&text, preset, samples == PRESET_LINKS_SAMPLES ? path : NULL, problem);

	if (!text)
		return problem_prefix(problem, error, "cannot save %.600s: ", path);
	error = file_replace(path, text_of(text));
	free(text);
	return error ? problem_set(problem, error, "cannot save %.600s: %s", path, strerror(-error)) : 0;
}
