/* How far a long job has got, on standard error if that is a terminal. One job at a time. */
#pragma once

/* Cheap enough for every block of audio. Nothing shows in a job's first half second. */
void progress_show(const char *stage, double share);

/* Takes the line away. report() does too. */
void progress_clear(void);
