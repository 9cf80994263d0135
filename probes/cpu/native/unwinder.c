#include "probes/cpu/native/unwinder.h"

#include "base/macros.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

enum { WORD = 8, PAGE = 4096, FRAME_SIZE_MAX = 1 << 20 };
enum { SCANS_MAX = 4, SCAN_SIZE = 8192, CHAIN_LINKS_MIN = 3, CHAIN_LINKS_MAX = 256 };

/* Above these bits, ARM signs a return address. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

void unwinder_start(struct unwinder *unwinder, const struct snapshot *snapshot, const struct space *space)
{
	unwinder->snapshot = snapshot;
	unwinder->space = space;
	unwinder->pc = snapshot->pc;
	unwinder->sp = snapshot->sp;
	unwinder->fp = snapshot->fp;
	unwinder->lr = snapshot->lr;
	unwinder->has_called = unwinder->is_denied = false;
	unwinder->scans_left = SCANS_MAX;
	unwinder->window_start = unwinder->window_size = 0;
}

static bool copy_word(const unsigned char *bytes, size_t size, uint64_t at, uint64_t *word)
{
	if (size < WORD || at > size - WORD)
		return false;
	memcpy(word, bytes + at, WORD);
	return true;
}

/* A page at a time, so that the read stops short at the stack's end instead of failing. */
static void move_window(struct unwinder *unwinder, uint64_t address)
{
	const struct iovec local = { unwinder->window, sizeof(unwinder->window) };
	struct iovec pages[UNWINDER_WINDOW_SIZE / PAGE];

	unwinder->window_start = address - address % PAGE;
	for (size_t i = 0; i < COUNT_OF(pages); i++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		pages[i] = (struct iovec){ (void *)(uintptr_t)(unwinder->window_start + i * PAGE), PAGE };

	const ssize_t size = process_vm_readv(unwinder->snapshot->tid, &local, 1, pages, COUNT_OF(pages), 0);

	unwinder->is_denied = size < 0 && errno == EPERM;
	unwinder->window_size = (size_t)MAX(size, 0);
}

/* A running thread has moved on since its sample, so only the copy will do. */
static bool read_word(struct unwinder *unwinder, uint64_t address, uint64_t *word)
{
	const struct snapshot *snapshot = unwinder->snapshot;

	if (snapshot->is_sample)
		return copy_word(snapshot->stack, snapshot->stack_size, address - snapshot->sp, word);
	if (address - unwinder->window_start >= unwinder->window_size)
		move_window(unwinder, address);
	return copy_word(unwinder->window, unwinder->window_size, address - unwinder->window_start, word);
}

static bool is_just_above(uint64_t address, uint64_t floor)
{
	return address % WORD == 0 && address - floor < FRAME_SIZE_MAX;
}

/* Whether pairs of a frame pointer and a return address lead up the stack from here, into a file's code. */
static bool starts_chain(struct unwinder *unwinder, uint64_t fp)
{
	bool has_met_file = false;

	for (int n_links = 1; n_links < CHAIN_LINKS_MAX; n_links++) {
		uint64_t next, pc;

		if (!read_word(unwinder, fp, &next) || !read_word(unwinder, fp + WORD, &pc))
			return false;
		pc &= ADDRESS_MASK;
		if (!space_has_code(unwinder->space, pc))
			return false;
		has_met_file = has_met_file || space_find(unwinder->space, pc);
		if (has_met_file && n_links >= CHAIN_LINKS_MIN)
			return true;
		if (!is_just_above(next, fp + WORD))
			return false;
		fp = next;
	}
	return true;
}

/* The kernel does not tell a blocked thread's frame pointer, and some code uses the register otherwise. */
static uint64_t scan_for_fp(struct unwinder *unwinder)
{
	uint64_t word;

	if (unwinder->scans_left-- <= 0)
		return 0;
	for (uint64_t at = unwinder->sp; at - unwinder->sp < SCAN_SIZE && read_word(unwinder, at, &word);
	     at += WORD)
		if (starts_chain(unwinder, at))
			return at;
	return 0;
}

/* Gives 0 if it is not known. */
static uint64_t evaluate(struct unwinder *unwinder, struct unwind_value value, uint64_t cfa)
{
	const uint64_t bases[] = {
		[BASE_SP] = unwinder->sp, [BASE_FP] = unwinder->fp, [BASE_LR] = unwinder->lr, [BASE_CFA] = cfa
	};
	uint64_t result = bases[value.base] + (uint64_t)(int64_t)value.offset;

	/* In an epilogue, the table still points to where a register was before it was popped. */
	if (value.is_in_memory && value.base == BASE_CFA && result < unwinder->sp)
		return unwinder->fp;
	return bases[value.base] && (!value.is_in_memory || read_word(unwinder, result, &result)) ? result
	                                                                                          : 0;
}

bool unwinder_step(struct unwinder *unwinder, const struct unwind_rule *rule)
{
	static const struct unwind_rule by_frame_pointer = { .cfa = { BASE_FP, 2 * WORD, false },
		                                             .return_address = { BASE_FP, WORD, true },
		                                             .fp = { BASE_FP, 0, true } };

	if (rule->is_outermost)
		return false;
	if (!rule->cfa.base)
		rule = &by_frame_pointer;
	if (rule->cfa.base == BASE_FP && !is_just_above(unwinder->fp, unwinder->sp))
		unwinder->fp = scan_for_fp(unwinder);

	const uint64_t cfa = evaluate(unwinder, rule->cfa, 0);
	const uint64_t pc = evaluate(unwinder, rule->return_address, cfa) & ADDRESS_MASK;

	if (!cfa || (cfa < unwinder->sp && !rule->is_signal) || !space_has_code(unwinder->space, pc))
		return false;
	unwinder->fp = evaluate(unwinder, rule->fp, cfa);
	unwinder->pc = pc;
	unwinder->sp = cfa;
	unwinder->lr = 0;
	unwinder->has_called = !rule->is_signal;
	return true;
}
