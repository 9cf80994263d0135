/* libearshot: let a program be heard. See earshot(3).
 *
 *	earshot_open(NULL, NULL);
 *	earshot_cog query = earshot_register("db.query");
 *	earshot_emit(query, 0.5f);
 *
 * Any thread may call any of these, in any order. None prints, exits or waits for the server. */
#ifndef EARSHOT_H
#define EARSHOT_H

#include <stdint.h>

#ifdef __GNUC__
#define EARSHOT_API __attribute__((visibility("default")))
#else
#define EARSHOT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A type of event. Good for the life of the process and its forks. 0 is no cog, and is safe to emit. */
typedef uint32_t earshot_cog;

/* Starts sending. server is [HOST:]PORT or HOST; NULL means $EARSHOT_SERVER, then localhost. source says who
 * is sending; NULL means host/program. Returns 0 or -errno. The server need not be running. */
EARSHOT_API int earshot_open(const char *server, const char *source);

/* The cog for a dotted name such as "fs.write"; the same name always gives the same cog. 0 on failure. */
EARSHOT_API earshot_cog earshot_register(const char *type);

/* One event, now, with a quality from 0 to 1. Does nothing unless the library is open. */
EARSHOT_API void earshot_emit(earshot_cog cog, float quality);

/* Sends what is left, and stops. exit() does the same. */
EARSHOT_API void earshot_close(void);

#ifdef __cplusplus
}
#endif

#endif
