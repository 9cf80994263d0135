#include "demo/service.h"

#include "demo/scene.h"
#include "demo/store.h"

#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum { N_WORKERS = 4, STOP_CHECK_US = 50000 };

static pthread_t workers[N_WORKERS];
static service_handler *handle;
static atomic_bool is_stopping;
static int front, back;

bool service_handle(const struct request *request)
{
	store_query(request->first_row, request->n_rows);
	return !request->is_order || store_journal(request->first_row, request->n_rows);
}

static void *work(void *unused)
{
	struct request request;

	while (!is_stopping)
		if (recv(back, &request, sizeof(request), 0) == sizeof(request) && !handle(&request))
			send(back, &request, sizeof(request), MSG_DONTWAIT);
	return unused;
}

static int open_loopback_socket(struct sockaddr_in *address)
{
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	if (fd < 0 || bind(fd, (struct sockaddr *)address, size) ||
	    getsockname(fd, (struct sockaddr *)address, &size))
		scene_fail("open a socket on loopback");
	return fd;
}

/* Each socket hears only the other. The kernel's buffer is the queue, and drops what does not fit. */
static void connect_front_to_back(void)
{
	const struct timeval patience = { .tv_usec = STOP_CHECK_US };
	struct sockaddr_in front_address;
	struct sockaddr_in back_address;

	front = open_loopback_socket(&front_address);
	back = open_loopback_socket(&back_address);
	if (connect(front, (struct sockaddr *)&back_address, sizeof(back_address)) ||
	    connect(back, (struct sockaddr *)&front_address, sizeof(front_address)) ||
	    setsockopt(back, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		scene_fail("connect to the service");
}

int service_start(service_handler *handler)
{
	handle = handler;
	store_open();
	connect_front_to_back();
	for (int i = 0; i < N_WORKERS; i++)
		workers[i] = scene_start_thread(work, NULL);
	return front;
}

void service_stop(void)
{
	is_stopping = true;
	for (int i = 0; i < N_WORKERS; i++)
		pthread_join(workers[i], NULL);
	close(front);
	close(back);
	store_close();
}
