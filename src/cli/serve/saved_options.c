#include "cli/serve/saved_options.h"

#include "base/file_replace.h"
#include "base/ini.h"
#include "base/words.h"

#include <errno.h>

static const struct option_spec *find_spec(struct text name, const struct usage *usage, uint32_t keepable,
                                           struct problem *problem)
{
	word_unknown(problem, "option", name);
	for (size_t i = 0; i < usage->n_options; i++) {
		if (!(keepable >> i & 1))
			continue;
		if (word_is(name, usage->options[i].name))
			return &usage->options[i];
		word_list(problem, usage->options[i].name);
	}
	return NULL;
}

static int add_word(struct saved_options *saved, const struct option_spec *spec, struct text value,
                    struct problem *problem)
{
	char *word = strchr(saved->argv[saved->argc - 1], '\0') + 1;
	const int room = (int)(saved->words + sizeof(saved->words) - word);
	bool is_on = true;

	if (!spec->value && word_switch(value, &is_on))
		return problem_set(problem, -EINVAL, "%s must be yes or no, not \"%.*s\"", spec->name,
		                   WORD_QUOTED(value));
	if (!is_on)
		return 0;
	if (saved->argc > SAVED_OPTIONS_MAX ||
	    snprintf(word, (size_t)room, "--%s%s%.*s", spec->name, spec->value ? "=" : "",
	             spec->value ? (int)value.length : 0, value.bytes) >= room)
		return problem_set(problem, -E2BIG, "too many options: the limit is %d", SAVED_OPTIONS_MAX);
	saved->argv[saved->argc++] = word;
	return 0;
}

static int parse(struct saved_options *saved, struct ini *ini, const struct usage *usage, uint32_t keepable,
                 struct problem *problem)
{
	int item;

	while ((item = ini_next(ini, problem)) > INI_END) {
		if (item == INI_SECTION)
			continue;

		const struct option_spec *spec = find_spec(ini->key, usage, keepable, problem);
		const int error = spec ? add_word(saved, spec, ini->value, problem) : -EINVAL;

		if (error)
			return error;
	}
	return item;
}

int saved_options_read(struct saved_options *saved, const char *path, const struct usage *usage,
                       uint32_t keepable, struct problem *problem)
{
	FILE *file = fopen(path, "re");
	char bytes[SAVED_OPTIONS_SIZE + 1];
	struct ini ini;

	*saved = (struct saved_options){ .argc = 1, .argv = { saved->words } };
	if (!file)
		return problem_set(problem, -errno, "%s: %s", path, strerror(errno));

	const size_t length = fread(bytes, 1, sizeof(bytes), file);
	int error = ferror(file) ? -errno : 0;

	fclose(file);
	if (error)
		return problem_set(problem, error, "%s: %s", path, strerror(-error));
	if (length > SAVED_OPTIONS_SIZE)
		return problem_set(problem, -EFBIG, "%s: larger than the limit of %d bytes", path,
		                   SAVED_OPTIONS_SIZE);
	ini_init(&ini, (struct text){ bytes, length });
	error = parse(saved, &ini, usage, keepable, problem);
	return error ? problem_prefix(problem, error, "%s:%u: ", path, ini.line) : 0;
}

int saved_options_write(const char *path, const char *first, struct options *options, uint32_t keepable,
                        struct problem *problem)
{
	char text[SAVED_OPTIONS_SIZE] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");
	int error = 0;

	if (!out)
		return problem_set(problem, -ENOMEM, "out of memory");
	fprintf(out, "; Options of earshot-serve(1), without their dashes.\n[serve]\n%s", first);
	for (int option; !error && (option = options_next(options)) != OPTIONS_END;)
		if (keepable >> option & 1)
			error = ini_write(out, options->spec->name,
			                  options->spec->value ? options->value : "yes", problem);
	if (fclose(out) && !error)
		error = problem_set(problem, -EFBIG, "%s: too many options to keep", path);
	if (error)
		return error;
	error = file_replace(path, text_of(text));
	return error ? problem_set(problem, error, "cannot save %s: %s", path, strerror(-error)) : 0;
}
