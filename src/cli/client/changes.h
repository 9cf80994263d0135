/* A server's changes, whole, fetched over OSC. */
#pragma once

#include "findings/findings.h"
#include "osc/client.h"

/* As they were at one moment. Times count from the server's start. */
struct server_changes {
	int64_t server;         /* differs from one start of a server to the next */
	int64_t time_of_day_ns; /* of its start, since 1970 */
	int64_t now_ns;
	struct blind_spots blind_spots;
	size_t length;
	struct change *change;      /* the caller frees these two */
	struct effect_name *effect; /* one for each change */
};

/* Those that went on in the last span_ns. Returns 0, -EPROTONOSUPPORT if the server is too old, or what
 * osc_client_ask() does; after a failure there is nothing to free. */
int changes_fetch(struct server_changes *changes, struct osc_client *client, int64_t span_ns,
                  struct problem *problem);

/* These return false for what is missing, of another type or out of range. */
bool changes_read_row(const struct osc_message *page, int index, struct change *change,
                      struct effect_name *effect);
bool changes_read_kind(const struct osc_message *answer, int at, enum change_kind *kind);
bool changes_read_name(const struct osc_message *answer, int at, struct kept_text *name);
bool changes_read_unit(const struct osc_message *answer, int at, enum unit *unit);
