/* Changes and figures for people, in their own units, and for programs as JSON. */
#pragma once

#include "insight/change.h"

enum { FIGURE_TEXT_SIZE = 32, CHANGE_TEXT_SIZE = 1024 };

/* These three return out. "325 ms", "4.0 KiB", "35%" or "quality 0.31". */
char *figure_text_of_quality(double quality, enum unit unit, char out[FIGURE_TEXT_SIZE]);
/* "12 a second", or "3 a minute". */
char *figure_text_of_rate(double per_second, char out[FIGURE_TEXT_SIZE]);
/* "38 s", "12 min" or "2.5 h". */
char *figure_text_of_seconds(double seconds, char out[FIGURE_TEXT_SIZE]);

/* "GET /api/checkout became 65 times slower: 5 ms to 325 ms". "Slower" is always about time, and "rarer"
 * about rate. It leaves out the source. Names are as they came, so escape it for where it goes. Lies in out.
 */
struct text change_text(const struct change *change, char out[CHANGE_TEXT_SIZE]);

/* One object, whose "at" counts from origin_ns. */
void change_write_json(const struct change *change, int64_t origin_ns, FILE *out);
