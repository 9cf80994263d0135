/* A client of a session manager, by the NSM API 1.1. All [control]. */
#pragma once

#include "osc/peer.h"
#include "patch/preset/preset.h"

#include <limits.h>

enum nsm_error { NSM_GENERAL = -1, NSM_BAD_PROJECT = -9, NSM_CREATE_FAILED = -10 };

struct nsm {
	struct osc_peer manager;
	bool is_welcome;
	char folder[PATH_MAX - 32]; /* ours within the session; it may not exist yet */
	char preset_path[PATH_MAX];
	char client_id[256];
};

/* Announces this process, and waits to be told what to open. Returns 0, after which nsm_answer_open() is due,
 * or -errno if no manager at that URL wants us. */
int nsm_join(struct nsm *nsm, const char *url, struct problem *problem);

/* The code is 0 or an nsm_error. The text is for the user. */
void nsm_answer_open(const struct nsm *nsm, int code, const char *text);

/* Returns 0 or -errno. */
int nsm_save(const struct nsm *nsm, const struct preset *preset, struct problem *problem);

/* Obeys what the manager has sent since. Never waits for it. */
void nsm_attend(const struct nsm *nsm, const struct preset *preset);
