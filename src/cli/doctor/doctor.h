/* The checks of "earshot doctor". Each prints a line, and returns whether all is well. */
#pragma once

#include "net/address.h"

/* A lack is something that only an option needs. */
enum verdict { VERDICT_OK, VERDICT_LACK, VERDICT_FAULT };

/* Returns false for a fault. */
bool doctor_say(enum verdict verdict, const char *subject, const char *format, ...) PRINTF_LIKE(3, 4);

/* Only in a build with the server. May start this process again, so it comes first. */
bool doctor_check_audio(void);
bool doctor_check_ports(const struct address *events, const struct address *osc);
