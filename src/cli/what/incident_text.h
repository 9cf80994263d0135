/* Incidents for people. All that came from a sender is escaped. */
#pragma once

#include "findings/findings.h"

enum { MOMENT_TEXT_SIZE = 40 };

/* "14:02:11", with the date if the findings span days, or "at 8.0 s" without a time of day. Returns out. */
char *incident_moment(const struct findings *findings, int64_t ns, char out[MOMENT_TEXT_SIZE]);

/* A line that starts with lead and ends with the source and the effect, which may be "". Then the note. */
void incident_print_change(const struct change *change, const char *lead, const char *effect, FILE *out);

/* Each with its further causes under it, in columns that they share. */
void incidents_print(const struct findings *findings, const struct incident *incidents, size_t length,
                     FILE *out);

/* A line for each thing that the findings could not see. */
void incidents_print_unseen(const struct findings *findings, FILE *out);
