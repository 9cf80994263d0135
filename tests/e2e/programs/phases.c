/* Three phases, of which two spend their time in libc. The argument scales the work. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N_NUMBERS = 20000 };

static char texts[N_NUMBERS][32];
static double numbers[N_NUMBERS];

__attribute__((noinline)) static void format_numbers(long rounds)
{
	while (rounds--)
		for (int i = 0; i < N_NUMBERS; i++)
			snprintf(texts[i], sizeof(texts[i]), "%.12f", (i * 7919 % N_NUMBERS) / 7.0);
}

__attribute__((noinline)) static void parse_numbers(long rounds)
{
	while (rounds--)
		for (int i = 0; i < N_NUMBERS; i++)
			numbers[i] = strtod(texts[i], NULL);
}

static inline __attribute__((always_inline)) double smooth_numbers(long rounds)
{
	double level = 0;

	while (rounds--)
		for (int i = 0; i < N_NUMBERS; i++)
			level = (level + numbers[i]) / 1.0001;
	return level;
}

int main(int argc, char **argv)
{
	const long scale = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	puts("held");
	fflush(stdout);
	getchar();
	format_numbers(40 * scale);
	parse_numbers(100 * scale);
	return smooth_numbers(2000 * scale) < 0;
}
