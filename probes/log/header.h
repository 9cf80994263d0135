/* What a logger writes before the message in a line of text. */
#pragma once

#include "probes/log/level.h"

/* Starts zeroed. */
struct header {
	struct text pairs; /* the rest of the line, if the header turns out to be logfmt */
	struct text level_token, after_level;
	struct text before_level; /* the token, if a time came before it */
	bool is_detail;           /* PostgreSQL's DETAIL and its like, which belong to the line before */
};

/* Whether text starts with KEY=. */
bool header_is_pair(struct text text);

/* Looks no further than the start of the message, whose words say nothing about the level. */
enum level header_find_level(struct header *header, struct text line, bool follows_time);
