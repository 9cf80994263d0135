/* A request's detail: its method and path, without what differs from one request to the next. */
#pragma once

#include "wire/events.h"

/* "GET /users/42?tab=1 HTTP/1.1" becomes "GET /users/{id}", in out. The method serves if the request has
 * none. Empty if the request has no path. */
struct text route_of(struct text request, struct text method, char out[DETAIL_MAX]);
