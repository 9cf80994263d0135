#include "bus/credentials.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BASE32 "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"

enum { SECRET_MAX = 2048, SECRET_SIZE = SECRET_MAX + sizeof("\r\n") + 1, PUBLIC_KEY_LENGTH = 56 };

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* Fills out with as much as fits of the file that the variable names. */
static int read_start(const char *name, char out[SECRET_SIZE], struct problem *problem)
{
	const char *path = variable(name);
	struct stat status;

	*out = '\0';
	if (!path)
		return 0;

	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const bool is_odd = fd >= 0 && !fstat(fd, &status) && !S_ISREG(status.st_mode);
	const ssize_t length = fd < 0 || is_odd ? -1 : read(fd, out, SECRET_SIZE - 1);
	const int error = errno;

	if (fd >= 0)
		close(fd);
	if (is_odd)
		return problem_set(problem, -EINVAL,
		                   "%s must name a regular file, to be read at each connection", name);
	if (length < 0)
		return problem_set(problem, -error, "cannot read the file that %s names: %s", name,
		                   strerror(error));
	out[length] = '\0';
	return length ? 0 : problem_set(problem, -EINVAL, "the file that %s names is empty", name);
}

/* From the variable, or from the first line of the file that NAME_FILE names. Empty without either. */
static int read_secret(const char *name, char out[SECRET_SIZE], struct problem *problem)
{
	const char *value = variable(name);
	char file[32];

	snprintf(file, sizeof(file), "%s_FILE", name);

	const int error = read_start(file, out, problem);

	if (error)
		return error;
	if (value && *out)
		return problem_set(problem, -EINVAL, "set %s or %s, not both", name, file);
	out[strcspn(out, "\r\n")] = '\0';
	if (value)
		snprintf(out, SECRET_SIZE, "%s", value);
	if (strlen(out) > SECRET_MAX)
		return problem_set(problem, -EINVAL, "%s is longer than the limit of %d bytes", name,
		                   SECRET_MAX);
	for (const char *byte = out; *byte; byte++)
		if ((unsigned char)*byte < ' ')
			return problem_set(problem, -EINVAL, "%s holds a control character", name);
	return 0;
}

/* libnats puts these between JSON's quotes as they are. */
static const char *escape(const char *secret, char out[2 * SECRET_SIZE])
{
	char *end = out;

	for (; *secret; secret++) {
		if (*secret == '"' || *secret == '\\')
			*end++ = '\\';
		*end++ = *secret;
	}
	*end = '\0';
	return out;
}

static int check(natsStatus status, const char *what, struct problem *problem)
{
	if (status == NATS_OK)
		return 0;
	return problem_set(problem, -EINVAL, "cannot use %s: %s", what, libnats.natsStatus_GetText(status));
}

static int apply_password(natsOptions *options, struct problem *problem)
{
	char user[SECRET_SIZE];
	char password[SECRET_SIZE];
	char token[SECRET_SIZE];
	char escaped[2][2 * SECRET_SIZE];
	int error = read_secret("NATS_USER", user, problem);

	if (!error)
		error = read_secret("NATS_PASSWORD", password, problem);
	if (!error)
		error = read_secret("NATS_TOKEN", token, problem);
	if (error)
		return error;
	if (*password && !*user)
		return problem_set(problem, -EINVAL, "a password needs NATS_USER");
	if (*token && *user)
		return problem_set(problem, -EINVAL, "set NATS_USER or a token, not both");
	if (*password)
		return check(libnats.natsOptions_SetUserInfo(options, escape(user, escaped[0]),
		                                             escape(password, escaped[1])),
		             "the password", problem);
	/* A user without a password is a token, as it is to the nats command. */
	if (*token || *user)
		return check(libnats.natsOptions_SetToken(options, escape(*token ? token : user, escaped[0])),
		             "the token", problem);
	return 0;
}

/* libnats signs with the seed, but cannot work out the public key that goes with it. */
static int apply_nkey(natsOptions *options, char keys[SECRET_SIZE], struct problem *problem)
{
	const char *key = variable("NATS_NKEY_PUBLIC");
	char *rest = NULL;

	if (!key)
		for (key = strtok_r(keys, " \t\r\n", &rest); key && *key != 'U';)
			key = strtok_r(NULL, " \t\r\n", &rest);
	if (!key || *key != 'U' || strlen(key) != PUBLIC_KEY_LENGTH || key[strspn(key, BASE32)])
		return problem_set(problem, -EINVAL,
		                   "NATS_NKEY needs the user's public key, on the line after the seed or in "
		                   "NATS_NKEY_PUBLIC");
	return check(libnats.natsOptions_SetNKeyFromSeed(options, key, variable("NATS_NKEY")), "NATS_NKEY",
	             problem);
}

static int apply_keys(natsOptions *options, struct problem *problem)
{
	const char *creds = variable("NATS_CREDS");
	char start[SECRET_SIZE];

	if (creds && variable("NATS_NKEY"))
		return problem_set(problem, -EINVAL, "set NATS_CREDS or NATS_NKEY, not both");

	const int error = read_start(creds ? "NATS_CREDS" : "NATS_NKEY", start, problem);

	if (error || !*start)
		return error;
	if (!creds)
		return apply_nkey(options, start, problem);
	return check(libnats.natsOptions_SetUserCredentialsFromFiles(options, creds, NULL), "NATS_CREDS",
	             problem);
}

static int apply_certificates(natsOptions *options, struct problem *problem)
{
	static const char *const files[] = { "NATS_CA", "NATS_CERT", "NATS_KEY" };
	const char *authority = variable("NATS_CA");
	const char *certificate = variable("NATS_CERT");
	const char *key = variable("NATS_KEY");
	char start[SECRET_SIZE];

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		const int error = read_start(files[i], start, problem);

		if (error)
			return error;
	}
	if (!certificate != !key)
		return problem_set(problem, -EINVAL, "NATS_CERT and NATS_KEY go together");
	if (authority && libnats.natsOptions_LoadCATrustedCertificates(options, authority) != NATS_OK)
		return problem_set(problem, -EINVAL, "the file that NATS_CA names holds no PEM certificate");
	/* OpenSSL would ask the terminal for the passphrase, at each connection. */
	if (strstr(start, "ENCRYPTED"))
		return problem_set(problem, -EINVAL, "the key that NATS_KEY names must have no passphrase");
	if (key && libnats.natsOptions_LoadCertificatesChain(options, certificate, key) != NATS_OK)
		return problem_set(problem, -EINVAL,
		                   "NATS_CERT and NATS_KEY do not name a PEM certificate and its key");
	return 0;
}

bool credentials_want_tls(void)
{
	return variable("NATS_CA") || variable("NATS_CERT");
}

int credentials_apply(natsOptions *options, struct problem *problem)
{
	int error = apply_password(options, problem);

	if (!error)
		error = apply_keys(options, problem);
	return error ? error : apply_certificates(options, problem);
}

bool credentials_show_in(const char *words)
{
	static const char *const names[] = { "NATS_USER", "NATS_PASSWORD", "NATS_TOKEN" };
	char secret[SECRET_SIZE];
	char escaped[2 * SECRET_SIZE];
	struct problem unsaid;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (read_secret(names[i], secret, &unsaid) ||
		    (*secret && (strstr(words, secret) || strstr(words, escape(secret, escaped)))))
			return true;
	return false;
}
