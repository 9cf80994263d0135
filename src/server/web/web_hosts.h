/* The names that the server answers to, and the pages that may ask. Another name may be an attacker's,
 * pointed here so that a browser takes this server for the attacker's own (DNS rebinding). An address cannot
 * be. */
#pragma once

#include "server/web/web_settings.h"

enum { WEB_NAME_SIZE = 256 };

struct web_hosts {
	const struct web_settings *settings;
	char machine[WEB_NAME_SIZE], full_name[WEB_NAME_SIZE];
};

/* Borrows the settings. Looking up the machine's full name may block on DNS. */
void web_hosts_init(struct web_hosts *hosts, const struct web_settings *settings, bool looks_up);

/* These take the headers' values. The port of a host is free, since a tunnel has its own. */
bool web_hosts_has_host(const struct web_hosts *hosts, const char *host);
bool web_hosts_has_origin(const struct web_hosts *hosts, const char *origin, const char *host);

/* The one to put in a link. */
const char *web_hosts_own_name(const struct web_hosts *hosts);
