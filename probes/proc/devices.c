#include "probes/proc/devices.h"

#include <unistd.h>

enum { N_COLUMNS = 10, SECTOR_BYTES = 512 };

/* A file with a row for each device: its name, then columns of numbers. */
struct table {
	const char *path, *class;
	int (*read_name)(const char *row,
	                 char name[DEVICE_NAME_SIZE]); /* returns where the numbers start, or 0 */
	bool counts_virtual_alone; /* in a container, the only interface is a virtual one */
	unsigned unit_bytes;
	struct {
		enum poll_type type;
		int count_column, size_column;
	} direction[DEVICE_DIRECTIONS];
};

static int read_interface_name(const char *row, char name[DEVICE_NAME_SIZE])
{
	int length = 0;

	return sscanf(row, " %31[^:]:%n", name, &length) == 1 && strcmp(name, "lo") != 0 ? length : 0;
}

static int read_disk_name(const char *row, char name[DEVICE_NAME_SIZE])
{
	int length = 0;

	return sscanf(row, "%*s %*s %31s%n", name, &length) == 1 ? length : 0;
}

static const struct table network = {
	"/proc/net/dev", "class/net", read_interface_name, true, 1, { { NET_RX, 1, 0 }, { NET_TX, 9, 8 } },
};

static const struct table disks = {
	"/proc/diskstats", "block",
	read_disk_name,    false,
	SECTOR_BYTES,      { { DISK_READ, 0, 2 }, { DISK_WRITE, 4, 6 } },
};

static struct device *find(struct devices *devices, const char *name)
{
	for (size_t i = 0; i < devices->length; i++)
		if (!strcmp(devices->device[i].name, name))
			return &devices->device[i];
	return NULL;
}

static struct device *add(struct devices *devices, const struct table *table, const char *name)
{
	char path[96];

	if (devices->length == DEVICES_MAX)
		return NULL;

	struct device *device = &devices->device[devices->length++];

	snprintf(path, sizeof(path), "/sys/%s/%s/device", table->class, name);
	*device = (struct device){ .is_hardware = !access(path, F_OK) };
	snprintf(device->name, sizeof(device->name), "%s", name);
	return device;
}

static void read_row(struct devices *devices, const struct table *table, const char *row, bool counts_virtual,
                     struct poll_sums *sums)
{
	char name[DEVICE_NAME_SIZE];
	uint64_t column[N_COLUMNS];
	const int length = table->read_name(row, name);

	if (!length)
		return;

	struct device *known = find(devices, name), *device = known ? known : add(devices, table, name);

	if (!device)
		return;
	device->is_listed = true;
	file_numbers(row + length, column, N_COLUMNS);
	for (int i = 0; i < DEVICE_DIRECTIONS; i++) {
		const uint64_t count = column[table->direction[i].count_column];
		const uint64_t bytes = column[table->direction[i].size_column] * table->unit_bytes;
		const uint64_t n =
			known && (device->is_hardware || counts_virtual) ? rise(device->count[i], count) : 0;
		const uint64_t n_own = table->direction[i].type == NET_TX ? MIN(n, devices->own_packets) : 0;

		devices->own_packets -= n_own;
		if (n)
			poll_sums_add_sizes(sums, table->direction[i].type, n - n_own,
			                    rise(device->bytes[i], bytes) * (n - n_own) / n, name);
		device->count[i] = count;
		device->bytes[i] = bytes;
	}
}

/* Bridges, tunnels, partitions and volumes would count the hardware's work a second time. */
static void poll_table(struct devices *devices, const struct table *table, struct poll_sums *sums)
{
	static char text[DEVICES_MAX * 256];
	bool counts_virtual = table->counts_virtual_alone;
	char *rest = text;

	for (size_t i = devices->length; i--;) {
		struct device *device = &devices->device[i];

		counts_virtual &= !device->is_hardware;
		if (!device->is_listed)
			*device = devices->device[--devices->length];
		device->is_listed = false;
	}
	file_read(&devices->file, text, sizeof(text), "%s", table->path);
	for (const char *row; (row = strsep(&rest, "\n"));)
		read_row(devices, table, row, counts_virtual, sums);
}

void devices_poll_network(struct devices *devices, struct poll_sums *sums)
{
	poll_table(devices, &network, sums);
}

void devices_poll_disks(struct devices *devices, struct poll_sums *sums)
{
	poll_table(devices, &disks, sums);
}
