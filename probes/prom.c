/* earshot-prom: scrapes Prometheus and OpenMetrics pages, and sends what their counters counted. */
#include "probes/probe.h"
#include "probes/prom/target.h"

enum { TARGETS_MAX = 256 };
enum { INTERVAL, ONLY, SKIP, COUNTERS, GAUGES };

/* Soon enough for heartbeats, which have a tenth of a second to spare. */
#define WAIT_NS_MAX (80 * NS_PER_MS)
#define ACCEPT "Accept: text/plain;version=0.0.4,application/openmetrics-text;version=1.0.0;q=0.5,*/*;q=0.1"

static const struct option_spec specs[] = {
	[INTERVAL] = { "interval", 0, "SECONDS", "scrape this often, from 0.1 to 3 (1)" },
	[ONLY] = { "only", 0, "GLOB,...", "read only the metrics with those names" },
	[SKIP] = { "skip", 0, "GLOB,...", "leave those out (go_memstats_*,promhttp_*)" },
	[COUNTERS] = { "counters", 0, "GLOB,...", "read those as counters, whatever the page says" },
	[GAUGES] = { "gauges", 0, "GLOB,...", "send those gauges, as one event a scrape" },
};

static struct target targets[TARGETS_MAX];
static size_t n_targets;
static struct metric_choice choice;
static int64_t interval_ns = NS_PER_S;
static bool has_source_option = true;

static void take_option(const struct options *options, int index)
{
	const char **globs[] = { [ONLY] = &choice.only,
		                 [SKIP] = &choice.skip,
		                 [COUNTERS] = &choice.counters,
		                 [GAUGES] = &choice.gauges };

	if (index == INTERVAL)
		interval_ns = (int64_t)(options_number(options, 0.1, 3) * NS_PER_S);
	else if (*globs[index])
		options_refuse(options, "give --%s once, with commas between the names", specs[index].name);
	else
		*globs[index] = options->value;
}

static void take_operands(const struct options *options)
{
	struct problem problem;

	if (!options->n_operands)
		options_refuse(options, "give a URL to scrape, such as localhost:9100");
	if (options->n_operands > TARGETS_MAX)
		options_refuse(options, "at most %d URLs can be scraped", TARGETS_MAX);
	for (; n_targets < (size_t)options->n_operands; n_targets++) {
		if (target_parse(&targets[n_targets], options->operands[n_targets], &problem))
			options_refuse(options, "%s", problem.text);
		for (size_t i = 0; i < n_targets; i++)
			if (!strcmp(targets[i].source, targets[n_targets].source))
				options_refuse(options,
				               "two URLs would send as %s: name each, as in SOURCE=URL",
				               targets[i].source);
	}
}

/* Asked only when there is no --source. */
static const char *program(void)
{
	has_source_option = false;
	return NULL;
}

static void finish_requests(CURLM *requests)
{
	int n_left;

	curl_multi_perform(requests, &n_left);
	for (const CURLMsg *message; (message = curl_multi_info_read(requests, &n_left));) {
		const CURLcode result = message->data.result;
		char *context = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
		curl_multi_remove_handle(requests, message->easy_handle);
		target_finish((void *)context, result, &choice, interval_ns);
	}
}

/* Returns how long it is until more are due. */
static int64_t begin_requests(CURLM *requests)
{
	const int64_t now_ns = clock_now_ns();
	int64_t wait_ns = WAIT_NS_MAX;

	for (struct target *target = targets; target < targets + n_targets; target++) {
		target_keep_alive(target, now_ns);
		if (target->due_ns <= now_ns && !curl_multi_add_handle(requests, target->request))
			target_begin(target);
		wait_ns = CLAMP(target->due_ns - now_ns, 0, wait_ns);
	}
	return wait_ns;
}

static int scrape_until_stopped(struct probe *probe, CURLM *requests, struct curl_slist *headers)
{
	const int64_t start_ns = clock_now_ns();

	for (size_t i = 0; i < n_targets; i++) {
		if (!requests || !headers || target_open(&targets[i], probe, headers))
			return report_failure("cannot start libcurl");
		/* In turn, so that their pages and datagrams do not all come at once. */
		targets[i].due_ns = start_ns + interval_ns * (int64_t)i / (int64_t)n_targets;
	}
	probe_ready(probe);
	while (probe_wait(probe, 0, NULL, 0)) {
		const int wait_ms = (int)((begin_requests(requests) + NS_PER_MS - 1) / NS_PER_MS);
		const CURLMcode error = curl_multi_poll(requests, NULL, 0, wait_ms, NULL);

		if (error)
			return report_failure("cannot wait for the targets: %s", curl_multi_strerror(error));
		finish_requests(requests);
	}
	return EXIT_DONE;
}

static int run(struct probe *probe)
{
	if (has_source_option && (n_targets > 1 || targets->is_named)) {
		report("--source names a single URL: name each of several as in SOURCE=URL");
		return EXIT_USAGE;
	}
	if (has_source_option)
		batcher_copy_source(targets->source, probe_source(probe));
	if (curl_global_init(CURL_GLOBAL_DEFAULT))
		return report_failure("cannot start libcurl");

	CURLM *requests = curl_multi_init();
	struct curl_slist *headers = curl_slist_append(NULL, ACCEPT);
	const int status = scrape_until_stopped(probe, requests, headers);

	for (size_t i = 0; i < n_targets; i++)
		target_close(&targets[i]);
	curl_multi_cleanup(requests);
	curl_slist_free_all(headers);
	return status;
}

const struct probe_kind probe_kind = {
	.usage = { .name = "earshot-prom",
	           .synopsis = "[OPTION]... [SOURCE=]URL...",
	           .about = "Scrape Prometheus or OpenMetrics pages, and send what their counters and "
	                    "histograms count.",
	           .options = specs,
	           .n_options = COUNT_OF(specs) },
	.take_option = take_option,
	.take_operands = take_operands,
	.program = program,
	.run = run,
};
