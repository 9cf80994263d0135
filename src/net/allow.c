#include "net/allow.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ADDRESS_BITS = 128, IPV4_BITS = 32 };

static struct in6_addr address_of(const struct sockaddr *socket)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	if (socket->sa_family == AF_INET6)
		return ((const struct sockaddr_in6 *)socket)->sin6_addr;
	memcpy(address.s6_addr + 12, &((const struct sockaddr_in *)socket)->sin_addr, sizeof(struct in_addr));
	return address;
}

static int add(struct allow *allow, const struct sockaddr *socket, int n_host_bits, struct problem *problem)
{
	if (allow->length == ALLOW_MAX)
		return problem_set(problem, -ENOSPC, "too many networks: the limit is %d", ALLOW_MAX);
	allow->network[allow->length].address = address_of(socket);
	allow->network[allow->length++].n_bits = ADDRESS_BITS - n_host_bits;
	return 0;
}

int allow_add(struct allow *allow, const char *cidr, struct problem *problem)
{
	const bool is_v6 = strchr(cidr, ':') != NULL;
	const int width = is_v6 ? ADDRESS_BITS : IPV4_BITS;
	const char *slash = strchrnul(cidr, '/');
	struct endpoint endpoint = { .v6.sin6_family = is_v6 ? AF_INET6 : AF_INET };
	char host[INET6_ADDRSTRLEN + 1];
	char *end = NULL;
	const long n_bits = *slash ? strtol(slash + 1, &end, 10) : width;

	snprintf(host, sizeof(host), "%.*s", (int)(slash - cidr), cidr);
	if (inet_pton(endpoint.any.sa_family, host,
	              is_v6 ? (void *)&endpoint.v6.sin6_addr : &endpoint.v4.sin_addr) != 1 ||
	    (end && (end == slash + 1 || *end)) || n_bits < 0 || n_bits > width)
		return problem_set(problem, -EINVAL,
		                   "\"%s\" is not a network such as 192.168.1.0/24 or fd00::/8", cidr);
	return add(allow, &endpoint.any, width - (int)n_bits, problem);
}

static int count_host_bits(const struct sockaddr *netmask)
{
	const struct in6_addr mask = address_of(netmask);
	int n_bits = 0;

	for (size_t i = netmask->sa_family == AF_INET ? 12 : 0; i < sizeof(mask.s6_addr); i++)
		n_bits += 8 - __builtin_popcount(mask.s6_addr[i]);
	return n_bits;
}

int allow_add_local(struct allow *allow, struct problem *problem)
{
	struct ifaddrs *interfaces;

	if (getifaddrs(&interfaces))
		return problem_set(problem, -errno, "cannot list the network interfaces: %s",
		                   strerror(errno));
	for (const struct ifaddrs *at = interfaces; at && allow->length < ALLOW_MAX; at = at->ifa_next)
		if (at->ifa_addr && at->ifa_netmask && (at->ifa_flags & IFF_UP) &&
		    (at->ifa_addr->sa_family == AF_INET || at->ifa_addr->sa_family == AF_INET6))
			add(allow, at->ifa_addr, count_host_bits(at->ifa_netmask), problem);
	freeifaddrs(interfaces);
	/* An empty list would admit everybody. */
	return allow->length ? 0 : problem_set(problem, -ENETDOWN, "no network interface is up");
}

static bool is_within(const struct in6_addr *address, const struct in6_addr *network, int n_bits)
{
	const int whole = n_bits / 8;

	return !memcmp(address, network, (size_t)whole) &&
	       (n_bits % 8 == 0 ||
	        (address->s6_addr[whole] ^ network->s6_addr[whole]) >> (8 - n_bits % 8) == 0);
}

bool allow_admits(const struct allow *allow, const struct endpoint *sender)
{
	const struct in6_addr address = address_of(&sender->any);

	for (int i = 0; i < allow->length; i++)
		if (is_within(&address, &allow->network[i].address, allow->network[i].n_bits))
			return true;
	return !allow->length;
}
