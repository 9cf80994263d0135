#include "base/words.h"

#include <errno.h>

bool word_is(struct text text, const char *word)
{
	if (text.length != strlen(word))
		return false;
	for (size_t i = 0; i < text.length; i++)
		if (word_lower((unsigned char)text.bytes[i]) != word_lower((unsigned char)word[i]))
			return false;
	return true;
}

int word_switch(struct text text, bool *is_on)
{
	static const char *const words[] = { "no", "yes", "off", "on", "false", "true", "0", "1" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (word_is(text, words[i])) {
			*is_on = i % 2;
			return 0;
		}
	}
	return -EINVAL;
}

int word_unknown(struct problem *problem, const char *what, struct text text)
{
	return problem_set(problem, -ENOENT, "unknown %s \"%.*s\"; known:", what, WORD_QUOTED(text));
}

void word_list(struct problem *problem, const char *word)
{
	enum { ROOM_FOR_CONTEXT = 256 };
	const size_t used = strlen(problem->text);
	const char last = problem->text[used - 1];
	const bool fits = used + strlen(word) + ROOM_FOR_CONTEXT < sizeof(problem->text);

	if (last != '.')
		snprintf(problem->text + used, sizeof(problem->text) - used, "%s %s", last == ':' ? "" : ",",
		         fits ? word : "...");
}
