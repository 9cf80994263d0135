#include "probes/relay/resend.h"

#include "wire/sequence.h"

#include <stdlib.h>

struct kept_batch {
	int64_t sent_ns;
	struct wire_batch head;
	size_t size;
	uint8_t bytes[]; /* with room for the field that says it is resent */
};

static struct kept_batch **place_of(struct resend *resend, size_t index)
{
	return &resend->ring[(resend->oldest + index) % RESEND_BATCHES_MAX];
}

static void drop_oldest(struct resend *resend)
{
	struct kept_batch *oldest = *place_of(resend, 0);

	resend->n_bytes -= oldest->size;
	resend->oldest++;
	resend->length--;
	free(oldest);
}

static void drop_expired(struct resend *resend, int64_t now_ns)
{
	while (resend->length && now_ns - (*place_of(resend, 0))->sent_ns > RESEND_KEEP_NS)
		drop_oldest(resend);
}

void resend_keep(struct resend *resend, const uint8_t *batch, size_t size, int64_t now_ns)
{
	struct kept_batch *kept = malloc(sizeof(*kept) + size + WIRE_RESENT_SIZE);

	if (!kept || wire_batch_decode(&kept->head, memcpy(kept->bytes, batch, size), size)) {
		free(kept);
		return;
	}
	kept->sent_ns = now_ns;
	kept->size = size;
	drop_expired(resend, now_ns);
	while (resend->length == RESEND_BATCHES_MAX || resend->n_bytes + size > RESEND_BYTES_MAX)
		drop_oldest(resend);
	*place_of(resend, resend->length++) = kept;
	resend->n_bytes += size;
}

/* A server remembers only so many of a sender's numbers, and would count an older batch twice. */
static bool is_remembered(struct resend *resend, size_t index)
{
	const struct wire_batch *head = &(*place_of(resend, index))->head;
	size_t newest = resend->length - 1;

	while ((*place_of(resend, newest))->head.sender != head->sender)
		newest--;
	return (*place_of(resend, newest))->head.sequence - head->sequence < SEQUENCE_WINDOW;
}

size_t resend_all(struct resend *resend, const struct relay_output *output, int64_t now_ns)
{
	size_t n_sent = 0;

	drop_expired(resend, now_ns);
	for (size_t i = 0; i < resend->length; i++) {
		struct kept_batch *kept = *place_of(resend, i);
		uint8_t *field = kept->bytes + kept->size;

		if (!is_remembered(resend, i))
			continue;
		*field++ = WIRE_TAG_RESENT;
		*field++ = WIRE_RESENT_SIZE - WIRE_FIELD_HEAD_SIZE;
		bincode_write(field, (uint64_t)MAX((now_ns - kept->sent_ns) / NS_PER_MS, 1), 2);
		output->send(output->context, kept->head.source, kept->bytes, kept->size + WIRE_RESENT_SIZE);
		n_sent++;
	}
	return n_sent;
}

void resend_release(struct resend *resend)
{
	while (resend->length)
		drop_oldest(resend);
}
