/* Names HotSpot's methods, with those that were inlined into compiled code. */
#pragma once

#include "probes/cpu/frames.h"
#include "probes/cpu/jvm/layout.h"

/* Each adds to the frames, or returns false if what it was given is no method. */
bool jvm_method_add_interpreted(const struct jvm_layout *layout, pid_t tid, uint64_t method,
                                uint64_t bytecode, struct frames *frames);
bool jvm_method_add_compiled(const struct jvm_layout *layout, pid_t tid, uint64_t nmethod, uint64_t pc,
                             struct frames *frames);
