/* What a page's request asks for, checked. No I/O. */
#pragma once

#include "base/problem.h"
#include "server/web/web_request.h"

#define WEB_SOUND_MAX_S 30

enum web_query_kind {
	QUERY_STATE,     /* GET /state: the next frame names every lane */
	QUERY_WHAT,      /* GET /what?since=S */
	QUERY_LANES,     /* GET /lanes?from=S&to=S: a report without sound */
	QUERY_REPORT,    /* GET /report?from=S&to=S */
	QUERY_RECORDING, /* GET /recording?from=S&to=S */
	QUERY_SOUND,     /* GET /replay?from=S&to=S[&effect=NAME] */
	QUERY_AUDITION,  /* GET /audition?effect=NAME */
	/* Orders are POSTs. A zero byte parts the fields of the body. */
	QUERY_MUTE,    /* /mix/mute: type, source */
	QUERY_SOLO,    /* /mix/solo: type, source */
	QUERY_REMAP,   /* /mix/remap: type, source, effect */
	QUERY_RESTORE, /* /mix/restore */
	QUERY_CHANNEL, /* /mix/channel: effect or nothing for the master, db or mute or solo, number */
	QUERY_LOAD,    /* /preset/load: name */
	QUERY_SAVE,    /* /preset/save: name */
	N_QUERY_KINDS
};

enum { WEB_FIELDS_MAX = 3, WEB_FIELD_MAX = 1023 };

struct web_query {
	enum web_query_kind kind;
	int64_t from_ns, to_ns, since_ns;              /* from_ns and to_ns count from the server's start */
	char field[WEB_FIELDS_MAX][WEB_FIELD_MAX + 1]; /* a GET's effect is the first */
	double number;                                 /* a channel's */
};

/* Returns 0; -ENOENT for an unknown path, -EOPNOTSUPP for the wrong method, -EACCES for an order that the
 * link may not give; or -EINVAL. */
int web_query_parse(struct web_query *query, const struct web_request *request, struct problem *problem);

static inline bool web_query_is_order(const struct web_query *query)
{
	return query->kind >= QUERY_MUTE;
}

static inline bool web_query_is_sound(const struct web_query *query)
{
	return query->kind == QUERY_SOUND || query->kind == QUERY_AUDITION;
}
