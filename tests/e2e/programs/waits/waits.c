/* Blocks in the way that its first argument names. The second is a port or a path. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

static void ask_peer(const void *address, socklen_t size)
{
	const int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
	char byte;

	if (connect(fd, address, size) || write(fd, "?", 1) != 1 || read(fd, &byte, 1) != 1)
		exit(1);
}

static void *take_mutex(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

static void *park(void *unused)
{
	pthread_mutex_lock(&mutex);
	pthread_cond_wait(&work, &mutex);
	return unused;
}

static void lock_file(const char *path)
{
	flock(open(path, O_RDONLY), LOCK_EX);
}

static void nap(unsigned times, unsigned us)
{
	while (times--)
		usleep(us);
}

static void run_child(void)
{
	if (!fork())
		execlp("sleep", "sleep", "60", NULL);
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *way = argv[1], *what = argv[argc - 1];
	const int number = (int)strtol(what, NULL, 10);
	struct sockaddr_in inet = { AF_INET, htons(number), { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_un local = { AF_UNIX };
	pthread_t thread;

	strncpy(local.sun_path, what, sizeof(local.sun_path) - 1);
	if (!strcmp(way, "tcp"))
		ask_peer(&inet, sizeof(inet));
	if (!strcmp(way, "unix"))
		ask_peer(&local, sizeof(local));
	if (!strcmp(way, "flock"))
		lock_file(what);
	if (!strcmp(way, "child"))
		run_child();
	if (!strcmp(way, "naps"))
		nap(number, 200);
	if (!strcmp(way, "mutex")) {
		take_mutex(NULL);
		pthread_create(&thread, NULL, take_mutex, NULL);
		pthread_join(thread, NULL);
	}
	if (!strcmp(way, "pool")) {
		for (int n = 0; n < number; n++)
			pthread_create(&thread, NULL, park, NULL);
		if (number > 0)
			pthread_join(thread, NULL);
	}
	return 0;
}
