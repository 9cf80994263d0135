#include "server/web/web_tokens.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libwebsockets.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define TOKEN_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
#define BLANKS " \t\r\n"

enum { RANDOM_BYTES = 16, FILE_SIZE_MAX = 4 * WEB_TOKEN_MAX };

/* In hex, since a terminal takes a dash at the end of a link for punctuation. */
static int make_token(char token[WEB_TOKEN_MAX + 1])
{
	unsigned char bytes[RANDOM_BYTES];

	if (getentropy(bytes, sizeof(bytes)))
		return -errno;
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(token + 2 * i, 3, "%02x", bytes[i]);
	return 0;
}

static bool take_token(char token[WEB_TOKEN_MAX + 1], const char **rest)
{
	*rest += strspn(*rest, BLANKS);

	const size_t length = strspn(*rest, TOKEN_LETTERS);

	if (length < WEB_TOKEN_MIN || length > WEB_TOKEN_MAX)
		return false;
	memcpy(token, *rest, length);
	*rest += length + strspn(*rest + length, BLANKS);
	return true;
}

static int read_tokens(struct web_tokens *tokens, FILE *file, const char *path, struct problem *problem)
{
	char text[FILE_SIZE_MAX + 1] = "";
	const size_t length = fread(text, 1, FILE_SIZE_MAX, file);
	const char *rest = text_without_bom(text_of(text)).bytes;

	if (ferror(file))
		return problem_set(problem, -errno, "%s: %s", path, strerror(errno));
	if (!take_token(tokens->control, &rest) || !take_token(tokens->look, &rest) ||
	    rest != text + length || length == FILE_SIZE_MAX || !strcmp(tokens->control, tokens->look))
		return problem_set(problem, -EINVAL,
		                   "%s must hold two different tokens, one a line, each of %d to %d letters, "
		                   "digits, - or _; remove it to get new ones",
		                   path, WEB_TOKEN_MIN, WEB_TOKEN_MAX);
	return 0;
}

static int write_tokens(const struct web_tokens *tokens, const char *path)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;

	const int error =
		dprintf(fd, "%s\n%s\n", tokens->control, tokens->look) < 0 || fsync(fd) ? -errno : 0;

	close(fd);
	if (error)
		unlink(path);
	return error;
}

int web_tokens_init(struct web_tokens *tokens, const char *path, struct problem *problem)
{
	FILE *file = path ? fopen(path, "re") : NULL;
	int error;

	*tokens = (struct web_tokens){ 0 };
	if (file) {
		error = read_tokens(tokens, file, path, problem);
		fclose(file);
		return error;
	}
	if (path && errno != ENOENT)
		return problem_set(problem, -errno, "%s: %s", path, strerror(errno));
	error = make_token(tokens->control);
	if (!error)
		error = make_token(tokens->look);
	if (error)
		return problem_set(problem, error, "cannot make a token: %s", strerror(-error));
	error = path ? write_tokens(tokens, path) : 0;
	return error ? problem_set(problem, error, "cannot write %s: %s", path, strerror(-error)) : 0;
}

enum web_right web_tokens_judge(const struct web_tokens *tokens, const char *token)
{
	char padded[WEB_TOKEN_MAX + 1] = "";

	memcpy(padded, token, strnlen(token, sizeof(padded)));
	if (!lws_timingsafe_bcmp(padded, tokens->control, sizeof(padded)))
		return WEB_MAY_CONTROL;
	return lws_timingsafe_bcmp(padded, tokens->look, sizeof(padded)) ? WEB_MAY_NOTHING : WEB_MAY_LOOK;
}
