/* The keys of a preset's [master] and [effect] sections and of its rules, and the values that they take. */
#pragma once

#include "patch/preset.h"

#define PRESET_DB_MIN (-120.0F)
#define PRESET_DB_MAX 24.0F
#define PRESET_RATIO_MAX 1e6F
#define PRESET_PITCH_MAX 24.0F

/* These return 0, or -errno having changed nothing. An effect's keys include its kind's parameters. */
int preset_set_mapping(struct mapping *mapping, struct text key, struct text value, struct problem *problem);
int preset_set_master(struct preset_master *master, struct text key, struct text value,
                      struct problem *problem);
int preset_set_effect(struct preset_effect *effect, struct text key, struct text value,
                      struct problem *problem);
