#include "patch/router.h"

#include "base/random.h"

#include <stdlib.h>

struct router {
	const struct preset *preset;
	struct router_output output;
	uint64_t generation; /* of the rules; a new cog's is 0 */
	struct cogs *cogs;
	struct casting casting;
	struct throttle throttle;
};

struct router *router_new(const struct preset *preset, const struct router_output *output, uint64_t seed)
{
	struct router *router = calloc(1, sizeof(*router));

	if (!router)
		return NULL;
	router->preset = preset;
	router->output = *output;
	router->generation = 1;
	router->throttle.sink = output->sink;
	router->throttle.context = output->context;
	router->cogs = cogs_new(seed);
	if (!router->cogs) {
		free(router);
		return NULL;
	}
	return router;
}

void router_free(struct router *router)
{
	if (router)
		cogs_free(router->cogs);
	free(router);
}

void router_remap(struct router *router)
{
	router->generation++;
}

struct mapping router_mapping(const struct router *router, const struct cog *cog)
{
	if (cog->mapped_generation == router->generation)
		return cog->mapping;
	return preset_mapping(router->preset, cog->type, cog->source);
}

static void update_mapping(struct router *router, struct cog *cog)
{
	if (cog->mapped_generation == router->generation)
		return;
	cog->mapping = router_mapping(router, cog);
	cog->part.kin = random_hash((uint64_t)cog->mapping.effect, cog->type.bytes, cog->type.length) | 1;
	if (!cog->mapped_generation && router->output.newcomer)
		router->output.newcomer(router->output.context, cog->type, cog->mapping.effect);
	cog->mapped_generation = router->generation;
}

static uint64_t play_cog(struct router *router, struct cog *cog, bool is_tracked, const struct events *events,
                         int64_t now_ns)
{
	update_mapping(router, cog);
	if (cog->mapping.effect == EFFECT_NONE)
		return events->count;

	const struct sound sound = { .effect = (uint8_t)cog->mapping.effect };
	const struct casting_call call = {
		.now_ns = now_ns,
		.end_ns = events->start_ns + events->span_ns,
		.effect = sound.effect,
		.is_repeated = cog->is_repeated,
		.may_own = is_tracked,
	};

	casting_choose(&router->casting, &cog->part, &call);
	throttle_add(&router->throttle, events, cog->part.voice, sound, !cog->part.is_own, now_ns);
	return 0;
}

uint64_t router_play(struct router *router, const struct events *events, int64_t now_ns)
{
	if (!events->count)
		return 0;

	struct cog *cog = cogs_count(router->cogs, events->type, events->source, events->count, now_ns);

	if (cog)
		return play_cog(router, cog, true, events, now_ns);
	return play_cog(router, &(struct cog){ .type = events->type, .source = events->source }, false,
	                events, now_ns);
}

void router_flush(struct router *router)
{
	throttle_flush(&router->throttle);
}

void router_count(struct router *router, const struct events *events, int64_t now_ns)
{
	if (events->count)
		cogs_count(router->cogs, events->type, events->source, events->count, now_ns);
}

const struct cogs *router_cogs(const struct router *router)
{
	return router->cogs;
}
