/* The server's incidents, found and written as "earshot what --json" does. */
#pragma once

#include "server/web_service/web_job.h"

/* [job] Sets the job's JSON. What a recent incident names gets a lane. Returns 0 or -ENOMEM. */
int web_incidents_answer(struct web_job *job);
