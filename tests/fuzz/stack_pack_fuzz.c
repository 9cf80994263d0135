/* Any sample that is read from any bytes fits the smallest pack, and keeps its weight and its own frame. */
#include "wire/stack_pack.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct stack_sample *sample)
{
	static struct stack_packer packer;
	struct stack_unpacker unpacker;
	struct stack_sample copy;

	stack_packer_init(&packer, STACK_PACK_CAPACITY_MIN);
	stack_packer_add(&packer, sample);
	stack_unpacker_init(&unpacker, stack_packer_pack(&packer), 0);

	const int result = stack_unpacker_next(&unpacker, &copy);

	assert(result == 1 && copy.weight_ns == sample->weight_ns && copy.state == sample->state);
	assert(!sample->n_frames || text_equal(stack_own_frame(copy.frames, copy.n_frames)->function,
	                                       stack_own_frame(sample->frames, sample->n_frames)->function));
	if (stack_sample_clip(&copy, 0, 1000))
		assert(copy.weight_ns <= sample->weight_ns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char bytes[WIRE_DATAGRAM_MAX];
	struct text pack = { (const char *)data, size };
	struct stack_unpacker unpacker;
	struct wire_batch batch;

	if (!wire_batch_decode(&batch, data, size))
		pack = (struct text){ bytes, wire_batch_stacks(&batch, bytes) };
	stack_unpacker_init(&unpacker, pack, 0);
	for (struct stack_sample sample; stack_unpacker_next(&unpacker, &sample) > 0;)
		check(&sample);
	return 0;
}
