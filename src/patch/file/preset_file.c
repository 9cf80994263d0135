#include "patch/file/preset_file.h"

#include "base/ini.h"
#include "base/number.h"
#include "base/text_decode.h"
#include "base/words.h"
#include "patch/file/preset_path.h"
#include "patch/preset/bindings_edit.h"
#include "patch/preset/preset_keys.h"
#include "patch/preset/preset_map.h"
#include "patch/sample/sample_file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum section { PRESET, MASTER, ROOM, TIME, EFFECT, MAP, COG, MIDI, N_SECTIONS };

struct reader {
	struct preset *preset;
	struct ini ini;
	enum section section;
	struct strip *strip;
	struct text effect_name;
	const char *path;
	unsigned file_line[EFFECTS_MAX]; /* of the last "file" key, as only that one is worth loading */
	struct problem *problem;
};

static int parse_whole(const char *what, struct text text, int min, int max, struct problem *problem)
{
	double number;

	if (number_parse(text, &number) || number < min || number > max || number != (int)number)
		return problem_set(problem, -EINVAL, "%s must be a whole number from %d to %d, not \"%.*s\"",
		                   what, min, max, WORD_QUOTED(text));
	return (int)number;
}

static int enter_section(struct reader *reader)
{
	static const char *const names[N_SECTIONS] = { "preset", "master", "room", "time",
		                                       "effect", "map",    "cog",  "midi" };
	const struct ini *ini = &reader->ini;

	for (reader->section = 0; reader->section < N_SECTIONS; reader->section++)
		if (word_is(ini->key, names[reader->section]))
			break;
	if (reader->section == N_SECTIONS) {
		word_unknown(reader->problem, "section", ini->key);
		word_list(reader->problem,
		          "[master], [effect NAME], [map], [cog N], [midi], [room], [time], [preset]");
		return -ENOENT;
	}
	if (reader->section == EFFECT) {
		reader->effect_name = ini->value;
		if (!ini->value.length)
			return problem_set(reader->problem, -EINVAL, "an effect needs a name: [effect NAME]");
		return preset_check_effect_name(ini->value, reader->problem);
	}
	if (reader->section == COG) {
		const int number = parse_whole("N in [cog N]", ini->value, 1, STRIPS_MAX, reader->problem);

		if (number < 0)
			return number;
		reader->strip = &reader->preset->strip[number - 1];
	} else if (ini->value.length) {
		return problem_set(reader->problem, -EINVAL, "[%.*s] takes no name", WORD_QUOTED(ini->key));
	}
	return 0;
}

static int check_version(const struct ini *ini, struct problem *problem)
{
	if (!word_is(ini->key, "version")) {
		word_unknown(problem, "key", ini->key);
		word_list(problem, "version");
		return -ENOENT;
	}

	const int version = parse_whole("version", ini->value, 1, INT16_MAX, problem);

	if (version > PRESET_VERSION)
		return problem_set(problem, -ENOTSUP,
		                   "this preset has version %d of the format, and needs a later Earshot: "
		                   "this one reads up to version %d",
		                   version, PRESET_VERSION);
	return MIN(version, 0);
}

static bool is_built_in(struct text name)
{
	const struct effect_kind *kind = preset_find_kind(name, &(struct problem){ 0 });

	return kind && !kind->needs_sample;
}

static bool is_effect_key(const struct reader *reader, enum ini_item item, const char *key)
{
	return reader->section == EFFECT && item == INI_SETTING && word_is(reader->ini.key, key);
}

static bool is_removal(const struct reader *reader, enum ini_item item)
{
	return is_effect_key(reader, item, "kind") && word_is(reader->ini.value, "none");
}

static int find_effect(const struct reader *reader)
{
	return preset_find_effect(reader->preset, reader->effect_name, reader->problem);
}

static int remove_effect(struct reader *reader)
{
	const int index = find_effect(reader);

	if (!is_built_in(reader->effect_name))
		return problem_set(reader->problem, -EINVAL,
		                   "\"kind = none\" is for a built-in effect; to do without \"%.*s\", delete "
		                   "its section",
		                   WORD_QUOTED(reader->effect_name));
	if (index >= 0)
		preset_effect_assign(&reader->preset->effect[index], NULL);
	return 0;
}

