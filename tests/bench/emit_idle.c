/* emit_idle N_COGS: works for a moment, says "idle", and waits for a signal. emit.py also builds it BARE. */
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef BARE
#define earshot_open(server, source) 0
#define earshot_register(type) 0
#define earshot_emit(cog, quality) ((void)(cog))
#else
#include <earshot.h>
#endif

/* Enough to touch every page of the thread's ring, and to go over each cog's tick budget. */
enum { COG_EVENTS = 2000 };

int main(int argc, char **argv)
{
	if (argc != 2 || earshot_open(NULL, NULL))
		return EXIT_FAILURE;
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		char type[32];

		snprintf(type, sizeof(type), "bench.%ld", i);

		const uint32_t cog = earshot_register(type);

		for (unsigned k = 0; k < COG_EVENTS; k++)
			earshot_emit(cog, 0.5F);
		clock_sleep_until(clock_now_ns() + 2 * NS_PER_MS);
	}
	clock_sleep_until(clock_now_ns() + 200 * NS_PER_MS);
	fputs("idle\n", stderr);
	pause();
	return EXIT_SUCCESS;
}
