/* Tells a signal that was sent to our whole process group from one that was sent to us alone, which
 * siginfo_t cannot. An idle process in the group watches for them. Linux signals a group's newest members
 * first, so when we have such a signal, that process has it too. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct group_signal {
	pid_t pid; /* 0 if it could not be started: it then sees nothing */
	int channel;
};

/* Call with every signal blocked. */
void group_signal_start(struct group_signal *group_signal);

/* Ask once for each signal received. */
bool group_signal_arrived(const struct group_signal *group_signal, int number);

void group_signal_stop(struct group_signal *group_signal);
