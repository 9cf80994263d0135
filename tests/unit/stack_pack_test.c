#include "wire/stack_pack.h"

#include "base/random.h"
#include "lib/stack_batcher.h"
#include "unit.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DEPTH_MAX = 200, N_SAMPLES = 60, SPAN_NS = 20000000 };

static struct stack_packer packer;
static struct stack_unpacker unpacker;
static char letters[600];

static struct text random_text(uint64_t *random, uint32_t longest)
{
	return (struct text){ letters + random_below(random, 20), random_below(random, longest + 1) };
}

/* A frame's line is its place in the stack. */
static struct stack_sample random_sample(uint64_t *random, struct stack_frame frames[DEPTH_MAX], uint32_t tid)
{
	const uint32_t longest = random_below(random, 2) ? 12 : WIRE_TEXT_MAX;
	struct stack_sample sample = { .tid = tid, .frames = frames };

	sample.program = random_text(random, longest);
	sample.peer = random_text(random, longest);
	sample.pid = (uint32_t)random_next(random);
	sample.start_ns = random_below(random, UINT32_MAX);
	sample.span_ns = (uint32_t)random_next(random);
	sample.weight_ns = random_next(random) >> 20;
	sample.state = random_below(random, N_THREAD_STATES);
	sample.n_frames = random_below(random, random_below(random, 2) ? 4 : DEPTH_MAX);
	for (uint32_t i = 0; i < sample.n_frames; i++) {
		frames[i] = (struct stack_frame){ .function = random_text(random, longest), .line = i };
		frames[i].file = random_text(random, longest);
		frames[i].is_own = !random_below(random, 30);
	}
	return sample;
}

static void assert_start_of(struct text whole, struct text start, bool may_be_cut)
{
	assert_true(text_equal(text_shorten(whole, may_be_cut ? start.length : whole.length), start));
}

static void assert_stands_for(const struct stack_sample *got, const struct stack_sample *sent, bool has_room)
{
	const bool may_be_cut = !has_room && got->n_frames <= 1;

	assert_true(got->pid == sent->pid && got->state == sent->state && got->start_ns == sent->start_ns);
	assert_true(got->span_ns == sent->span_ns && got->weight_ns == sent->weight_ns);
	assert_start_of(sent->program, got->program, may_be_cut);
	assert_start_of(sent->peer, got->peer, may_be_cut);
	if (has_room || !sent->n_frames)
		assert_int_equal(got->n_frames, MIN(sent->n_frames, STACK_FRAMES_MAX));
	for (size_t i = 0; i < got->n_frames; i++) {
		const struct stack_frame *frame = &got->frames[i];

		assert_true(!i || frame->line > frame[-1].line);
		assert_true(text_equal(frame->function, sent->frames[frame->line].function));
		assert_start_of(sent->frames[frame->line].file, frame->file, may_be_cut);
		assert_int_equal(frame->is_own, sent->frames[frame->line].is_own);
	}
	if (sent->n_frames)
		assert_int_equal(stack_own_frame(got->frames, got->n_frames)->line,
		                 stack_own_frame(sent->frames, sent->n_frames)->line);
	if (got->n_frames >= 3)
		assert_true(!got->frames[0].line &&
		            got->frames[got->n_frames - 1].line == sent->n_frames - 1);
}

/* Returns how many samples the stream's datagrams hold. */
static size_t check_stream(int fd, size_t capacity, const struct stack_sample *sent)
{
	static uint8_t datagram[WIRE_DATAGRAM_MAX];
	static char bytes[WIRE_DATAGRAM_MAX];
	size_t n_got = 0;

	lseek(fd, 0, SEEK_SET);
	for (uint32_t size, sequence = 0; read(fd, &size, sizeof(size)) > 0; sequence++) {
		struct wire_batch batch;
		struct stack_sample got;

		assert_in_range(le32toh(size), 1, capacity);
		assert_int_equal(read(fd, datagram, le32toh(size)), le32toh(size));
		assert_int_equal(wire_batch_decode(&batch, datagram, le32toh(size)), 0);
		assert_true(batch.sequence == sequence && !batch.n_parts && batch.span_ns == SPAN_NS);
		stack_unpacker_init(&unpacker, (struct text){ bytes, wire_batch_stacks(&batch, bytes) }, 0);
		while (stack_unpacker_next(&unpacker, &got) > 0) {
			got.start_ns += (int64_t)batch.start_ns + batch.span_ns;
			assert_int_equal(got.tid, n_got);
			assert_stands_for(&got, &sent[n_got++], capacity == WIRE_DATAGRAM_MAX);
		}
	}
	return n_got;
}

