/* Any request is refused with a cause, or asks for a true range and gives no order without the right. The
 * input is a line with the path, one with the query, and the body. */
#include "server/web_service/web_query.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void take_line(struct text *rest, char line[WEB_TARGET_MAX])
{
	const char *end = memchr(rest->bytes, '\n', rest->length);
	const size_t length = end ? (size_t)(end - rest->bytes) : rest->length;

	text_copy(line, (struct text){ rest->bytes, MIN(length, WEB_TARGET_MAX - 1) });
	*rest = text_from(*rest, MIN(length + 1, rest->length));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct text rest = { (const char *)data, size };
	struct web_request request = { 0 };

	take_line(&rest, request.path);
	take_line(&rest, request.query);
	request.body_length =
		text_copy(request.body, (struct text){ rest.bytes, MIN(rest.length, WEB_BODY_MAX) }).length;
	for (int i = 0; i < 4; i++) {
		struct problem problem = { "" };
		struct web_query query;

		request.is_post = i & 1;
		request.may_control = i & 2;
		if (web_query_parse(&query, &request, &problem)) {
			assert(*problem.text);
			continue;
		}
		assert(!web_query_is_order(&query) || (request.is_post && request.may_control));
		assert(query.from_ns >= 0 && query.from_ns <= query.to_ns && query.since_ns >= 0);
		for (size_t field = 0; field < WEB_FIELDS_MAX; field++)
			assert(memchr(query.field[field], '\0', sizeof(query.field[field])));
	}
	return 0;
}
