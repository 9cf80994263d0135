/* --channels, for each command that makes sound. */
#pragma once

#include "base/options.h"

#include <string.h>

#define CHANNELS_OPTION_SPEC                                                                                 \
	{                                                                                                    \
		"channels", 0, "2|4|8", "stereo, or a ring of that many speakers (default: 2)"               \
	}

/* The number of speakers in the ring, or 0 for stereo. Exits on wrong usage. */
static inline unsigned channels_option_speakers(const struct options *options)
{
	if (strlen(options->value) != 1 || !strchr("248", *options->value))
		options_refuse(options, "--channels takes 2, 4 or 8, not \"%.40s\"", options->value);
	return *options->value == '2' ? 0 : (unsigned)(*options->value - '0');
}
