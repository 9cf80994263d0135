/* Forks from a signal handler in the middle of earshot_open(), which must stay locked on both sides. */
#include <earshot.h>

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t child = -1;
static int has_forked, is_locked;

static void fork_now(int number)
{
	(void)number;
	child = fork();
}

int socket(int domain, int type, int protocol)
{
	if (!has_forked && type & SOCK_NONBLOCK) {
		has_forked = 1;
		raise(SIGUSR1);
		is_locked = earshot_open(NULL, NULL) == -EDEADLK;
	}
	return (int)syscall(SYS_socket, domain, type, protocol);
}

int main(void)
{
	int status = 0;

	signal(SIGUSR1, fork_now);
	if (earshot_open(NULL, NULL) || !is_locked || child < 0 || (child && wait(&status) < 0))
		return 1;
	earshot_emit(earshot_register(child ? "parent" : "child"), 1);
	return status != 0;
}
