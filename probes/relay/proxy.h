/* The one sender that stands for a source: what it forwards, and when it falls silent or says goodbye. */
#pragma once

#include "probes/relay/inputs.h"
#include "probes/relay/summary.h"
#include "probes/relay/upstream.h"

/* How long a missing datagram may take to turn up before it counts as lost. */
#define PROXY_REORDER_NS (250 * NS_PER_MS)

struct relay_counts {
	uint64_t datagrams, invalid, refused, duplicates, lost, looped;
	uint64_t received, forwarded, renamed; /* events */
};

/* Takes each batch that is to be forwarded, and copies what it keeps. */
struct relay_output {
	size_t capacity; /* at least WIRE_DATAGRAM_REMOTE_MAX */
	void (*send)(void *context, struct text source, const uint8_t *batch, size_t size);
	void *context;
};

/* What all proxies share. */
struct proxy_shared {
	uint64_t relay_id;
	int64_t interval_ns;
	struct relay_output output;
	struct inputs *inputs;
	struct relay_counts counts;
	struct summary_pool pool;
	struct wire_path path;       /* of the datagram being written */
	uint64_t n_lost_while_muted; /* datagrams, for the totals to pass on */
	uint8_t datagram[WIRE_DATAGRAM_MAX];
};

struct proxy {
	struct proxy_shared *shared;
	struct text source;
	uint64_t sender;
	uint32_t sequence;
	struct summary summary;
	struct input_group group;
	struct upstream upstream;
	int64_t heard_ns, turn_ns, sent_ns;
	int64_t untracked_until_ns; /* senders outside the group keep the source alive until then */
	int64_t ended_ns; /* of a goodbye for the whole source: senders last heard before it owe none */
	bool has_sent, has_lasting, has_shown_lasting;
	bool is_muted;     /* it follows its source, and sends nothing */
	bool is_abandoned; /* a lasting sender has fallen silent, and none has said goodbye since */
	struct {
		uint64_t n_missing; /* ever, less those that turned up */
		uint64_t n_recent;  /* of those, missed in the period from since_ns */
		uint64_t n_passed_on;
		int64_t since_ns;
	} loss;
};

/* Borrows the source's name. */
void proxy_init(struct proxy *proxy, struct proxy_shared *shared, struct text source, uint64_t sender,
                int64_t now_ns);
void proxy_clear(struct proxy *proxy);

/* Takes loss.n_missing as sequence_accept() has changed it for that number of that input. */
void proxy_set_missing(struct proxy *proxy, struct input *input, uint32_t number, uint64_t n_missing);

/* Notes a batch that is no duplicate. The input is NULL where the sender has no identity. */
void proxy_hear(struct proxy *proxy, struct input *input, const struct wire_batch *batch, int64_t now_ns);
void proxy_add(struct proxy *proxy, const struct wire_run *run, uint32_t span_ns, int64_t now_ns);

/* Once in each interval. Returns false when the proxy has nothing more to do. */
bool proxy_take_turn(struct proxy *proxy, int64_t now_ns);

/* After a turn: whether the source has stopped without a goodbye. */
bool proxy_is_silent(const struct proxy *proxy, int64_t now_ns);

/* After a turn. Muting says goodbye, and unmuting starts a new sender with a heartbeat. */
void proxy_mute(struct proxy *proxy, int64_t now_ns);
void proxy_unmute(struct proxy *proxy, int64_t now_ns);
void proxy_send_heartbeat(struct proxy *proxy, int64_t now_ns);

/* The last turn, when the relay exits. */
void proxy_finish(struct proxy *proxy, int64_t now_ns);
