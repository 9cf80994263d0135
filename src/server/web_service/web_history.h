/* A stretch of the server's memory, as a recording, a report or sound. The last two are made by "earshot
 * report" and "earshot render", in a process of their own. */
#pragma once

#include "server/control/control_state.h"
#include "server/web_service/web_job.h"

/* [control] Gives the job what it needs of the memory and the mix. Returns 0 or -errno. */
int web_history_prepare(struct web_job *job, struct control_state *controls);

/* [job] Sets the job's descriptor. Returns 0 or -errno. */
int web_history_answer(struct web_job *job);
