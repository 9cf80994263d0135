/* libearshot: let a program be heard. See earshot(3).
 *
 *	earshot_open(NULL, NULL);
 *	earshot_cog query = earshot_register("db.query");
 *	earshot_emit(query, 0.5f);
 *
 * Any thread may call any of these, in any order. None prints, exits or waits for the server. */
#ifndef EARSHOT_H
#define EARSHOT_H

#include <stddef.h> /* NULL, for earshot_open() */
#include <stdint.h>

#ifdef __GNUC__
#define EARSHOT_API __attribute__((visibility("default")))
#else
#define EARSHOT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A type of event. Good for the life of the process and its forks. 0 is no cog, and is safe to emit. */
typedef uint32_t earshot_cog;

/* Starts sending. server is [HOST:]PORT or HOST; NULL means $EARSHOT_SERVER, then localhost. source says who
 * is sending; NULL means host/program. Returns 0 or -errno. The server need not be running. */
EARSHOT_API int earshot_open(const char *server, const char *source);

/* The cog for a dotted name such as "fs.write"; the same name always gives the same cog. 0 on failure. */
EARSHOT_API earshot_cog earshot_register(const char *type);

/* The cog for those of a cog's events that are about one thing, such as a route. Ids in the detail are
 * folded. Returns the type's own cog for a detail that is NULL or empty. */
EARSHOT_API earshot_cog earshot_register_detail(earshot_cog cog, const char *detail);

/* One event, now, with a quality from 0 to 1. Does nothing unless the library is open. */
EARSHOT_API void earshot_emit(earshot_cog cog, float quality);

/* The same for an event that took so long, was so large, or is a share from 0 to 1. These give its type a
 * unit. */
EARSHOT_API void earshot_emit_duration(earshot_cog cog, uint64_t nanoseconds);
EARSHOT_API void earshot_emit_size(earshot_cog cog, uint64_t bytes);
EARSHOT_API void earshot_emit_share(earshot_cog cog, float share);

/* Sends what is left, and stops. exit() does the same. */
EARSHOT_API void earshot_close(void);

/* The rest is not for direct use. It counts a busy cog's events without a call, and so is part of the binary
 * interface: these layouts never change. Define EARSHOT_NO_INLINE to leave it out. */
#if defined(__GNUC__) && defined(__LP64__) && !defined(EARSHOT_NO_INLINE) || defined(EARSHOT_BUILDING)

#define EARSHOT_SUM_UNIT 16777216

struct earshot_tally {
	uint64_t count, sum; /* only ever grow */
	uint32_t gate;       /* a quality whose bits are below this needs nothing but counting */
	uint32_t units_gate; /* the same, for a quality in the sum's units; an older library leaves it 0 */
	uint32_t reserved[2];
};

struct earshot_tallies {
	struct earshot_tally *of_cog;
	uint32_t length;
};

extern EARSHOT_API __thread struct earshot_tallies earshot_tallies __attribute__((tls_model("initial-exec")));

extern EARSHOT_API const uint32_t earshot_log2_corrections[256];

#ifdef __cplusplus
#define EARSHOT_CAST(type, value) static_cast<type>(value)
#else
#define EARSHOT_CAST(type, value) ((type)(value))
#endif

/* Only this thread writes these, so they need no locked instruction. The loads are atomic only to keep them
 * out of the additions, where a processor may take twice as long to forward the last store. */
static __inline__ void earshot_tally_add(struct earshot_tally *tally, uint64_t units)
{
	__atomic_store_n(&tally->sum, __atomic_load_n(&tally->sum, __ATOMIC_RELAXED) + units,
	                 __ATOMIC_RELAXED);
	__atomic_store_n(&tally->count, __atomic_load_n(&tally->count, __ATOMIC_RELAXED) + 1,
	                 __ATOMIC_RELEASE);
}

static __inline__ uint64_t earshot_units(float quality)
{
	return EARSHOT_CAST(uint64_t, EARSHOT_CAST(int64_t, quality * EARSHOT_SUM_UNIT));
}

/* The bits of NaN, and of anything negative or above 1, are above every gate. */
static __inline__ int earshot_try_count(earshot_cog cog, float quality)
{
	struct earshot_tally *tally;
	uint32_t bits;

	if (__builtin_expect(cog >= earshot_tallies.length, 0))
		return 0;
	tally = &earshot_tallies.of_cog[cog];
	__builtin_memcpy(&bits, &quality, sizeof(bits));
	if (__builtin_expect(bits >= __atomic_load_n(&tally->gate, __ATOMIC_RELAXED), 0))
		return 0;
	earshot_tally_add(tally, earshot_units(quality));
	return 1;
}

static __inline__ void earshot_emit_inline(earshot_cog cog, float quality)
{
	if (!earshot_try_count(cog, quality))
		earshot_emit(cog, quality);
}

static __inline__ int earshot_try_count_units(earshot_cog cog, uint64_t units)
{
	struct earshot_tally *tally;

	if (__builtin_expect(cog >= earshot_tallies.length, 0))
		return 0;
	tally = &earshot_tallies.of_cog[cog];
	if (__builtin_expect(units >= __atomic_load_n(&tally->units_gate, __ATOMIC_RELAXED), 0))
		return 0;
	earshot_tally_add(tally, units);
	return 1;
}

/* A quality, in the sum's units, that rises with log2(number). A float's bits are nearly (127 + log2) * 2^23,
 * and the table has the difference. zero is those bits at quality 0, and scale is 2^33 over the doublings up
 * to quality 1. A number from 2^63 on is a negative one, and is above every gate. */
static __inline__ uint64_t earshot_log_units(uint64_t number, uint32_t zero, uint64_t scale)
{
	const float real = EARSHOT_CAST(float, EARSHOT_CAST(int64_t, number));
	uint32_t bits;

	__builtin_memcpy(&bits, &real, sizeof(bits));
	bits += earshot_log2_corrections[bits >> 15 & 255];
	return (bits > zero ? bits - zero : 0) * scale >> 32;
}

/* From 10^3 to 10^10. */
static __inline__ uint64_t earshot_duration_units(uint64_t nanoseconds)
{
	return earshot_log_units(nanoseconds, 1148952274, 369403997);
}

/* From 1 to 2^24. */
static __inline__ uint64_t earshot_size_units(uint64_t bytes)
{
	return earshot_log_units(bytes, 127 << 23, 357913942);
}

/* The first event of each span is a call, and that tells the unit. */
static __inline__ void earshot_emit_duration_inline(earshot_cog cog, uint64_t nanoseconds)
{
	if (!earshot_try_count_units(cog, earshot_duration_units(nanoseconds)))
		earshot_emit_duration(cog, nanoseconds);
}

static __inline__ void earshot_emit_size_inline(earshot_cog cog, uint64_t bytes)
{
	if (!earshot_try_count_units(cog, earshot_size_units(bytes)))
		earshot_emit_size(cog, bytes);
}

static __inline__ void earshot_emit_share_inline(earshot_cog cog, float share)
{
	if (!earshot_try_count(cog, share))
		earshot_emit_share(cog, share);
}

#define earshot_emit(...) earshot_emit_inline(__VA_ARGS__)
#define earshot_emit_duration(...) earshot_emit_duration_inline(__VA_ARGS__)
#define earshot_emit_size(...) earshot_emit_size_inline(__VA_ARGS__)
#define earshot_emit_share(...) earshot_emit_share_inline(__VA_ARGS__)

#endif

#ifdef __cplusplus
}
#endif

#endif
