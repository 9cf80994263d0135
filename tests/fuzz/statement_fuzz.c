/* Any statement folds to a detail that fits, and that is no longer than the statement. */
#include "wire/statement.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct text statement = { (const char *)data, size };
	const size_t limit = size < DETAIL_MAX ? size : DETAIL_MAX;
	char out[DETAIL_MAX];

	if (statement_fold(statement, out).length > limit ||
	    statement_fold_double_quoted(statement, out).length > limit)
		abort();
	return 0;
}
