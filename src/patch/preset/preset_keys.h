/* The keys of a preset's sections and of its rules. One table of each serves both reading and writing. */
#pragma once

#include "patch/preset/preset.h"

#define PRESET_DB_MIN (-120.0F)
#define PRESET_DB_MAX 24.0F
#define PRESET_HABITUATE_MAX 60.0F
#define PRESET_EMPHASIS_MAX 24.0F
#define PRESET_RATIO_MAX 1e6F
#define PRESET_PITCH_MAX 24.0F

enum { MAPPING_TEXT_SIZE = 256 };

/* These return 0, or -errno having changed nothing. An effect's keys include its kind's parameters. */
int preset_set_mapping(struct mapping *mapping, struct text key, struct text value, struct problem *problem);
int preset_set_master(struct preset_master *master, struct text key, struct text value,
                      struct problem *problem);
int preset_set_effect(struct preset_effect *effect, struct text key, struct text value,
                      struct problem *problem);
int preset_set_time(struct preset_time *time, struct text key, struct text value, struct problem *problem);
int preset_set_room(struct preset_room *room, struct text key, struct text value, struct problem *problem);
int preset_set_strip(struct strip *strip, struct text key, struct text value, struct problem *problem);

/* These write a line for each key that has a value. They return 0, or -EINVAL as ini_write() does. */
int preset_write_master(const struct preset_master *master, FILE *out, struct problem *problem);
int preset_write_effect(const struct preset_effect *effect, FILE *out, struct problem *problem);
int preset_write_time(const struct preset_time *time, FILE *out, struct problem *problem);
int preset_write_room(const struct preset_room *room, FILE *out, struct problem *problem);
int preset_write_strip(const struct strip *strip, FILE *out, struct problem *problem);

/* " KEY=VALUE" for each key that differs from a mapping of zeros. */
void preset_format_mapping(const struct mapping *mapping, char text[MAPPING_TEXT_SIZE]);
