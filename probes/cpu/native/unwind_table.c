#include "probes/cpu/native/unwind_table.h"

#include <dwarf.h>
#include <stdlib.h>

/* DWARF's numbers for the registers. */
#ifdef __aarch64__
enum { REGISTER_FP = 29, REGISTER_SP = 31, HAS_LINK_REGISTER = 1 };
#else
enum { REGISTER_FP = 6, REGISTER_SP = 7, HAS_LINK_REGISTER = 0 };
#endif

static struct unwind_value register_plus(Dwarf_Word number, Dwarf_Word offset)
{
	return (struct unwind_value){ number == REGISTER_SP   ? BASE_SP
		                      : number == REGISTER_FP ? BASE_FP
		                                              : BASE_UNKNOWN,
		                      (int32_t)offset, false };
}

/* Knows the expressions of ordinary frames, realigned ones and signal handlers'. */
static struct unwind_value value_of(const Dwarf_Op *ops, size_t n_ops, bool is_location)
{
	struct unwind_value value = { 0 };

	for (const Dwarf_Op *op = ops; op < ops + n_ops; op++) {
		if (value.is_in_memory)
			return (struct unwind_value){ 0 };
		if (op->atom == DW_OP_call_frame_cfa)
			value.base = BASE_CFA;
		else if (op->atom == DW_OP_bregx)
			value = register_plus(op->number, op->number2);
		else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
			value = register_plus((Dwarf_Word)(op->atom - DW_OP_breg0), op->number);
		else if (op->atom == DW_OP_plus_uconst)
			value.offset = (int32_t)((Dwarf_Word)value.offset + op->number);
		else if (op->atom == DW_OP_deref && !is_location)
			value.is_in_memory = true;
		else if (op->atom == DW_OP_stack_value)
			is_location = false;
		else
			return (struct unwind_value){ 0 };
	}
	value.is_in_memory |= is_location;
	return value;
}

static struct unwind_rule rule_of(Dwarf_Frame *frame)
{
	struct unwind_rule rule = { .fp.base = BASE_FP };
	const int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
	Dwarf_Op room[3], *ops;
	size_t n_ops;

	if (dwarf_frame_cfa(frame, &ops, &n_ops))
		return (struct unwind_rule){ 0 };
	rule.cfa = value_of(ops, n_ops, false);
	/* The long expression of a PLT stub, which has pushed nothing once its symbol is bound. */
	if (!rule.cfa.base && n_ops > 2 && ops->atom == DW_OP_breg0 + REGISTER_SP)
		rule.cfa = value_of(ops, 1, false);
	if (!dwarf_frame_register(frame, REGISTER_FP, room, &ops, &n_ops) && n_ops)
		rule.fp = value_of(ops, n_ops, true);
	if (dwarf_frame_register(frame, return_register, room, &ops, &n_ops))
		return (struct unwind_rule){ 0 };
	/* With no operations, a null list means "unchanged" and any other "undefined". */
	rule.return_address = n_ops ? value_of(ops, n_ops, true) : (struct unwind_value){ .base = BASE_LR };
	rule.is_outermost = !n_ops && ops;
	return rule;
}

struct unwind_rule unwind_table_find(Dwarf_CFI *table, uint64_t address)
{
	struct unwind_rule rule = { 0 };
	Dwarf_Frame *frame;

	if (table && !dwarf_cfi_addrframe(table, address, &frame)) {
		rule = rule_of(frame);
		free(frame);
	}
	return rule;
}

/* Unlike the frame pointer, the size also serves in assembly, in a prologue, and for a blocked thread. */
struct unwind_rule unwind_table_rule_of_go(const struct go_function *function)
{
	const int32_t size = function->frame_size;
	struct unwind_rule rule = { .fp.base = BASE_FP, .is_outermost = function->is_outermost };

	if (size < 0 || size > INT32_MAX - 8 || function->switches_stacks)
		return rule;
	rule.cfa = (struct unwind_value){ BASE_SP, HAS_LINK_REGISTER ? size : size + 8, false };
	if (HAS_LINK_REGISTER) {
		rule.return_address = (struct unwind_value){ size ? BASE_SP : BASE_LR, 0, size };
	} else {
		rule.return_address = (struct unwind_value){ BASE_CFA, -8, true };
		if (size)
			rule.fp = (struct unwind_value){ BASE_CFA, -16, true };
	}
	return rule;
}
