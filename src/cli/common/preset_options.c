#include "cli/common/preset_options.h"

#include "base/report.h"
#include "patch/file/preset_file.h"
#include "patch/preset/preset_map.h"

#include <stdlib.h>

void preset_options_add_map(struct preset_options *preset_options, const struct options *options)
{
	const char *equals = strchr(options->value, '=');

	if (!equals || equals == options->value || !equals[1])
		options_refuse(options, "--map takes PATTERN=EFFECT, not \"%s\"", options->value);
	if (preset_options->n_maps == RULES_MAX)
		options_refuse(options, "too many rules: the limit is %d", RULES_MAX);
	preset_options->map[preset_options->n_maps++] = options->value;
}

int preset_options_load(const struct preset_options *preset_options, struct preset **out,
                        struct problem *problem)
{
	int error = preset_load(out, preset_options->name, problem);

	for (size_t i = 0; !error && i < preset_options->n_maps; i++) {
		if (preset_map_option(*out, preset_options->map[i], problem)) {
			report("%s", problem->text);
			exit(EXIT_USAGE);
		}
	}
	return error;
}
