#include "probes/log/job.h"

void job_check_duration(const struct record *record, const char *path)
{
	static bool has_warned;

	if (!record->is_first_request || has_warned || figure_is_time_unit(record->access.figure.unit))
		return;
	report("%s: found no duration in its first request, so quality is the size of the reply; "
	       "if the log has one, name it with --duration FIELD:UNIT",
	       job_name_of(path));
	has_warned = true;
}
