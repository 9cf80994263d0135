#include "score/recording/mix_spool.h"

#include "base/scratch.h"
#include "score/recording/recording_block.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static int fail(struct problem *problem)
{
	return scratch_fail("keep the recording's mixes", -errno, problem);
}

/* Sets errno if it returns NULL. */
static FILE *open_file(void)
{
	const int fd = scratch_open();
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w+");

	if (fd < 0)
		errno = -fd;
	else if (!file)
		close(fd);
	return file;
}

int mix_spool_add(struct mix_spool *spool, struct mix_start start, struct text preset,
                  struct problem *problem)
{
	if (!spool->preset)
		spool->preset = malloc(RECORDING_MIX_MAX);
	if (!spool->file)
		spool->file = open_file();
	if (!spool->file || !spool->preset)
		return fail(problem);
	fwrite(&start, sizeof(start), 1, spool->file);
	fwrite(&preset.length, sizeof(preset.length), 1, spool->file);
	fwrite(preset.bytes, 1, preset.length, spool->file);
	return ferror(spool->file) ? fail(problem) : 0;
}

static void look_ahead(struct mix_spool *spool)
{
	spool->has_next = fread(&spool->next, sizeof(spool->next), 1, spool->file) == 1;
}

int mix_spool_rewind(struct mix_spool *spool, struct problem *problem)
{
	if (!spool->file)
		return 0;
	if (fseek(spool->file, 0, SEEK_SET))
		return fail(problem);
	look_ahead(spool);
	return 0;
}

bool mix_spool_take(struct mix_spool *spool, int64_t until_ns, struct mix_start *start, struct text *preset)
{
	bool has_taken = false;

	for (; spool->has_next && spool->next.ns <= until_ns; look_ahead(spool)) {
		size_t length = 0;

		has_taken = fread(&length, sizeof(length), 1, spool->file) == 1 &&
		            length <= RECORDING_MIX_MAX &&
		            fread(spool->preset, 1, length, spool->file) == length;
		*start = spool->next;
		*preset = (struct text){ spool->preset, length };
	}
	return has_taken;
}

void mix_spool_close(struct mix_spool *spool)
{
	if (spool->file)
		fclose(spool->file);
	free(spool->preset);
	*spool = (struct mix_spool){ 0 };
}
