/* A stall: a backup holds the table's lock while it writes to a pipe that nobody is reading. */
#include "base/macros.h"
#include "demo/customers.h"
#include "demo/scene.h"
#include "demo/store.h"

#include <fcntl.h>
#include <unistd.h>

static int backup_pipe[2];
static pthread_t backup;

static void *back_up(void *unused)
{
	store_back_up(backup_pipe[1]);
	close(backup_pipe[1]);
	return unused;
}

static void start_backup(void)
{
	/* The smallest pipe there is, so that the table fits on no machine. */
	if (pipe(backup_pipe) || fcntl(backup_pipe[1], F_SETPIPE_SZ, 1) < 0)
		scene_fail("make a pipe");
	backup = scene_start_thread(back_up, NULL);
	customers_call();
}

static void read_backup(void)
{
	char bytes[4096];

	while (read(backup_pipe[0], bytes, sizeof(bytes)) > 0)
		continue;
	close(backup_pipe[0]);
	pthread_join(backup, NULL);
	customers_call();
}

static void begin(void)
{
	customers_meet(service_handle);
}

static const struct act acts[] = {
	{ 8, "A healthy service: net.send, db.query and fs.write.", customers_call },
	{ 5,
	  "A backup blocks, holding the table's lock. Requests still come, but db.query and fs.write stop.",
	  start_backup },
	{ 3, "The backup ends. The queue drains in one burst, and work goes on.", read_backup },
};

const struct scene scene = { begin, acts, COUNT_OF(acts), service_stop };
