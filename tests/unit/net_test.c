#include "tests/unit/unit.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "probes/net/dns.h"
#include "probes/net/own.h"
#include "probes/net/traffic.h"

#include <netinet/in.h>
#include <stdlib.h>

#define BYTES(literal) ((struct text){ literal, sizeof(literal) - 1 })
#define QUERY_HEADER "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define QUERY QUERY_HEADER "\2db\4test\0\0\1\0\1"
#define UDP_QUERY "\x9c\x40\0\x35\0\x21\0\0" QUERY
#define IPV4_QUERY "\x46\0\0\x39\0\7\0\0\x40\x11\0\0\xc0\0\2\1\xc0\0\2\2\1\1\1\0" UDP_QUERY
#define IPV6_HOST "\x20\1\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0"
/* Hop-by-hop options, authentication, and a first fragment. */
#define IPV6_EXTENSIONS "\x33\0\1\4\0\0\0\0\x2c\1\0\0\0\0\0\0\0\0\0\0\x11\0\0\1\0\0\0\7"
#define IPV6_QUERY "\x60\0\0\0\0\x3d\0\x40" IPV6_HOST "\1" IPV6_HOST "\2" IPV6_EXTENSIONS UDP_QUERY
#define IPV4_SYN                                                                                             \
	"\x45\0\0\x2c\0\7\0\0\x40\6\0\0\xc0\0\2\1\xc0\0\2\2\x9c\x40\0\x35"                                   \
	"\0\0\0\1\0\0\0\0\x60\2\1\0\0\0\0\0\2\4\5\xb4"
#define MACS "\2\0\0\0\0\2\2\0\0\0\0\1"
#define HEARD_IPV4 " 192.0.2.1:40000 > 192.0.2.2:53, 57 bytes;net.dns db.test;"
#define HEARD_IPV6 " [2001:db8::1]:40000 > [2001:db8::2]:53, 101 bytes;net.dns db.test;"
#define EXAMPLE(link, literal, heard)                                                                        \
	{                                                                                                    \
		link, literal, sizeof(literal) - 1, heard                                                    \
	}

static const struct example {
	enum link link;
	const char *bytes;
	size_t size;
	const char *heard;
} examples[] = {
	EXAMPLE(LINK_RAW, IPV4_QUERY, "net.tx" HEARD_IPV4),
	EXAMPLE(LINK_RAW, IPV6_QUERY, "net.tx" HEARD_IPV6),
	EXAMPLE(LINK_NULL, "\x1e\0\0\0" IPV6_QUERY, "net.tx" HEARD_IPV6),
	EXAMPLE(LINK_ETHERNET, MACS "\x88\xa8\0\5\x81\0\0\6\x08\0" IPV4_QUERY, "net.tx" HEARD_IPV4),
	EXAMPLE(LINK_COOKED, "\0\0\0\1\0\6\0\0\0\0\0\0\0\0\x86\xdd" IPV6_QUERY, "net.rx" HEARD_IPV6),
	EXAMPLE(LINK_COOKED2, "\x08\0\0\0\0\0\0\2\0\1\4\6\0\0\0\0\0\0\0\0" IPV4_QUERY, "net.tx" HEARD_IPV4),
	EXAMPLE(LINK_ETHERNET, MACS "\x08\6\0\1", "net.rx not IP, 2 bytes;"),
	EXAMPLE(LINK_ETHERNET, MACS "\x08\0" IPV4_SYN "\0\0",
	        "net.tx 192.0.2.1:40000 > 192.0.2.2:53, 44 bytes;net.connect 192.0.2.1:40000 > "
	        "192.0.2.2:53;"),
};

static struct traffic traffic;
static char heard[1024], detail[DETAIL_MAX + 1];

