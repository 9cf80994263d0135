/* ADDR as the value of an option. */
#pragma once

#include "base/options.h"
#include "net/address.h"

/* The latest option's value. A wrong one is wrong usage, and exits. */
struct address options_address(const struct options *options, uint16_t default_port);
