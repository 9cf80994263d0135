/* Log levels, and the names and numbers that loggers give them. */
#pragma once

#include "base/text.h"

enum level { LEVEL_NONE, LEVEL_TRACE, LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARN, LEVEL_ERROR, LEVEL_FATAL };

/* In any case. */
enum level level_of_word(struct text word);

/* V, D, I, W, E, and F or A, as logcat, glog and MongoDB have them. */
enum level level_of_letter(char letter);

/* Syslog's FACILITY.LEVEL, as in daemon.err. */
enum level level_of_selector(struct text selector);

/* Syslog's priority, with or without its facility. */
enum level level_of_priority(unsigned priority);

/* The value of a level field: a word, syslog's 0 to 7, or Bunyan's and Pino's 10 to 60. */
enum level level_of_value(struct text value);
