/* Profiles for programs. */
#pragma once

#include "insight/profile/profile.h"

/* One object, and a newline. shift_ns is added to the times. */
void profiles_write_json(const struct profiles *profiles, int64_t shift_ns, FILE *out);

/* The members that say what an entry is, without braces or seconds. */
void profile_entry_write_members(const struct profile_entry *entry, FILE *out);
