/* Incidents for programs. */
#pragma once

#include "findings/findings.h"

/* The members of an incident's object, without the braces. */
void incident_write_members(const struct findings *findings, const struct incident *incident, FILE *out);

/* An array of sentences on what the findings could not see. */
void incidents_write_unseen(const struct findings *findings, FILE *out);

/* The whole answer, as one line. */
void incidents_write_json(const struct findings *findings, const struct incidents *incidents, FILE *out);
