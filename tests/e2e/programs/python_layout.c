/* Prints a row for probes/cpu/python/layout.c from the headers of one version of CPython:
 *     cc -I PREFIX/include/python3.N python_layout.c && ./a.out */
#if __has_include(<Python.h>)
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif
#endif
#include <stddef.h>
#include <stdio.h>

#define AT(name, type, member) printf("[" #name "] = %zu,\n", offsetof(type, member))
#define PUBLISHED(name, member) AT(name, _Py_DebugOffsets, member)

int main(void)
{
#if PY_MINOR_VERSION >= 13
	PUBLISHED(RUNTIME_INTERPRETERS, runtime_state.interpreters_head);
	PUBLISHED(INTERPRETER_NEXT, interpreter_state.next);
	PUBLISHED(INTERPRETER_THREADS, interpreter_state.threads_head);
	PUBLISHED(THREAD_NEXT, thread_state.next);
	PUBLISHED(THREAD_ID, thread_state.native_thread_id);
	PUBLISHED(THREAD_FRAME, thread_state.current_frame);
	PUBLISHED(FRAME_BACK, interpreter_frame.previous);
	PUBLISHED(FRAME_CODE, interpreter_frame.executable);
	PUBLISHED(FRAME_INSTRUCTION, interpreter_frame.instr_ptr);
	PUBLISHED(FRAME_ENTRY, interpreter_frame.owner);
	PUBLISHED(CODE_FILE, code_object.filename);
	PUBLISHED(CODE_NAME, code_object.qualname);
	PUBLISHED(CODE_LINES, code_object.linetable);
	PUBLISHED(CODE_FIRST_LINE, code_object.firstlineno);
	PUBLISHED(CODE_INSTRUCTIONS, code_object.co_code_adaptive);
	PUBLISHED(BYTES_SIZE, bytes_object.ob_size);
	PUBLISHED(BYTES_DATA, bytes_object.ob_sval);
	PUBLISHED(STRING_LENGTH, unicode_object.length);
	PUBLISHED(STRING_STATE, unicode_object.state);
	PUBLISHED(STRING_ASCII, unicode_object.asciiobject_size);
#elif defined(PY_MINOR_VERSION)
	AT(RUNTIME_INTERPRETERS, _PyRuntimeState, interpreters.head);
	AT(INTERPRETER_NEXT, PyInterpreterState, next);
	AT(THREAD_NEXT, PyThreadState, next);
#if PY_MINOR_VERSION >= 11
	AT(INTERPRETER_THREADS, PyInterpreterState, threads.head);
	AT(THREAD_ID, PyThreadState, native_thread_id);
	AT(THREAD_FRAME, PyThreadState, cframe);
	AT(CFRAME_FRAME, _PyCFrame, current_frame);
	AT(FRAME_BACK, _PyInterpreterFrame, previous);
	AT(FRAME_CODE, _PyInterpreterFrame, f_code);
	AT(FRAME_INSTRUCTION, _PyInterpreterFrame, prev_instr);
#if PY_MINOR_VERSION == 11
	AT(FRAME_ENTRY, _PyInterpreterFrame, is_entry);
#else
	AT(FRAME_ENTRY, _PyInterpreterFrame, owner);
#endif
	AT(CODE_NAME, PyCodeObject, co_qualname);
	AT(CODE_INSTRUCTIONS, PyCodeObject, co_code_adaptive);
#else
	AT(INTERPRETER_THREADS, PyInterpreterState, tstate_head);
	AT(THREAD_ID, PyThreadState, thread_id);
	AT(THREAD_FRAME, PyThreadState, frame);
	AT(FRAME_BACK, PyFrameObject, f_back);
	AT(FRAME_CODE, PyFrameObject, f_code);
	AT(FRAME_INSTRUCTION, PyFrameObject, f_lasti);
	AT(CODE_NAME, PyCodeObject, co_name);
#endif
#if PY_MINOR_VERSION >= 10
	AT(CODE_LINES, PyCodeObject, co_linetable);
#else
	AT(CODE_LINES, PyCodeObject, co_lnotab);
#endif
	AT(CODE_FILE, PyCodeObject, co_filename);
	AT(CODE_FIRST_LINE, PyCodeObject, co_firstlineno);
	AT(BYTES_SIZE, PyVarObject, ob_size);
	AT(BYTES_DATA, PyBytesObject, ob_sval);
	AT(STRING_LENGTH, PyASCIIObject, length);
	AT(STRING_STATE, PyASCIIObject, state);
	printf("[STRING_ASCII] = %zu,\n", sizeof(PyASCIIObject));
#endif
	return 0;
}
