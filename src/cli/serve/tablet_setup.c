#include "cli/serve/tablet_setup.h"

#include "base/report.h"

#include <ifaddrs.h>
#include <net/if.h>

/* What TouchOSC's own guides use. */
enum { REPLY_PORT = 9000 };

int tablet_setup_prepare(struct server_settings *settings, struct problem *problem)
{
	if (!*settings->osc.host)
		snprintf(settings->osc.host, sizeof(settings->osc.host), "0.0.0.0");
	if (!settings->reply_port)
		settings->reply_port = REPLY_PORT;
	return settings->allow_osc.length ? 0 : allow_add_local(&settings->allow_osc, problem);
}

static void explain(const struct endpoint *host, const char *interface, uint16_t send_port,
                    uint16_t reply_port)
{
	char name[ENDPOINT_TEXT_SIZE];

	report("in TouchOSC's OSC connection%s%s: UDP, host %s, send port %u, receive port %u",
	       *interface ? ", by " : "", interface, endpoint_format_host(host, name), send_port, reply_port);
}

static int explain_interfaces(uint16_t send_port, uint16_t reply_port)
{
	struct ifaddrs *interfaces;
	int n_found = 0;

	if (getifaddrs(&interfaces))
		return 0;
	for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next) {
		if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET &&
		    (at->ifa_flags & (IFF_UP | IFF_RUNNING | IFF_LOOPBACK)) == (IFF_UP | IFF_RUNNING)) {
			explain(&(struct endpoint){ .v4 = *(const struct sockaddr_in *)at->ifa_addr },
			        at->ifa_name, send_port, reply_port);
			n_found++;
		}
	}
	freeifaddrs(interfaces);
	return n_found;
}

void tablet_setup_explain(const struct endpoint *osc, uint16_t reply_port)
{
	const bool is_everywhere = osc->any.sa_family == AF_INET
	                                   ? osc->v4.sin_addr.s_addr == INADDR_ANY
	                                   : IN6_IS_ADDR_UNSPECIFIED(&osc->v6.sin6_addr);

	if (!is_everywhere)
		explain(osc, "", endpoint_port(osc), reply_port);
	else if (!explain_interfaces(endpoint_port(osc), reply_port))
		report("this host is on no network yet; TouchOSC will need send port %u and receive port %u",
		       endpoint_port(osc), reply_port);
}
