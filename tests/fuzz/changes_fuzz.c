/* A server's page of changes, through to the incidents and their sentences. */
#include "cli/client/changes.h"
#include "insight/incidents.h"

#include <assert.h>
#include <stdlib.h>

enum { ROWS_MAX = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char sentence[CHANGE_TEXT_SIZE];
	struct incidents incidents;
	struct effect_name effect;
	struct osc_message page;
	struct problem problem;
	size_t length = 0;

	if (osc_message_decode(&page, data, size, &problem))
		return 0;

	struct change *changes = calloc(ROWS_MAX, sizeof(*changes));

	assert(changes);
	for (int i = 0; i < ROWS_MAX; i++)
		length += changes_read_row(&page, i, &changes[length], &effect);
	osc_message_release(&page);

	const int error = incidents_find(&incidents, changes, length, INT64_MIN, INT64_MAX);

	assert(!error);
	free(changes);
	for (size_t i = 0; i < incidents.length; i++) {
		assert(incidents.incident[i].n_causes > 0);
		assert(incident_summary(&incidents.incident[i], sentence).length <= CHANGE_TEXT_SIZE);
	}
	incidents_free(&incidents);
	return 0;
}
