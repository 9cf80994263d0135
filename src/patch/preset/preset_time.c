#include "patch/preset/preset_time.h"

#include "base/number.h"

#include <string.h>

const char *const preset_syncs[] = { "internal", "transport", "midi", NULL };

const char *const preset_grids[N_GRIDS + 1] = {
	"off", "1/4", "1/4t", "1/8", "1/8t", "1/16", "1/16t", "1/32", "1/32t",
};

float preset_time_recorded_fade_s(struct text mix)
{
	const size_t start = strlen(PRESET_FADE_MARK);
	double seconds;

	if (mix.length < start || memcmp(mix.bytes, PRESET_FADE_MARK, start) != 0)
		return 0;

	const char *end = memchr(mix.bytes + start, '\n', mix.length - start);

	if (!end ||
	    number_parse((struct text){ mix.bytes + start, (size_t)(end - mix.bytes) - start }, &seconds))
		return 0;
	return seconds > 0 && seconds <= PRESET_FADE_MAX_S ? (float)seconds : 0;
}
