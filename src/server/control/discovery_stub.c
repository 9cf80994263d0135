/* For a build without Avahi. */
#include "server/control/discovery.h"

#include "base/report.h"

struct discovery *discovery_start(const char *name, const struct endpoint *osc, bool is_quiet)
{
	(void)name, (void)osc;
	if (!is_quiet)
		report("OSC is not announced: this build lacks Avahi");
	return NULL;
}

void discovery_stop(struct discovery *discovery)
{
	(void)discovery;
}
