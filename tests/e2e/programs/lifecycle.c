/* A user of libearshot that forks or ends in the way that its argument names. */
#include <earshot.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N_CHILDREN = 20, N_EACH = 5000 };

static atomic_bool is_over;

static void emit(const char *type, int count)
{
	const earshot_cog cog = earshot_register(type);

	for (int i = 0; i < count; i++)
		earshot_emit(cog, 0.5F);
}

static void *keep_busy(void *unused)
{
	unsigned long count = 0;

	for (; !is_over; count++)
		emit("busy", 1);
	printf("%lu\n", count);
	return unused;
}

static int fork_children(void)
{
	pthread_t thread;
	int failures = 0;

	pthread_create(&thread, NULL, keep_busy, NULL);
	for (int i = 0; i < N_CHILDREN; i++) {
		int status = 1;

		emit("parent", N_EACH);
		if (!fork()) {
			emit("child", i % 2 ? N_EACH : 0);
			exit(0);
		}
		wait(&status);
		failures += status != 0;
	}
	is_over = true;
	pthread_join(thread, NULL);
	return failures;
}

static void emit_at_exit(void)
{
	emit("last", 1);
}

static void *emit_lines(void *unused)
{
	for (int byte; (byte = getchar()) != EOF;)
		emit("line", byte == '\n');
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2 || atexit(emit_at_exit) || earshot_open(NULL, NULL))
		return 2;
	if (!strcmp(argv[1], "fork"))
		return fork_children();
	if (!strcmp(argv[1], "pthread_exit")) {
		pthread_create(&thread, NULL, emit_lines, NULL);
		pthread_exit(NULL);
	}
	emit_lines(NULL);
	return 0;
}
