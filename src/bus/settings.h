/* Which NATS a bus connects to, and what it subscribes to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { BUS_SUBJECTS_MAX = 64 };

struct bus_settings {
	const char *url;                       /* check it with bus_check_url() as the option is read */
	const char *subject[BUS_SUBJECTS_MAX]; /* to subscribe to; a publisher has none */
	size_t n_subjects;
	bool is_quiet; /* about a first connection that goes well */
};
