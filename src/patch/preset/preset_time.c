#include "patch/preset/preset_time.h"

#include <stddef.h>

const char *const preset_syncs[] = { "internal", "transport", "midi", NULL };

const char *const preset_grids[N_GRIDS + 1] = {
	"off", "1/4", "1/4t", "1/8", "1/8t", "1/16", "1/16t", "1/32", "1/32t",
};
