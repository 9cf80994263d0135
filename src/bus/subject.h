/* The subjects that batches travel under. */
#pragma once

#include "base/problem.h"
#include "base/text.h"
#include "wire/batch.h"

#define BUS_SUBJECT_ROOT "earshot."
#define BUS_SUBJECT_ALL BUS_SUBJECT_ROOT ">"

/* A source of nothing but separators doubles in length. */
enum { BUS_SUBJECT_SIZE = sizeof(BUS_SUBJECT_ROOT) + WIRE_TEXT_MAX + WIRE_TEXT_MAX + 1 };

/* "web-1/nginx" gives "earshot.web-1.nginx". No source gives a wildcard or an empty token. Returns out. */
char *bus_subject_of(struct text source, char out[BUS_SUBJECT_SIZE]);

/* Whether a subscription could match what a relay publishes. */
bool bus_subject_is_ours(const char *subject);

/* Checks a subject to subscribe to, which may have wildcards. Returns 0 or -EINVAL. */
int bus_check_subject(const char *subject, struct problem *problem);
