#include "patch/preset_file.h"

#include "patch/ini.h"
#include "patch/preset_keys.h"
#include "patch/preset_path.h"
#include "patch/sample_file.h"
#include "patch/words.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <unistd.h>

struct reader {
	struct preset *preset;
	struct ini ini;
	enum { MASTER, EFFECT, MAP } section;
	struct text effect_name;
	const char *path;
	unsigned file_line[EFFECTS_MAX]; /* of the last "file" key, as only that one is worth loading */
	struct problem *problem;
};

static int enter_section(struct reader *reader)
{
	const struct ini *ini = &reader->ini;

	if (word_is(ini->key, "effect")) {
		reader->section = EFFECT;
		reader->effect_name = ini->value;
		if (!ini->value.length)
			return problem_set(reader->problem, -EINVAL, "an effect needs a name: [effect NAME]");
		return preset_check_effect_name(ini->value, reader->problem);
	}
	if (!word_is(ini->key, "master") && !word_is(ini->key, "map")) {
		word_unknown(reader->problem, "section", ini->key);
		word_list(reader->problem, "[master], [effect NAME], [map]");
		return -ENOENT;
	}
	reader->section = word_is(ini->key, "map") ? MAP : MASTER;
	if (ini->value.length)
		return problem_set(reader->problem, -EINVAL, "[%.*s] takes no name", WORD_QUOTED(ini->key));
	return 0;
}

/* The first pass, so that a rule may come before its effect and a parameter before its kind. */
static int create_effects(struct reader *reader, enum ini_item item)
{
	/* As with the built-in effects, one that is named after its kind need not say so. */
	const bool is_implied = item == INI_SECTION && word_is(reader->effect_name, "sample");

	if (reader->section != EFFECT ||
	    !(is_implied || (item == INI_SETTING && word_is(reader->ini.key, "kind"))))
		return 0;

	const int index = preset_declare_effect(reader->preset, reader->effect_name, reader->ini.value,
	                                        reader->problem);

	return index >= 0 || index == -EEXIST ? 0 : index;
}

static int apply_to_effect(struct reader *reader, enum ini_item item)
{
	const int index = preset_find_effect(reader->preset, reader->effect_name, reader->problem);

	if (index < 0)
		return problem_prefix(reader->problem, index, "a new effect needs \"kind = KIND\": ");
	if (item != INI_SETTING)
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
	if (item != INI_SETTING)
		return 0;
	if (reader->section == MAP)
		return preset_map(reader->preset, ini->key, ini->value, reader->problem);
	return preset_set_master(&reader->preset->master, ini->key, ini->value, reader->problem);
}

/* The last pass, as it is the slow one. */
static int load_samples(struct reader *reader, enum ini_item item)
{
	if (reader->section != EFFECT)
		return 0;

	const int index = preset_find_effect(reader->preset, reader->effect_name, reader->problem);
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

	int error = walk(&reader, text, create_effects);

	if (!error)
		error = walk(&reader, text, apply_settings);
	if (!error)
		error = walk(&reader, text, load_samples);
	if (error) {
		preset_free(reader.preset);
		return problem_prefix(problem, error, "%s:%u: ", label, reader.ini.line);
	}
	*out = reader.preset;
	return 0;
}

/* By its byte order mark, or by the zero half of an ASCII character. NULL for anything else. */
static const char *utf16_encoding(struct text text)
{
	if (text.length < 2)
		return NULL;
	if (!memcmp(text.bytes, "\xff\xfe", 2) || (text.bytes[0] && !text.bytes[1]))
		return "UTF-16LE";
	if (!memcmp(text.bytes, "\xfe\xff", 2) || (!text.bytes[0] && text.bytes[1]))
		return "UTF-16BE";
	return NULL;
}

static int parse_utf16(struct preset **out, struct text text, const char *label, struct problem *problem)
{
	const char *encoding = utf16_encoding(text);
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1)
		return problem_set(problem, -ENOTSUP, "%s: cannot convert from %s; save it as UTF-8", label,
		                   encoding);

	size_t room = 2 * text.length;
	char *utf8 = malloc(room), *end = utf8, *in = (char *)text.bytes;
	int error;

	if (!utf8)
		error = problem_set(problem, -ENOMEM, "%s: out of memory", label);
	else if (iconv(converter, &in, &text.length, &end, &room) == (size_t)-1)
		error = problem_set(problem, -EINVAL, "%s: not text: it starts as %s, but is not", label,
		                    encoding);
	else
		error = parse_utf8(out, (struct text){ utf8, (size_t)(end - utf8) }, label, problem);
	free(utf8);
	iconv_close(converter);
	return error;
}

int preset_parse(struct preset **out, struct text bytes, const char *label, struct problem *problem)
{
	*out = NULL;
	if (bytes.length > PRESET_SIZE_MAX)
		return problem_set(problem, -EFBIG, "%s: larger than a preset's limit of 1 MiB", label);
	return (utf16_encoding(bytes) ? parse_utf16 : parse_utf8)(out, bytes, label, problem);
}

static int load_path(struct preset **out, const char *path, struct problem *problem)
{
	FILE *file = fopen(path, "re");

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

int preset_load(struct preset **out, const char *name_or_path, struct problem *problem)
{
	const char *name = name_or_path ? name_or_path : "default";
	char path[PATH_MAX];

	*out = NULL;
	if (strchr(name, '/'))
		return load_path(out, name, problem);
	if (!preset_path_find(path, name, problem))
		return load_path(out, path, problem);
	return name_or_path && !access(name, F_OK) ? load_path(out, name, problem) : -ENOENT;
}
