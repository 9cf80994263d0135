#include "probes/cpu/online.h"

#include "probes/proc/file.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>

/* The list reads like "0-3,8,10-11". */
static void add_listed(cpu_set_t *set, size_t size, char *at)
{
	while (isdigit((unsigned char)*at)) {
		const size_t first = strtoul(at, &at, 10);
		const size_t last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		for (size_t cpu = first; cpu <= last && cpu < ONLINE_CPUS_MAX; cpu++)
			CPU_SET_S(cpu, size, set);
		at += *at == ',';
	}
}

int online_list_cpus(int cpus[ONLINE_CPUS_MAX])
{
	cpu_set_t set[ONLINE_CPUS_MAX / CPU_SETSIZE] = { 0 };
	char list[4096];
	int n_cpus = 0;

	/* Those that we may use are online too, though a container may hide or renumber the list. */
	sched_getaffinity(0, sizeof(set), set);
	if (!file_read(NULL, list, sizeof(list), "/sys/devices/system/cpu/online"))
		add_listed(set, sizeof(set), list);
	for (int cpu = 0; cpu < ONLINE_CPUS_MAX; cpu++)
		if (CPU_ISSET_S((size_t)cpu, sizeof(set), set))
			cpus[n_cpus++] = cpu;
	return n_cpus;
}
