/* The service's data: a table behind one lock, and a journal on disk. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { STORE_ROWS = 4096, STORE_QUERY_ROWS_MAX = 64 };

void store_open(void);
void store_close(void);

/* [any] Counts a visit to each row: a db.query. */
void store_query(uint32_t first_row, uint32_t n_rows);

/* [any] Writes the rows to the journal: an fs.write. Returns false if that fails. */
bool store_journal(uint32_t first_row, uint32_t n_rows);

/* [any] Writes the table to fd until all is written or that fails. It holds the lock throughout. */
void store_back_up(int fd);

/* [any] The journal goes to this file from now on. */
void store_move_journal(const char *path);
