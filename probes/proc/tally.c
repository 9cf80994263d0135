#include "probes/proc/tally.h"

#include "wire/quality.h"

static const char *const type_names[N_TALLY_TYPES] = {
	[CPU_BUSY] = "cpu.busy",     [CPU_THROTTLED] = "cpu.throttled",
	[DISK_READ] = "disk.read",   [DISK_WRITE] = "disk.write",
	[FS_READ] = "fs.read",       [FS_WRITE] = "fs.write",
	[IO_WAIT] = "io.wait",       [MEM_FAULT] = "mem.fault",
	[NET_RX] = "net.rx",         [NET_TX] = "net.tx",
	[PROC_SPAWN] = "proc.spawn", [SCHED_SWITCH] = "sched.switch",
	[SCHED_WAIT] = "sched.wait",
};

void tally_add(struct tally *tally, enum tally_type type, double count, float quality, const char *who,
               const char *what)
{
	if (!tally || count <= 0)
		return;

	struct tally_sum *sum = &tally->sum[type];

	if (sum->count <= 0 || quality > sum->peak) {
		sum->peak = quality;
		snprintf(sum->note, sizeof(sum->note), "%s: %s", who, what);
	}
	sum->count += count;
	sum->quality += count * quality;
}

void tally_add_sizes(struct tally *tally, enum tally_type type, uint64_t count, uint64_t all_bytes,
                     const char *who)
{
	char what[48];

	if (!count)
		return;

	const double each = (double)all_bytes / (double)count;

	snprintf(what, sizeof(what), "%.0f bytes each", each);
	tally_add(tally, type, (double)count, quality_of_size(each), who, what);
}

void tally_add_durations(struct tally *tally, enum tally_type type, double count, double each_ns,
                         const char *who)
{
	char what[48];

	if (count <= 0)
		return;
	snprintf(what, sizeof(what), "%.3f ms at a time", each_ns / 1e6);
	tally_add(tally, type, count, quality_of_duration(each_ns / 1e9), who, what);
}

struct events tally_take(struct tally *tally, enum tally_type type)
{
	struct tally_sum *sum = &tally->sum[type];
	const struct events events = {
		.type = text_of(type_names[type]),
		.note = text_of(sum->note),
		.count = (uint64_t)(sum->count + sum->owed),
		.mean = sum->count > 0 ? fminf((float)(sum->quality / sum->count), sum->peak) : 0,
		.peak = sum->peak,
	};

	sum->owed += sum->count - (double)events.count;
	sum->count = sum->quality = 0;
	return events;
}
