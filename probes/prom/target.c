#include "config.h"

#include "probes/prom/target.h"

#include <errno.h>
#include <stdlib.h>

enum { PAGE_MIB_MAX = 64, TIMEOUT_S = 10 };

/* About the longest that a batch can state. */
#define SPAN_NS_MAX (4 * NS_PER_S)

static char *url_part(CURLU *url, CURLUPart which, unsigned flags)
{
	char *part = NULL;

	return curl_url_get(url, which, &part, flags) ? NULL : part;
}

/* HOST/prom-PORT, so that the same exporter on several hosts is one service. */
static void name_source(struct target *target, const char *host, const char *port)
{
	char program[32];

	snprintf(program, sizeof(program), "prom-%s", port);
	if (!strcmp(host, "localhost") || !strcmp(host, "127.0.0.1") || !strcmp(host, "[::1]"))
		batcher_default_source(target->source, program);
	else
		snprintf(target->source, sizeof(target->source), "%.200s/%s", host, program);
}

int target_parse(struct target *target, const char *operand, struct problem *problem)
{
	const size_t name_length = strcspn(operand, "=:?");
	CURLU *url = curl_url();

	target->is_named = name_length && operand[name_length] == '=';
	if (target->is_named) {
		text_copy(target->source, text_shorten((struct text){ operand, name_length }, WIRE_TEXT_MAX));
		operand += name_length + 1;
	}

	const bool is_url = url && !curl_url_set(url, CURLUPART_URL, operand, CURLU_GUESS_SCHEME);
	char *scheme = url_part(url, CURLUPART_SCHEME, 0);
	char *host = url_part(url, CURLUPART_HOST, 0);
	char *port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
	char *path = url_part(url, CURLUPART_PATH, 0);

	if (is_url && scheme && host && port && path &&
	    (!strcmp(scheme, "http") || !strcmp(scheme, "https"))) {
		if (!strcmp(path, "/") && !text_ends(text_of(operand), "/"))
			curl_url_set(url, CURLUPART_PATH, "/metrics", 0);
		if (!target->is_named)
			name_source(target, host, port);
		target->url = url_part(url, CURLUPART_URL, 0);
	}
	curl_free(scheme);
	curl_free(host);
	curl_free(port);
	curl_free(path);
	curl_url_cleanup(url);
	return target->url ? 0 : problem_set(problem, -EINVAL, "\"%s\" is not an http or https URL", operand);
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
	struct target *target = context;
	const size_t length = target->page_length + size * count;

	target->is_too_long = length > (size_t)PAGE_MIB_MAX << 20;
	if (target->is_too_long)
		return 0;
	if (length >= target->page_capacity) {
		char *page = realloc(target->page, 2 * length + 1);

		if (!page)
			return 0;
		target->page = page;
		target->page_capacity = 2 * length + 1;
	}
	memcpy(target->page + target->page_length, bytes, size * count);
	target->page_length = length;
	return size * count;
}

