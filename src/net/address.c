#include "net/address.h"

#include "base/text.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>

static bool is_digits(const char *string)
{
	return *string && !string[strspn(string, "0123456789")];
}

/* Leaves *port NULL if there is none. */
static bool split(const char *string, struct text *host, const char **port)
{
	const char *colon = strchr(string, ':');

	*host = text_of(string);
	*port = NULL;
	if (*string == '[') {
		const char *end = strchr(string, ']');

		if (!end || (end[1] && end[1] != ':'))
			return false;
		*host = (struct text){ string + 1, (size_t)(end - string) - 1 };
		*port = end[1] ? end + 2 : NULL;
		return host->length > 0;
	}
	if (is_digits(string)) {
		host->length = 0;
		*port = string;
	} else if (colon && colon == strrchr(string, ':')) {
		host->length = (size_t)(colon - string);
		*port = colon + 1;
	}
	return *string != '\0';
}

int address_parse(struct address *address, const char *string, uint16_t default_port, struct problem *problem)
{
	struct text host;
	const char *port;

	if (!split(string, &host, &port) || host.length >= sizeof(address->host) ||
	    strpbrk(string, " \t\r\n/"))
		return problem_set(problem, -EINVAL, "\"%s\" is not PORT, HOST, HOST:PORT or [IPV6]:PORT",
		                   string);

	const unsigned long number = port ? strtoul(port, NULL, 10) : default_port;

	if (port && (!is_digits(port) || number > UINT16_MAX))
		return problem_set(problem, -EINVAL, "the port in \"%s\" is not a number up to 65535",
		                   string);
	memcpy(address->host, host.bytes, host.length);
	address->host[host.length] = '\0';
	address->port = (uint16_t)number;
	return 0;
}

static bool is_listed(const struct endpoint *endpoint, const struct endpoint *list, int length)
{
	for (int i = 0; i < length; i++)
		if (endpoint_same_host(endpoint, &list[i]))
			return true;
	return false;
}

int address_resolve(const struct address *address, struct endpoint *endpoints, int capacity,
                    struct problem *problem)
{
	static const int families[] = { AF_INET, AF_INET6 };
	const struct addrinfo hints = { .ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICSERV };
	const bool is_loopback = !*address->host || !strcmp(address->host, "localhost");
	struct addrinfo *found;
	int length = 0;
	const int error = getaddrinfo(is_loopback ? NULL : address->host, "0", &hints, &found);

	if (error)
		return problem_set(problem, -EHOSTUNREACH, "cannot find the host \"%s\": %s", address->host,
		                   gai_strerror(error));
	for (size_t i = 0; i < COUNT_OF(families); i++) {
		for (const struct addrinfo *at = found; at && length < capacity; at = at->ai_next) {
			struct endpoint endpoint = { .size = at->ai_addrlen };

			if (at->ai_family != families[i])
				continue;
			memcpy(&endpoint.v6, at->ai_addr, at->ai_addrlen);
			endpoint_set_port(&endpoint, address->port);
			if (!is_listed(&endpoint, endpoints, length))
				endpoints[length++] = endpoint;
		}
	}
	freeaddrinfo(found);
	if (!length)
		return problem_set(problem, -EHOSTUNREACH, "the host \"%s\" has no IP address",
		                   address->host);
	return length;
}
