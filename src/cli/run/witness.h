/* Tells a signal that was sent to our whole process group from one that was sent to us alone, which
 * siginfo_t cannot. The witness is an idle process in the group. Linux signals a group's newest members
 * first, so when we have such a signal, the witness has it too. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
	pid_t pid; /* 0 if it could not be started: it then sees nothing */
	int channel;
};

/* Call with every signal blocked. */
void witness_start(struct witness *witness);

/* Ask once for each signal received. */
bool witness_saw(const struct witness *witness, int number);

void witness_stop(struct witness *witness);
