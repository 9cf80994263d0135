#include "lib/flush_interval.h"

#include <errno.h>
#include <stdlib.h>

int flush_interval_choose_ms(struct problem *problem)
{
	const char *text = secure_getenv("EARSHOT_FLUSH_MS");
	int ms = 0;

	if (!text || !*text)
		return FLUSH_INTERVAL_DEFAULT_MS;
	for (; *text >= '0' && *text <= '9' && ms <= FLUSH_INTERVAL_MAX_MS; text++)
		ms = 10 * ms + (*text - '0');
	if (*text || ms < FLUSH_INTERVAL_MIN_MS || ms > FLUSH_INTERVAL_MAX_MS)
		return problem_set(problem, -EINVAL, "EARSHOT_FLUSH_MS must be a whole number from %d to %d",
		                   FLUSH_INTERVAL_MIN_MS, FLUSH_INTERVAL_MAX_MS);
	return ms;
}
