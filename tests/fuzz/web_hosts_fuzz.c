/* No Host is answered unless it starts with a name of this server or is made of an address's characters, and
 * no Origin unless it is that host or a listed one. The input is the Host, a zero byte, and the Origin. */
#include "base/text.h"
#include "server/web/web_hosts.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool names(const char *host, const char *name)
{
	const size_t length = strlen(name);

	host += *host == '[';
	return !strncasecmp(host, name, length) && strchr(":]", host[length]);
}

static bool is_ours(const char *host)
{
	return names(host, "localhost") || names(host, "desk") || names(host, "desk.local") ||
	       names(host, "desk.example") || names(host, "proxy.example") ||
	       !host[strspn(host, "0123456789abcdefABCDEF.:[]")];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct web_settings settings = {
		.address.host = "::", .hosts = { "proxy.example:8443" }, .n_hosts = 1
	};
	static const struct web_hosts hosts = { &settings, "desk", "desk.example" };
	char *host = calloc(size + 2, 1);

	text_copy(host, (struct text){ (const char *)data, size });

	const char *origin = host + strlen(host) + 1;

	assert(!web_hosts_has_host(&hosts, host) || is_ours(host));
	if (web_hosts_has_origin(&hosts, origin, host)) {
		const char *authority = strstr(origin, "://") + strlen("://");

		assert(!strcasecmp(authority, host) || !strcasecmp(authority, settings.hosts[0]));
	}
	free(host);
	return 0;
}
