/* What the command line asks of the web server, and its fixed limits. */
#pragma once

#include "net/address.h"

#include <stddef.h>

enum {
	WEB_LINK_SIZE = 384,
	WEB_HOSTS_MAX = 8,
	WEB_CONNECTIONS_MAX = 256,
	WEB_PAGES_MAX = 64, /* and as many listeners */
	WEB_HEADERS_MAX = 16384,
	WEB_IDLE_MAX_S = 10,  /* for a request to arrive, or for a browser to take more */
	WEB_REPLY_MAX_S = 300 /* for the control thread to answer */
};

struct web_settings {
	bool is_on;
	struct address address;
	const char *token_file;           /* or NULL for new tokens */
	const char *hosts[WEB_HOSTS_MAX]; /* further names, as NAME[:PORT] */
	size_t n_hosts;
};
