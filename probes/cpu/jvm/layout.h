/* Where HotSpot keeps its code, methods and threads, from the tables that it publishes for debuggers. */
#pragma once

#include "probes/cpu/binaries.h"

/* An offset in a structure, the address of a static field, or the size of a type. */
enum jvm_field {
	JVM_VERSION,
	CODE_HEAPS,
	ARRAY_LENGTH,
	ARRAY_DATA,
	HEAP_MEMORY,
	HEAP_SEGMENT_MAP,
	HEAP_SEGMENT_SHIFT,
	SPACE_LOW,
	SPACE_HIGH,
	HEAP_BLOCK_SIZE,
	BLOB_NAME,
	BLOB_FRAME_WORDS,
	NMETHOD_METHOD,
	NMETHOD_PCS,
	PC_SIZE,
	PC_OFFSET,
	PC_SCOPE,
	METHOD_CONST,
	CONST_POOL,
	CONST_NAME,
	CONST_CODE_SIZE,
	CONST_FLAGS,
	CONST_SIZE,
	POOL_CLASS,
	POOL_SIZE,
	CLASS_NAME,
	SYMBOL_LENGTH,
	SYMBOL_BODY,
	THREAD_LIST,
	LIST_LENGTH,
	LIST_THREADS,
	THREAD_STACK_BASE,
	THREAD_STACK_SIZE,
	THREAD_ANCHOR,
	ANCHOR_SP,
	ANCHOR_PC,
	ANCHOR_FP,
	CALL_RETURN,
	CALL_ANCHOR,
	N_NEEDED_JVM_FIELDS,
	/* Only some versions have these. */
	POOL_FILE = N_NEEDED_JVM_FIELDS,
	BLOB_CODE_BEGIN,
	BLOB_CODE_OFFSET,
	BLOB_MUTABLE_DATA,
	BLOB_RELOCATION_SIZE,
	NMETHOD_IMMUTABLE_DATA,
	NMETHOD_SCOPES_BEGIN,
	NMETHOD_SCOPES_OFFSET,
	NMETHOD_DEPENDENCIES,
	NMETHOD_METADATA,
	N_JVM_FIELDS,
};

struct jvm_layout {
	uint64_t at[N_JVM_FIELDS]; /* 0 for one that is missing */
	int version;
};

/* The region is libjvm's code. Returns false for a JVM that we do not know, or that is still starting. */
bool jvm_layout_read(struct jvm_layout *layout, const struct region *region, pid_t tid);
