/* Signals for a loop around poll(). */
#pragma once

/* Blocks those in a list that ends with 0, and returns a descriptor that has them to read, or -errno. A
 * SIGHUP that is being ignored, as under nohup, stays so. */
int signals_divert(const int *numbers);

/* The next that has come, or 0. */
int signals_take(int fd);

/* Lets a signal do to us what it does by default. Returns, with it blocked, if that is to stop, once we are
 * continued. */
void signals_suffer(int number);

void signals_unblock_all(void);
