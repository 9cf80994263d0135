/* What a thread waits for when it is blocked on descriptors. Each call fills in a cause that starts as idle.
 */
#pragma once

#include "probes/cpu/wait/sockets.h"

void descriptor_judge(struct sockets *sockets, const struct call *call, int fd, bool is_output,
                      struct cause *cause);

/* These take the descriptors from the call's arguments. */
void descriptors_judge_poll(struct sockets *sockets, const struct call *call, struct cause *cause);
void descriptors_judge_select(struct sockets *sockets, const struct call *call, struct cause *cause);
void descriptors_judge_epoll(struct sockets *sockets, const struct call *call, struct cause *cause);

/* Its path, or what the kernel calls it, or nothing. */
void descriptor_name(const struct call *call, int fd, char name[PEER_SIZE]);
