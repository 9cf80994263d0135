/* What the commands that take --web share. */
#pragma once

#include "base/options.h"
#include "server/settings.h"

/* Takes the latest option's value, and borrows it. Exits on wrong usage. */
void web_options_add_host(struct web_settings *web, const struct options *options);

void web_options_print_links(const char *full, const char *look_only);
