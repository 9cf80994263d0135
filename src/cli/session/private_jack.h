/* A jackd of our own on a sound card, for a machine that runs no audio server. */
#pragma once

#include "cli/common/subprocess.h"

enum { PRIVATE_JACK_DEVICES_MAX = 8, PRIVATE_JACK_DEVICE_SIZE = 32 };

/* The ALSA devices worth trying, best first. Returns how many, which is at least 1. */
size_t private_jack_list_devices(char devices[PRIVATE_JACK_DEVICES_MAX][PRIVATE_JACK_DEVICE_SIZE]);

/* Starts jackd under the name that private_jack_name() gives, and does not wait for it. Returns 0 or -errno.
 */
int private_jack_start(struct subprocess *jackd, const char *device, struct problem *problem);

const char *private_jack_name(void);
