/* Passes requests on to a collector over OTLP/HTTP, through libcurl, and never waits for it. */
#pragma once

#include "probes/otlp/request.h"

struct forward;

/* Called for each request that the collector refused, or did not take after several tries. */
typedef void forward_failure(void *context, const char *cause);

/* url is the collector's, without /v1/traces. Returns 0, -EINVAL or -ENOMEM. */
int forward_new(struct forward **out, const char *url, forward_failure *on_failure, void *context);

/* What is still under way has failed. */
void forward_free(struct forward *forward);

/* Refuses the request if too much is waiting, or if it has been through here before. */
void forward_check(const struct forward *forward, struct request *request);

/* Copies the request. */
void forward_add(struct forward *forward, const struct request *request);

/* Returns when to call it again, or INT64_MAX if nothing is left. */
int64_t forward_advance(struct forward *forward, int64_t now_ns);
