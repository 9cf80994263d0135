/* The pages of /routes and /rules. */
#include "base/random.h"
#include "patch/preset/preset_keys.h"
#include "server/commands/osc_request.h"
#include "server/output/route_list.h"

#include <errno.h>
#include <stdlib.h>

enum { PAGE_HEAD_SIZE = 48, STRING_OVERHEAD = 5 };

/* All rows pass through it, and those that fit from the first on are kept. */
struct page {
	size_t first, n_rows, size, room;
	uint64_t hash; /* of all rows, so that a client can tell if they change between pages */
	lo_message rows;
};

static void add_row(struct page *page, const char *const *fields, size_t n_fields)
{
	const size_t index = page->n_rows++;

	for (size_t i = 0; i < n_fields; i++) {
		page->hash = random_hash(page->hash, fields[i], strlen(fields[i]) + 1);
		page->size += index < page->first ? 0 : strlen(fields[i]) + STRING_OVERHEAD;
	}
	if (index == page->first || (index > page->first && page->size <= page->room))
		for (size_t i = 0; i < n_fields; i++)
			lo_message_add_string(page->rows, fields[i]);
}

static int answer(const struct osc_request *request, const char *address,
                  int (*add_rows)(struct control_state *controls, struct page *page))
{
	double first = 0;

	if (request->message->n_arguments > 1 ||
	    (request->message->n_arguments && !osc_message_number(request->message, 0, &first)) ||
	    first < 0 || first > INT32_MAX)
		return problem_set(request->problem, -EINVAL, "it takes the index of a row, from 0");

	struct page page = { .first = (size_t)first,
		             .size = PAGE_HEAD_SIZE,
		             .room = osc_peer_room(request->peer),
		             .rows = lo_message_new() };
	lo_message reply = page.rows && !add_rows(request->controls, &page) ? lo_message_new() : NULL;

	if (reply) {
		lo_message_add_int32(reply, (int32_t)first);
		lo_message_add_int32(reply, (int32_t)page.n_rows);
		lo_message_add_int32(reply, (int32_t)(page.hash & INT32_MAX));
		/* Not through the union, which wants more alignment than liblo gives its arguments. */
		for (int i = 0; i < lo_message_get_argc(page.rows); i++)
			lo_message_add_string(reply, (const char *)lo_message_get_argv(page.rows)[i]);
		osc_peer_send(request->peer, address, reply);
	}
	if (page.rows)
		lo_message_free(page.rows);
	return reply ? 0 : problem_set(request->problem, -ENOMEM, "out of memory");
}

static int add_routes(struct control_state *controls, struct page *page)
{
	struct route_list *list = malloc(sizeof(*list));

	if (!list)
		return -ENOMEM;
	if (controls->output->list_routes)
		controls->output->list_routes(controls->output, controls->state->preset, list);
	else
		route_list_without_jack(list, controls->state->preset, NULL);
	for (const struct route_row *row = list->row; row < list->row + list->length; row++) {
		const char *const fields[] = { row->name, row->port, row->peer, row->origin, row->state };

		add_row(page, fields, COUNT_OF(fields));
	}
	free(list);
	return 0;
}

static int add_rules(struct control_state *controls, struct page *page)
{
	const struct preset *preset = controls->state->preset;

	for (size_t i = 0; i < preset->rules.length; i++) {
		const struct rule *rule = &preset->rules.rule[i];
		const int effect = rule->mapping.effect;
		char keys[MAPPING_TEXT_SIZE];

		preset_format_mapping(&rule->mapping, keys);

		const char *const fields[] = { rule->pattern,
			                       effect == EFFECT_UNSAID ? ""
			                                               : preset_effect_name(preset, effect),
			                       keys + (*keys == ' ') };

		add_row(page, fields, COUNT_OF(fields));
	}
	return 0;
}

int osc_routes(const struct osc_request *request)
{
	return answer(request, "/routes", add_routes);
}

int osc_rules(const struct osc_request *request)
{
	return answer(request, "/rules", add_rules);
}
