/* The far end of "earshot run --via". The link is its standard input and output. */
#pragma once

#include "cli/run/local_run.h"

#define REMOTE_OPTION "far-end"

/* Does the run that the near end has asked for, in a child. Returns an exit status. */
typedef int remote_runner(int argc, char **argv, const struct local_run_outlet *outlet);

/* Returns an exit status of its own: the run's goes over the link. */
int remote_serve(remote_runner *runner);
