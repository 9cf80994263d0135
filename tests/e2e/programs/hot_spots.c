/* Spends CPU time where its arguments say, one after another. Built as a library, it is what "plugin" loads.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SPINNER(name, step)                                                                                  \
	__attribute__((noinline)) void name(long ms);                                                        \
	void name(long ms)                                                                                   \
	{                                                                                                    \
		const long end = cpu_ms() + ms;                                                              \
		while (cpu_ms() < end)                                                                       \
			for (volatile int i = 0; i < 100000; i += (step))                                    \
				;                                                                            \
	}

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#ifdef PLUGIN
SPINNER(in_plugin, 1)
#else
/* The steps differ so that the compiler does not fold them into one. */
SPINNER(major, 1)
SPINNER(minor, 2)
SPINNER(in_thread, 3)

enum { STINT_MS = 200 };

static pthread_barrier_t gate;

static void *run_thread(void *is_early)
{
	if (is_early)
		pthread_barrier_wait(&gate);
	in_thread(2L * STINT_MS); /* long beside the 60 ms and six samples that it takes to be named */
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t early, late;

	pthread_barrier_init(&gate, NULL, 2);
	pthread_create(&early, NULL, run_thread, &gate);
	puts("held");
	fflush(stdout);
	getchar();
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "split")) {
			for (int round = 0; round < 10; round++) {
				major(45);
				minor(15);
			}
		} else if (!strcmp(argv[i], "threads")) {
			pthread_barrier_wait(&gate);
			pthread_create(&late, NULL, run_thread, NULL);
			pthread_join(early, NULL);
			pthread_join(late, NULL);
		} else if (!strcmp(argv[i], "plugin")) {
			void (*spin)(long);

			*(void **)&spin = dlsym(dlopen("./plugin.so", RTLD_NOW), "in_plugin");
			spin(STINT_MS);
		} else {
			(strcmp(argv[i], "minor") ? major : minor)(STINT_MS);
		}
	}
	return 0;
}
#endif
