#include "probes/proc/poll_sums.h"

#include "wire/quality.h"

static const char *const type_names[N_POLL_TYPES] = {
	[CPU_BUSY] = "cpu.busy",     [CPU_THROTTLED] = "cpu.throttled",
	[DISK_READ] = "disk.read",   [DISK_WRITE] = "disk.write",
	[FS_READ] = "fs.read",       [FS_WRITE] = "fs.write",
	[IO_WAIT] = "io.wait",       [MEM_FAULT] = "mem.fault",
	[NET_RX] = "net.rx",         [NET_TX] = "net.tx",
	[PROC_SPAWN] = "proc.spawn", [SCHED_SWITCH] = "sched.switch",
	[SCHED_WAIT] = "sched.wait",
};

static const enum unit units[N_POLL_TYPES] = {
	[CPU_BUSY] = UNIT_SHARE,      [CPU_THROTTLED] = UNIT_DURATION,
	[DISK_READ] = UNIT_SIZE,      [DISK_WRITE] = UNIT_SIZE,
	[FS_READ] = UNIT_SIZE,        [FS_WRITE] = UNIT_SIZE,
	[IO_WAIT] = UNIT_DURATION,    [NET_RX] = UNIT_SIZE,
	[NET_TX] = UNIT_SIZE,         [SCHED_SWITCH] = UNIT_DURATION,
	[SCHED_WAIT] = UNIT_DURATION,
};

void poll_sums_add(struct poll_sums *sums, enum poll_type type, double count, float quality, const char *who,
                   const char *what)
{
	if (!sums || count <= 0)
		return;

	struct poll_sum *sum = &sums->sum[type];

	if (sum->count <= 0 || quality > sum->peak) {
		sum->peak = quality;
		snprintf(sum->note, sizeof(sum->note), "%s: %s", who, what);
	}
	sum->count += count;
	sum->quality += count * quality;
}

void poll_sums_add_sizes(struct poll_sums *sums, enum poll_type type, uint64_t count, uint64_t all_bytes,
                         const char *who)
{
	char what[48];

	if (!count)
		return;

	const double each = (double)all_bytes / (double)count;

	snprintf(what, sizeof(what), "%.0f bytes each", each);
	poll_sums_add(sums, type, (double)count, quality_of_size(each), who, what);
}

void poll_sums_add_durations(struct poll_sums *sums, enum poll_type type, double count, double each_ns,
                             const char *who)
{
	char what[48];

	if (count <= 0)
		return;
	snprintf(what, sizeof(what), "%.3f ms at a time", each_ns / 1e6);
	poll_sums_add(sums, type, count, quality_of_duration(each_ns / 1e9), who, what);
}

struct events poll_sums_take(struct poll_sums *sums, enum poll_type type)
{
	struct poll_sum *sum = &sums->sum[type];
	const struct events events = {
		.type = text_of(type_names[type]),
		.note = text_of(sum->note),
		.count = (uint64_t)(sum->count + sum->owed),
		.mean = sum->count > 0 ? fminf((float)(sum->quality / sum->count), sum->peak) : 0,
		.peak = sum->peak,
		.unit = units[type],
	};

	sum->owed += sum->count - (double)events.count;
	sum->count = sum->quality = 0;
	return events;
}
