#include "probes/otlp/forward.h"

#include "base/clock.h"
#include "base/seed.h"

#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { QUEUED_BYTES_MAX = 32 << 20, QUEUED_MAX = 4096, SENDING_MAX = 16, TRIES = 4, TIMEOUT_S = 10 };

#define POLL_NS (2 * NS_PER_MS)

struct transfer {
	TAILQ_ENTRY(transfer) link;
	CURL *easy; /* while it is being sent */
	struct curl_slist *headers;
	enum request_signal signal;
	int n_tries;
	int64_t due_ns;
	size_t length;
	char body[];
};

struct forward {
	CURLM *multi;
	char *urls[N_SIGNALS];
	char mark[64]; /* a header that shows a loop */
	forward_failure *on_failure;
	void *context;
	TAILQ_HEAD(, transfer) transfers;
	size_t n_bytes, n_transfers, n_sending;
};

static bool is_web_url(const char *url)
{
	CURLU *parsed = curl_url();
	const bool is_valid = parsed && !curl_url_set(parsed, CURLUPART_URL, url, 0);

	curl_url_cleanup(parsed);
	return is_valid && !strpbrk(url, "?#") &&
	       (text_starts(text_of(url), "http://") || text_starts(text_of(url), "https://"));
}

int forward_new(struct forward **out, const char *url, forward_failure *on_failure, void *context)
{
	if (!is_web_url(url))
		return -EINVAL;

	struct forward *forward = calloc(1, sizeof(*forward));
	struct text base = text_of(url);

	if (!forward)
		return -ENOMEM;
	TAILQ_INIT(&forward->transfers);
	forward->on_failure = on_failure;
	forward->context = context;
	snprintf(forward->mark, sizeof(forward->mark), "earshot-forwarder: %016" PRIx64, seed_new());
	base.length -= text_ends(base, "/");
	if (text_ends(base, request_paths[SIGNAL_TRACES]))
		base.length -= strlen(request_paths[SIGNAL_TRACES]);

	bool is_whole = !curl_global_init(CURL_GLOBAL_DEFAULT) && (forward->multi = curl_multi_init());

	for (enum request_signal signal = 0; is_whole && signal < N_SIGNALS; signal++) {
		char *whole;

		is_whole =
			asprintf(&whole, "%.*s%s", (int)base.length, base.bytes, request_paths[signal]) >= 0;
		forward->urls[signal] = is_whole ? whole : NULL;
	}
	if (!is_whole) {
		forward_free(forward);
		return -ENOMEM;
	}
	*out = forward;
	return 0;
}

static void stop_sending(struct forward *forward, struct transfer *transfer)
{
	if (!transfer->easy)
		return;
	curl_multi_remove_handle(forward->multi, transfer->easy);
	curl_easy_cleanup(transfer->easy);
	transfer->easy = NULL;
	forward->n_sending--;
}

/* cause is NULL for a success. */
static void finish(struct forward *forward, struct transfer *transfer, const char *cause)
{
	if (cause)
		forward->on_failure(forward->context, cause);
	stop_sending(forward, transfer);
	TAILQ_REMOVE(&forward->transfers, transfer, link);
	forward->n_bytes -= transfer->length;
	forward->n_transfers--;
	curl_slist_free_all(transfer->headers);
	free(transfer);
}

void forward_free(struct forward *forward)
{
	if (!forward)
		return;
	for (struct transfer *transfer = TAILQ_FIRST(&forward->transfers), *next; transfer; transfer = next) {
		next = TAILQ_NEXT(transfer, link);
		finish(forward, transfer, "the probe stopped first");
	}
	curl_multi_cleanup(forward->multi);
	for (enum request_signal signal = 0; signal < N_SIGNALS; signal++)
		free(forward->urls[signal]);
	free(forward);
}

void forward_check(const struct forward *forward, struct request *request)
{
	const struct text headers = buffer_text(&request->headers);

	if (memmem(headers.bytes, headers.length, forward->mark, strlen(forward->mark)))
		request_refuse(request, STATUS_BAD, "--forward leads back to this probe");
	if (forward->n_bytes >= QUEUED_BYTES_MAX || forward->n_transfers >= QUEUED_MAX)
		request_refuse(request, STATUS_BUSY, "the collector of --forward is not keeping up");
}

