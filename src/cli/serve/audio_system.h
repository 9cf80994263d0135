/* Finds something for a JACK client to play through: a JACK server, else PipeWire. */
#pragma once

#include "base/problem.h"

#include <stdbool.h>

/* Returns 0 if the libjack that is loaded reaches a running server. Otherwise, if PipeWire is running, starts
 * this process again from main() with PipeWire's libjack, so call it before anything that cannot be done
 * twice. With neither, returns -ENODEV, and for a frozen server -ETIMEDOUT. Leaves libjack's own messages
 * switched off. */
int audio_system_choose(struct problem *problem);

/* Whether choosing could start the program again. Opens no JACK client. */
bool audio_system_may_restart(void);

/* Whether PipeWire is running, and so holds the sound cards. One that runs beside PulseAudio and has no JACK
 * library does not count: it is there to share the screen. */
bool audio_system_has_pipewire(void);
