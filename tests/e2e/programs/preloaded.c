/* Does what its argument names, for the preload library to hear. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition)

enum { N_THREADS = 4, N_BLOCKS = 200000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int n_signals;
static atomic_int has_got_far;
static int null_fd;

static void check(int is_true, const char *what)
{
	if (!is_true) {
		perror(what);
		abort();
	}
}

static void allocate(int count, size_t size)
{
	for (int i = 0; i < count; i++) {
		void *volatile block = malloc(size);

		free(block);
	}
}

static void write_null(int count)
{
	for (int i = 0; i < count; i++)
		CHECK(write(null_fd, "x", 1) == 1);
}

static void reap(void)
{
	int status;

	CHECK(wait(&status) > 0 && !status);
}

/* The file and the socket take turns at one number. */
static void known(void)
{
	const struct sockaddr_in peer = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) }, { 0 } };
	char byte;
	int pair[2];

	allocate(1000, 64);
	allocate(1, 1 << 18);
	for (int i = 0; i < 10; i++) {
		const int fd = open("data", O_RDWR | O_CREAT, 0640);

		CHECK(write(fd, "a", 1) == 1 && pwrite(fd, "b", 1, 1) == 1 && read(fd, &byte, 1) == 1);
		CHECK((i || !fsync(fd)) && !close(fd) && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
		CHECK(write(pair[0], "ab", 2) == 2 && send(pair[0], "c", 1, 0) == 1);
		CHECK(read(pair[1], &byte, 1) == 1 && recv(pair[1], &byte, 1, 0) == 1 &&
		      read(pair[1], &byte, 1) == 1);
		CHECK(!close(pair[0]) && !close(pair[1]));
		CHECK(!pthread_mutex_lock(&mutex) && !pthread_mutex_unlock(&mutex));
	}
	/* Connecting a datagram socket sends nothing. */
	CHECK(!connect(socket(AF_INET, SOCK_DGRAM, 0), (const struct sockaddr *)&peer, sizeof(peer)));
}

static void *allocate_many(void *unused)
{
	allocate(N_BLOCKS, 64);
	return unused;
}

static void threads(void)
{
	pthread_t all[N_THREADS];

	for (int i = 0; i < N_THREADS; i++)
		pthread_create(&all[i], NULL, allocate_many, NULL);
	for (int i = 0; i < 20; i++) {
		write_null(1);
		if (!fork()) {
			write_null(10);
			_exit(0);
		}
		reap();
	}
	for (int i = 0; i < N_THREADS; i++)
		pthread_join(all[i], NULL);
}

static void *wait_for_mutex(void *unused)
{
	CHECK(!pthread_mutex_lock(&mutex));
	return unused;
}

static void contend(void)
{
	pthread_t thread;

	pthread_mutex_lock(&mutex);
	pthread_create(&thread, NULL, wait_for_mutex, NULL);
	while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) != 2) /* glibc's mark of a waiter */
		sched_yield();
	usleep(20000);
	pthread_mutex_unlock(&mutex);
	pthread_join(thread, NULL);
}

static void endings(void)
{
	write_null(1);
	if (!fork()) {
		write_null(10);
		quick_exit(0);
	}
	reap();
	if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
		execlp("true", "true", NULL);
		_exit(1);
	}
	reap();
	CHECK(execl("/absent", "absent", NULL) && errno == ENOENT);
	write_null(100);
	CHECK(!daemon(1, 1));
	write_null(1000);
	execle("/bin/sh", "sh", "-c", "echo $0 $WORD", "last", NULL, (const char *[]){ "WORD=word", NULL });
}

static void handle(int number)
{
	(void)number;
	n_signals += write(null_fd, "x", 1) == 1;
	if (n_signals == 500)
		_exit(0);
}

static void signals(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handle }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	for (;;)
		allocate(1, 4096);
}

static void *be_cancelled(void *pipe_fds)
{
	char byte;

	pthread_cancel(pthread_self());
	allocate(1000, 64);
	CHECK(!setuid(getuid()));
	has_got_far = 1;
	CHECK(read(*(int *)pipe_fds, &byte, 1) < 0);
	return NULL;
}

static void manners(void)
{
	const char *volatile unreadable = (const char *)&check + (1L << 62);
	pthread_t thread;
	void *result;
	int fds[2];

	usleep(50000); /* so that the next event has to wake the sender */
	errno = EDOM;
	allocate(10, 64);
	write_null(10);
	CHECK(errno == EDOM);
	CHECK(write(999, "x", 1) < 0 && errno == EBADF);
	CHECK(open(unreadable, O_RDONLY) < 0 && errno == EFAULT);
	CHECK(!pipe(fds) && !pthread_create(&thread, NULL, be_cancelled, fds) &&
	      !pthread_join(thread, &result));
	CHECK(result == PTHREAD_CANCELED && has_got_far);
}

/* The kernel grants this to anyone, but only to a process of one thread. */
static void alone(void)
{
	for (int i = 0; i < 100; i++) {
		write_null(1);
		CHECK(i % 2 ? !unshare(CLONE_THREAD) : !syscall(SYS_unshare, CLONE_THREAD));
	}
}

static void *print_last(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	write_null(5);
	fputs("buffered", stdout);
	return NULL;
}

static void outlive(void)
{
	static pthread_t main_thread;
	pthread_t thread;

	main_thread = pthread_self();
	pthread_create(&thread, NULL, print_last, &main_thread);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*act)(void);
	} acts[] = {
		{ "known", known },     { "threads", threads }, { "contend", contend },
		{ "endings", endings }, { "signals", signals }, { "manners", manners },
		{ "alone", alone },     { "outlive", outlive },
	};

	null_fd = open("/dev/null", O_WRONLY);
	for (size_t i = 0; argc == 2 && i < sizeof(acts) / sizeof(*acts); i++) {
		if (!strcmp(argv[1], acts[i].name)) {
			acts[i].act();
			return 0;
		}
	}
	return 2;
}
