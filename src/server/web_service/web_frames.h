/* What open pages are sent ten times a second: the lanes' new bins, the meters, and whatever has changed of
 * the lanes' labels and the mix. src/web/page/live/messages.d.ts has the shape. All are [control]. */
#pragma once

#include "server/control/control_state.h"

struct web_frames;

/* The receiver tallies lanes for as long as this exists. NULL without memory. */
struct web_frames *web_frames_new(struct control_state *controls, int64_t now_ns);
void web_frames_free(struct web_frames *frames);

/* The next frame leaves out nothing as already told. */
void web_frames_start_over(struct web_frames *frames);

/* When the present bin is over. */
int64_t web_frames_due_ns(const struct web_frames *frames);

/* Returns whether it was such a key frame. */
bool web_frames_write(struct web_frames *frames, int64_t now_ns, FILE *out);
