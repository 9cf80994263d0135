/* Who we are to NATS, and whom we trust: the environment, and the files that it names. */
#pragma once

#include "bus/libnats.h"

#include <stdbool.h>

/* Whether the environment names a certificate, ours or an authority's. */
bool credentials_want_tls(void);

/* Reads the files anew, so that they can be replaced. The problem names variables, and never their values:
 * one that should name a file may hold the secret itself. Returns 0 or -errno. */
int credentials_apply(natsOptions *options, struct problem *problem);

/* Whether words of libnats's or a node's hold the password or the token. */
bool credentials_show_in(const char *words);
