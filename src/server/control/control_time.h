/* The controls of time, and those that the effects' table takes from here. */
#pragma once

#include "server/control/control.h"

/* The unit and the range of one of its faders. */
struct effect_param control_time_range(const struct control_place *place);

struct control_value control_read_grid(const struct control_place *place);
int control_write_grid(const struct control_place *place, struct control_value value,
                       struct problem *problem);
struct control_value control_read_swing(const struct control_place *place);
int control_write_swing(const struct control_place *place, struct control_value value,
                        struct problem *problem);
