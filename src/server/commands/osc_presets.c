/* /preset/load, /preset/exact and /preset/save. */
#include "server/commands/osc_request.h"
#include "server/control/live_presets.h"

#include <errno.h>

int osc_preset_load_named(const struct osc_request *request, struct text name)
{
	return live_presets_load(request->controls, name, request->on_loaded, request->problem);
}

int osc_preset_exact_named(const struct osc_request *request, struct text name)
{
	const int error = osc_preset_load_named(request, name);

	if (!error)
		request->controls->load.is_exact = true;
	return error;
}

int osc_preset_save_named(const struct osc_request *request, struct text name)
{
	return live_presets_save(request->controls, name, request->problem);
}

static int with_name(const struct osc_request *request, int (*obey)(const struct osc_request *, struct text))
{
	struct text name;

	if (request->message->n_arguments != 1 || !osc_message_string(request->message, 0, &name))
		return problem_set(request->problem, -EINVAL, "it takes one string: a preset's name");
	return obey(request, name);
}

int osc_preset_load(const struct osc_request *request)
{
	return with_name(request, osc_preset_load_named);
}

int osc_preset_exact(const struct osc_request *request)
{
	return with_name(request, osc_preset_exact_named);
}

int osc_preset_save(const struct osc_request *request)
{
	return with_name(request, osc_preset_save_named);
}
