#include "lib/stack_batcher.h"

#include "wire/encoder.h"

bool stack_batcher_add(struct stack_batcher *stacks, const struct stack_sample *sample)
{
	struct stack_sample placed = *sample;

	if (!stacks->gathered.size) {
		stack_packer_init(&stacks->gathered, STACK_PACK_MAX);
		stacks->zero_ns = sample->start_ns;
	}
	placed.start_ns -= stacks->zero_ns;
	return stack_packer_add(&stacks->gathered, &placed);
}

void stack_batcher_send(struct stack_batcher *stacks, struct batcher *batcher, int64_t start_ns,
                        uint32_t span_ns)
{
	struct wire_batch batch = { .sender = batcher->sender,
		                    .source = text_of(batcher->source),
		                    .start_ns = (uint64_t)start_ns,
		                    .span_ns = span_ns };
	struct stack_packer *sending = &stacks->sending;
	struct stack_unpacker unpacker;
	struct stack_sample sample;

	stack_unpacker_init(&unpacker, stack_packer_pack(&stacks->gathered), 0);
	while (unpacker.at < unpacker.pack.length) {
		struct wire_encoder encoder;

		batch.sequence = batcher->sequence++;
		wire_encoder_init(&encoder, batcher->outlet->datagram, batcher->outlet->capacity, &batch);
		stack_packer_init(sending, wire_encoder_stacks_room(&encoder));
		while (stack_unpacker_next(&unpacker, &sample) > 0) {
			sample.start_ns += stacks->zero_ns - (start_ns + span_ns);
			if (!stack_packer_add(sending, &sample)) {
				unpacker.at = unpacker.sample_at;
				break;
			}
		}
		wire_encoder_add_stacks(&encoder, stack_packer_pack(sending));
		outlet_send(batcher->outlet, wire_encoder_finish(&encoder));
	}
	stacks->gathered.size = 0;
}
