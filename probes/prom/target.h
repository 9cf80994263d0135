/* One URL that is scraped, and the source that it sends as. */
#pragma once

#include "lib/batcher.h"
#include "probes/probe.h"
#include "probes/prom/scrape.h"

#include <curl/curl.h>

/* Starts as zeros. */
struct target {
	char source[WIRE_TEXT_MAX + 1];
	char *url;
	CURL *request;
	int64_t due_ns; /* of the next request, or PROBE_FOREVER during one */

	struct probe *probe;
	struct batcher batcher;
	struct series_table series;
	char error[CURL_ERROR_SIZE];
	char *page;
	size_t page_length, page_capacity;
	int64_t asked_ns, read_ns; /* the latest request, and the latest good page or 0 */
	int64_t start_ns, end_ns;  /* the span being sent */
	double share, remainder;   /* of the events, how many lie in that span; and the fraction left over */
	bool is_named;             /* by its operand */
	bool is_down, is_too_long;
	struct {
		bool slow, bad_line, series, types, details;
	} has_told;
};

/* Reads [SOURCE=]URL. Returns 0 or -EINVAL. */
int target_parse(struct target *target, const char *operand, struct problem *problem);

/* Returns 0 or -ENOMEM. The request's CURLOPT_PRIVATE is the target. */
int target_open(struct target *target, struct probe *probe, struct curl_slist *headers);

/* Call them around each request. */
void target_begin(struct target *target);
void target_finish(struct target *target, CURLcode result, const struct metric_choice *choice,
                   int64_t interval_ns);

/* Sends a heartbeat if one is due. A target that is down sends none, so that the server misses it. */
void target_keep_alive(struct target *target, int64_t now_ns);

void target_close(struct target *target);