/* The first pass: nothing else is worth saying about a later version, and a removal makes room for others. */
static int clear_the_way(struct reader *reader, enum ini_item item)
{
	if (reader->section == PRESET && item == INI_SETTING)
		return check_version(&reader->ini, reader->problem);
	return is_removal(reader, item) ? remove_effect(reader) : 0;
}

static int declare_effect(struct reader *reader)
{
	const int index = preset_declare_effect(reader->preset, reader->effect_name, reader->ini.value,
	                                        reader->problem);

	return index >= 0 || index == -EEXIST ? 0 : index;
}

/* A pass of its own, so that a rule may come before its effect and a parameter before its kind. */
static int create_effects(struct reader *reader, enum ini_item item)
{
	if (is_removal(reader, item))
		return remove_effect(reader);
	return is_effect_key(reader, item, "kind") ? declare_effect(reader) : 0;
}

/* Before any rule knows an effect by its slot. */
static int place_effects(struct reader *reader, enum ini_item item)
{
	/* As with the built-in effects, one that is named after its kind need not say so. */
	if (reader->section == EFFECT && item == INI_SECTION && word_is(reader->effect_name, "sample"))
		return declare_effect(reader);
	if (!is_effect_key(reader, item, "slot"))
		return 0;

	struct preset_effect *effects = reader->preset->effect;
	const int from = find_effect(reader);
	const int to = parse_whole("slot", reader->ini.value, 0, EFFECTS_MAX - 1, reader->problem);

	if (from >= 0 && to >= 0) {
		const struct preset_effect displaced = effects[to];

		effects[to] = effects[from];
		effects[from] = displaced;
	}
	return MIN(to, 0);
}

static int apply_to_effect(struct reader *reader, enum ini_item item)
{
	const int index = find_effect(reader);

	if (index < 0 && is_built_in(reader->effect_name))
		return 0;
	if (index < 0)
		return problem_prefix(reader->problem, index, "a new effect needs \"kind = KIND\": ");
	if (item != INI_SETTING || is_removal(reader, item) || is_effect_key(reader, item, "slot"))
		return 0;
	if (reader->preset->effect[index].kind->needs_sample && word_is(reader->ini.key, "file")) {
		reader->file_line[index] = reader->ini.line;
		return 0;
	}
	return preset_set_effect(&reader->preset->effect[index], reader->ini.key, reader->ini.value,
	                         reader->problem);
}

static int apply_settings(struct reader *reader, enum ini_item item)
{
	const struct ini *ini = &reader->ini;

	if (reader->section == EFFECT)
		return apply_to_effect(reader, item);
	if (item != INI_SETTING || reader->section == PRESET)
		return 0;
	if (reader->section == COG)
		return preset_set_strip(reader->strip, ini->key, ini->value, reader->problem);
	if (reader->section == ROOM)
		return preset_set_room(&reader->preset->master.room, ini->key, ini->value, reader->problem);
	if (reader->section == TIME)
		return preset_set_time(&reader->preset->master.time, ini->key, ini->value, reader->problem);
	if (reader->section == MIDI)
		return bindings_parse(&reader->preset->bindings, ini->key, ini->value, reader->problem);
	if (reader->section == MAP)
		return preset_map(reader->preset, ini->key, ini->value, reader->problem);
	return preset_set_master(&reader->preset->master, ini->key, ini->value, reader->problem);
}

/* A solo on a strip that holds nothing would silence everything. */
static int check_strips(struct reader *reader, enum ini_item item)
{
	const struct strip *strip = reader->strip;

	if (reader->section == COG && item == INI_SECTION && strip_is_free(strip) &&
	    (strip->mute || strip->solo))
		return problem_set(reader->problem, -EINVAL,
		                   "a strip needs \"pin = PATTERN\" to mute or solo");
	return 0;
}

/* The last pass, as it is the slow one. */
static int load_samples(struct reader *reader, enum ini_item item)
{
	const int index = reader->section == EFFECT ? find_effect(reader) : -ENOENT;

	if (index < 0)
		return 0;

	struct preset_effect *effect = &reader->preset->effect[index];

	if (item == INI_SECTION && effect->kind->needs_sample && !reader->file_line[index])
		return problem_set(reader->problem, -EINVAL, "the effect \"%s\" needs \"file = PATH\"",
		                   effect->name);
	if (reader->ini.line != reader->file_line[index])
		return 0;
	return sample_load(&effect->sample, reader->ini.value, reader->path, reader->problem);
}

