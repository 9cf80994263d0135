#include "bus/subject.h"

#include <errno.h>

static bool is_safe(char byte)
{
	return byte > ' ' && byte <= '~' && byte != '*' && byte != '>';
}

char *bus_subject_of(struct text source, char out[BUS_SUBJECT_SIZE])
{
	char *end = stpcpy(out, BUS_SUBJECT_ROOT);

	for (size_t i = 0; i < MIN(source.length, WIRE_TEXT_MAX); i++) {
		const char byte = source.bytes[i];

		if (byte != '/' && byte != '.') {
			*end++ = (char)(is_safe(byte) ? byte : '_');
			continue;
		}
		if (end[-1] == '.')
			*end++ = '_';
		*end++ = '.';
	}
	if (end[-1] == '.')
		*end++ = '_';
	*end = '\0';
	return out;
}

bool bus_subject_is_ours(const char *subject)
{
	return !strncmp(subject, BUS_SUBJECT_ROOT, strlen(BUS_SUBJECT_ROOT)) || !strncmp(subject, "*.", 2) ||
	       !strcmp(subject, ">");
}

static const char *find_fault(const char *token, size_t length)
{
	if (!length)
		return "it has an empty token";
	if (length == 1 && *token == '>')
		return token[1] ? "\">\" can only be the last token" : NULL;
	if (length == 1 && *token == '*')
		return NULL;
	for (size_t i = 0; i < length; i++) {
		if (token[i] == '*' || token[i] == '>')
			return "a wildcard must be a whole token, between dots";
		if (token[i] == '/')
			return "a source's \"/\" is a \".\" in its subject";
		if (!is_safe(token[i]))
			return "spaces and bytes outside printable ASCII are \"_\" in a subject";
	}
	return NULL;
}

int bus_check_subject(const char *subject, struct problem *problem)
{
	if (strlen(subject) >= BUS_SUBJECT_SIZE)
		return problem_set(problem, -EINVAL, "longer than the limit of %d bytes",
		                   BUS_SUBJECT_SIZE - 1);
	for (const char *token = subject;; token++) {
		const size_t length = strcspn(token, ".");
		const char *fault = find_fault(token, length);

		if (fault)
			return problem_set(problem, -EINVAL, "\"%s\" is no subject: %s", subject, fault);
		token += length;
		if (!*token)
			return 0;
	}
}
