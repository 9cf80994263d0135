/* Names and notes in CSV cells, so that neither a spreadsheet nor a terminal obeys them, and no byte is lost.
 */
#pragma once

#include "base/text.h"
#include "wire/batch.h"

/* Writes one cell of at most WIRE_TEXT_MAX bytes, in quotes if it needs them. */
void cell_write(struct text text, FILE *out);

/* Undoes that for a cell whose quotes are gone. The result may be in out, and is cut there. */
struct text cell_unescape(struct text cell, char out[WIRE_TEXT_MAX + 1]);
