/* A detail names one of the few things that a cog's events are about, so the ids in a route or a path go. */
#pragma once

#include "wire/events.h"

/* "GET /users/42?tab=1" becomes "GET /users/{id}". Only what follows a slash is touched. The result is
 * shortened to DETAIL_MAX, and lies in out. */
struct text detail_fold(struct text name, char out[DETAIL_MAX]);
