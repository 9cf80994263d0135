/* What a server and a client must agree on for /keep. earshot-osc(7) describes it. */
#pragma once

/* The arguments of the answer to /keep. */
enum { KEEP_ID, KEEP_TOKEN, KEEP_SIZE, KEEP_FROM_NS, KEEP_TO_NS, KEEP_IS_CUT };

/* One /keep/read is answered with pages that hold this many bytes in all, which any socket has room for. */
enum { KEEP_BURST_SIZE = 48 * 1024 };
