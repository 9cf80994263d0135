#include "server/console_presets.h"

#include "patch/preset_file.h"
#include "patch/preset_merge.h"
#include "patch/preset_path.h"
#include "patch/preset_save.h"

#include <errno.h>
#include <sys/stat.h>

void console_note_preset(struct console *console, const char *name_or_path)
{
	const struct text name = text_shorten(preset_name_of(text_of(basename(name_or_path))), NAME_MAX);

	snprintf(console->preset_name, sizeof(console->preset_name), "%.*s", (int)name.length, name.bytes);
	snprintf(console->preset_origin, sizeof(console->preset_origin), "%s", name_or_path);
}

/* New effects come first, unused: JACK may refuse their ports, and the engine must know them before any cue.
 */
static int make_room(struct console *console, const struct preset *next, struct problem *problem)
{
	struct preset_effect *live = console->desk->preset->effect;
	bool is_new[EFFECTS_MAX];

	desk_lock(console->desk);
	for (int i = 0; i < EFFECTS_MAX; i++) {
		is_new[i] = next->effect[i].kind && !live[i].kind;
		if (is_new[i]) {
			preset_effect_assign(&live[i], &next->effect[i]);
			live[i].solo = false;
		}
	}
	desk_unlock(console->desk);

	const int error = console_follow(console, problem);

	if (!error)
		return 0;
	desk_lock(console->desk);
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (is_new[i])
			preset_effect_assign(&live[i], NULL);
	router_remap(console->desk->router);
	desk_unlock(console->desk);
	console_follow(console, &(struct problem){ 0 });
	return error;
}

/* Leaves the former effects in next, so that their samples are freed outside the lock. */
static void change_over(struct desk *desk, struct preset *next)
{
	struct preset *live = desk->preset;

	desk_lock(desk);
	for (int i = 0; i < EFFECTS_MAX; i++) {
		const struct preset_effect former = live->effect[i];

		live->effect[i] = next->effect[i];
		next->effect[i] = former;
	}
	live->master = next->master;
	live->rules.length = next->rules.length;
	memcpy(live->rules.rule, next->rules.rule, next->rules.length * sizeof(struct rule));
	memcpy(live->strip, next->strip, sizeof(live->strip));
	router_remap(desk->router);
	desk_unlock(desk);
}

static int play(struct console *console, const struct preset *loaded, struct problem *problem)
{
	struct preset *next;
	int error = preset_merge(&next, console->desk->preset, loaded, problem);

	if (!error)
		error = make_room(console, next, problem);
	if (!error) {
		change_over(console->desk, next);
		error = console_follow(console, problem);
	}
	preset_free(next);
	return error;
}

static int load(struct console *console, const char *path, const char *const *maps, size_t n_maps,
                struct problem *problem)
{
	struct preset *loaded;
	struct stat status;

	/* A pipe would hold up the control thread, or read as an empty preset the second time. */
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return problem_set(problem, -EINVAL, "%s: not a regular file", path);

	int error = preset_load_path(&loaded, path, problem);

	for (size_t i = 0; !error && i < n_maps; i++)
		error = preset_map_option(loaded, maps[i], problem);
	if (!error)
		error = play(console, loaded, problem);
	preset_free(loaded);
	return error;
}

int console_load(struct console *console, struct text name, struct problem *problem)
{
	char plain[PRESET_NAME_MAX + 1];
	char path[PATH_MAX];
	int error = preset_name_check(plain, name, problem);

	if (!error)
		error = preset_path_find(path, plain, problem);
	if (!error)
		error = load(console, path, NULL, 0, problem);
	if (!error)
		console_note_preset(console, path);
	return error;
}

int console_save(struct console *console, struct text name, struct problem *problem)
{
	char plain[PRESET_NAME_MAX + 1];
	char path[PATH_MAX];
	int error = preset_name_check(plain, name, problem);

	if (!error)
		error = preset_path_of_users(path, plain, problem);
	if (!error)
		error = preset_save(console->desk->preset, path, PRESET_NAMES_SAMPLES, problem);
	if (!error)
		console_note_preset(console, path);
	return error;
}

int console_reload(struct console *console, const char *const *maps, size_t n_maps, struct problem *problem)
{
	char path[PATH_MAX];
	const int error = preset_locate(path, console->preset_origin, problem);

	return error ? error : load(console, path, maps, n_maps, problem);
}
