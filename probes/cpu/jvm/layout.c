#include "probes/cpu/jvm/layout.h"

#include "base/macros.h"
#include "probes/cpu/runtime/exports.h"
#include "probes/cpu/runtime/memory.h"

#include <stdio.h>
#include <string.h>

enum { ENTRIES_MAX = 4096, WORD_SIZE = 64 };

static const struct {
	enum jvm_field field;
	const char *name;
} names[] = {
	{ JVM_VERSION, "Abstract_VM_Version._vm_major_version" },
	{ CODE_HEAPS, "CodeCache._heaps" },
	{ ARRAY_LENGTH, "GrowableArrayBase._len" },
	{ ARRAY_LENGTH, "GenericGrowableArray._len" },
	{ ARRAY_DATA, "GrowableArray<int>._data" },
	{ HEAP_MEMORY, "CodeHeap._memory" },
	{ HEAP_SEGMENT_MAP, "CodeHeap._segmap" },
	{ HEAP_SEGMENT_SHIFT, "CodeHeap._log2_segment_size" },
	{ SPACE_LOW, "VirtualSpace._low" },
	{ SPACE_HIGH, "VirtualSpace._high" },
	{ HEAP_BLOCK_SIZE, "HeapBlock" },
	{ BLOB_NAME, "CodeBlob._name" },
	{ BLOB_FRAME_WORDS, "CodeBlob._frame_size" },
	{ NMETHOD_METHOD, "nmethod._method" },
	{ NMETHOD_METHOD, "CompiledMethod._method" },
	{ NMETHOD_PCS, "nmethod._scopes_pcs_offset" },
	{ PC_SIZE, "PcDesc" },
	{ PC_OFFSET, "PcDesc._pc_offset" },
	{ PC_SCOPE, "PcDesc._scope_decode_offset" },
	{ METHOD_CONST, "Method._constMethod" },
	{ CONST_POOL, "ConstMethod._constants" },
	{ CONST_NAME, "ConstMethod._name_index" },
	{ CONST_CODE_SIZE, "ConstMethod._code_size" },
	{ CONST_FLAGS, "ConstMethod._flags" },
	{ CONST_FLAGS, "ConstMethod._flags._flags" },
	{ CONST_SIZE, "ConstMethod" },
	{ POOL_CLASS, "ConstantPool._pool_holder" },
	{ POOL_SIZE, "ConstantPool" },
	{ CLASS_NAME, "Klass._name" },
	{ SYMBOL_LENGTH, "Symbol._length" },
	{ SYMBOL_BODY, "Symbol._body" },
	{ THREAD_LIST, "ThreadsSMRSupport._java_thread_list" },
	{ LIST_LENGTH, "ThreadsList._length" },
	{ LIST_THREADS, "ThreadsList._threads" },
	{ THREAD_STACK_BASE, "JavaThread._stack_base" },
	{ THREAD_STACK_SIZE, "JavaThread._stack_size" },
	{ THREAD_ANCHOR, "JavaThread._anchor" },
	{ ANCHOR_SP, "JavaFrameAnchor._last_Java_sp" },
	{ ANCHOR_PC, "JavaFrameAnchor._last_Java_pc" },
	{ ANCHOR_FP, "JavaFrameAnchor._last_Java_fp" },
	{ CALL_RETURN, "StubRoutines._call_stub_return_address" },
	{ CALL_ANCHOR, "JavaCallWrapper._anchor" },
	{ POOL_FILE, "ConstantPool._source_file_name_index" },
	{ BLOB_CODE_BEGIN, "CodeBlob._code_begin" },
	{ BLOB_CODE_OFFSET, "CodeBlob._code_offset" },
	{ BLOB_MUTABLE_DATA, "CodeBlob._mutable_data" },
	{ BLOB_RELOCATION_SIZE, "CodeBlob._relocation_size" },
	{ NMETHOD_IMMUTABLE_DATA, "nmethod._immutable_data" },
	{ NMETHOD_SCOPES_BEGIN, "CompiledMethod._scopes_data_begin" },
	{ NMETHOD_SCOPES_OFFSET, "nmethod._scopes_data_offset" },
	{ NMETHOD_DEPENDENCIES, "nmethod._dependencies_offset" },
	{ NMETHOD_METADATA, "nmethod._metadata_offset" },
};

/* The two tables, and where the parts of their entries are. */
enum {
	FIELDS,
	FIELD_STRIDE,
	FIELD_TYPE,
	FIELD_NAME,
	FIELD_OFFSET,
	FIELD_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
	N_EXPORTS
};

static const char *const exported[N_EXPORTS] = {
	"gHotSpotVMStructs",
	"gHotSpotVMStructEntryArrayStride",
	"gHotSpotVMStructEntryTypeNameOffset",
	"gHotSpotVMStructEntryFieldNameOffset",
	"gHotSpotVMStructEntryOffsetOffset",
	"gHotSpotVMStructEntryAddressOffset",
	"gHotSpotVMTypes",
	"gHotSpotVMTypeEntryArrayStride",
	"gHotSpotVMTypeEntryTypeNameOffset",
	"gHotSpotVMTypeEntrySizeOffset",
};

static bool read_name(pid_t tid, uint64_t pointer, char out[WORD_SIZE])
{
	memory_read_string(tid, memory_word(tid, pointer), out, WORD_SIZE);
	return *out;
}

static enum jvm_field field_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(name, names[i].name))
			return names[i].field;
	return N_JVM_FIELDS;
}

bool jvm_layout_read(struct jvm_layout *layout, const struct region *region, pid_t tid)
{
	uint64_t table[N_EXPORTS];
	bool is_found[N_JVM_FIELDS] = { false };
	char type[WORD_SIZE], member[WORD_SIZE], name[2 * WORD_SIZE];
	enum jvm_field field;

	exports_find(region, tid, exported, table, N_EXPORTS);
	for (size_t i = 0; i < N_EXPORTS; i++)
		table[i] = memory_word(tid, table[i]);
	for (uint64_t i = 0, at = table[FIELDS];
	     i < ENTRIES_MAX && read_name(tid, at + table[FIELD_TYPE], type);
	     i++, at += table[FIELD_STRIDE]) {
		read_name(tid, at + table[FIELD_NAME], member);
		/* The stack's bounds have moved between a class and its base. */
		snprintf(name, sizeof(name), "%s.%s", strcmp(type, "Thread") != 0 ? type : "JavaThread",
		         member);
		if ((field = field_named(name)) == N_JVM_FIELDS)
			continue;

		const uint64_t address = memory_word(tid, at + table[FIELD_ADDRESS]);

		layout->at[field] = address ? address : memory_word(tid, at + table[FIELD_OFFSET]);
		is_found[field] = true;
	}
	for (uint64_t i = 0, at = table[TYPES];
	     i < ENTRIES_MAX && read_name(tid, at + table[TYPE_NAME], type); i++, at += table[TYPE_STRIDE]) {
		if ((field = field_named(type)) != N_JVM_FIELDS) {
			layout->at[field] = memory_word(tid, at + table[TYPE_SIZE]);
			is_found[field] = true;
		}
	}
	layout->version = (int)memory_number(tid, layout->at[JVM_VERSION], 1);
	for (size_t i = 0; i < N_NEEDED_JVM_FIELDS; i++)
		if (!is_found[i])
			return false;
	return layout->version;
}
