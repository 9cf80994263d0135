/* A leak: each request opens a session, and a new version of the handler forgets to close it. */
#include "base/macros.h"
#include "demo/customers.h"
#include "demo/scene.h"

#include <earshot.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* A healthy service never needs more than USUAL_SIZE. At LIMIT_SIZE the sessions are thrown away, as a
 * restart would do, and the leak starts again. */
enum { USUAL_SIZE = 128 << 10, LIMIT_SIZE = 32 << 20 };

struct session {
	SLIST_ENTRY(session) link;
	char state[10 << 10];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static SLIST_HEAD(, session) sessions;
static size_t held_size;
static atomic_bool is_new_version;
static earshot_cog grow_cog;

/* Sessions are all alike here, so any will do. The caller holds the lock. */
static void free_a_session(void)
{
	struct session *session = SLIST_FIRST(&sessions);

	if (!session)
		return;
	SLIST_REMOVE_HEAD(&sessions, link);
	held_size -= sizeof(*session);
	free(session);
}

static void free_all_sessions(void)
{
	while (!SLIST_EMPTY(&sessions))
		free_a_session();
}

static void open_session(void)
{
	struct session *session = malloc(sizeof(*session));

	if (!session)
		scene_fail("allocate a session");
	memset(session->state, 'x', sizeof(session->state));
	pthread_mutex_lock(&lock);
	if (held_size >= LIMIT_SIZE)
		free_all_sessions();
	SLIST_INSERT_HEAD(&sessions, session, link);
	held_size += sizeof(*session);
	/* Allocations sound the same whether or not they are freed. It is growth that tells. */
	if (held_size > USUAL_SIZE)
		earshot_emit_size(grow_cog, held_size);
	pthread_mutex_unlock(&lock);
}

static void close_session(void)
{
	pthread_mutex_lock(&lock);
	free_a_session();
	pthread_mutex_unlock(&lock);
}

static bool handle(const struct request *request)
{
	open_session();
	if (is_new_version)
		return service_handle(request); /* the bug */

	const bool is_done = service_handle(request);

	close_session();
	return is_done;
}

static void deploy(void)
{
	is_new_version = true;
	customers_call();
}

static void begin(void)
{
	grow_cog = earshot_register("mem.grow");
	customers_meet(handle);
}

static void end(void)
{
	service_stop();
	free_all_sessions();
}

static const struct act acts[] = {
	{ 8, "A healthy service: net.send, db.query and fs.write.", customers_call },
	{ 8,
	  "A new version forgets to free its sessions. The work is the same, but mem.grow starts and swells.",
	  deploy },
};

const struct scene scene = { begin, acts, COUNT_OF(acts), end };
