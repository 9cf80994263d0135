/* Writing a file so that a crash or a full disk leaves the old one. */
#pragma once

#include "base/text.h"

/* Those above the path's last part. A failure shows when the path is used. Leaves path as it was. */
void file_make_directories(char *path);

/* Makes the directories too. A symbolic link at that path is replaced, never followed. Returns 0 or -errno.
 */
int file_replace(const char *path, struct text text);
