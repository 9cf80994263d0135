/* A preset's faders, as the engine takes them. */
#pragma once

#include "engine/engine.h"
#include "patch/preset/preset.h"

/* Whether the mutes and solos let the effect through, wherever its fader is. */
bool mix_is_open(const struct preset *preset, unsigned effect);

/* For an effect, or STEM_ROOM. */
struct channel_setting mix_channel(const struct preset *preset, unsigned effect);

/* Sets every effect of an engine that no other thread is running. */
void mix_apply(const struct preset *preset, struct engine *engine, float fade_s);
