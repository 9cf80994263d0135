#include "insight/segments.h"

#include <string.h>

int segments_join(struct segment *segments, int n_segments, segment_difference *difference, double noise)
{
	for (int i = 0; i + 1 < n_segments; i++)
		segments[i].difference = difference(&segments[i], &segments[i + 1], noise);
	while (n_segments > 1) {
		int at = 0;

		for (int i = 1; i + 1 < n_segments; i++)
			if (segments[i].difference < segments[at].difference)
				at = i;
		if (segments[at].difference >= 1)
			break;
		segments[at].length += segments[at + 1].length;
		segments[at].sum += segments[at + 1].sum;
		n_segments--;
		memmove(&segments[at + 1], &segments[at + 2],
		        (size_t)(n_segments - at - 1) * sizeof(*segments));
		for (int i = at ? at - 1 : 0; i <= at && i + 1 < n_segments; i++)
			segments[i].difference = difference(&segments[i], &segments[i + 1], noise);
	}
	return n_segments;
}
