/* The shapes of the answers under /what that hold whole changes. Times are int64 nanoseconds. */
#pragma once

/* /what/snapshot. The times after the first two count from the server's start. A time for each blind spot
 * follows, which is negative if it has not happened. */
enum {
	SNAPSHOT_TOKEN,
	SNAPSHOT_LENGTH,
	SNAPSHOT_SERVER, /* differs from one start of a server to the next */
	SNAPSHOT_TIME_OF_DAY,
	SNAPSHOT_NOW,
	SNAPSHOT_GAP_FROM,
	SNAPSHOT_GAP_TO,
	SNAPSHOT_HEAD_LENGTH
};

/* /what/changes and /what/surprises. A later server may have longer rows, and says how long. */
enum { CHANGES_FIRST, CHANGES_TOKEN, CHANGES_ROW_LENGTH, CHANGES_HEAD_LENGTH };

enum {
	ROW_ID,
	ROW_KIND,
	ROW_UNIT,
	ROW_FLAGS,
	ROW_TIMES,                    /* at, end, earliest, latest, last at */
	ROW_FIGURES = ROW_TIMES + 5,  /* before and its p99, after and its p99, share, period */
	ROW_COUNTS = ROW_FIGURES + 6, /* peers, sources, repeats */
	ROW_NAMES = ROW_COUNTS + 3,   /* type, source, detail, note */
	ROW_EFFECT = ROW_NAMES + 4,
	ROW_LENGTH
};

/* What /top/usual and /what/heaviest/usual add to each row of /top and /what/heaviest. */
enum { USUAL_UNIT, USUAL_MEDIAN, USUAL_P99, USUAL_LENGTH };
