/* Which functions and waits took more or less wall time in one run than in another. */
#pragma once

#include "insight/profile/profile.h"

enum { GROWTHS_MAX = 64 };

/* Borrows the profiles' texts. */
struct growth {
	struct profile_entry entry; /* the later run's, if it has one */
	struct text source;
	bool names_program;
	double before_s, after_s;
};

struct growths {
	size_t length;
	struct growth
		growth[GROWTHS_MAX]; /* the largest that go beyond chance, from most gained to most lost */
};

/* Sources pair by name, or else by program, or as the only one of each run. Returns 0 or -ENOMEM. */
int growths_find(struct growths *growths, const struct profiles *before, const struct profiles *after);

/* A few lines, or nothing. Names are escaped. */
void growths_print(const struct growths *growths, FILE *out);

/* An array. */
void growths_write_json(const struct growths *growths, FILE *out);
