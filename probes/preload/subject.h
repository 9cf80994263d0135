/* What a call was about, for the note. These are describers for tray_put_call(), and async-signal-safe. */
#pragma once

#include "probes/preload/tray.h"

/* what is a string. A long one loses its start, since a path ends with its name. */
tray_describer subject_of_path;

/* what points to an int. Only after a slow call is the file's name worth asking for. */
tray_describer subject_of_descriptor;

/* what is a struct sockaddr_storage, filled up with zeros. */
tray_describer subject_of_peer;

/* what is the lock. */
tray_describer subject_of_lock;