int target_open(struct target *target, struct probe *probe, struct curl_slist *headers)
{
	CURL *request = curl_easy_init();

	if (!request)
		return -ENOMEM;
	target->request = request;
	target->probe = probe;
	batcher_init(&target->batcher, probe_outlet(probe), target->source);
	curl_easy_setopt(request, CURLOPT_URL, target->url);
	curl_easy_setopt(request, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(request, CURLOPT_USERAGENT, "earshot-prom/" PACKAGE_VERSION);
	curl_easy_setopt(request, CURLOPT_ACCEPT_ENCODING, "");
	curl_easy_setopt(request, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
	curl_easy_setopt(request, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(request, CURLOPT_ERRORBUFFER, target->error);
	curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, take_bytes);
	curl_easy_setopt(request, CURLOPT_WRITEDATA, target);
	curl_easy_setopt(request, CURLOPT_PRIVATE, target);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Or a timeout would wait for a name server that does not answer, and hold up every target. */
	curl_easy_setopt(request, CURLOPT_QUICK_EXIT, 1L);
#endif
	return 0;
}

void target_begin(struct target *target)
{
	target->asked_ns = clock_now_ns();
	target->due_ns = PROBE_FOREVER;
	target->is_too_long = false;
	*target->error = '\0';
}

static void take_events(void *context, const struct events *events)
{
	struct target *target = context;
	struct events kept = *events;

	if (probe_omits(target->probe, events->type))
		return;
	if (target->share < 1) {
		target->remainder += (double)events->count * target->share;
		kept.count = (uint64_t)target->remainder;
		target->remainder -= (double)kept.count;
	}
	batcher_count(&target->batcher, &kept);
}

static void send_layer(void *context)
{
	struct target *target = context;

	batcher_send(&target->batcher, target->start_ns, target->end_ns);
}

static bool is_first_time(bool happens, bool *has_told)
{
	const bool is_first = happens && !*has_told;

	*has_told |= happens;
	return is_first;
}

static void tell_of_page(struct target *target, const struct scrape *scrape)
{
	const char *name = target->source;

	if (is_first_time(scrape->n_bad_lines, &target->has_told.bad_line))
		report("%s: %s; such lines are left out", name, scrape->first_bad_line.text);
	if (is_first_time(scrape->has_too_many_series, &target->has_told.series))
		report("%s has more than %d series: the rest are left out (choose with --only or --skip)",
		       name, SERIES_MAX);
	if (is_first_time(scrape->has_too_many_types, &target->has_told.types))
		report("%s: more than %d metrics changed at once: the rest count as " SCRAPE_OTHER_TYPE, name,
		       SCRAPE_TYPES_MAX);
	if (is_first_time(scrape->has_too_many_details, &target->has_told.details))
		report("%s: more than %d details changed at once: the rest count without their labels", name,
		       SCRAPE_DETAILS_MAX);
}

static int read_page(struct target *target, const struct metric_choice *choice, int64_t interval_ns,
                     struct problem *problem)
{
	const int64_t now_ns = clock_now_ns();
	const int64_t since_ns = target->read_ns ? MAX(now_ns - target->read_ns, 1) : interval_ns;
	struct scrape scrape = { .page = { target->page, target->page_length },
		                 .choice = choice,
		                 .series = &target->series,
		                 .seconds = (double)since_ns / NS_PER_S,
		                 .sink = { take_events, send_layer, target } };

	target->end_ns = now_ns;
	target->start_ns = now_ns - MIN(since_ns, SPAN_NS_MAX);
	/* After a long gap the true rate matters more than the count: a backlog would sound like a storm. */
	target->share = (double)(now_ns - target->start_ns) / (double)since_ns;
	if (scrape_read(&scrape))
		return problem_set(problem, -EINVAL, "the page is not metrics (%s)",
		                   scrape.first_bad_line.text);
	target->read_ns = now_ns;
	tell_of_page(target, &scrape);
	return 0;
}

static int check_reply(const struct target *target, CURLcode result, struct problem *problem)
{
	long status = 0;

	if (target->is_too_long)
		return problem_set(problem, -EFBIG, "the page is over %d MiB", PAGE_MIB_MAX);
	if (result)
		return problem_set(problem, -EIO, "%s",
		                   *target->error ? target->error : curl_easy_strerror(result));
	curl_easy_getinfo(target->request, CURLINFO_RESPONSE_CODE, &status);
	return status == 200 ? 0 : problem_set(problem, -EIO, "it answers with HTTP status %ld", status);
}

static void tell_of_failure(struct target *target, const char *cause)
{
	const struct text type = text_of("scrape.failed");
	const int64_t now_ns = clock_now_ns();

	report("%s is down: %s", target->source, cause);
	if (probe_omits(target->probe, type))
		return;
	batcher_tick(&target->batcher, type, now_ns - 1, 0.8f, text_of(cause));
	batcher_send(&target->batcher, now_ns - 1, now_ns);
}

void target_finish(struct target *target, CURLcode result, const struct metric_choice *choice,
                   int64_t interval_ns)
{
	const int64_t took_ns = clock_now_ns() - target->asked_ns;
	struct problem problem;
	const bool is_down =
		check_reply(target, result, &problem) || read_page(target, choice, interval_ns, &problem);

	if (is_down && !target->is_down)
		tell_of_failure(target, problem.text);
	if (!is_down && target->is_down)
		report("%s is up", target->source);
	if (is_first_time(!is_down && took_ns > interval_ns, &target->has_told.slow))
		report("%s is slow: a scrape took %.1f s, so it is scraped less often", target->source,
		       (double)took_ns / NS_PER_S);
	target->is_down = is_down;
	target->due_ns = target->asked_ns + interval_ns;
	free(target->page);
	target->page = NULL;
	target->page_length = target->page_capacity = 0;
}

void target_keep_alive(struct target *target, int64_t now_ns)
{
	if (target->read_ns && !target->is_down)
		batcher_keep_alive(&target->batcher, now_ns);
}

void target_close(struct target *target)
{
	if (target->batcher.sequence)
		batcher_say_goodbye(&target->batcher, clock_now_ns());
	batcher_clear(&target->batcher);
	series_release(&target->series);
	curl_easy_cleanup(target->request);
	curl_free(target->url);
	free(target->page);
}
