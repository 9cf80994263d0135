/* Requests in access logs. */
#pragma once

#include "probes/log/fields.h"
#include "probes/log/figure.h"

struct access {
	int status; /* from 100 to 599, or 0 if the line is no request */
	struct text request;
	struct figure figure; /* how long it took, or else the size of the reply; without digits if neither */
	bool is_common;       /* in the Common Log Format, which has no level */
};

/* Both leave access as it is unless they find a request. The first reads ... "GET / HTTP/1.1" 200 512 ... */
void access_read_text(struct access *access, struct text line);
void access_read_fields(struct access *access, const struct fields *fields);