static int walk(struct reader *reader, struct text text, int (*visit)(struct reader *, enum ini_item))
{
	int item;

	ini_init(&reader->ini, text);
	while ((item = ini_next(&reader->ini, reader->problem)) > INI_END) {
		int error = item == INI_SECTION ? enter_section(reader) : 0;

		if (!error)
			error = visit(reader, (enum ini_item)item);
		if (error)
			return error;
	}
	return item;
}

static int parse_utf8(struct preset **out, struct text text, const char *label, struct problem *problem)
{
	struct reader reader = { .preset = preset_new(), .path = label, .problem = problem };

	if (!reader.preset)
		return problem_set(problem, -ENOMEM, "%s: out of memory", label);

	static int (*const passes[])(struct reader *, enum ini_item) = {
		clear_the_way, create_effects, place_effects, apply_settings, check_strips, load_samples,
	};
	int error = 0;

	for (size_t i = 0; !error && i < COUNT_OF(passes); i++)
		error = walk(&reader, text, passes[i]);
	if (error) {
		preset_free(reader.preset);
		return problem_prefix(problem, error, "%s:%u: ", label, reader.ini.line);
	}
	*out = reader.preset;
	return 0;
}

int preset_parse(struct preset **out, struct text bytes, const char *label, struct problem *problem)
{
	const char *encoding = text_guess_encoding(bytes);

	*out = NULL;
	if (bytes.length > PRESET_SIZE_MAX)
		return problem_set(problem, -EFBIG, "%s: larger than a preset's limit of 1 MiB", label);
	if (!encoding)
		return parse_utf8(out, bytes, label, problem);

	char *utf8 = malloc(2 * bytes.length);
	const ssize_t length = utf8 ? text_decode(encoding, &bytes, utf8) : -ENOMEM;
	int error = (int)length;

	if (error == -ENOMEM)
		problem_set(problem, error, "%s: out of memory", label);
	else if (error == -ENOTSUP)
		problem_set(problem, error, "%s: cannot convert from %s; save it as UTF-8", label, encoding);
	else if (error < 0 || bytes.length)
		error = problem_set(problem, -EINVAL, "%s: not text: it starts as %s, but is not", label,
		                    encoding);
	else
		error = parse_utf8(out, (struct text){ utf8, (size_t)length }, label, problem);
	free(utf8);
	return error;
}

int preset_load_path(struct preset **out, const char *path, struct problem *problem)
{
	FILE *file = fopen(path, "re");

	*out = NULL;
	if (!file)
		return problem_set(problem, -errno, "%s: %s", path, strerror(errno));

	char *bytes = malloc(PRESET_SIZE_MAX + 1);
	const size_t length = bytes ? fread(bytes, 1, PRESET_SIZE_MAX + 1, file) : 0;
	const int error = !bytes || ferror(file)
	                          ? problem_set(problem, -errno, "%s: %s", path, strerror(errno))
	                          : preset_parse(out, (struct text){ bytes, length }, path, problem);

	free(bytes);
	fclose(file);
	return error;
}

int preset_locate(char path[PATH_MAX], const char *name_or_path, struct problem *problem)
{
	const char *name = name_or_path ? name_or_path : PRESET_DEFAULT;

	if (!strchr(name, '/')) {
		const int error = preset_path_find(path, name, problem);

		if (!error || !name_or_path || access(name, F_OK))
			return error;
	}
	if (snprintf(path, PATH_MAX, "%s", name) >= PATH_MAX)
		return problem_set(problem, -ENAMETOOLONG, "%.80s...: %s", name, strerror(ENAMETOOLONG));
	return 0;
}

int preset_load(struct preset **out, const char *name_or_path, struct problem *problem)
{
	char path[PATH_MAX];
	const int error = preset_locate(path, name_or_path, problem);

	*out = NULL;
	return error ? error : preset_load_path(out, path, problem);
}
