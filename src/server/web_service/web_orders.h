/* A page's orders, obeyed as the OSC messages that they stand for. */
#pragma once

#include "server/commands/osc_service.h"
#include "server/web_service/web_query.h"

/* [control] Not while the loader is busy. Returns 0 or -errno, with the outcome in words either way. If it
 * has started the loader, on_loaded has the last word. */
int web_orders_obey(struct osc_service *osc, const struct web_query *order, struct load_callback on_loaded,
                    struct problem *outcome);
