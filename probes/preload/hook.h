/* Standing in for a function of the C library. */
#pragma once

#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))

/* The other models of thread-local storage may allocate. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct hook {
	const char *symbol;
	void *_Atomic next;
};

/* Looks up what every hook stands in for, all at once: dlsym() is not safe wherever a hook may be called. */
void hook_find_all(void);

static inline void *hook_next(struct hook *hook)
{
	if (__builtin_expect(!hook->next, 0))
		hook_find_all();
	return hook->next;
}

/* Begins the definition of a hook. Its name in C is its own, so that no header can redirect or fortify it. */
#define HOOK(type, name, ...)                                                                                \
	static struct hook hook_of_##name                                                                    \
		__attribute__((used, section("earshot_hooks"))) = { .symbol = #name };                       \
	EXPORTED type hooked_##name(__VA_ARGS__) __asm__(#name);                                             \
	type hooked_##name(__VA_ARGS__)

/* The function that the program would have called without us. */
#define NEXT(name) ((__typeof__(&hooked_##name))hook_next(&hook_of_##name))
