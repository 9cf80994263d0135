/* Each writes to standard output, and returns 0, or -errno with problem set. The caller checks the stream. */
#pragma once

#include "cli/export/selection.h"

int export_csv(struct selection *selection, struct problem *problem);
int export_folded(struct selection *selection, struct problem *problem);
int export_midi(struct selection *selection, struct problem *problem);
int export_pprof(struct selection *selection, struct problem *problem);
int export_trace(struct selection *selection, struct problem *problem);
