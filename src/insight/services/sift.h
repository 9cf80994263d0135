/* Keeps those changes in joined spans that point at a service, and drops those that only echo its traffic. */
#pragma once

#include "insight/change.h"

/* A dropped change is left with no repeats. Changes of other types stay as they are. */
void services_sift(struct change *changes, size_t length);
