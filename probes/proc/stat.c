#include "probes/proc/stat.h"

#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Numbered as in proc(5). */
enum {
	STATE = 3,
	PPID,
	PGRP,
	SESSION,
	FLAGS = 9,
	MINFLT,
	CMINFLT,
	MAJFLT,
	CMAJFLT,
	CUTIME = 16,
	CSTIME,
	NUM_THREADS = 20,
	STARTTIME = 22,
	EXIT_SIGNAL = 38,
	N_FIELDS,
};

enum { FLAG_KERNEL_THREAD = 0x200000 };

uint64_t stat_tick_ns(void)
{
	return (uint64_t)(NS_PER_S / sysconf(_SC_CLK_TCK));
}

int stat_parse(struct task_stat *stat, const char *text)
{
	/* The name may itself hold brackets, spaces and newlines. */
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	uint64_t field[N_FIELDS];

	if (!open || !close || close < open || close[1] != ' ' || !close[2])
		return -EINVAL;
	file_numbers(close + 2, field + STATE, N_FIELDS - STATE);
	*stat = (struct task_stat){
		.pid = (pid_t)strtol(text, NULL, 10),
		.parent = (pid_t)field[PPID],
		.group = (pid_t)field[PGRP],
		.session = (pid_t)field[SESSION],
		.state = close[2],
		.is_thread = field[EXIT_SIGNAL] == UINT64_MAX,
		.is_kernel = field[FLAGS] & FLAG_KERNEL_THREAD,
		.n_threads = field[NUM_THREADS],
		.birth_ticks = field[STARTTIME],
		.minor_faults = field[MINFLT],
		.major_faults = field[MAJFLT],
		.reaped_minor_faults = field[CMINFLT],
		.reaped_major_faults = field[CMAJFLT],
		.reaped_cpu_ns = (field[CUTIME] + field[CSTIME]) * stat_tick_ns(),
	};
	memcpy(stat->name, open + 1, MIN((size_t)(close - open - 1), sizeof(stat->name) - 1));
	return 0;
}

int stat_read(struct task_stat *stat, struct file *file, pid_t pid)
{
	char text[1024];
	const int error = file_read(file, text, sizeof(text), "/proc/%d/stat", pid);

	return error ? error : stat_parse(stat, text);
}
