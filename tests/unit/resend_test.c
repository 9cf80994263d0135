#include "probes/relay/resend.h"
#include "tests/unit/unit.h"
#include "wire/encoder.h"
#include "wire/sequence.h"

static struct resend resend;
static uint32_t sent[RESEND_BATCHES_MAX];
static size_t n_sent;
static int64_t last_age_ns;

static void keep(uint64_t sender, uint32_t sequence, size_t n_runs, int64_t now_ns)
{
	static uint8_t bytes[WIRE_DATAGRAM_MAX];
	struct wire_encoder encoder;

	wire_encoder_init(
		&encoder, bytes, sizeof(bytes),
		&(struct wire_batch){ .sender = sender, .sequence = sequence, .source = text_of("rack") });
	while (n_runs--)
		wire_encoder_add(&encoder, &(struct wire_run){ .type = text_of("tick"), .count = 1 }, NULL);
	resend_keep(&resend, bytes, wire_encoder_finish(&encoder), now_ns);
}

static void note_sent(void *context, struct text source, const uint8_t *bytes, size_t size)
{
	struct wire_batch batch;

	assert_int_equal(wire_batch_decode(&batch, bytes, size), 0);
	assert_true(text_equal(source, text_of("rack")));
	assert_true(batch.resent_after_ns > 0);
	last_age_ns = batch.resent_after_ns;
	*(size_t *)context += size - WIRE_RESENT_SIZE;
	sent[n_sent++] = batch.sequence;
}

/* Returns the bytes. */
static size_t send_and_release(int64_t now_ns)
{
	size_t n_bytes = 0;

	n_sent = 0;

	const size_t n_told =
		resend_all(&resend, &(struct relay_output){ .send = note_sent, .context = &n_bytes }, now_ns);

	assert_int_equal(n_told, n_sent);
	resend_release(&resend);
	return n_bytes;
}

static void only_the_last_seconds_go_again_and_in_order(void **state)
{
	(void)state;
	for (uint32_t second = 0; second < 10; second++)
		keep(1, second, 1, second * NS_PER_S);
	send_and_release(11 * NS_PER_S);
	assert_int_equal(n_sent, 3);
	assert_memory_equal(sent, ((uint32_t[]){ 7, 8, 9 }), 3 * sizeof(*sent));
	assert_int_equal(last_age_ns, 2 * NS_PER_S);
}

static void batch_that_the_server_would_count_twice_stays(void **state)
{
	(void)state;
	keep(1, UINT32_MAX, 1, 0);
	keep(2, 5, 1, 0);
	keep(1, 0, 1, 0);
	keep(1, SEQUENCE_WINDOW - 1, 1, 0);
	send_and_release(0);
	assert_int_equal(n_sent, 3);
	assert_memory_equal(sent, ((uint32_t[]){ 5, 0, SEQUENCE_WINDOW - 1 }), 3 * sizeof(*sent));
}

static void the_oldest_make_way_at_either_limit(void **state)
{
	const uint32_t n_batches = 3 * RESEND_BATCHES_MAX;

	(void)state;
	for (uint32_t i = 1; i <= n_batches; i++)
		keep(i, i, 1, 0);
	send_and_release(0);
	assert_int_equal(n_sent, RESEND_BATCHES_MAX);
	assert_int_equal(sent[n_sent - 1], n_batches);

	for (uint32_t i = 1; i <= n_batches; i++)
		keep(i, i, 250, 0);
	assert_in_range(send_and_release(0), RESEND_BYTES_MAX - WIRE_DATAGRAM_MAX, RESEND_BYTES_MAX);
	assert_int_equal(sent[n_sent - 1], n_batches);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_last_seconds_go_again_and_in_order),
		cmocka_unit_test(batch_that_the_server_would_count_twice_stays),
		cmocka_unit_test(the_oldest_make_way_at_either_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
