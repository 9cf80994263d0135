/* Which of the program's descriptors are sockets. Async-signal-safe, and keeps errno. [any] */
#pragma once

#include <stdbool.h>

bool descriptor_is_socket(int fd);

/* For a number that has been closed or given out. Returns fd. */
int descriptor_forget(int fd);

/* Not every change passes through a hook, so no answer is kept for longer than a span. */
void descriptor_forget_all(void);
