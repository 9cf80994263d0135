/* earshot what --follow */
#pragma once

#include "osc/client.h"

/* Starts with the incidents of the last since_ns. Returns -errno when there is no server at first, or when
 * output fails. */
int follow_print(struct osc_client *client, int64_t since_ns, bool as_json, struct problem *problem);
