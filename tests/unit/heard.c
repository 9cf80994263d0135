#include "tests/unit/heard.h"

#include "base/macros.h"

#include <unistd.h>

struct heard heard;

void heard_forget(void)
{
	heard.n_bytes = heard.largest_datagram = 0;
	heard.n_runs = heard.n_datagrams = heard.n_goodbyes = heard.n_faults = 0;
}

void heard_add(const uint8_t *datagram, size_t size)
{
	struct heard_run entry;

	if (size > sizeof(heard.bytes) - heard.n_bytes ||
	    wire_batch_decode(&entry.batch, memcpy(heard.bytes + heard.n_bytes, datagram, size), size)) {
		heard.n_faults++;
		return;
	}
	heard.n_bytes += size;
	heard.largest_datagram = MAX(heard.largest_datagram, size);
	heard.n_faults += entry.batch.sequence != heard.n_datagrams++;
	heard.n_goodbyes += entry.batch.goodbye;
	while (wire_batch_next_run(&entry.batch, &entry.run)) {
		if (heard.n_runs < HEARD_RUNS_MAX)
			heard.runs[heard.n_runs++] = entry;
		else
			heard.n_faults++;
	}
}

void heard_add_stream(int fd)
{
	static uint8_t datagram[WIRE_DATAGRAM_MAX];

	lseek(fd, 0, SEEK_SET);
	for (uint32_t size; read(fd, &size, sizeof(size)) == sizeof(size);) {
		size = le32toh(size);
		if (size <= sizeof(datagram) && read(fd, datagram, size) == (ssize_t)size)
			heard_add(datagram, size);
		else
			heard.n_faults++;
	}
}

struct heard_total heard_total(const char *type)
{
	return heard_total_of_detail(type, NULL);
}

struct heard_total heard_total_of_detail(const char *type, const char *detail)
{
	struct heard_total total = { 0 };
	double sum = 0;

	for (size_t i = 0; i < heard.n_runs; i++) {
		const struct wire_run *run = &heard.runs[i].run;

		if (!text_equal(run->type, text_of(type)) ||
		    (detail && !text_equal(run->detail, text_of(detail))))
			continue;
		total.units |= 1U << run->unit;
		total.count += run->count;
		total.n_ticks += run->n_ticks;
		total.peak = MAX(total.peak, run->peak);
		sum += (double)run->count * run->mean;
	}
	total.mean = total.count ? sum / (double)total.count : 0;
	return total;
}

int64_t heard_tick_ns(const struct heard_run *entry, size_t index)
{
	return (int64_t)entry->batch.start_ns + wire_run_tick(&entry->run, index).offset_ns;
}
