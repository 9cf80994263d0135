#include "server/web/web_hosts.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <unistd.h>

void web_hosts_init(struct web_hosts *hosts, const struct web_settings *settings, bool looks_up)
{
	const struct addrinfo hints = { .ai_flags = AI_CANONNAME };
	struct addrinfo *found;

	*hosts = (struct web_hosts){ .settings = settings };
	gethostname(hosts->machine, sizeof(hosts->machine) - 1);
	if (looks_up && !getaddrinfo(hosts->machine, NULL, &hints, &found)) {
		snprintf(hosts->full_name, sizeof(hosts->full_name), "%s",
		         found->ai_canonname ? found->ai_canonname : "");
		freeaddrinfo(found);
	}
}

static bool is_address(const char *name)
{
	struct in6_addr address;

	return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1;
}

/* Without its domain too, and as mDNS has it. */
static bool is_machine(const struct web_hosts *hosts, const char *name)
{
	const size_t length = strcspn(hosts->machine, ".");

	return !strcasecmp(name, hosts->machine) || !strcasecmp(name, hosts->full_name) ||
	       (!strncasecmp(name, hosts->machine, length) &&
	        (!name[length] || !strcasecmp(name + length, ".local")));
}

static bool parse(struct address *address, const char *authority)
{
	return !address_parse(address, authority, 0, &(struct problem){ 0 }) && *address->host;
}

bool web_hosts_has_host(const struct web_hosts *hosts, const char *host)
{
	const struct web_settings *settings = hosts->settings;
	struct address asked;
	struct address listed;

	if (!parse(&asked, host))
		return false;
	for (size_t i = 0; i < settings->n_hosts; i++)
		if (parse(&listed, settings->hosts[i]) && !strcasecmp(asked.host, listed.host))
			return true;
	return is_address(asked.host) || !strcasecmp(asked.host, "localhost") ||
	       !strcasecmp(asked.host, settings->address.host) || is_machine(hosts, asked.host);
}

bool web_hosts_has_origin(const struct web_hosts *hosts, const char *origin, const char *host)
{
	const bool is_secure = text_starts(text_of(origin), "https://");

	if (!is_secure && !text_starts(text_of(origin), "http://"))
		return false;

	const char *authority = origin + strlen(is_secure ? "https://" : "http://");

	/* A proxy may send a Host of its own. */
	for (size_t i = 0; i < hosts->settings->n_hosts; i++)
		if (!strcasecmp(authority, hosts->settings->hosts[i]))
			return true;
	return !strcasecmp(authority, host);
}

const char *web_hosts_own_name(const struct web_hosts *hosts)
{
	const char *bound = hosts->settings->address.host;

	if (!strcmp(bound, "0.0.0.0") || !strcmp(bound, "::"))
		return hosts->machine;
	return *bound ? bound : "localhost";
}
