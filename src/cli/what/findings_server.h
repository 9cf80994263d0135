/* The findings of a live server. */
#pragma once

#include "cli/client/changes.h"

/* Of the last span_ns. Returns 0, or what changes_fetch() does; findings_free() is due either way. */
int findings_fetch(struct findings *findings, struct osc_client *client, int64_t span_ns,
                   struct problem *problem);
