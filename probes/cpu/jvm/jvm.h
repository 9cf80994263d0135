/* Walks a HotSpot thread's Java frames from outside, compiled or interpreted. The JVM needs no flag for it.
 */
#pragma once

#include "probes/cpu/binaries.h"
#include "probes/cpu/frames.h"
#include "probes/cpu/snapshot.h"

struct jvm;

/* NULL unless this code is libjvm. Give the result to free(). */
struct jvm *jvm_new(const struct region *region);

/* Puts the Java frames after those of the native code that they called. A JVM that
 * we cannot read is reported once. */
void jvm_add_frames(struct jvm *jvm, const struct snapshot *snapshot, int64_t now_ns, struct frames *frames);

/* Whether a binary came with this JVM. */
bool jvm_owns_binary(const struct jvm *jvm, const char *path);
