/* What comes before the message in a line of text: a collector's prefix, and then the logger's own header. */
#pragma once

#include "probes/log/level.h"

/* The line without the prefix of syslog, journalctl, Docker Compose or Kubernetes. Sets *level if that has
 * one. */
struct text header_unwrap(struct text line, enum level *level);

/* Whether text starts with KEY=. */
bool header_is_pair(struct text text);

/* Looks no further than the start of the message, whose words say nothing about the level. Sets *pairs to the
 * rest of the line if the header turns out to be logfmt. */
enum level header_find_level(struct text line, struct text *pairs);
