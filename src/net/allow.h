/* The networks whose hosts may send. */
#pragma once

#include "net/address.h"

enum { ALLOW_MAX = 64 };

/* Starts as zeros, which allows everybody. */
struct allow {
	int length;
	struct {
		struct in6_addr address; /* IPv4 is mapped */
		int n_bits;
	} network[ALLOW_MAX];
};

/* "10.0.0.0/8", "fd00::/8", or one address. These return 0 or -errno. */
int allow_add(struct allow *allow, const char *cidr, struct problem *problem);

/* Adds the networks that this host's interfaces are on. */
int allow_add_local(struct allow *allow, struct problem *problem);

bool allow_admits(const struct allow *allow, const struct endpoint *sender);
