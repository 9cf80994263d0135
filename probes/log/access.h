/* Requests in access logs. */
#pragma once

#include "probes/log/duration.h"
#include "probes/log/fields.h"

struct access {
	int status;           /* from 100 to 599, or 0 if the line is no request */
	struct text request;  /* which some formats leave out */
	struct text method;   /* if it has a field of its own */
	struct figure figure; /* how long it took, or else the size of the reply; without digits if neither */
	bool has_no_level;    /* its format has none, so a client's words must not be taken for one */
};

/* Both leave access as it is unless they find a request. The fields are those of the line. */
void access_read_text(struct access *access, struct text line, const struct duration_rules *rules);
void access_read_fields(struct access *access, const struct fields *fields, struct text line,
                        const struct duration_rules *rules);
