#include "cli/top/feed.h"

#include "base/signals.h"

#include <errno.h>
#include <pthread.h>

#define REFRESH_NS (NS_PER_S / 2)
#define FINISH_NS (NS_PER_S / 2)

enum { ACTIONS_MAX = 32 };

static struct {
	struct osc_client client; /* the thread's */
	struct top_view fetched;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct top_update update;
	bool has_update, is_wanted_now;
	char filter[TOP_FILTER_MAX + 1];
	size_t n_wanted;
	size_t n_ordered, n_obeyed;
	struct top_action action[ACTIONS_MAX];
} feed = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

/* These five are called with the lock, and the last three let go of it while they wait. */
static void tell_outcome(int error, const char *text)
{
	feed.update.has_failed = problem_set(&feed.update.outcome, error, "%s", text) != 0;
	feed.update.outcome_ns = clock_now_ns();
	feed.has_update = true;
}

static void tell_warning(void)
{
	if (*feed.client.warning.text)
		tell_outcome(-EAGAIN, feed.client.warning.text);
	*feed.client.warning.text = '\0';
}

static bool await_change(int64_t until_ns)
{
	const struct timespec until = clock_timespec_of(until_ns);

	return !pthread_cond_clockwait(&feed.changed, &feed.lock, CLOCK_MONOTONIC, &until);
}

static void obey_next(void)
{
	const struct top_action action = feed.action[feed.n_obeyed % ACTIONS_MAX];
	struct problem outcome;

	pthread_mutex_unlock(&feed.lock);

	const int error = top_apply(&action, &feed.client, &outcome);

	pthread_mutex_lock(&feed.lock);
	/* What was meant for one server must not surprise the next. */
	feed.n_obeyed = error == -ECONNREFUSED ? feed.n_ordered : feed.n_obeyed + 1;
	tell_outcome(error, outcome.text);
	if (!error)
		tell_warning();
	pthread_cond_broadcast(&feed.changed);
}

static void refresh(void)
{
	const size_t n_wanted = feed.n_wanted;
	char filter[sizeof(feed.filter)];
	struct problem problem;

	memcpy(filter, feed.filter, sizeof(filter));
	feed.is_wanted_now = false;
	pthread_mutex_unlock(&feed.lock);

	const int error = top_fetch(&feed.fetched, &feed.client, filter, n_wanted, &problem);

	pthread_mutex_lock(&feed.lock);
	feed.update.is_connected = !error;
	feed.has_update = true;
	if (!error) {
		feed.update.view = feed.fetched;
		tell_warning();
		return;
	}
	feed.update.absence = problem;
	if (feed.n_obeyed < feed.n_ordered)
		tell_outcome(error, "not done: the server is away");
	feed.n_obeyed = feed.n_ordered;
}

static void *converse(void *context)
{
	pthread_mutex_lock(&feed.lock);
	for (;;) {
		while (feed.n_obeyed < feed.n_ordered)
			obey_next();
		refresh();
		for (const int64_t until_ns = clock_now_ns() + REFRESH_NS;
		     !feed.is_wanted_now && await_change(until_ns);)
			continue;
	}
	return context;
}

int top_feed_start(const struct address *osc, struct problem *problem)
{
	int error = osc_client_open(&feed.client, osc, problem);
	pthread_t thread;

	if (error)
		return error;

	/* The handlers of ncurses belong on the thread that draws. */
	const sigset_t before = signals_block_all();

	error = pthread_create(&thread, NULL, converse, NULL);
	signals_restore(&before);
	if (error)
		return problem_set(problem, -error, "cannot start a thread: %s", strerror(error));
	pthread_detach(thread);
	return 0;
}

bool top_feed_read(struct top_update *update)
{
	pthread_mutex_lock(&feed.lock);

	const bool has_update = feed.has_update;

	if (has_update)
		*update = feed.update;
	feed.has_update = false;
	pthread_mutex_unlock(&feed.lock);
	return has_update;
}

void top_feed_want(const char *filter, size_t n_cogs)
{
	pthread_mutex_lock(&feed.lock);
	if (strcmp(filter, feed.filter) != 0 || n_cogs > feed.n_wanted) {
		feed.is_wanted_now = true;
		pthread_cond_broadcast(&feed.changed);
	}
	snprintf(feed.filter, sizeof(feed.filter), "%s", filter);
	feed.n_wanted = n_cogs;
	pthread_mutex_unlock(&feed.lock);
}

void top_feed_action(const struct top_action *action)
{
	pthread_mutex_lock(&feed.lock);
	if (!feed.update.is_connected) {
		tell_outcome(-ECONNREFUSED, "not done: the server is away");
	} else if (feed.n_ordered - feed.n_obeyed == ACTIONS_MAX) {
		tell_outcome(-EBUSY, "not done: the server has yet to answer earlier keys");
	} else {
		feed.action[feed.n_ordered++ % ACTIONS_MAX] = *action;
		feed.is_wanted_now = true;
		pthread_cond_broadcast(&feed.changed);
	}
	pthread_mutex_unlock(&feed.lock);
}

void top_feed_finish(void)
{
	const int64_t until_ns = clock_now_ns() + FINISH_NS;

	pthread_mutex_lock(&feed.lock);
	while (feed.n_obeyed < feed.n_ordered && await_change(until_ns))
		continue;
	pthread_mutex_unlock(&feed.lock);
}
