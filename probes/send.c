/* earshot-send: events from a shell script. */
#include "probes/probe.h"

#include "probes/pair.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { LINE_SIZE_MAX = 64 * 1024, REFUSALS_SHOWN_MAX = 20 };

struct input {
	char line[LINE_SIZE_MAX];
	size_t length;
	bool is_too_long; /* and already refused */
	bool follows_return;
	uint64_t n_lines, n_refused;
};

static struct pair operand = { .quality = PAIR_DEFAULT_QUALITY };

static void take_operands(const struct options *options)
{
	struct problem problem;

	options_limit_operands(options, 3);
	if (!options->n_operands || (options->n_operands == 1 && !strcmp(options->operands[0], "-")))
		return;
	operand.type = text_of(options->operands[0]);
	if (!operand.type.length)
		options_refuse(options, "the type is empty");
	if (options->n_operands >= 2 &&
	    pair_parse_value(&operand, text_trim(text_of(options->operands[1])), &problem))
		options_refuse(options, "%s", problem.text);
	if (options->n_operands == 3)
		operand.detail = text_of(options->operands[2]);
}

static void send_pair(struct probe *probe, struct pair pair)
{
	probe_event(probe, &(struct single_event){ .type = pair.type,
	                                           .detail = pair.detail,
	                                           .time_ns = clock_now_ns(),
	                                           .quality = pair.quality,
	                                           .unit = pair.unit });
}

static void refuse_line(struct input *input, const char *cause)
{
	if (++input->n_refused <= REFUSALS_SHOWN_MAX)
		report("line %" PRIu64 ": %s", input->n_lines + 1, cause);
}

static void end_line(struct probe *probe, struct input *input)
{
	struct problem problem;
	struct pair pair;

	if (!input->is_too_long) {
		if (pair_parse(&pair, (struct text){ input->line, input->length }, &problem))
			refuse_line(input, problem.text);
		else if (pair.type.length)
			send_pair(probe, pair);
	}
	input->n_lines++;
	input->length = 0;
	input->is_too_long = false;
}

/* A line ends with LF, CR or both. */
static void take_byte(struct probe *probe, struct input *input, char byte)
{
	if (byte == '\r' || byte == '\n') {
		if (byte == '\r' || !input->follows_return)
			end_line(probe, input);
	} else if (input->length < sizeof(input->line)) {
		input->line[input->length++] = byte;
	} else if (!input->is_too_long) {
		input->is_too_long = true;
		refuse_line(input, "longer than the limit of 64 KiB");
	}
	input->follows_return = byte == '\r';
}

static int send_lines(struct probe *probe)
{
	static struct input input;
	struct pollfd readable = { .fd = STDIN_FILENO, .events = POLLIN };
	char bytes[16 * 1024];

	while (probe_wait(probe, PROBE_FOREVER, &readable, 1)) {
		const ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));

		if (size < 0 && errno != EINTR && errno != EAGAIN)
			return report_failure("cannot read standard input: %s", strerror(errno));
		if (!size) {
			end_line(probe, &input);
			break;
		}
		for (ssize_t i = 0; i < size; i++)
			take_byte(probe, &input, bytes[i]);
	}
	if (input.n_refused > REFUSALS_SHOWN_MAX)
		report("%" PRIu64 " lines were left out in all", input.n_refused);
	return input.n_refused ? EXIT_FAILED : EXIT_DONE;
}

static int run(struct probe *probe)
{
	probe_ready(probe);
	if (!operand.type.length)
		return send_lines(probe);
	send_pair(probe, operand);
	return EXIT_DONE;
}

const struct probe_kind probe_kind = {
	.usage = { .name = "earshot-send",
	           .synopsis = "[OPTION]... [TYPE [VALUE [DETAIL]]]",
	           .about = "Send one event, or one for each line of standard input as it arrives.",
	           .epilogue =
	                   "A line is TYPE [VALUE [DETAIL]]. A value is a duration (325ms), a size (4KiB), "
	                   "a\n"
	                   "share (35%) or a quality from 0 to 1, and 0.5 if left out. A detail says what\n"
	                   "the event was about.\n" },
	.take_operands = take_operands,
	.run = run,
};
