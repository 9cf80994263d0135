/* What changed in one cog's bins, beyond what chance and its own habits explain. */
#pragma once

#include "insight/history.h"

enum change { STARTED, STOPPED, FASTER, SLOWER, HEAVIER, LIGHTER, OUTLIER, N_CHANGES };

struct finding {
	double weight;        /* how striking it is, roughly in doublings; 0 if there was none */
	int bin, n_bins;      /* what came after */
	double before, after; /* events a second up to SLOWER, and then quality */
};

/* "started", and so on. */
const char *change_name(enum change change);

/* Fills in the most striking of each kind from first_bin on. Earlier bins only show what was usual. */
void changes_find(const struct bin *bins, int n_bins, int first_bin, struct finding found[N_CHANGES]);
