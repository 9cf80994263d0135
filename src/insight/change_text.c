#include "insight/change_text.h"

#include "base/clock.h"
#include "base/macros.h"
#include "wire/span_types.h"

#include <stdarg.h>

/* A detail with this much of its cog's events has them all. */
#define ALL_SHARE 0.98
/* A rate that leaps this far from a trickle has, to a person, started. */
#define TRICKLE_PER_S 2.0
#define START_FACTOR 100.0

struct sentence {
	char *bytes;
	size_t length;
};

/* Two or three digits that count, and no exponent. */
static char *number_text(double value, const char *suffix, char out[FIGURE_TEXT_SIZE])
{
	const double scale = value < 1000 ? 1 : pow(10, floor(log10(value)) - 2);

	if (value < 9.95 || value >= 1e15)
		snprintf(out, FIGURE_TEXT_SIZE, "%.2g%s", value, suffix);
	else
		snprintf(out, FIGURE_TEXT_SIZE, "%.0f%s", round(value / scale) * scale, suffix);
	return out;
}

char *figure_text_of_quality(double quality, enum unit unit, char out[FIGURE_TEXT_SIZE])
{
	const double value = quality_in_unit(quality, unit);

	if (unit == UNIT_DURATION && value < 0.9995)
		return number_text(1000 * value, " ms", out);
	if (unit == UNIT_DURATION)
		return number_text(value, quality != 1 ? " s" : " s or more", out);
	if (unit == UNIT_SIZE && value < 1023.5)
		return number_text(round(value), round(value) == 1 ? " byte" : " bytes", out);
	if (unit == UNIT_SIZE && value < 1023.5 * 1024)
		return number_text(value / 1024, " KiB", out);
	if (unit == UNIT_SIZE)
		return number_text(value / 1024 / 1024, quality < 1 ? " MiB" : " MiB or more", out);
	if (unit == UNIT_SHARE)
		return number_text(100 * value, "%", out);
	snprintf(out, FIGURE_TEXT_SIZE, "quality %.2f", quality);
	return out;
}

char *figure_text_of_rate(double per_second, char out[FIGURE_TEXT_SIZE])
{
	if (per_second > 0 && per_second < 0.5)
		return number_text(60 * per_second, " a minute", out);
	return number_text(per_second, " a second", out);
}

char *figure_text_of_seconds(double seconds, char out[FIGURE_TEXT_SIZE])
{
	if (seconds < 120)
		return number_text(seconds, " s", out);
	return seconds < 7200 ? number_text(seconds / 60, " min", out)
	                      : number_text(seconds / 3600, " h", out);
}

static void put(struct sentence *sentence, struct text text)
{
	text = text_shorten(text, CHANGE_TEXT_SIZE - sentence->length);
	sentence->length += text_copy(sentence->bytes + sentence->length, text).length;
}

