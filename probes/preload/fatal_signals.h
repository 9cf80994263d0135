/* The signals that end a program in the ordinary course of things: Ctrl-C, a closed pipe or terminal, and a
 * request to stop. Where one would kill, a handler says goodbye first. The program still sees SIG_DFL. */
#pragma once

/* Once. */
void fatal_signals_catch(void);