static void hear(void *context, const struct single_event *event)
{
	const struct text note = event->note;
	const size_t length = strlen(heard);

	(void)context;
	assert_true(event->quality >= 0 && event->quality <= 1 && note.length <= WIRE_TEXT_MAX);
	for (size_t i = 0; i < note.length; i++)
		assert_in_range(note.bytes[i], ' ', '~');
	snprintf(heard + length, sizeof(heard) - length, "%.*s %.*s;", (int)event->type.length,
	         event->type.bytes, (int)note.length, note.bytes);
	snprintf(detail, sizeof(detail), "%.*s", (int)event->detail.length, event->detail.bytes);
}

static int forget(void **state)
{
	(void)state;
	memset(&traffic, 0, sizeof(traffic));
	traffic.hear = hear;
	return 0;
}

static void every_link_gives_its_packet(void **state)
{
	for (const struct example *example = examples; example < examples + COUNT_OF(examples); example++) {
		const struct raw_packet raw = { (const uint8_t *)example->bytes, example->size,
			                        (uint32_t)example->size, 0 };
		struct packet packet;

		forget(state);
		*heard = '\0';
		packet_parse(&packet, example->link, &raw);
		traffic_take(&traffic, &packet);
		assert_string_equal(heard, example->heard);
	}
}

static const char *detail_of(uint16_t from, uint16_t to, uint8_t flags)
{
	const struct packet packet = { .ip_version = 4,
		                       .protocol = IPPROTO_TCP,
		                       .flags = flags,
		                       .source = host_of_ipv4("\1\1\1\1"),
		                       .destination = host_of_ipv4("\1\1\1\1"),
		                       .source_port = from,
		                       .destination_port = to };

	*heard = '\0';
	traffic_take(&traffic, &packet);
	return detail;
}

static void the_detail_is_the_end_that_was_called(void **state)
{
	forget(state);
	assert_string_equal(detail_of(700, 2049, TCP_SYN), "1.1.1.1:2049");
	assert_string_equal(detail_of(2049, 700, TCP_RST | TCP_ACK), "1.1.1.1:2049");
	assert_string_equal(detail_of(5432, 40000, TCP_ACK), "1.1.1.1:5432");
	assert_string_equal(detail_of(40000, 5432, TCP_ACK), "1.1.1.1:5432");
	assert_string_equal(detail_of(40000, 50051, TCP_ACK), "1.1.1.1:50051");
	assert_string_equal(detail_of(50051, 40000, TCP_ACK), "1.1.1.1:50051");
	assert_string_equal(detail_of(0, 0, 0), "");
}

static void a_damaged_capture_is_one_packet_within_its_bytes(void **state)
{
	static struct own own;
	uint64_t random = 5;

	(void)state;
	for (int i = 0; i < 100000; i++) {
		const struct example *example = &examples[random_below(&random, COUNT_OF(examples))];
		const uint32_t n = 1 + random_below(&random, (uint32_t)example->size);
		uint8_t *bytes = malloc(n);
		const struct raw_packet raw = { bytes, n, random_below(&random, 4 * n), i };
		struct packet packet;

		memcpy(bytes, example->bytes, n);
		for (uint32_t changes = random_below(&random, 4); changes; changes--)
			bytes[random_below(&random, n)] = (uint8_t)random_next(&random);
		packet_parse(&packet, example->link, &raw);
		assert_true(packet.size <= raw.size && packet.n_payload_captured <= packet.payload_size);
		assert_true(!packet.payload || packet.payload + packet.n_payload_captured <= bytes + n);
		own_claims(&own, &packet);
		*heard = '\0';
		traffic_take(&traffic, &packet);
		assert_true(!strncmp(heard, "net.rx ", 7) || !strncmp(heard, "net.tx ", 7));
		free(bytes);
	}
}

static struct packet carrying(uint8_t protocol, uint16_t port, struct text payload)
{
	return (struct packet){ .ip_version = 4,
		                .protocol = protocol,
		                .source_port = 40000,
		                .destination_port = port,
		                .payload = (const uint8_t *)payload.bytes,
		                .n_payload_captured = payload.length,
		                .payload_size = (uint32_t)payload.length };
}

