/* A request's detail: its method and path. The batcher folds the ids in it. */
#pragma once

#include "wire/events.h"

/* "GET /users/42?tab=1 HTTP/1.1" becomes "GET /users/42", in out. The method serves if the request has
 * none. Empty if the request has no path. */
struct text route_of(struct text request, struct text method, char out[DETAIL_MAX]);
