/* What a sending thread needs in order to live in somebody else's program. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a thread that takes none of the program's signals. Returns 0 or -errno. */
int thread_start(pthread_t *thread, void *(*run)(void *));

/* May return early. Both are async-signal-safe, and neither is a cancellation point. */
void thread_wait_while(_Atomic uint32_t *word, uint32_t value, int64_t until_ns);
void thread_wake_all(_Atomic uint32_t *word);

/* Whether main() has ended with pthread_exit(), and no thread is left but the caller. */
bool thread_is_last(void);

/* Says whether what this thread does next is Earshot's work, which is not counted, and returns what was last
 * said. NULL without the preload library. */
__attribute__((weak, visibility("default"))) bool earshot_preload_ignore(bool is_ignored);

/* Has the preload library call an async-signal-safe function whenever the program is about to end in good
 * order, which includes _exit() and exec(). NULL without the preload library. */
__attribute__((weak, visibility("default"))) void earshot_preload_at_end(void (*finish)(void));
