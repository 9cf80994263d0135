/* Turns what compilers call a function into a short name that a person can read, and type in a rule: valid
 * UTF-8 without arguments, spaces, control characters or anything that a pattern treats specially. */
#pragma once

enum { NAME_SIZE = 96 };

/* Each fills name, cutting what does not fit, and leaves it empty if nothing is left. */
void name_of_symbol(const char *symbol, char name[NAME_SIZE]);
void name_of_jit_code(const char *label, char name[NAME_SIZE]);
void name_of_file(const char *path, char name[NAME_SIZE]);
