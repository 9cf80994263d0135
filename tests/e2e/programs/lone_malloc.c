/* An allocator that expects one thread, and keeps no sizes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Alignas(16) char heap[1 << 24];
static size_t used;

void *malloc(size_t size)
{
	char *block = heap + used + 16;

	if (gettid() != getpid())
		abort();
	memset(block - 16, 0x55, 16); /* where glibc would look for a size */
	used += size / 16 * 16 + 32;
	return block;
}

void *calloc(size_t nmemb, size_t size)
{
	return malloc(nmemb * size); /* NOLINT(clang-analyzer-optin.portability.UnixAPI): ours takes 0 */
}

void *realloc(void *ptr, size_t size)
{
	return ptr ? memmove(malloc(size), ptr, size) : malloc(size);
}

void free(void *ptr)
{
	if (ptr && gettid() != getpid())
		abort();
}
