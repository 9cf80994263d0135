/* Uses libearshot for long enough to be missed, and then ends as its argument says. */
#include <earshot.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 2 || earshot_open(NULL, NULL))
		return 1;
	usleep(1300 * 1000);
	if (!strcmp(argv[1], "failed_exec"))
		execl("/nonexistent", "nonexistent", (char *)NULL);
	earshot_emit(earshot_register("last"), 1);
	if (!strcmp(argv[1], "exec"))
		execlp("true", "true", (char *)NULL);
	if (!strcmp(argv[1], "quick_exit"))
		quick_exit(0);
	if (!strcmp(argv[1], "crash"))
		raise(SIGKILL);
	_exit(0);
}
