/* The host's network interfaces and disks: net.rx, net.tx, disk.read and disk.write. */
#pragma once

#include "probes/proc/file.h"
#include "probes/proc/poll_sums.h"

enum { DEVICES_MAX = 1024, DEVICE_NAME_SIZE = 32, DEVICE_DIRECTIONS = 2 };

struct device {
	char name[DEVICE_NAME_SIZE];
	bool is_hardware, is_listed;
	uint64_t count[DEVICE_DIRECTIONS], bytes[DEVICE_DIRECTIONS];
};

/* Starts zeroed. */
struct devices {
	struct file file;
	size_t length;
	struct device device[DEVICES_MAX];
	uint64_t own_packets; /* that we have sent off this host, and have yet to leave out of net.tx */
};

/* A device is counted from the second poll that lists it. */
void devices_poll_network(struct devices *devices, struct poll_sums *sums);
void devices_poll_disks(struct devices *devices, struct poll_sums *sums);