__attribute__((format(printf, 2, 3))) static void say(struct sentence *sentence, const char *format, ...)
{
	char words[8 * FIGURE_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	put(sentence, text_of(words));
}

static bool names_detail_last(const struct change *change)
{
	return change->kind == STARTED && change->repeats == 1 && change->share >= ALL_SHARE;
}

/* A route needs no type before it to say that it is a request. */
static void put_subject(struct sentence *sentence, const struct change *change)
{
	const bool has_detail = change->detail.length && !names_detail_last(change);
	const bool is_route = has_detail && !change_is_of_rate(change->kind) &&
	                      change_type_class(kept_text(&change->type)) == TYPE_REQUEST &&
	                      memchr(change->detail.bytes, '/', change->detail.length);

	if (!is_route)
		put(sentence, kept_text(&change->type));
	if (has_detail && !is_route)
		say(sentence, " on ");
	if (has_detail)
		put(sentence, kept_text(&change->detail));
}

static char *figure_text(const struct change *change, double figure, char out[FIGURE_TEXT_SIZE])
{
	return change_is_of_rate(change->kind) ? figure_text_of_rate(figure, out)
	                                       : figure_text_of_quality(figure, change->unit, out);
}

/* The second of a pair need not say "quality" again. */
static char *later_figure_text(const struct change *change, double figure, char out[FIGURE_TEXT_SIZE])
{
	if (change_is_of_rate(change->kind) || change->unit != UNIT_NONE)
		return figure_text(change, figure, out);
	snprintf(out, FIGURE_TEXT_SIZE, "%.2f", figure);
	return out;
}

/* "65 times slower". */
static void put_comparison(struct sentence *sentence, const struct change *change)
{
	static const char *const of_quality[N_UNITS][2] = {
		[UNIT_NONE] = { "lighter", "heavier" },
		[UNIT_DURATION] = { "quicker", "slower" },
		[UNIT_SIZE] = { "smaller", "larger" },
		[UNIT_SHARE] = { "lower", "higher" },
	};
	const bool is_of_rate = change_is_of_rate(change->kind);
	const enum unit unit = is_of_rate ? UNIT_NONE : change->unit;
	const double before = quality_in_unit(change_figure(change, &change->before), unit);
	const double after = quality_in_unit(change_figure(change, &change->after), unit);
	char factor[FIGURE_TEXT_SIZE];

	if ((is_of_rate || unit == UNIT_DURATION || unit == UNIT_SIZE) && MIN(before, after) > 0)
		say(sentence, "%s ", number_text(MAX(before, after) / MIN(before, after), " times", factor));
	if (is_of_rate)
		say(sentence, after > before ? "more frequent" : "rarer");
	else
		say(sentence, "%s", of_quality[unit][after > before]);
}

static void put_step(struct sentence *sentence, const struct change *change)
{
	const bool is_of_tail = change->flags & CHANGE_OF_TAIL;
	const double other_before = is_of_tail ? change->before.value : change->before.p99;
	const double other_after = is_of_tail ? change->after.value : change->after.p99;
	char text[2][FIGURE_TEXT_SIZE];

	say(sentence, change->flags & CHANGE_GRADUAL ? " gradually became " : " became ");
	if (change->n_links > 1)
		say(sentence, "up to ");
	put_comparison(sentence, change);
	say(sentence, "%s: %s to %s", is_of_tail ? " at the 99th percentile" : "",
	    figure_text(change, change_figure(change, &change->before), text[0]),
	    later_figure_text(change, change_figure(change, &change->after), text[1]));
	if (other_before > 0 && other_after > 0)
		say(sentence, " (%s %s to %s)", is_of_tail ? "median" : "99th percentile",
		    later_figure_text(change, other_before, text[0]),
		    later_figure_text(change, other_after, text[1]));
}

static void put_oddity(struct sentence *sentence, const struct change *change)
{
	char text[2][FIGURE_TEXT_SIZE];

	if (change->kind == STOPPED) {
		say(sentence, " stopped here, but goes on in %u peers", (unsigned)change->n_peers);
		return;
	}
	say(sentence, " is ");
	put_comparison(sentence, change);
	say(sentence, " than in %u peers: %s against %s", (unsigned)change->n_peers,
	    figure_text(change, change->after.value, text[0]),
	    later_figure_text(change, change->before.value, text[1]));
}

static bool is_start_from_trickle(const struct change *change)
{
	return change->kind == FASTER && !(change->flags & (CHANGE_GRADUAL | CHANGE_OUTSIZED)) &&
	       change->before.value > 0 && change->before.value < TRICKLE_PER_S &&
	       change->after.value >= START_FACTOR * change->before.value;
}

static void put_predicate(struct sentence *sentence, const struct change *change)
{
	const char *with_source = change->flags & CHANGE_OF_SOURCE ? " with its program" : "";
	char before[FIGURE_TEXT_SIZE], after[FIGURE_TEXT_SIZE];

	figure_text(change, change->before.value, before);
	figure_text(change, change->after.value, after);
	if (change->n_peers) {
		put_oddity(sentence, change);
	} else if (change->flags & CHANGE_MISSED) {
		say(sentence, " missed its turn: it came every %s",
		    figure_text_of_seconds(change->period_s, before));
	} else if (change->flags & CHANGE_EXTRA) {
		say(sentence, " came between its turns: it comes every %s",
		    figure_text_of_seconds(change->period_s, before));
	} else if ((change->kind == STARTED || is_start_from_trickle(change)) && change->repeats > 1) {
		say(sentence, " comes and goes");
	} else if (is_start_from_trickle(change)) {
		say(sentence, " started: %s, up from %s", after, before);
	} else if (change->kind == STARTED && change->end_ns == change->at_ns && change->after.value <= 1) {
		say(sentence, " came for the first time");
	} else if (change->kind == STARTED) {
		say(sentence, " started%s: %s", with_source, after);
	} else if (change->kind == STOPPED) {
		say(sentence, " stopped%s, from %s", with_source, before);
	} else if (change->kind == OUTLIER) {
		say(sentence,
		    change->unit == UNIT_DURATION ? " took %s, where %s is usual"
		                                  : " reached %s, where %s is usual",
		    after, before);
	} else {
		put_step(sentence, change);
	}
}

static void put_joined_subject(struct sentence *sentence, const struct change *change)
{
	const struct text type = kept_text(&change->type), detail = kept_text(&change->detail);
	const struct text program = change_program(kept_text(&change->source));
	struct text entry = detail, callee = text_of("");

	if (!text_equal(type, text_of(SPAN_GAP_TYPE))) {
		const bool is_call = text_equal(type, text_of(SPAN_CALL_TYPE));

		if (is_call)
			span_call_split(detail, &entry, &callee);
		say(sentence, is_call ? "calls from " : "the own time of ");
		put(sentence, entry);
		say(sentence, "%s", entry.length ? " in " : "");
	} else if (change->n_links > 1) {
		say(sentence, "%u links of ", (unsigned)change->n_links);
	} else if (detail.length) {
		say(sentence, "the link from ");
		put(sentence, detail);
		say(sentence, " to ");
	} else {
		say(sentence, change->n_links ? "a link from " : "the links to ");
	}
	put(sentence, program.length ? program : kept_text(&change->source));
	say(sentence, "%s", callee.length ? " to " : "");
	put(sentence, callee);
}

static bool put_joined(struct sentence *sentence, const struct change *change)
{
	char text[2][FIGURE_TEXT_SIZE];

	if (!span_type_is_joined(kept_text(&change->type)))
		return false;
	put_joined_subject(sentence, change);
	if (change->unit == UNIT_SHARE)
		say(sentence, " were left out: %s of its requests made them before, and %s after",
		    figure_text(change, change->before.value, text[0]),
		    figure_text(change, change->after.value, text[1]));
	else
		put_predicate(sentence, change);
	return true;
}

static bool put_notice(struct sentence *sentence, const struct change *change)
{
	const bool is_lost = text_equal(kept_text(&change->type), text_of("earshot.source.lost"));

	if (!is_lost && !text_equal(kept_text(&change->type), text_of("earshot.source.back")))
		return false;
	if (change->source.length && change->source.bytes[0] == '*')
		say(sentence, "many sources");
	else
		put(sentence, kept_text(&change->source));
	say(sentence, is_lost ? " fell silent, with no goodbye" : " came back");
	return true;
}

struct text change_text(const struct change *change, char out[CHANGE_TEXT_SIZE])
{
	struct sentence sentence = { .length = 0 };
	char period[FIGURE_TEXT_SIZE];

	sentence.bytes = out;
	if (!put_notice(&sentence, change) && !put_joined(&sentence, change)) {
		put_subject(&sentence, change);
		put_predicate(&sentence, change);
	}
	if (change->detail.length && names_detail_last(change)) {
		say(&sentence, ", all on ");
		put(&sentence, kept_text(&change->detail));
	}
	figure_text_of_seconds(change->period_s, period);
	if (change->repeats > 1 && change->period_s > 0)
		say(&sentence, ", every %s, %u times", period, (unsigned)change->repeats);
	else if (change->repeats > 1)
		say(&sentence, ", %u times", (unsigned)change->repeats);
	else if (change->flags & CHANGE_OUTSIZED)
		say(&sentence, ", more than it usually does every %s", period);
	return (struct text){ out, sentence.length };
}

static void write_text(const char *key, struct text text, FILE *out)
{
	fprintf(out, "\"%s\": ", key);
	text_write_json(text, out);
	fputs(", ", out);
}

void change_write_json(const struct change *change, int64_t origin_ns, FILE *out)
{
	static const char *const units[N_UNITS] = { "quality", "seconds", "bytes", "share" };
	const bool is_of_rate = change_is_of_rate(change->kind);
	const enum unit unit = is_of_rate ? UNIT_NONE : change->unit;
	char sentence[CHANGE_TEXT_SIZE];

	fputc('{', out);
	write_text("type", kept_text(&change->type), out);
	write_text("source", kept_text(&change->source), out);
	write_text("detail", kept_text(&change->detail), out);
	fprintf(out, "\"change\": \"%s\", \"unit\": \"%s\", \"before\": %.6g, \"after\": %.6g, ",
	        change_name(change->kind), is_of_rate ? "per_second" : units[unit],
	        quality_in_unit(change_figure(change, &change->before), unit),
	        quality_in_unit(change_figure(change, &change->after), unit));
	if (change->before.p99 > 0 && change->after.p99 > 0)
		fprintf(out, "\"median\": [%.6g, %.6g], \"p99\": [%.6g, %.6g], ",
		        quality_in_unit(change->before.value, unit),
		        quality_in_unit(change->after.value, unit), quality_in_unit(change->before.p99, unit),
		        quality_in_unit(change->after.p99, unit));
	if (change->n_peers)
		fprintf(out, "\"peers\": %u, ", (unsigned)change->n_peers);
	write_text("summary", change_text(change, sentence), out);
	write_text("note", kept_text(&change->note), out);
	fprintf(out, "\"at\": %.3f}", (double)(change->at_ns - origin_ns) / NS_PER_S);
}
