/* What the commands that take --web share. */
#pragma once

#include "base/options.h"
#include "server/settings.h"

/* Takes the latest option's value, and borrows it. Exits on wrong usage. */
void web_options_add_host(struct web_settings *web, const struct options *options);

/* Gives the latest option the next word as its value, if that is an address and no command or scene: digits
 * and dots, a word with a colon, "localhost", or any word just before "--". */
void web_options_take_address(struct options *options);

void web_options_print_links(const char *full, const char *look_only);