static const char *asked(struct packet packet)
{
	char name[WIRE_TEXT_MAX + 1];

	*heard = '\0';
	for (size_t offset = 0; dns_next_query(&packet, &offset, name);)
		hear(NULL, &(struct single_event){
				   .type = text_of(""), .note = text_of(name), .detail = text_of("") });
	return heard;
}

static void names_stay_text(void **state)
{
	char zeros[12 + 3 * 64 + 5] = QUERY_HEADER;
	struct packet cut = carrying(IPPROTO_UDP, 53, BYTES(QUERY));

	(void)state;
	assert_string_equal(asked(carrying(IPPROTO_UDP, 53, BYTES(QUERY_HEADER "\4a.\33\xff\0"))),
	                    " a\\046\\027\\255;");
	assert_string_equal(asked(carrying(IPPROTO_UDP, 53, BYTES(QUERY_HEADER "\0"))), " .;");
	assert_string_equal(asked(carrying(IPPROTO_UDP, 53, BYTES(QUERY_HEADER "\xc0\x0c"))), "");
	assert_string_equal(asked(carrying(IPPROTO_UDP, 53, BYTES("\0\0\x81\0\0\1\0\0\0\0\0\0\0"))), "");
	assert_string_equal(asked(carrying(IPPROTO_UDP, 54, BYTES(QUERY))), "");
	assert_string_equal(asked(carrying(IPPROTO_TCP, 53, BYTES("\0\x19" QUERY "\0\x19" QUERY))),
	                    " db.test; db.test;");
	cut.n_payload_captured = 18;
	assert_string_equal(asked(cut), " db.te...;");
	zeros[12] = zeros[12 + 64] = zeros[12 + 128] = 63;
	assert_non_null(
		strstr(asked(carrying(IPPROTO_UDP, 53, (struct text){ zeros, sizeof(zeros) })), "...;"));
}

static struct packet segment(uint32_t sequence, uint32_t size, uint8_t flags)
{
	struct packet packet = carrying(IPPROTO_TCP, 80, BYTES(""));

	packet.sequence = sequence;
	packet.payload_size = size;
	packet.flags = flags;
	return packet;
}

static struct sighting see(struct packet packet)
{
	return flows_see(&traffic.flows, &packet);
}

static void answer(uint32_t acknowledged, uint16_t window)
{
	struct packet packet = segment(0, 0, TCP_ACK);

	packet.source_port = 80;
	packet.destination_port = 40000;
	packet.acknowledged = acknowledged;
	packet.window = window;
	assert_false(see(packet).is_from_opener);
}

static void a_repeated_syn_is_no_new_connection(void **state)
{
	struct packet syn = segment(100, 0, TCP_SYN);

	(void)state;
	assert_true(see(syn).is_connect);
	syn.time_ns = NS_PER_S;

	const struct sighting again = see(syn), reused = see(segment(50, 0, TCP_SYN));

	assert_true(again.is_retransmit && !again.is_connect && again.stalled_ns == NS_PER_S);
	assert_true(reused.is_connect && !reused.is_retransmit);
	assert_false(see(segment(7, 0, TCP_SYN | TCP_ACK)).is_connect);
}

static void retransmits_are_found_across_the_wrap(void **state)
{
	(void)state;
	assert_false(see(segment(UINT32_MAX - 99, 100, TCP_ACK)).is_retransmit);
	assert_false(see(segment(0, 100, TCP_ACK)).is_retransmit);
	assert_true(see(segment(UINT32_MAX - 99, 100, TCP_ACK)).is_retransmit);
	assert_false(see(segment(100, 0, TCP_FIN)).is_retransmit);
	assert_true(see(segment(100, 0, TCP_FIN)).is_retransmit);
}

static void keep_alives_are_not_retransmits(void **state)
{
	(void)state;
	see(segment(0, 100, TCP_ACK));
	assert_false(see(segment(99, 0, TCP_ACK)).is_retransmit);
	assert_false(see(segment(99, 1, TCP_ACK)).is_retransmit);
	answer(100, 512);
	assert_false(see(segment(99, 1, TCP_ACK)).is_retransmit);
	assert_false(see(segment(100, 1, TCP_ACK)).is_retransmit);
	assert_true(see(segment(100, 1, TCP_ACK)).is_retransmit); /* a lost keystroke */
	answer(100, 0);
	assert_false(see(segment(100, 1, TCP_ACK)).is_retransmit);
}

