#include "insight/profile/profile_json.h"

#include "base/clock.h"

static void write_name(const char *key, struct text name, FILE *out)
{
	fprintf(out, ", \"%s\": ", key);
	if (name.length)
		text_write_json(name, out);
	else
		fputs("null", out);
}

void profile_entry_write_members(const struct profile_entry *entry, FILE *out)
{
	fprintf(out, "\"state\": \"%s\"", thread_state_name(entry->state));
	write_name("program", entry->program, out);
	write_name("function", entry->function, out);
	write_name("file", entry->file, out);
	if (entry->line)
		fprintf(out, ", \"line\": %u", entry->line);
	else
		fputs(", \"line\": null", out);
	write_name("leaf", entry->leaf, out);
	write_name("peer", entry->peer, out);
	fprintf(out, ", \"peers\": %zu", entry->n_peers);
}

static void write_phase_members(const struct phase *phase, int64_t shift_ns, FILE *out)
{
	fprintf(out,
	        "\"from\": %.3f, \"to\": %.3f, \"busy\": %.3f, \"waiting\": %.3f, \"idle\": %.3f, "
	        "\"entries\": [",
	        (double)(phase->from_ns + shift_ns) / NS_PER_S, (double)(phase->to_ns + shift_ns) / NS_PER_S,
	        phase->busy_s, phase->waiting_s, phase->idle_s);
	for (size_t i = 0; i < phase->n_entries; i++) {
		fputs(i ? ", {" : "{", out);
		profile_entry_write_members(&phase->entry[i], out);
		fprintf(out, ", \"seconds\": %.3f, \"share\": %.4f}", phase->entry[i].seconds,
		        phase->entry[i].seconds / phase_seconds(phase));
	}
	fputc(']', out);
}

static void write_profile(const struct profile *profile, int64_t shift_ns, FILE *out)
{
	fputs("{\"source\": ", out);
	text_write_json(profile->source, out);
	fputs(", ", out);
	write_phase_members(&profile->whole, shift_ns, out);
	fputs(", \"phases\": [", out);
	for (size_t i = 0; i < profile->n_phases; i++) {
		fputs(i ? ", {" : "{", out);
		write_phase_members(&profile->phase[i], shift_ns, out);
		fputc('}', out);
	}
	fputs("]}", out);
}

void profiles_write_json(const struct profiles *profiles, int64_t shift_ns, FILE *out)
{
	const struct timeline *timeline = &profiles->timeline;

	fputs("{\"profiles\": [", out);
	for (size_t i = 0; i < profiles->length; i++) {
		fputs(i ? ", " : "", out);
		write_profile(&profiles->profile[i], shift_ns, out);
	}
	fprintf(out, "], \"complete\": %s}\n",
	        timeline->lacks_sources || timeline->lacks_names ? "false" : "true");
}
