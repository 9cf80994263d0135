/* What a command needs so that earshot-cpu can name its functions. Python and the JVM need only be readable.
 */
#pragma once

#include "cli/run/target.h"

/* Has any Node that a held command starts write a perf map, and unlink it at once. */
void runtimes_prepare(const struct target *target);

/* Removes the files of a Node that was killed before it could unlink them. Call before the command is reaped.
 */
void runtimes_clean_up(const struct target *target);
