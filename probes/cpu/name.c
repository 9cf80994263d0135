#include "config.h"

#include "probes/cpu/name.h"

#include "base/macros.h"
#include "base/text.h"

#include <ctype.h>

#ifdef HAVE_LIBIBERTY
#include <libiberty/demangle.h>
#include <setjmp.h>
#endif

enum { LONG_NAME_SIZE = 2048 };

static bool is_plain(struct text character)
{
	char escaped[TEXT_ESCAPED_SIZE(4)];

	if (character.length == 1)
		return isalnum((unsigned char)*character.bytes) ||
		       (*character.bytes && strchr("_.:$~+-/<>", *character.bytes));
	return character.length &&
	       text_equal(character, text_of(text_escape(character, escaped, sizeof(escaped))));
}

/* A run of unfit characters becomes one underscore, or nothing at either end. */
static void tidy(struct text text, char name[NAME_SIZE])
{
	/* Types that mean something else. */
	static const char *const taken[] = { "sample", "busy", "throttled" };
	size_t used = 0;
	bool has_gap = false;

	while (text.length) {
		const struct text character = { text.bytes, text_character_length(text) };
		const size_t step = MAX(character.length, 1);

		if (is_plain(character)) {
			if (used + has_gap + step >= NAME_SIZE)
				break;
			if (has_gap)
				name[used++] = '_';
			memcpy(name + used, text.bytes, step);
			used += step;
			has_gap = false;
		} else {
			has_gap = used && name[used - 1] != ':';
		}
		text = text_from(text, step);
	}
	name[used] = '\0';
	for (size_t i = 0; i < COUNT_OF(taken); i++)
		if (!strcasecmp(name, taken[i]))
			memcpy(name + used, "_", 2);
}

#ifdef HAVE_LIBIBERTY
struct demangling {
	char text[LONG_NAME_SIZE];
	size_t length;
	jmp_buf when_full;
};

/* A short symbol can stand for gigabytes of text. These demanglers work on the stack, so we may jump out. */
static void take_piece(const char *piece, size_t length, void *context)
{
	struct demangling *demangling = context;
	const size_t kept = MIN(length, sizeof(demangling->text) - 1 - demangling->length);

	if (kept)
		memcpy(demangling->text + demangling->length, piece, kept);
	demangling->length += kept;
	demangling->text[demangling->length] = '\0';
	if (kept < length)
		longjmp(demangling->when_full, 1);
}

static bool demangle(const char *symbol, struct demangling *demangling)
{
	if (setjmp(demangling->when_full))
		return true;
	/* Rust first: its older symbols are valid C++ too. */
	demangling->length = 0;
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, take_piece, demangling))
		return demangling->length;
	demangling->length = 0;
	return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, take_piece, demangling) && demangling->length;
}

/* Moves past the bracket at text and all that it holds. */
static const char *skip_brackets(const char *text)
{
	int depth = 0;

	do {
		if (text[0] == '-' && text[1] == '>')
			text++;
		else
			depth += !!strchr("<([", *text) - !!strchr(">)]", *text);
	} while (*++text && depth > 0);
	return text;
}

/* Leaves out arguments of templates and functions, in place. "<Type as Trait>::f" becomes "Type::f". */
static struct text simplify(char *text)
{
	const char *at = text;
	char *out = text;

	if (*at == '<') {
		const char *end = skip_brackets(at), *trait = strstr(at, " as ");
		const char *type_end = trait && trait < end ? trait : end - 1;

		for (at++; at < type_end && *at != '<';)
			*out++ = *at++;
		at = end;
	}
	while (*at) {
		const bool is_operator = out - text >= 8 && !memcmp(out - 8, "operator", 8);

		if (is_operator && strchr("<>-", *at)) {
			while (*at && strchr("<>-", *at))
				*out++ = *at++;
		} else if (!strncmp(at, "::<", 3)) {
			at = skip_brackets(at + 2);
		} else if (!strncmp(at, "(anonymous namespace)::", 23)) {
			at += 23;
		} else if (strchr("<([", *at)) {
			at = skip_brackets(at);
		} else if (strchr("{}", *at)) {
			at++;
		} else {
			*out++ = *at++;
		}
	}
	return (struct text){ text, (size_t)(out - text) };
}
#endif

void name_of_symbol(const char *symbol, char name[NAME_SIZE])
{
	/* GCC's and LLVM's pieces and copies of a function, and symbol versions. */
	static const char *const suffixes[] = { ".cold",      ".constprop.", ".isra.", ".llvm.",
		                                ".lto_priv.", ".part.",      "@" };
	char bare[LONG_NAME_SIZE];

	snprintf(bare, sizeof(bare), "%s", symbol);
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		char *suffix = strstr(bare, suffixes[i]);

		if (suffix && (*suffix == '@' || !isalpha((unsigned char)suffix[strlen(suffixes[i])])))
			*suffix = '\0';
	}
#ifdef HAVE_LIBIBERTY
	struct demangling demangling;

	if (demangle(bare, &demangling)) {
		tidy(simplify(demangling.text), name);
		return;
	}
#endif
	/* Go's "main.(*Tree).Walk" */
	char *out = bare;

	for (const char *at = bare; *at; at++)
		if (!strchr("(*)", *at))
			*out++ = *at;
	tidy((struct text){ bare, (size_t)(out - bare) }, name);
}

void name_of_file(const char *path, char name[NAME_SIZE])
{
	const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path,
		   *end = strstr(base, " (deleted)");

	tidy((struct text){ base, end ? (size_t)(end - base) : strlen(base) }, name);
}

/* "JS:*parse /app/a.js:3:15". The mark is the compiler's tier, and a function may have no name. */
static void name_of_javascript(const char *label, char name[NAME_SIZE])
{
	const char *start = label + strspn(label, "*~^+'"), *place = strrchr(start, ' ');
	const char *path = strstr(start, " /");

	place = path ? path : place;
	if (place == start)
		name_of_file(place, name);
	else
		tidy((struct text){ start, place ? (size_t)(place - start) : strlen(start) }, name);
}

void name_of_jit_code(const char *label, char name[NAME_SIZE])
{
	static const char *const v8_tags[] = { "JS:",     "LazyCompile:", "Function:", "InterpretedFunction:",
		                               "Script:", "Eval:" };
	const char *end = strchrnul(label, '('), *start = label;

	for (size_t i = 0; i < COUNT_OF(v8_tags); i++) {
		if (!strncmp(label, v8_tags[i], strlen(v8_tags[i]))) {
			name_of_javascript(label + strlen(v8_tags[i]), name);
			return;
		}
	}
	if (!strncmp(label, "py::", 4)) { /* "py::parse:/app/a.py" */
		start += 4;
		end = strchrnul(start, ':');
	} else if (*end && end > label && end[-1] != ' ') { /* "long app.Parser.parse(int)" */
		for (start = end; start > label && start[-1] != ' ';)
			start--;
	}
	tidy((struct text){ start, (size_t)(end - start) }, name);
}
