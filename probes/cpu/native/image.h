/* All that one executable or library says about its code: names, lines and unwind rules. */
#pragma once

#include "probes/cpu/frames.h"
#include "probes/cpu/native/debug_info.h"
#include "probes/cpu/native/unwind_rule.h"

#include <sys/types.h>

struct image;

/* Takes over fd, and closes it, so the file may then be rebuilt. Returns NULL if it is not an ELF file. */
struct image *image_new(int fd, const char *path, pid_t pid);
void image_free(struct image *image);

/* Roughly the memory that it takes. */
size_t image_size(const struct image *image);

/* Describes the instruction at that offset in the file. Returns how many frames it stands for, from 1: more
 * if calls were inlined, the innermost first. Their addresses are left 0. */
size_t image_describe(struct image *image, uint64_t offset, struct unwind_rule *rule,
                      struct frame frames[INLINE_DEPTH_MAX]);

/* The frame of code that only its file's path is known of. */
void image_describe_file(const char *path, struct frame *frame);
