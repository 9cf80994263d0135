#include "insight/blind_spots.h"

#include "base/clock.h"
#include "base/macros.h"

void blind_spots_note_gap(struct blind_spots *spots, struct gap gap)
{
	if (spots->has_happened[BLIND_GAP] && gap.from_ns <= spots->gap.to_ns)
		gap = (struct gap){ MIN(gap.from_ns, spots->gap.from_ns), MAX(gap.to_ns, spots->gap.to_ns) };
	spots->gap = gap;
	blind_spots_note(spots, BLIND_GAP, gap.to_ns);
}

bool blind_spots_describe(const struct blind_spots *spots, enum blind_spot spot, int64_t since_ns,
                          char out[BLIND_SPOT_TEXT_SIZE])
{
	static const char *const sentences[N_BLIND_SPOTS] = {
		[BLIND_OVERLOAD] = "More arrived than the server could take in, so some rates are too low.",
		[BLIND_COGS] = "Some cogs were not followed: the table of 131,072 was full of busy ones.",
		[BLIND_WATCHED] = "There were too many cogs to follow each, so the least busy were left out.",
		[BLIND_DETAILS] =
			"Some cogs have more than 64 details, so their least busy count as \"other\".",
		[BLIND_CHANGES] =
			"There were too many changes to keep, so the least striking were forgotten.",
		[BLIND_SENDERS] =
			"There were more than 32,768 senders, so the loss of some could go unnoticed.",
	};

	if (!spots->has_happened[spot] || spots->last_ns[spot] < since_ns)
		return false;
	if (spot == BLIND_GAP)
		snprintf(out, BLIND_SPOT_TEXT_SIZE,
		         "The server was not listening for %.1f s, so nothing is known of that time.",
		         (double)(spots->gap.to_ns - spots->gap.from_ns) / NS_PER_S);
	else
		snprintf(out, BLIND_SPOT_TEXT_SIZE, "%s", sentences[spot]);
	return true;
}
