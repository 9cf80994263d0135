#include "server/web/web_sockets.h"

#include "server/web/web_settings.h"

/* A pong says how much of the sound has come through every buffer on the way, a tunnel's and a proxy's too.
 * A listener gets none while too much is on its way, and then the newest. */
enum {
	PACKETS_PER_PING = WEB_SOUND_PACKETS_PER_S / 4,
	PACKETS_UNCONFIRMED_MAX = WEB_SOUND_PACKETS_PER_S * 3 / 4,
	PACKETS_WAITING_MAX = WEB_SOUND_PACKETS_PER_S / 2,
};

static void renew_timeout(struct web_connection *connection)
{
	lws_set_timeout(connection->wsi, PENDING_TIMEOUT_USER_OK, WEB_IDLE_MAX_S);
}

void web_sockets_join(struct web_sockets *sockets, struct web_connection *connection)
{
	const bool is_page = connection->phase == WEB_PAGE;

	connection->is_established = connection->owes_heartbeat = true;
	connection->next = is_page ? sockets->broadcasts.end : sockets->packets.end;
	++*(is_page ? &sockets->n_pages : &sockets->n_listeners);
	web_sound_switch(&sockets->sound, sockets->n_listeners > 0);
	renew_timeout(connection);
	lws_callback_on_writable(connection->wsi);
}

void web_sockets_leave(struct web_sockets *sockets, struct web_connection *connection)
{
	if (!connection->is_established)
		return;
	connection->is_established = false;
	--*(connection->phase == WEB_PAGE ? &sockets->n_pages : &sockets->n_listeners);
	web_sound_switch(&sockets->sound, sockets->n_listeners > 0);
}

static int write_frame(struct web_connection *connection, struct web_message *message,
                       enum lws_write_protocol kind)
{
	return lws_write(connection->wsi, web_message_bytes(message), web_message_length(message), kind) < 0
	               ? -1
	               : 0;
}

static int write_number(struct web_connection *connection, const void *number, size_t size,
                        enum lws_write_protocol kind)
{
	unsigned char room[LWS_PRE + sizeof(uint64_t)];

	memcpy(room + LWS_PRE, number, size);
	return lws_write(connection->wsi, room + LWS_PRE, size, kind) < 0 ? -1 : 0;
}

static int write_ping(struct web_connection *connection)
{
	connection->n_pinged = connection->n_written;
	return write_number(connection, &connection->n_pinged, sizeof(connection->n_pinged), LWS_WRITE_PING);
}

void web_sockets_take_pong(struct web_connection *connection, struct text payload)
{
	uint64_t number;

	if (payload.length != sizeof(number))
		return;
	memcpy(&number, payload.bytes, sizeof(number));
	if (number >= connection->n_confirmed && number <= connection->n_pinged) {
		connection->n_confirmed = number;
		renew_timeout(connection);
	}
}

static bool is_stalled(const struct web_connection *connection)
{
	return connection->n_written - connection->n_confirmed >= PACKETS_UNCONFIRMED_MAX;
}

static bool has_message(const struct web_sockets *sockets, const struct web_connection *connection)
{
	if (connection->phase == WEB_PAGE)
		return connection->next < sockets->broadcasts.end;
	return connection->next < sockets->packets.end && !is_stalled(connection);
}

static int write_message(struct web_sockets *sockets, struct web_connection *connection)
{
	const bool is_page = connection->phase == WEB_PAGE;
	struct web_message *message =
		web_feed_get(is_page ? &sockets->broadcasts : &sockets->packets, connection->next++);

	if (is_page)
		return message ? write_frame(connection, message, LWS_WRITE_TEXT) : -1;
	if (!message)
		return 0;
	connection->n_written++;
	if (write_frame(connection, message, LWS_WRITE_BINARY))
		return -1;
	/* After the same packet for all, so that their pongs wake this thread together. */
	return connection->next % PACKETS_PER_PING == 0 || is_stalled(connection) ? write_ping(connection)
	                                                                          : 0;
}

static int write_heartbeat(struct web_connection *connection)
{
	connection->owes_heartbeat = false;
	if (connection->phase == WEB_PAGE &&
	    write_number(connection, &(uint8_t){ connection->may_control }, 1, LWS_WRITE_BINARY))
		return -1;
	return write_ping(connection);
}

int web_sockets_write(struct web_sockets *sockets, struct web_connection *connection)
{
	int error = 0;

	if (connection->owes_heartbeat)
		error = write_heartbeat(connection);
	else if (has_message(sockets, connection))
		error = write_message(sockets, connection);
	if (!error && has_message(sockets, connection))
		lws_callback_on_writable(connection->wsi);
	return error;
}

void web_sockets_flush(struct web_sockets *sockets, bool is_heartbeat_due)
{
	uint64_t oldest_broadcast = sockets->broadcasts.end;
	uint64_t oldest_packet = sockets->packets.end;

	for (size_t i = 0; i < WEB_CONNECTIONS_MAX; i++) {
		struct web_connection *connection = &sockets->connections[i];

		if (!connection->is_established)
			continue;
		if (connection->phase == WEB_PAGE) {
			if (connection->next < sockets->broadcasts.first)
				lws_set_timeout(connection->wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
			oldest_broadcast = MIN(oldest_broadcast, connection->next);
		} else {
			if (is_stalled(connection) ||
			    sockets->packets.end - connection->next > PACKETS_WAITING_MAX)
				connection->next = sockets->packets.end;
			oldest_packet = MIN(oldest_packet, connection->next);
		}
		connection->owes_heartbeat |= is_heartbeat_due;
		if (connection->owes_heartbeat || has_message(sockets, connection))
			lws_callback_on_writable(connection->wsi);
	}
	web_feed_drop_before(&sockets->broadcasts, oldest_broadcast);
	web_feed_drop_before(&sockets->packets, oldest_packet);
}

void web_sockets_destroy(struct web_sockets *sockets)
{
	web_feed_drop_before(&sockets->broadcasts, UINT64_MAX);
	web_feed_drop_before(&sockets->packets, UINT64_MAX);
	web_sound_destroy(&sockets->sound);
}
