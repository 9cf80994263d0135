/* A profile for people. Whatever came from a sender is escaped. */
#pragma once

#include "insight/profile/profile.h"

/* "3.1 s of vm/python3: 1.6 s busy, 1.5 s waiting", and under it a few lines for each phase. shift_ns is
 * added to the times that are shown. */
void profile_print(const struct profile *profile, int64_t shift_ns, FILE *out);

/* "network  fetch (app.py:20), on 127.0.0.1:5432", without a newline. */
void profile_entry_print(const struct profile_entry *entry, bool names_program, FILE *out);

/* The same without its state. */
void profile_entry_print_place(const struct profile_entry *entry, bool names_program, FILE *out);

/* A line for each limit that was reached. */
void profiles_print_unseen(const struct profiles *profiles, FILE *out);
