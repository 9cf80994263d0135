/* Packets from a file or a pipe, spaced as their timestamps are. */
#include "probes/net/feed.h"

#include "probes/net/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Further behind than this, the rest is put off: the server would drop it as late. */
#define BEHIND_MAX_NS (100 * NS_PER_MS)
/* A longer step back is a clock that was set, or the next of several joined captures. */
#define DISORDER_MAX_NS NS_PER_S

enum { PACKETS_PER_TURN = 4096 };

struct input {
	struct probe *probe;
	struct pollfd ready;
	bool is_stopped;
};

/* libpcap reads through this, so that a silent pipe holds up neither events, heartbeats nor signals. */
static ssize_t read_input(void *cookie, char *buffer, size_t size)
{
	struct input *input = cookie;

	while (!input->is_stopped && poll(&input->ready, 1, 0) <= 0)
		input->is_stopped = !probe_wait(input->probe, PROBE_FOREVER, &input->ready, 1);
	return input->is_stopped ? 0 : read(input->ready.fd, buffer, size);
}

static int play(struct feed *feed, struct capture *capture, const struct input *input)
{
	int64_t latest_ns = -1; /* on the capture's clock */
	struct raw_packet raw;
	struct packet packet;
	int result;

	for (uint64_t n = 1; (result = capture_next(capture, &raw)) > 0; n++) {
		if (n % PACKETS_PER_TURN == 0 && !probe_wait(feed->probe, 0, NULL, 0))
			return EXIT_DONE;
		packet_parse(&packet, capture->link, &raw);
		if (own_claims(&feed->own, &packet))
			continue;

		const int64_t now_ns = clock_now_ns();

		if (latest_ns >= 0 && raw.time_ns > latest_ns)
			feed->time_ns += raw.time_ns - latest_ns;
		if (latest_ns < 0 || feed->time_ns < now_ns - BEHIND_MAX_NS)
			feed->time_ns = now_ns;
		if (raw.time_ns > latest_ns || raw.time_ns < latest_ns - DISORDER_MAX_NS)
			latest_ns = raw.time_ns;
		if (feed->time_ns > now_ns &&
		    !probe_wait(feed->probe, MAX(feed->time_ns, probe_span_end(feed->probe)), NULL, 0))
			return EXIT_DONE;
		traffic_take(&feed->traffic, &packet);
	}
	return result && !input->is_stopped ? capture_report_failure(capture) : EXIT_DONE;
}

static int play_input(struct feed *feed, struct input *input, const char *name)
{
	struct capture capture;

	/* Being stopped before a pipe's first byte is no fault of the capture. */
	if (!probe_wait(feed->probe, PROBE_FOREVER, &input->ready, 1))
		return EXIT_DONE;

	FILE *file = fopencookie(input, "r", (cookie_io_functions_t){ .read = read_input });

	if (!file)
		return report_failure("out of memory");

	int status = capture_open_file(&capture, file, name, feed->filter);

	if (!status) {
		probe_ready(feed->probe);
		status = play(feed, &capture, input);
	}
	capture_close(&capture);
	return status;
}

int feed_replay(struct feed *feed, const char *path)
{
	const bool is_standard = !strcmp(path, "-");
	const int fd = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct input input = { .probe = feed->probe, .ready = { .fd = fd, .events = POLLIN } };

	if (fd < 0)
		return report_failure("cannot open %s: %s", path, strerror(errno));

	const int status = play_input(feed, &input, is_standard ? "standard input" : path);

	if (!is_standard)
		close(fd);
	return status;
}
