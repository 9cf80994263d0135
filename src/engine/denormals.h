/* Every decaying filter ends in denormal numbers, which cost some processors a hundred times as much. */
#pragma once

#if defined(__SSE2__)
#include <xmmintrin.h>

enum { DENORMALS_FLUSH = 0x8040 };
#define denormals_mode() _mm_getcsr()
#define denormals_set_mode(mode) _mm_setcsr(mode)

#elif defined(__aarch64__)
enum { DENORMALS_FLUSH = 1 << 24 };

static inline unsigned denormals_mode(void)
{
	unsigned long mode;

	__asm__ volatile("mrs %0, fpcr" : "=r"(mode));
	return (unsigned)mode;
}

static inline void denormals_set_mode(unsigned long mode)
{
	__asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else
enum { DENORMALS_FLUSH = 0 };
#define denormals_mode() 0U
#define denormals_set_mode(mode) (void)(mode)
#endif
