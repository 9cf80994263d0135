/* Turns requests into events that wait their time: decodes them, names their spans, and joins those. */
#pragma once

#include "otlp/joiner.h"
#include "probes/otlp/playout.h"
#include "probes/otlp/request.h"

struct intake {
	struct playout *playout;
	struct joiner *joiner;
	bool (*omits)(struct text type); /* the caller may set this */
	int64_t now_ns;
	uint64_t n_spans, n_logs; /* taken */
};

/* It must then stay where it is. Returns 0 or -ENOMEM. */
int intake_open(struct intake *intake, struct outlet *outlet, int64_t delay_ns, int64_t now_ns);

/* Takes all of the request, or refuses it. The problem may then say more than its cause does. */
void intake_take(struct intake *intake, struct request *request, int64_t now_ns, int64_t wall_ns,
                 struct problem *problem);

/* Sends what is due, and returns when to call it again. */
int64_t intake_advance(struct intake *intake, int64_t now_ns);

/* Sends what is left at once. */
void intake_close(struct intake *intake, int64_t now_ns);
