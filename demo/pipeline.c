/* Three actors, each a thread with a mailbox: the main thread takes orders, a packer fills a parcel for each,
 * and a clerk writes parcels to a file. A message's quality is its size, and so is a write's. */
#include "demo/scene.h"

#include "base/macros.h"
#include "base/random.h"

#include <earshot.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAILBOX_SIZE = 64, SMALL = 256, LARGE = 4 << 20, FILE_SIZE = 8 << 20 };

struct message {
	size_t size;      /* of the parcel; 0 tells an actor to go home */
	bool is_for_file; /* else the packer keeps it */
	char *parcel;     /* owned by whoever holds the message */
};

struct actor {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct message mailbox[MAILBOX_SIZE];
	size_t n_posted, n_taken;
};

static struct actor packer = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };
static struct actor clerk = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };
static earshot_cog message_cog, write_cog;
static uint64_t seed;
static int file;

static void post(struct actor *to, struct message message)
{
	pthread_mutex_lock(&to->lock);
	while (to->n_posted - to->n_taken == MAILBOX_SIZE)
		pthread_cond_wait(&to->changed, &to->lock);
	to->mailbox[to->n_posted++ % MAILBOX_SIZE] = message;
	earshot_emit_size(message_cog, message.size);
	pthread_cond_signal(&to->changed);
	pthread_mutex_unlock(&to->lock);
}

static struct message take(struct actor *self)
{
	pthread_mutex_lock(&self->lock);
	while (self->n_posted == self->n_taken)
		pthread_cond_wait(&self->changed, &self->lock);

	const struct message message = self->mailbox[self->n_taken++ % MAILBOX_SIZE];

	pthread_cond_signal(&self->changed);
	pthread_mutex_unlock(&self->lock);
	return message;
}

static void *pack_parcels(void *self)
{
	for (struct message order; (order = take(self)).size;) {
		order.parcel = malloc(order.size);
		if (!order.parcel)
			scene_fail("allocate a parcel");
		memset(order.parcel, 'x', order.size);
		if (order.is_for_file)
			post(&clerk, order);
		else
			free(order.parcel);
	}
	post(&clerk, (struct message){ 0 });
	return NULL;
}

static void *write_parcels(void *self)
{
	off_t offset = 0;

	for (struct message message; (message = take(self)).size; free(message.parcel)) {
		const ssize_t written = pwrite(file, message.parcel, message.size, offset);

		if (written < 0)
			scene_fail("write a scratch file");
		earshot_emit_size(write_cog, (size_t)written);
		offset = (offset + written) % FILE_SIZE;
	}
	return NULL;
}

/* What the customers want during one act. The rate and the size slide from the first figure to the second. */
struct demand {
	double per_second[2];
	double size[2];
	bool is_steady;
	double share_for_file;
};

static double slide(const double range[2])
{
	return range[0] * pow(range[1] / range[0], scene_progress());
}

static void take_orders(struct demand demand)
{
	/* After a hold-up, such as Ctrl-Z, the orders that were missed stay missed. */
	const double backlog_s = 0.02, longest_gap_s = 0.5;
	double due = scene_now();

	while (scene_progress() < 1) {
		const double gaps = demand.is_steady ? 1 : -log(1 - random_unit(&seed));
		const bool is_for_file = random_unit(&seed) < demand.share_for_file;

		post(&packer,
		     (struct message){ .size = (size_t)slide(demand.size), .is_for_file = is_for_file });
		due = fmax(due, scene_now() - backlog_s) +
		      fmin(gaps / slide(demand.per_second), longest_gap_s);
		while (scene_now() < due && scene_progress() < 1)
			scene_sleep_until(fmin(due, scene_now() + backlog_s));
	}
}

static void trickle(void)
{
	take_orders((struct demand){ .per_second = { 4, 8 }, .size = { SMALL, SMALL } });
}

static void file_parcels(void)
{
	take_orders((struct demand){ { 4, 4 }, { SMALL, LARGE }, .is_steady = true, .share_for_file = 1 });
}

static void speed_up(void)
{
	take_orders((struct demand){ .per_second = { 8, 440 }, .size = { SMALL, SMALL }, .is_steady = true });
}

static void keep_time(void)
{
	take_orders(
		(struct demand){ .per_second = { 440, 440 }, .size = { SMALL, SMALL }, .is_steady = true });
}

static void come_at_random(void)
{
	take_orders((struct demand){ .per_second = { 440, 440 }, .size = { SMALL, SMALL } });
}

static void rush(void)
{
	take_orders((struct demand){ { 440, 15000 }, { SMALL, SMALL }, .share_for_file = 0.1 });
}

static void stall(void)
{
	pthread_mutex_lock(&packer.lock);
	while (scene_progress() < 1)
		scene_sleep_until(scene_now() + 0.01);
	pthread_mutex_unlock(&packer.lock);
}

static void wind_down(void)
{
	take_orders((struct demand){ { 15000, 4 }, { SMALL, 64 * SMALL }, .share_for_file = 0.1 });
}

static void begin(void)
{
	message_cog = earshot_register("actor.message");
	write_cog = earshot_register("fs.write");
	file = scene_open_scratch_file();
	packer.thread = scene_start_thread(pack_parcels, &packer);
	clerk.thread = scene_start_thread(write_parcels, &clerk);
}

static void end(void)
{
	post(&packer, (struct message){ 0 });
	pthread_join(packer.thread, NULL);
	pthread_join(clerk.thread, NULL);
	close(file);
}

static const struct act acts[] = {
	{ 4, "One thread sends orders to another. Each sound is one actor.message.", trickle },
	{ 5, "A third writes them to a file: fs.write. They grow from 256 B to 4 MiB.", file_parcels },
	{ 4, "Messages alone, faster and faster, until the rhythm becomes a pitch.", speed_up },
	{ 2.5, "440 a second, evenly spaced: the note A.", keep_time },
	{ 2.5, "Still 440 a second, but at random. The A is gone.", come_at_random },
	{ 5, "Rush hour: up to 15,000 orders a second, and one in ten is written.", rush },
	{ 2, "A thread sits on a mailbox's lock. Nothing happens, so nothing sounds.", stall },
	{ 5, "It lets go, and the day winds down.", wind_down },
};

const struct scene scene = { begin, acts, COUNT_OF(acts), end };
