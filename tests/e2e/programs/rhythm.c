/* Emits lone events until it is ended, and prints the nanoseconds before and after each. The gaps are no
 * multiple of any flush interval, and one lets the library fall asleep. */
#include <earshot.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void)
{
	static const unsigned gaps_us[] = { 41729, 57103, 48147, 163351, 52147 };
	const earshot_cog cog = earshot_register("test.tick");

	if (earshot_open(NULL, NULL))
		return 1;
	for (unsigned i = 0;; i++) {
		const long long before_ns = now_ns();

		earshot_emit(cog, 0.5F);
		fprintf(stderr, "%lld %lld\n", before_ns, now_ns());
		usleep(gaps_us[i % (sizeof(gaps_us) / sizeof(*gaps_us))]);
	}
}
