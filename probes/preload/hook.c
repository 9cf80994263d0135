#include "probes/preload/hook.h"

#include <dlfcn.h>
#include <errno.h>

/* The linker marks the ends of the section. */
extern struct hook first_hook[] __asm__("__start_earshot_hooks") __attribute__((visibility("hidden")));
extern struct hook end_of_hooks[] __asm__("__stop_earshot_hooks") __attribute__((visibility("hidden")));

void hook_find_all(void)
{
	const int saved_errno = errno;

	for (struct hook *hook = first_hook; hook != end_of_hooks; hook++)
		if (!hook->next)
			hook->next = dlsym(RTLD_NEXT, hook->symbol);
	errno = saved_errno;
}
