#include "cli/render/stems.h"

#include <errno.h>
#include <limits.h>
#include <strings.h>

static int open_stem(struct stems *stems, const char *name, struct problem *problem)
{
	static const float silence[PLAYER_CHUNK_FRAMES];
	char path[PATH_MAX + EFFECT_NAME_MAX + sizeof("/.wav")];

	if (stems->length == STEMS_MAX)
		return problem_set(problem, -E2BIG,
		                   "the take has more than %d effects, which is the limit for stems; "
		                   "use --from and --to",
		                   STEMS_MAX);
	snprintf(path, sizeof(path), "%s/%s.wav", stems->directory, name);

	struct stem *stem = &stems->stem[stems->length++];
	const int fd = outputs_open(path, problem);
	int error = fd < 0 ? fd : wav_open_fd(&stem->wav, fd, path, stems->sample_rate, 2, problem);

	snprintf(stem->name, sizeof(stem->name), "%s", name);
	for (size_t done = 0; !error && done < stems->n_frames; done += COUNT_OF(silence))
		error = wav_write(stem->wav, (const float *const[]){ silence, silence }, 0,
		                  MIN(stems->n_frames - done, COUNT_OF(silence)), problem);
	return error;
}

static bool has_sends(const struct preset *preset)
{
	for (size_t slot = 0; slot < EFFECTS_MAX; slot++)
		if (preset->effect[slot].kind && preset->effect[slot].send > 0)
			return true;
	return false;
}

/* Returns the index of the stem with that name, which it opens if there is none; or -errno. */
static int find_stem(struct stems *stems, const char *name, struct problem *problem)
{
	for (size_t i = 0; i < stems->length; i++)
		if (!strcasecmp(stems->stem[i].name, name))
			return (int)i;

	const int error = open_stem(stems, name, problem);

	return error ? error : (int)stems->length - 1;
}

static int follow_room(struct stems *stems, const struct preset *preset, struct problem *problem)
{
	bool is_wanted = has_sends(preset);

	for (size_t i = 0; i < stems->length; i++) {
		is_wanted |= stems->stem[i].is_room;
		stems->stem[i].is_room = false;
	}
	if (!is_wanted)
		return 0;

	const int own = find_stem(stems, preset_room_name(preset), problem);

	if (own >= 0)
		stems->stem[own].is_room = true;
	return MIN(own, 0);
}

/* An effect that was removed keeps its slot, in which it fades, until another takes it. */
int stems_follow(struct stems *stems, const struct preset *preset, struct problem *problem)
{
	for (size_t slot = 0; slot < EFFECTS_MAX; slot++) {
		if (!preset->effect[slot].kind)
			continue;

		const int own = find_stem(stems, preset->effect[slot].name, problem);

		if (own < 0)
			return own;
		for (size_t i = 0; i < stems->length; i++)
			stems->stem[i].slots &= ~(UINT64_C(1) << slot);
		stems->stem[own].slots |= UINT64_C(1) << slot;
	}
	return follow_room(stems, preset, problem);
}

static void add_stem(const float *const stem[2], size_t start, size_t n_frames,
                     float sum[2][PLAYER_CHUNK_FRAMES])
{
	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < n_frames; i++)
			sum[side][i] += stem[side][start + i];
}

int stems_write(struct stems *stems, const struct player_chunk *chunk, size_t start, size_t n_frames,
                struct problem *problem)
{
	int error = 0;

	for (const struct stem *stem = stems->stem; stem < stems->stem + stems->length && !error; stem++) {
		float sum[2][PLAYER_CHUNK_FRAMES] = { 0 };

		for (uint64_t slots = stem->slots; slots; slots &= slots - 1)
			add_stem(chunk->stem[__builtin_ctzll(slots)], start, n_frames, sum);
		if (stem->is_room)
			add_stem(chunk->stem[STEM_ROOM], start, n_frames, sum);
		error = wav_write(stem->wav, (const float *const[]){ sum[0], sum[1] }, 0, n_frames, problem);
	}
	stems->n_frames += n_frames;
	return error;
}

int stems_close(struct stems *stems, struct problem *problem)
{
	int error = 0;

	for (size_t i = 0; i < stems->length; i++) {
		struct problem later;
		const int result = wav_close(stems->stem[i].wav, error ? &later : problem);

		error = error ? error : result;
	}
	return error;
}
