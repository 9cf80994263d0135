/* Which CPUs a thread can run on. A virtual machine often has far more that are merely possible. */
#pragma once

enum { ONLINE_CPUS_MAX = 8192 }; /* the kernel's own limit */

/* Fills cpus with their numbers, which may have gaps, and returns how many there are. */
int online_list_cpus(int cpus[ONLINE_CPUS_MAX]);
