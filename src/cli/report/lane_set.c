#include "cli/report/lane_set.h"

#include "base/macros.h"
#include "wire/detail.h"

#include <errno.h>
#include <stdlib.h>

#define OTHER "other"

/* When the survey's memory is full, this many of each level stay in it. */
enum { SURVIVORS_MAX = 6000 };

/* A key's data. Its text is its names, each after a byte that gives its length. */
struct lane {
	struct key *parent;
	double count; /* with its children's */
	enum lane_level level;
	enum unit unit;
	bool is_reserved;
};

struct path {
	size_t depth;
	size_t end[N_LANE_LEVELS];
	char bytes[N_LANE_LEVELS * (1 + WIRE_TEXT_MAX)];
};

_Static_assert(WIRE_TEXT_MAX <= UINT8_MAX && DETAIL_MAX <= UINT8_MAX, "a name's length must fit a byte");

static struct lane *lane_of(const struct key *key)
{
	return (struct lane *)key->data;
}

static void path_push(struct path *path, struct text name)
{
	char *at = path->bytes + (path->depth ? path->end[path->depth - 1] : 0);

	*at++ = (char)name.length;
	text_append(&at, name);
	path->end[path->depth++] = (size_t)(at - path->bytes);
}

/* Details lose their ids, as they do in an incident. */
static void path_init(struct path *path, struct text type, struct text source, struct text detail)
{
	char folded[DETAIL_MAX];

	path->depth = 0;
	path_push(path, type);
	path_push(path, source);
	if (detail.length)
		path_push(path, detail_fold(detail, folded));
}

static struct text path_text(const struct path *path, size_t depth)
{
	return (struct text){ path->bytes, path->end[depth - 1] };
}

static struct text name_of(const struct key *key)
{
	const struct key *parent = lane_of(key)->parent;

	return text_from(key->text, 1 + (parent ? parent->text.length : 0));
}

void lane_set_init(struct lane_set *set)
{
	*set = (struct lane_set){ .names.data_size = sizeof(struct lane) };
}

void lane_set_release(struct lane_set *set)
{
	key_set_clear(&set->names);
}

/* With any ancestors that it lacks. NULL without memory. */
static struct key *add_path(struct key_set *names, const struct path *path)
{
	struct key *key = key_set_find(names, path_text(path, path->depth));

	if (key)
		return key;
	for (size_t depth = 1; depth <= path->depth; depth++) {
		struct key *parent = key;

		key = key_set_add(names, path_text(path, depth), NULL);
		if (!key)
			return NULL;
		lane_of(key)->parent = parent;
		lane_of(key)->level = (enum lane_level)(depth - 1);
	}
	return key;
}

static void count(struct key *key, const struct events *events)
{
	for (; key; key = lane_of(key)->parent) {
		lane_of(key)->count += (double)events->count;
		if (events->unit)
			lane_of(key)->unit = events->unit;
	}
}

int lane_set_reserve(struct lane_set *set, const struct change *change)
{
	struct path path;

	path_init(&path, kept_text(&change->type), kept_text(&change->source), kept_text(&change->detail));

	struct key *key = add_path(&set->names, &path);

	if (!key)
		return -ENOMEM;
	for (; key; key = lane_of(key)->parent)
		lane_of(key)->is_reserved = true;
	return 0;
}

/* Parents first, and then the busiest. */
static int by_claim(const void *a, const void *b)
{
	const struct key *first = *(struct key *const *)a, *second = *(struct key *const *)b;
	const struct lane *one = lane_of(first), *other = lane_of(second);

	if (one->level != other->level)
		return one->level < other->level ? -1 : 1;
	if (one->count != other->count)
		return one->count > other->count ? -1 : 1;
	return first->number < second->number ? -1 : 1;
}

static int copy_busiest(struct key_set *to, struct key *const *keys, size_t n_keys, size_t limit,
                        bool is_final)
{
	size_t n_kept[N_LANE_LEVELS] = { 0 };

	for (size_t i = 0; i < n_keys; i++) {
		const struct lane *lane = lane_of(keys[i]);
		struct key *parent = lane->parent ? key_set_find(to, lane->parent->text) : NULL;

		/* A change may name a crowd of sources, or a cog that has no event in this stretch. */
		if ((lane->parent && !parent) || (is_final && lane->count == 0) ||
		    (!lane->is_reserved && n_kept[lane->level] >= limit))
			continue;

		struct key *copy = key_set_add(to, keys[i]->text, NULL);

		if (!copy)
			return -ENOMEM;
		n_kept[lane->level]++;
		*lane_of(copy) = *lane;
		lane_of(copy)->parent = parent;
		if (is_final)
			lane_of(copy)->count = 0;
	}
	return 0;
}

static int keep_busiest(struct lane_set *set, size_t limit, bool is_final)
{
	struct key **keys = calloc(set->names.n_added + 1, sizeof(struct key *));
	struct key_set kept = { .data_size = sizeof(struct lane) };
	size_t n_keys = 0;

	if (!keys)
		return -ENOMEM;
	for (struct key *key = set->names.first; key; key = key->next)
		keys[n_keys++] = key;
	qsort(keys, n_keys, sizeof(struct key *), by_claim);

	const int error = copy_busiest(&kept, keys, n_keys, limit, is_final);

	free(keys);
	key_set_clear(&set->names);
	set->names = kept;
	return error;
}

int lane_set_survey(struct lane_set *set, const struct events *events)
{
	struct path path;

	path_init(&path, events->type, events->source, events->detail);

	const uint64_t n_before = set->names.n_added;
	struct key *key = add_path(&set->names, &path);

	if (!key)
		return -ENOMEM;
	count(key, events);
	if (set->names.n_added > n_before && key_set_is_full(&set->names))
		return keep_busiest(set, SURVIVORS_MAX, false);
	return 0;
}

int lane_set_choose(struct lane_set *set)
{
	return keep_busiest(set, LANES_MAX, true);
}

int lane_set_add(struct lane_set *set, const struct events *events)
{
	struct path path;

	path_init(&path, events->type, events->source, events->detail);

	struct key *key = key_set_find(&set->names, path_text(&path, path.depth));

	if (!key) {
		do
			path.depth--;
		while (path.depth && !key_set_find(&set->names, path_text(&path, path.depth)));
		set->has_folded[path.depth] = true;
		path_push(&path, text_of(OTHER));
		key = add_path(&set->names, &path);
		if (!key)
			return -ENOMEM;
	}
	count(key, events);
	return (int)key->number - 1;
}

static const char *effect_of(const struct key *key, const struct preset *preset)
{
	if (lane_of(key)->level == LANE_DETAIL)
		key = lane_of(key)->parent;

	const struct key *type = lane_of(key)->parent;
	const int effect = type ? preset_mapping(preset, name_of(type), name_of(key)).effect : EFFECT_NONE;

	return effect == EFFECT_NONE ? "" : preset_effect_name(preset, effect);
}

void lane_set_write_json(const struct lane_set *set, const struct preset *preset, FILE *out)
{
	static const char *const units[N_UNITS] = { "quality", "duration", "size", "share" };

	putc('[', out);
	for (const struct key *key = set->names.first; key; key = key->next) {
		const struct lane *lane = lane_of(key);

		fprintf(out, "[%d,", lane->parent ? (int)lane->parent->number - 1 : -1);
		text_write_json(name_of(key), out);
		fprintf(out, ",%.0f,\"%s\",", lane->count, units[lane->unit]);
		text_write_json(text_of(effect_of(key, preset)), out);
		fputs(key->next ? "],\n" : "]", out);
	}
	putc(']', out);
}
