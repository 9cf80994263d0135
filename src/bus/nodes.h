/* URL on a command line: [nats://|tls://]HOST[:PORT], or several with commas between them. */
#pragma once

#include "base/text.h"
#include "net/address.h"

enum {
	BUS_PORT = 4222,
	BUS_NODES_MAX = 16,
	BUS_NODE_TEXT_SIZE = sizeof(struct address) + sizeof("[]:65535")
};

struct bus_nodes {
	struct address address[BUS_NODES_MAX];
	size_t length;
	bool wants_tls; /* one "tls://" holds for all, or losing a node would lose the protection */
};

/* Both return 0 or -EINVAL. The problem never quotes the URL, which might hold a secret. */
int bus_nodes_parse(struct bus_nodes *nodes, const char *url, struct problem *problem);
int bus_check_url(const char *url, struct problem *problem);

/* "HOST:PORT". Returns out. */
char *bus_node_format(const struct address *node, char out[BUS_NODE_TEXT_SIZE]);
