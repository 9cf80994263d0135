/* Which services explain the links that became slower. A service whose network or processor is in trouble
 * slows all its links, and each of its neighbours has only the one. */
#pragma once

#include "insight/change.h"

enum { LINKS_MAX = 1024 };

/* From a calling service to a called one. */
struct service_link {
	struct text caller, callee;
	double doublings;      /* by which it surely became slower, or 0 */
	struct change *change; /* its own, unless doublings is 0 */
	bool is_explained;
};

/* Finds the service that best explains the slower links that are left, and marks those as explained. Rewrites
 * the change of the slowest to speak for them all, and returns it; or NULL if none is left. Sets doublings to
 * the mean over all the service's links. */
struct change *links_explain_next(struct service_link *links, size_t length, double *doublings);
