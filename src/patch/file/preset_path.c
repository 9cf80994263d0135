#include "patch/file/preset_path.h"

#include "base/words.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define SUFFIX ".ini"

enum { USERS, BESIDE_PROGRAM, BUILD_TREE, CONFIGURED, N_DIRECTORIES };

/* An empty one does not apply. */
struct directories {
	char path[N_DIRECTORIES][PATH_MAX];
};

static void append(char path[PATH_MAX], const char *more)
{
	const size_t used = strlen(path);

	if (used + strlen(more) < PATH_MAX)
		memcpy(path + used, more, strlen(more) + 1);
}

static void cut_last_component(char *path)
{
	char *slash = strrchr(path, '/');

	*(slash ? slash : path) = '\0';
}

static void find_users(char path[PATH_MAX])
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	if (config && *config)
		snprintf(path, PATH_MAX, "%s/earshot/presets", config);
	else if (home && *home)
		snprintf(path, PATH_MAX, "%s/.config/earshot/presets", home);
}

/* Goes from the program's real directory as one would go from BINDIR to PRESETDIR. */
static void follow_configured_layout(char path[PATH_MAX])
{
	char common[] = BINDIR;

	while (strncmp(PRESETDIR, common, strlen(common)) != 0 || PRESETDIR[strlen(common)] != '/') {
		if (!*common)
			break;
		cut_last_component(common);
		cut_last_component(path);
	}
	append(path, &PRESETDIR[strlen(common)]);
}

static void find_directories(struct directories *directories)
{
	char *beside = directories->path[BESIDE_PROGRAM], *build = directories->path[BUILD_TREE];

	*directories = (struct directories){ .path[CONFIGURED] = PRESETDIR };
	find_users(directories->path[USERS]);
	if (readlink("/proc/self/exe", beside, PATH_MAX - 1) < 0)
		return;
	cut_last_component(beside);
	append(build, beside);
	follow_configured_layout(beside);
	/* libtool keeps an uninstalled program one level down. */
	if (!strcmp(basename(build), ".libs"))
		cut_last_component(build);
	append(build, "/presets");
}

/* Returns the index of the first directory that has it, or N_DIRECTORIES. */
static int search(const struct directories *directories, const char *name, char path[PATH_MAX])
{
	for (int i = 0; i < N_DIRECTORIES; i++)
		if (*directories->path[i] &&
		    snprintf(path, PATH_MAX, "%s/%s" SUFFIX, directories->path[i], name) < PATH_MAX &&
		    !access(path, F_OK))
			return i;
	return N_DIRECTORIES;
}

static void list_names(const struct directories *directories, int index, preset_visitor *visit, void *context)
{
	struct dirent **entries;
	char path[PATH_MAX];
	const int n_entries = scandir(directories->path[index], &entries, NULL, alphasort);

	if (n_entries < 0)
		return;
	for (int i = 0; i < n_entries; i++) {
		char *name = entries[i]->d_name, *suffix = strrchr(name, '.');

		if (suffix && !strcmp(suffix, SUFFIX)) {
			*suffix = '\0';
			if (search(directories, name, path) == index)
				visit(context, name);
		}
		free(entries[i]);
	}
	free((void *)entries);
}

void preset_path_list(preset_visitor *visit, void *context)
{
	struct directories directories;

	find_directories(&directories);
	for (int i = 0; i < N_DIRECTORIES; i++)
		list_names(&directories, i, visit, context);
}

static void list_in_problem(void *problem, const char *name)
{
	word_list(problem, name);
}

int preset_path_find(char path[PATH_MAX], const char *name, struct problem *problem)
{
	struct directories directories;

	find_directories(&directories);
	if (search(&directories, name, path) < N_DIRECTORIES)
		return 0;
	word_unknown(problem, "preset", text_of(name));

	const size_t without_names = strlen(problem->text);

	preset_path_list(list_in_problem, problem);
	if (strlen(problem->text) == without_names)
		word_list(problem, "none, as nothing is installed in " PRESETDIR);
	return -ENOENT;
}

int preset_path_of_users(char path[PATH_MAX], const char *name, struct problem *problem)
{
	char directory[PATH_MAX] = "";

	find_users(directory);
	if (!*directory)
		return problem_set(problem, -ENOENT,
		                   "there is no presets folder: neither HOME nor XDG_CONFIG_HOME is set");
	if (snprintf(path, PATH_MAX, "%s/%s" SUFFIX, directory, name) >= PATH_MAX)
		return problem_set(problem, -ENAMETOOLONG, "the path of the presets folder is too long");
	return 0;
}

struct text preset_name_of(struct text file_name)
{
	const size_t length = strlen(SUFFIX);

	if (file_name.length >= length &&
	    !memcmp(file_name.bytes + file_name.length - length, SUFFIX, length))
		file_name.length -= length;
	return file_name;
}

int preset_name_check(char plain[PRESET_NAME_MAX + 1], struct text name, struct problem *problem)
{
	const struct text text = preset_name_of(name);
	char shown[TEXT_ESCAPED_SIZE(PRESET_NAME_MAX)];

	if (!text.length || text.length > PRESET_NAME_MAX)
		return problem_set(problem, -EINVAL, "a preset's name must have from 1 to %d bytes",
		                   PRESET_NAME_MAX);
	text_escape(text, shown, sizeof(shown));
	if (*shown == '.' || strpbrk(shown, "/\\") || !text_equal(text, text_of(shown)))
		return problem_set(
			problem, -EINVAL,
			"\"%s\" is not a preset's name: it cannot be a path, start with a dot or hold a "
			"control character",
			shown);
	snprintf(plain, PRESET_NAME_MAX + 1, "%.*s", (int)text.length, text.bytes);
	return 0;
}
