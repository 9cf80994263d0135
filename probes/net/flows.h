/* What has been seen of each direction of each conversation, in constant memory. */
#pragma once

#include "probes/net/packet.h"

enum { FLOWS_MAX = 65536 };

struct flow {
	uint64_t key; /* a hash; 0 while free */
	uint64_t last_use;
	int64_t advanced_ns; /* when it last carried new data */
	int64_t gap_ns;
	uint32_t first, next, acknowledged; /* TCP sequence numbers */
	uint32_t gap_start, gap_end;        /* the latest ones that were skipped */
	uint16_t id;                        /* IPv4's, of the segment that ended at next */
	bool has_data : 1, has_syn : 1;
	bool is_answered : 1; /* acknowledged is known, and the peer has room for more */
	bool is_opener : 1;
};

/* Starts zeroed. When it is full, the longest idle of a few flows makes way. */
struct flows {
	uint64_t n_uses;
	struct flow table[FLOWS_MAX];
};

struct sighting {
	bool is_from_opener; /* its sender began the conversation */
	bool is_opener_sure; /* by a SYN */
	bool is_connect, is_retransmit;
	int64_t stalled_ns; /* of a retransmit: since the flow last carried new data */
};

/* Takes any IP packet. */
struct sighting flows_see(struct flows *flows, const struct packet *packet);
