/* Any bytes, as a recording's block or as its file, give only events that are safe to play. */
#include "score/recording/recording_file.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(int item, const struct events *events)
{
	assert(events->start_ns >= 0);
	if (item != RECORDING_EVENTS)
		return;
	assert(events->count && events->mean >= 0 && events->mean <= 1 && events->peak >= 0 &&
	       events->peak <= 1);
	assert(events->type.length && MAX(events->type.length, events->source.length) <= WIRE_TEXT_MAX);
	assert(events->note.length <= WIRE_TEXT_MAX);
	assert(events->detail.length <= DETAIL_MAX && events->unit < N_UNITS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct recording_decoder decoder;
	const int fd = memfd_create("recording", 0);
	struct recording_reader *reader;
	struct problem problem;
	struct events events;

	recording_decoder_init(&decoder, data, size);
	for (int item; (item = recording_decoder_next(&decoder, &events)) > 0;)
		check(item, &events);
	if (pwrite(fd, data, size, 0) > 0 && recording_is_next(fd) &&
	    !recording_open(&reader, fd, "fuzz", &problem)) {
		for (int item; (item = recording_next(reader, &events, &problem)) > 0;)
			check(item, &events);
		recording_close(reader);
	}
	close(fd);
	return 0;
}
