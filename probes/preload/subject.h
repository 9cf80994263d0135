/* What a call was about, for the note. These are describers for event_buffer_put_call(), and
 * async-signal-safe. */
#pragma once

#include "probes/preload/event_buffer.h"

/* what is a string. A long one loses its start, since a path ends with its name. */
event_buffer_describer subject_of_path;

/* what points to an int. Only after a slow call is the file's name worth asking for. */
event_buffer_describer subject_of_descriptor;

/* what is a struct sockaddr_storage, filled up with zeros. */
event_buffer_describer subject_of_peer;

/* what is the lock. */
event_buffer_describer subject_of_lock;
