/* ADDR on a command line: [HOST:]PORT or HOST, with [::1]:7440 for IPv6. */
#pragma once

#include "base/problem.h"
#include "net/endpoint.h"

enum { EVENTS_PORT = 7440, OSC_PORT = 7441, WEB_PORT = 7442 };

struct address {
	char host[256]; /* empty for loopback */
	uint16_t port;  /* 0 lets a listener take any free one */
};

/* Returns 0 or -EINVAL. */
int address_parse(struct address *address, const char *string, uint16_t default_port,
                  struct problem *problem);

/* Fills up to capacity endpoints, IPv4 first, and returns how many, or -EHOSTUNREACH. May block on DNS. */
int address_resolve(const struct address *address, struct endpoint *endpoints, int capacity,
                    struct problem *problem);
