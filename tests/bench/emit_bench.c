/* What earshot_emit() costs in a hot loop, through the shared library, against a bare thread-local counter.
 */
#include <earshot.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/random.h"
#include "wire/batch.h"

#include <math.h>
#include <stdlib.h>

#define TARGET_RATIO 2.0

/* A round lasts several spans, so it pays its share of what each span costs. */
enum { N_EVENTS = 10 * 1000 * 1000, N_ROUNDS = 15, N_QUALITIES = 1024 };

static __thread volatile uint64_t counter;
static float qualities[N_QUALITIES];
static uint64_t n_received;

static void count(earshot_cog cog)
{
	(void)cog;
	for (unsigned i = 0; i < N_EVENTS; i++)
		counter++;
}

static void emit_constant(earshot_cog cog)
{
	for (unsigned i = 0; i < N_EVENTS; i++)
		earshot_emit(cog, 0.5F);
}

static void emit_varied(earshot_cog cog)
{
	for (unsigned i = 0; i < N_EVENTS; i++)
		earshot_emit(cog, qualities[i % N_QUALITIES]);
}

static void emit_by_call(earshot_cog cog)
{
	for (unsigned i = 0; i < N_EVENTS; i++)
		(earshot_emit)(cog, qualities[i % N_QUALITIES]);
}

static struct way {
	const char *name;
	void (*loop)(earshot_cog cog);
	bool has_target;
	double best_ns;
} ways[] = {
	{ "thread-local counter", count, false, INFINITY },
	{ "emit, one quality", emit_constant, true, INFINITY },
	{ "emit, random qualities", emit_varied, true, INFINITY },
	{ "emit, not inlined", emit_by_call, false, INFINITY },
};

static void drain(int fd)
{
	static uint8_t datagram[WIRE_DATAGRAM_MAX];
	struct wire_batch batch;

	for (ssize_t size; (size = recv(fd, datagram, sizeof(datagram), MSG_DONTWAIT)) > 0;)
		if (!wire_batch_decode(&batch, datagram, (size_t)size))
			n_received += batch.n_events;
}

/* Returns the socket that the library now sends to, or -1. */
static int open_library(void)
{
	struct endpoint at = { .v4 = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) },
		               .size = sizeof(at.v4) };
	char server[ENDPOINT_TEXT_SIZE];
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (fd < 0 || bind(fd, &at.any, at.size) || getsockname(fd, &at.any, &at.size))
		return -1;
	return earshot_open(endpoint_format(&at, server), NULL) ? -1 : fd;
}

static void time_round(struct way *way, earshot_cog cog)
{
	const int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	way->loop(cog);

	const double each_ns = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / N_EVENTS;

	way->best_ns = MIN(way->best_ns, each_ns);
}

int main(void)
{
	const uint64_t n_emitted = (COUNT_OF(ways) - 1) * N_ROUNDS * N_EVENTS;
	const earshot_cog cog = earshot_register("bench.emit");
	const int fd = open_library();
	uint64_t random = 1;
	bool has_missed = false;

	if (fd < 0) {
		fputs("cannot send to loopback\n", stderr);
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < N_QUALITIES; i++)
		qualities[i] = (float)random_unit(&random);
	for (size_t i = 0; i < N_ROUNDS * COUNT_OF(ways); i++) {
		time_round(&ways[i % COUNT_OF(ways)], cog);
		drain(fd);
	}
	earshot_close();
	drain(fd);
	for (const struct way *way = ways; way < ways + COUNT_OF(ways); way++) {
		const double ratio = way->best_ns / ways[0].best_ns;
		const bool is_over = way->has_target && ratio > TARGET_RATIO;

		printf("%-24s %5.2f ns  %5.2fx%s\n", way->name, way->best_ns, ratio,
		       is_over ? "  over the target of 2x" : "");
		has_missed |= is_over;
	}
	printf("%ju of %ju events arrived\n", (uintmax_t)n_received, (uintmax_t)n_emitted);
	return has_missed || n_received != n_emitted ? EXIT_FAILURE : EXIT_SUCCESS;
}
