/* Tells a program's own code from that of the system, a runtime or a dependency, by names alone. No I/O. */
#pragma once

#include "base/text.h"

enum { CRATES_SIZE = 8192 };

/* The crates that a Rust program took from a registry, each followed by a space. Starts zeroed. */
struct crates {
	char names[CRATES_SIZE];
};

/* Finds them in the paths that the program keeps for its panic messages. */
void ownership_find_crates(struct crates *crates, struct text constants);

/* Code is the program's own if its binary is, and its function, and its source file where that is known. */
bool ownership_of_binary(const char *path);
bool ownership_of_source(const char *path);

/* The name is name_of_symbol()'s. crates is NULL unless the binary is written in Rust. */
bool ownership_of_function(const char *name, const struct crates *crates);

/* The symbol is as Go gives it. */
bool ownership_of_go_function(const char *symbol, const char *source);
