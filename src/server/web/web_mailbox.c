#include "server/web/web_mailbox.h"

#include "server/web/web_settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

struct slot {
	enum { SLOT_FREE, SLOT_POSTED, SLOT_TAKEN, SLOT_ANSWERED } state;
	uint64_t id;
	struct web_response response;
};

struct web_mailbox {
	pthread_mutex_t lock;
	int fd;
	uint64_t n_requests;
	struct web_feed broadcasts;
	struct slot slot[WEB_CONNECTIONS_MAX];
	struct web_request request[WEB_CONNECTIONS_MAX];
};

struct web_response web_response_of(const struct web_reply *reply)
{
	struct web_response response = { .status = reply->status, .fd = reply->fd };
	struct stat file;

	snprintf(response.content_type, sizeof(response.content_type), "%s",
	         reply->content_type ? reply->content_type : "text/plain; charset=utf-8");
	if (reply->fd < 0)
		response.bytes = malloc(reply->text.length + 1);
	if (response.bytes)
		response.length = text_copy(response.bytes, reply->text).length;
	else if (reply->fd >= 0 && !fstat(reply->fd, &file))
		response.length = (size_t)file.st_size;
	else
		response.status = 500;
	return response;
}

void web_response_destroy(struct web_response *response)
{
	free(response->bytes);
	if (response->fd >= 0)
		close(response->fd);
	*response = (struct web_response){ .fd = -1 };
}

struct web_mailbox *web_mailbox_new(void)
{
	struct web_mailbox *mailbox = calloc(1, sizeof(*mailbox));

	if (!mailbox)
		return NULL;
	pthread_mutex_init(&mailbox->lock, NULL);
	mailbox->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (mailbox->fd >= 0)
		return mailbox;
	free(mailbox);
	return NULL;
}

void web_mailbox_free(struct web_mailbox *mailbox)
{
	if (!mailbox)
		return;
	for (size_t slot = 0; slot < WEB_CONNECTIONS_MAX; slot++)
		web_mailbox_withdraw(mailbox, slot);
	web_feed_drop_before(&mailbox->broadcasts, UINT64_MAX);
	close(mailbox->fd);
	pthread_mutex_destroy(&mailbox->lock);
	free(mailbox);
}

void web_mailbox_post(struct web_mailbox *mailbox, size_t slot, const struct web_request *request)
{
	pthread_mutex_lock(&mailbox->lock);
	mailbox->slot[slot] = (struct slot){ .state = SLOT_POSTED,
		                             .id = ++mailbox->n_requests * WEB_CONNECTIONS_MAX + slot };
	mailbox->request[slot] = *request;
	mailbox->request[slot].id = mailbox->slot[slot].id;
	eventfd_write(mailbox->fd, 1);
	pthread_mutex_unlock(&mailbox->lock);
}

static bool take_response(struct web_mailbox *mailbox, struct slot *slot, struct web_response *response,
                          bool frees_anyway)
{
	pthread_mutex_lock(&mailbox->lock);

	const bool is_answered = slot->state == SLOT_ANSWERED;

	if (is_answered)
		*response = slot->response;
	if (is_answered || frees_anyway)
		slot->state = SLOT_FREE;
	pthread_mutex_unlock(&mailbox->lock);
	return is_answered;
}

void web_mailbox_withdraw(struct web_mailbox *mailbox, size_t slot)
{
	struct web_response response;

	if (take_response(mailbox, &mailbox->slot[slot], &response, true))
		web_response_destroy(&response);
}

bool web_mailbox_take_response(struct web_mailbox *mailbox, size_t slot, struct web_response *response)
{
	return take_response(mailbox, &mailbox->slot[slot], response, false);
}

void web_mailbox_take_broadcasts(struct web_mailbox *mailbox, struct web_feed *feed)
{
	pthread_mutex_lock(&mailbox->lock);
	web_feed_move(feed, &mailbox->broadcasts);
	pthread_mutex_unlock(&mailbox->lock);
}

int web_mailbox_fd(const struct web_mailbox *mailbox)
{
	return mailbox->fd;
}

bool web_mailbox_take_request(struct web_mailbox *mailbox, struct web_request *request)
{
	struct slot *oldest = NULL;

	pthread_mutex_lock(&mailbox->lock);
	for (struct slot *slot = mailbox->slot; slot < mailbox->slot + WEB_CONNECTIONS_MAX; slot++)
		if (slot->state == SLOT_POSTED && (!oldest || slot->id < oldest->id))
			oldest = slot;
	if (oldest) {
		oldest->state = SLOT_TAKEN;
		*request = mailbox->request[oldest - mailbox->slot];
	} else {
		eventfd_read(mailbox->fd, &(eventfd_t){ 0 });
	}
	pthread_mutex_unlock(&mailbox->lock);
	return oldest != NULL;
}

static struct slot *find_awaited(struct web_mailbox *mailbox, uint64_t id)
{
	struct slot *slot = &mailbox->slot[id % WEB_CONNECTIONS_MAX];

	return slot->state == SLOT_TAKEN && slot->id == id ? slot : NULL;
}

bool web_mailbox_is_awaited(struct web_mailbox *mailbox, uint64_t id)
{
	pthread_mutex_lock(&mailbox->lock);

	const bool is_awaited = find_awaited(mailbox, id) != NULL;

	pthread_mutex_unlock(&mailbox->lock);
	return is_awaited;
}

void web_mailbox_reply(struct web_mailbox *mailbox, uint64_t id, const struct web_reply *reply)
{
	struct web_response response = web_response_of(reply);

	pthread_mutex_lock(&mailbox->lock);

	struct slot *slot = find_awaited(mailbox, id);

	if (slot)
		*slot = (struct slot){ SLOT_ANSWERED, id, response };
	pthread_mutex_unlock(&mailbox->lock);
	if (!slot)
		web_response_destroy(&response);
}

void web_mailbox_broadcast(struct web_mailbox *mailbox, struct text json)
{
	struct web_message *message = web_message_new(json.length);

	if (message)
		text_copy((char *)web_message_bytes(message), json);
	pthread_mutex_lock(&mailbox->lock);
	web_feed_add(&mailbox->broadcasts, message);
	pthread_mutex_unlock(&mailbox->lock);
}
