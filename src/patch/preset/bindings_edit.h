/* Finding, changing, reading and writing bindings. Those that can fail return 0, or -errno having changed
 * nothing. */
#pragma once

#include "base/problem.h"
#include "base/text.h"
#include "patch/preset/bindings.h"

enum { BINDING_SOURCE_TEXT_SIZE = 32 };

/* "cc 7", "note 36", "bend" or "program 0", and then "channel N" unless it is 1. */
int binding_source_parse(struct binding_source *source, struct text text, struct problem *problem);
const char *binding_source_format(struct binding_source source, char text[BINDING_SOURCE_TEXT_SIZE]);

/* Checks only its form: what it names may come with a later preset. */
int binding_check_address(struct text address, struct problem *problem);

/* NULL if it is not bound. */
const struct binding *bindings_find(const struct bindings *bindings, struct binding_source source);

/* Replaces what the source was bound to. */
int bindings_set(struct bindings *bindings, struct binding_source source, struct text address,
                 struct problem *problem);

/* The same from a line of [midi]. */
int bindings_parse(struct bindings *bindings, struct text source, struct text address,
                   struct problem *problem);

/* Sets each of more. On failure it has set only some. */
int bindings_overlay(struct bindings *bindings, const struct bindings *more, struct problem *problem);

/* These return how many went. */
size_t bindings_remove_source(struct bindings *bindings, struct binding_source source);
size_t bindings_remove_address(struct bindings *bindings, struct text address);

/* The [midi] section, or nothing without bindings. */
int bindings_write(const struct bindings *bindings, FILE *out, struct problem *problem);