static bool add_header(struct transfer *transfer, const char *header)
{
	struct curl_slist *headers = curl_slist_append(transfer->headers, header);

	if (headers)
		transfer->headers = headers;
	return headers;
}

void forward_add(struct forward *forward, const struct request *request)
{
	struct transfer *transfer = malloc(sizeof(*transfer) + request->body.length);
	const struct buffer *theirs = &request->headers;

	if (!transfer) {
		forward->on_failure(forward->context, strerror(ENOMEM));
		return;
	}
	*transfer = (struct transfer){ .signal = request->signal, .length = request->body.length };
	text_copy(transfer->body, buffer_text(&request->body));
	TAILQ_INSERT_TAIL(&forward->transfers, transfer, link);
	forward->n_bytes += transfer->length;
	forward->n_transfers++;

	bool is_whole = add_header(transfer, request->is_json ? "Content-Type: application/json"
	                                                      : "Content-Type: application/x-protobuf") &&
	                (!request->is_gzip || add_header(transfer, "Content-Encoding: gzip")) &&
	                add_header(transfer, "Expect:") && add_header(transfer, forward->mark);

	for (size_t at = 0; is_whole && at < theirs->length; at += strlen(theirs->bytes + at) + 1)
		is_whole = add_header(transfer, theirs->bytes + at);
	if (!is_whole)
		finish(forward, transfer, strerror(ENOMEM));
}

static size_t discard(const char *bytes, size_t size, size_t n, void *context)
{
	(void)bytes;
	(void)context;
	return size * n;
}

static void start_sending(struct forward *forward, struct transfer *transfer)
{
	CURL *easy = transfer->easy = curl_easy_init();

	forward->n_sending += easy != NULL;
	transfer->n_tries++;
	if (!easy || curl_easy_setopt(easy, CURLOPT_URL, forward->urls[transfer->signal]) ||
	    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers) ||
	    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)transfer->length) ||
	    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, &transfer->body[0]) ||
	    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, discard) ||
	    curl_easy_setopt(easy, CURLOPT_TIMEOUT, (long)TIMEOUT_S) ||
	    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L) ||
	    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer) || curl_multi_add_handle(forward->multi, easy))
		finish(forward, transfer, "libcurl cannot start a transfer");
}

static void take_result(struct forward *forward, CURL *easy, CURLcode result, int64_t now_ns)
{
	char *private = NULL;
	char cause[64];
	long status = 0;

	curl_easy_getinfo(easy, CURLINFO_PRIVATE, &private);
	curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);

	struct transfer *transfer = (void *)private;
	const bool may_pass = result || status == STATUS_BUSY || (status >= 502 && status <= 504);

	if (may_pass && transfer->n_tries < TRIES) {
		stop_sending(forward, transfer);
		transfer->due_ns = now_ns + (NS_PER_S / 4 << transfer->n_tries);
	} else if (result) {
		finish(forward, transfer, curl_easy_strerror(result));
	} else {
		snprintf(cause, sizeof(cause), "the collector answered %ld", status);
		finish(forward, transfer, status / 100 == 2 ? NULL : cause);
	}
}

int64_t forward_advance(struct forward *forward, int64_t now_ns)
{
	int n;

	if (!forward->n_transfers)
		return INT64_MAX;
	for (struct transfer *transfer = TAILQ_FIRST(&forward->transfers), *next;
	     transfer && forward->n_sending < SENDING_MAX; transfer = next) {
		next = TAILQ_NEXT(transfer, link);
		if (!transfer->easy && transfer->due_ns <= now_ns)
			start_sending(forward, transfer);
	}
	curl_multi_perform(forward->multi, &n);
	for (const CURLMsg *message; (message = curl_multi_info_read(forward->multi, &n));)
		if (message->msg == CURLMSG_DONE)
			take_result(forward, message->easy_handle, message->data.result, now_ns);
	return forward->n_transfers ? now_ns + POLL_NS : INT64_MAX;
}
