/* Addresses, networks and numbers, as they are typed on a command line. */
#include "base/number.h"
#include "base/random.h"
#include "net/allow.h"
#include "tests/unit/unit.h"

#include <arpa/inet.h>

enum { N_ROUNDS = 5000 };

static struct problem problem;

static uint8_t *bytes_of(struct endpoint *endpoint)
{
	return endpoint->any.sa_family == AF_INET ? (uint8_t *)&endpoint->v4.sin_addr
	                                          : endpoint->v6.sin6_addr.s6_addr;
}

/* Zero bytes are common, since IPv6 leaves them out. */
static struct endpoint random_endpoint(uint64_t *seed, uint32_t n_bits)
{
	struct endpoint endpoint = { .v6.sin6_family = n_bits == 32 ? AF_INET : AF_INET6,
		                     .size = n_bits == 32 ? sizeof(endpoint.v4) : sizeof(endpoint.v6) };

	for (uint32_t i = 0; i < n_bits / 8; i++)
		bytes_of(&endpoint)[i] = (uint8_t)(random_below(seed, 2) * random_below(seed, 256));
	endpoint_set_port(&endpoint, (uint16_t)random_below(seed, 65536));
	return endpoint;
}

static void any_address_reads_back(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < N_ROUNDS; round++) {
		const struct endpoint endpoint = random_endpoint(&seed, round % 2 ? 32 : 128);
		char host[ENDPOINT_TEXT_SIZE];
		char whole[ENDPOINT_TEXT_SIZE];
		struct address address;

		assert_int_equal(address_parse(&address, endpoint_format_host(&endpoint, host), 7, &problem),
		                 0);
		assert_string_equal(address.host, host);
		assert_int_equal(address.port, 7);
		assert_int_equal(address_parse(&address, endpoint_format(&endpoint, whole), 7, &problem), 0);
		assert_string_equal(address.host, host);
		assert_int_equal(address.port, endpoint_port(&endpoint));
	}
}

static void any_network_admits_the_hosts_that_share_its_prefix(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < N_ROUNDS; round++) {
		const uint32_t width = round % 2 ? 32 : 128;
		const uint32_t n_bits = random_below(&seed, width + 2);
		const uint32_t flipped = random_below(&seed, width);
		struct endpoint endpoint = random_endpoint(&seed, width);
		struct allow allow = { 0 };
		char host[ENDPOINT_TEXT_SIZE];
		char network[2 * ENDPOINT_TEXT_SIZE];

		snprintf(network, sizeof(network), "%s/%u", endpoint_format_host(&endpoint, host), n_bits);
		assert_int_equal(!allow_add(&allow, network, &problem), n_bits <= width);
		bytes_of(&endpoint)[flipped / 8] ^= (uint8_t)(0x80 >> flipped % 8);
		if (n_bits <= width)
			assert_int_equal(allow_admits(&allow, &endpoint), flipped >= n_bits);
	}
}

static void any_number_reads_back_with_either_mark(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < N_ROUNDS; round++) {
		const double written = (random_unit(&seed) - 0.5) * (double)(1ULL << random_below(&seed, 64));
		char text[64];
		double read;

		snprintf(text, sizeof(text), round % 2 ? "%#.17g" : "%+.17e", written);
		*strchr(text, '.') = ".,"[random_below(&seed, 2)];
		assert_int_equal(number_parse(text_of(text), &read), 0);
		assert_true(read == written);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_address_reads_back),
		cmocka_unit_test(any_network_admits_the_hosts_that_share_its_prefix),
		cmocka_unit_test(any_number_reads_back_with_either_mark),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
