/* mem.alloc and mem.free. The memory is that of whichever allocator comes next. */
#include "probes/preload/event_buffer.h"

#include <dlfcn.h>

static void *allocated(void *block, size_t size)
{
	if (block && event_buffer_wants(MEM_ALLOC))
		event_buffer_put_size(MEM_ALLOC, size);
	return block;
}

/* NULL for an allocator that has no malloc_usable_size(): glibc's would misread its blocks. */
static size_t (*_Atomic measure)(void *block);

static size_t size_of(void *block)
{
	return measure ? measure(block) : 0;
}

HOOK(void, free, void *block)
{
	if (block && event_buffer_wants(MEM_FREE))
		event_buffer_put_size(MEM_FREE, size_of(block));
	NEXT(free)(block);
}

static const void *library_of(void *function)
{
	struct dl_find_object library;

	return _dl_find_object(function, &library) ? NULL : library.dlfo_link_map;
}

__attribute__((constructor)) static void find_measure(void)
{
	void *found = dlsym(RTLD_NEXT, "malloc_usable_size");

	if (library_of(found) == library_of(hook_next(&hook_of_free)))
		measure = (size_t(*)(void *))found;
}

HOOK(void *, malloc, size_t size)
{
	return allocated(NEXT(malloc)(size), size);
}

HOOK(void *, calloc, size_t count, size_t size)
{
	return allocated(NEXT(calloc)(count, size), count * size);
}

/* It counts as freeing the old block and allocating the new, so that the two types balance unless there is a
 * leak. glibc's reallocarray() comes here too. */
HOOK(void *, realloc, void *old, size_t size)
{
	const bool is_freeing = old && event_buffer_wants(MEM_FREE);
	const size_t old_size = is_freeing ? size_of(old) : 0;
	void *block = NEXT(realloc)(old, size);

	if (is_freeing && (block || !size))
		event_buffer_put_size(MEM_FREE, old_size);
	return allocated(block, size);
}

HOOK(int, posix_memalign, void **block, size_t alignment, size_t size)
{
	const int error = NEXT(posix_memalign)(block, alignment, size);

	if (!error)
		allocated(*block, size);
	return error;
}

HOOK(void *, aligned_alloc, size_t alignment, size_t size)
{
	return allocated(NEXT(aligned_alloc)(alignment, size), size);
}

HOOK(void *, memalign, size_t alignment, size_t size)
{
	return allocated(NEXT(memalign)(alignment, size), size);
}

HOOK(void *, valloc, size_t size)
{
	return allocated(NEXT(valloc)(size), size);
}

HOOK(void *, pvalloc, size_t size)
{
	return allocated(NEXT(pvalloc)(size), size);
}

/* AddressSanitizer ends a program in which it is not the first library, for fear of missing calls. It misses
 * none, since each is passed on. */
EXPORTED const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void)
{
	return "verify_asan_link_order=0";
}