static void any_samples_arrive_in_datagrams_of_any_size(void **state)
{
	static const size_t capacities[] = { WIRE_DATAGRAM_REMOTE_MAX, 4092, WIRE_DATAGRAM_MAX };
	static struct stack_frame frames[N_SAMPLES][DEPTH_MAX];
	static struct stack_batcher stacks;
	static struct outlet outlet;
	static const sig_atomic_t is_stopping;
	struct stack_sample *sent = test_calloc(N_SAMPLES, sizeof(*sent));

	(void)state;
	for (uint64_t seed = 0; seed < 30; seed++) {
		struct batcher batcher;
		uint64_t random = seed;

		outlet_open_stream(&outlet, memfd_create("batches", 0), &is_stopping);
		outlet.capacity = capacities[seed % COUNT_OF(capacities)];
		batcher_init(&batcher, &outlet, seed % 2 ? letters : "host/test");
		for (uint32_t i = 0; i < N_SAMPLES; i++) {
			sent[i] = random_sample(&random, frames[i], i);
			while (!stack_batcher_add(&stacks, &sent[i]))
				stack_batcher_send(&stacks, &batcher, NS_PER_S, SPAN_NS);
		}
		stack_batcher_send(&stacks, &batcher, 2 * NS_PER_S, SPAN_NS);
		assert_int_equal(check_stream(outlet.fd, outlet.capacity, sent), N_SAMPLES);
		close(outlet.fd);
	}
	test_free(sent);
}

static void the_longest_names_fit_the_smallest_pack(void **state)
{
	const struct stack_frame frame = {
		{ letters, WIRE_TEXT_MAX }, { letters + 1, WIRE_TEXT_MAX }, 0, true
	};
	const struct stack_sample sent = { .program = { letters + 2, WIRE_TEXT_MAX },
		                           .peer = { letters + 3, WIRE_TEXT_MAX },
		                           .n_frames = 1,
		                           .frames = &frame };
	struct stack_sample got;

	(void)state;
	stack_packer_init(&packer, STACK_PACK_CAPACITY_MIN);
	assert_true(stack_packer_add(&packer, &sent));
	stack_unpacker_init(&unpacker, stack_packer_pack(&packer), 0);
	assert_int_equal(stack_unpacker_next(&unpacker, &got), 1);
	assert_stands_for(&got, &sent, false);
}

static void equal_stacks_of_a_thread_add_up_for_a_short_while(void **state)
{
	struct stack_sample sample = { .span_ns = SPAN_NS, .weight_ns = 7 };

	(void)state;
	stack_packer_init(&packer, STACK_PACK_MAX);
	for (int64_t i = 0; i < 20; i++) {
		sample.tid = (uint32_t)i % 2;
		sample.start_ns = i / 2 * SPAN_NS;
		assert_true(stack_packer_add(&packer, &sample));
	}
	stack_unpacker_init(&unpacker, stack_packer_pack(&packer), 0);
	for (int64_t i = 0; i < 4; i++) {
		assert_int_equal(stack_unpacker_next(&unpacker, &sample), 1);
		assert_true(sample.tid == i % 2 && sample.start_ns == i / 2 * STACK_MERGE_NS);
		assert_true(sample.span_ns == STACK_MERGE_NS && sample.weight_ns == 35);
	}
	assert_int_equal(stack_unpacker_next(&unpacker, &sample), 0);
}

static void assert_within(struct text text, struct text pack)
{
	assert_true(!text.length ||
	            (text.bytes >= pack.bytes && text.bytes + text.length <= pack.bytes + pack.length));
}

static void a_damaged_pack_gives_nothing_from_outside_itself(void **state)
{
	size_t n_refused = 0;

	(void)state;
	for (uint64_t seed = 0; seed < 3000; seed++) {
		struct stack_frame frames[DEPTH_MAX];
		uint64_t random = seed;
		struct stack_sample sample = random_sample(&random, frames, 1);
		int64_t end_ns;

		stack_packer_init(&packer, 2000);
		stack_packer_add(&packer, &sample);
		packer.bytes[random_below(&random, (uint32_t)packer.size)] = (uint8_t)random_next(&random);

		const struct text pack = stack_packer_pack(&packer);

		n_refused += !stack_pack_check(pack, &end_ns);
		stack_unpacker_init(&unpacker, pack, 0);
		while (stack_unpacker_next(&unpacker, &sample) > 0) {
			assert_true(sample.state < N_THREAD_STATES && sample.weight_ns <= STACK_PACK_NS_MAX);
			assert_within(sample.peer, pack);
			for (size_t i = 0; i < sample.n_frames; i++)
				assert_within(sample.frames[i].function, pack);
		}
	}
	assert_in_range(n_refused, 300, 2700);
}

static void the_parts_of_a_sample_add_up(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 1000; seed++) {
		struct stack_frame frames[DEPTH_MAX];
		uint64_t random = seed;
		const struct stack_sample whole = random_sample(&random, frames, 1);
		const int64_t cut_ns = random_below(&random, UINT32_MAX);
		struct stack_sample head = whole, tail = whole;
		const uint64_t head_ns = stack_sample_clip(&head, 0, cut_ns) ? head.weight_ns : 0;
		const uint64_t tail_ns = stack_sample_clip(&tail, cut_ns, INT64_MAX) ? tail.weight_ns : 0;

		assert_int_equal(head_ns + tail_ns, whole.weight_ns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_samples_arrive_in_datagrams_of_any_size),
		cmocka_unit_test(the_longest_names_fit_the_smallest_pack),
		cmocka_unit_test(equal_stacks_of_a_thread_add_up_for_a_short_while),
		cmocka_unit_test(a_damaged_pack_gives_nothing_from_outside_itself),
		cmocka_unit_test(the_parts_of_a_sample_add_up),
	};

	for (size_t i = 0; i + 1 < sizeof(letters); i++)
		letters[i] = (char)('a' + i % 26);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