static void a_gap_filled_at_once_is_only_disorder(void **state)
{
	struct packet late = segment(200, 100, TCP_ACK), resent = segment(300, 100, TCP_ACK);

	(void)state;
	see(segment(0, 100, TCP_ACK));
	see(segment(400, 100, TCP_ACK));
	assert_false(see(segment(100, 100, TCP_ACK)).is_retransmit);
	assert_true(see(segment(100, 100, TCP_ACK)).is_retransmit);
	late.time_ns = 20 * NS_PER_MS;
	assert_true(see(late).is_retransmit);
	resent.id = 1;
	assert_true(see(resent).is_retransmit);
}

static void a_forwarded_segment_is_not_a_retransmit(void **state)
{
	struct packet packet = segment(0, 100, TCP_ACK);

	(void)state;
	packet.direction = DIRECTION_IN;
	see(packet);
	packet.path = 2;
	assert_false(see(packet).is_retransmit);
	packet.direction = DIRECTION_OUT;
	assert_false(see(packet).is_retransmit);
}

static void a_busy_flow_outlives_a_flood_of_others(void **state)
{
	struct packet other = segment(0, 0, TCP_SYN);

	(void)state;
	see(segment(0, 100, TCP_ACK));
	for (uint32_t i = 0; i < 4 * FLOWS_MAX; i++) {
		other.source = host_of_ipv4(&i);
		assert_true(see(other).is_connect);
		if (i % 100 == 0)
			assert_true(see(segment(0, 100, TCP_ACK)).is_retransmit);
	}
}

static void own_packets_are_claimed_with_their_fragments(void **state)
{
	static struct own own;
	struct packet batch = carrying(IPPROTO_UDP, 9, BYTES("EAR1"));
	struct packet osc = carrying(IPPROTO_UDP, 9, BYTES("/map\0\0\0\0,\0\0\0"));
	struct packet path = carrying(IPPROTO_UDP, 9, BYTES("/etc/hosts, please"));
	struct packet error = carrying(IPPROTO_ICMP, 0, BYTES(IPV4_QUERY));
	struct packet piece = { .ip_version = 4, .is_later_fragment = true };
	struct packet ssh = carrying(IPPROTO_TCP, 22, BYTES(""));

	(void)state;
	assert_false(own_claims(&own, &piece) || own_claims(&own, &path) || own_claims(&own, &error));
	batch.is_first_fragment = true;
	own.is_udp_port[53] = true;
	assert_true(own_claims(&own, &batch) && own_claims(&own, &piece));
	assert_true(own_claims(&own, &osc) && own_claims(&own, &error));
	own_add_ssh_connection(&own, "2001:db8::1 40000 2001:db8::2 22");
	assert_true(own_claims(&own, &ssh));
	ssh.source_port++;
	piece.id++;
	assert_false(own_claims(&own, &ssh) || own_claims(&own, &piece));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_link_gives_its_packet),
		cmocka_unit_test(the_detail_is_the_end_that_was_called),
		cmocka_unit_test_setup(a_damaged_capture_is_one_packet_within_its_bytes, forget),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test_setup(a_repeated_syn_is_no_new_connection, forget),
		cmocka_unit_test_setup(retransmits_are_found_across_the_wrap, forget),
		cmocka_unit_test_setup(keep_alives_are_not_retransmits, forget),
		cmocka_unit_test_setup(a_gap_filled_at_once_is_only_disorder, forget),
		cmocka_unit_test_setup(a_forwarded_segment_is_not_a_retransmit, forget),
		cmocka_unit_test_setup(a_busy_flow_outlives_a_flood_of_others, forget),
		cmocka_unit_test(own_packets_are_claimed_with_their_fragments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
