/* Any name folds to a detail that fits, and that stays the same when it is folded again. */
#include "wire/detail.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char once[DETAIL_MAX];
	char twice[DETAIL_MAX];
	const struct text folded = detail_fold((struct text){ (const char *)data, size }, once);

	if (folded.length > DETAIL_MAX || !text_equal(folded, detail_fold(folded, twice)))
		abort();
	return 0;
}
