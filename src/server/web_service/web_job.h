/* An answer that takes too long for the control thread, and is worked out on a thread of its own. */
#pragma once

#include "server/state/server_state.h"
#include "server/web_service/web_query.h"

#include <stdatomic.h>

struct web_job {
	struct web_job *next;
	uint64_t id;     /* of its request */
	bool is_for_all; /* it has none: these are the incidents that every page is sent */
	struct web_query query;
	struct server_state *state;
	struct memory_snapshot *snapshot; /* or NULL; the control thread frees it */
	char *preset; /* or NULL: the mix to play, in place of those that are remembered */
	pthread_t thread;
	atomic_bool is_cancelled, is_done;

	/* Its thread writes these. */
	int error;
	struct problem problem;
	int fd;     /* the answer, or -1 */
	char *json; /* or this */
	size_t json_length;
};
