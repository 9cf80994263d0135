/* What a SIGHUP means. Who sent it cannot tell, as a shell passes a terminal's on with kill(). So it is a
 * real hangup if the terminal goes at about the same time, and otherwise a request to reload. All [control].
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum hangup_verdict { HANGUP_NOTHING, HANGUP_RELOAD, HANGUP_STOP };

struct hangup {
	int terminal_fd; /* or -1 */
	bool is_under_nohup;
	int64_t signalled_ns, terminal_lost_ns; /* or 0 */
};

void hangup_open(struct hangup *hangup);
void hangup_close(struct hangup *hangup);

void hangup_note_signal(struct hangup *hangup, int64_t now_ns);

/* Call it several times a second. */
enum hangup_verdict hangup_judge(struct hangup *hangup, int64_t now_ns);
