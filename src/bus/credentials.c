#include "bus/credentials.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BASE32 "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
#define JWT_BYTES BASE32 "abcdefghijklmnopqrstuvwxyz0189-_.="

enum { SECRET_MAX = 2048, SECRET_SIZE = SECRET_MAX + sizeof("\ufeff\r\n") + 1, KEYS_SIZE = 65536 };

/* A word of a file of keys, known by its look. libnats goes by lines, and takes a CR for part of a key. */
struct key_kind {
	const char *name, *start;
	size_t length; /* 0 for any */
};

static const struct key_kind jwt = { "JWT", "eyJ", 0 };
static const struct key_kind seed = { "seed", "SU", 58 };
static const struct key_kind public_key = { "public key", "U", 56 };

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* Fills out with as much as fits of the file that the variable names. */
static int read_start(const char *name, char *out, size_t size, struct problem *problem)
{
	const char *path = variable(name);
	struct stat status;

	*out = '\0';
	if (!path)
		return 0;

	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const bool is_odd = fd >= 0 && !fstat(fd, &status) && !S_ISREG(status.st_mode);
	const ssize_t length = fd < 0 || is_odd ? -1 : read(fd, out, size - 1);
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

	const int error = read_start(file, out, SECRET_SIZE, problem);

	if (error)
		return error;
	if (value && *out)
		return problem_set(problem, -EINVAL, "set %s or %s, not both", name, file);
	if (text_starts(text_of(out), "\ufeff"))
		memmove(out, out + strlen("\ufeff"), strlen(out) - strlen("\ufeff") + 1);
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

static bool is_key(const char *word, size_t length, const struct key_kind *kind)
{
	return text_starts((struct text){ word, length }, kind->start) &&
	       (!kind->length || (length == kind->length && strspn(word, BASE32) == length));
}

/* Leaves in out the first key of that kind in the file of NATS_CREDS or NATS_NKEY. */
static int read_key(const struct key_kind *kind, char out[KEYS_SIZE], struct problem *problem)
{
	const char *name = variable("NATS_CREDS") ? "NATS_CREDS" : "NATS_NKEY";
	const int error = read_start(name, out, KEYS_SIZE, problem);

	if (error)
		return error;
	for (const char *word = out; *word;) {
		const size_t length = strspn(word, JWT_BYTES);

		if (is_key(word, length, kind)) {
			memmove(out, word, length);
			memset(out + length, 0, KEYS_SIZE - length);
			return 0;
		}
		word += length ? length : 1;
	}
	return problem_set(problem, -EINVAL, "the file that %s names holds no user's %s", name, kind->name);
}

/* libnats frees what these two callbacks give it. */
static natsStatus give_jwt(char **out, char **complaint, void *closure)
{
	char key[KEYS_SIZE];
	struct problem problem;

	(void)closure;
	if (read_key(&jwt, key, &problem)) {
		*complaint = strdup(problem.text);
		return NATS_ERR;
	}
	*out = strdup(key);
	return *out ? NATS_OK : NATS_NO_MEMORY;
}

static natsStatus sign(char **complaint, unsigned char **out, int *length, const char *nonce, void *closure)
{
	char key[KEYS_SIZE];
	struct problem problem;

	(void)closure;
	if (read_key(&seed, key, &problem)) {
		*complaint = strdup(problem.text);
		return NATS_ERR;
	}

	const natsStatus status = libnats.nats_Sign(key, nonce, out, length);

	explicit_bzero(key, sizeof(key));
	return status;
}

/* libnats signs with the seed, but cannot work out the public key that goes with it. */
static int apply_nkey(natsOptions *options, char found[KEYS_SIZE], struct problem *problem)
{
	const char *key = variable("NATS_NKEY_PUBLIC");

	if (!key && !read_key(&public_key, found, problem))
		key = found;
	if (!key || !is_key(key, strlen(key), &public_key))
		return problem_set(problem, -EINVAL,
		                   "NATS_NKEY needs the user's public key, on the line after the seed or in "
		                   "NATS_NKEY_PUBLIC");
	return check(libnats.natsOptions_SetNKey(options, key, sign, NULL), "NATS_NKEY", problem);
}

static int apply_creds(natsOptions *options, char found[KEYS_SIZE], struct problem *problem)
{
	const int error = read_key(&jwt, found, problem);

	if (error)
		return error;
	return check(libnats.natsOptions_SetUserCredentialsCallbacks(options, give_jwt, NULL, sign, NULL),
	             "NATS_CREDS", problem);
}

static int apply_keys(natsOptions *options, struct problem *problem)
{
	const bool has_creds = variable("NATS_CREDS");
	const bool has_nkey = variable("NATS_NKEY");
	char found[KEYS_SIZE];

	if (has_creds && has_nkey)
		return problem_set(problem, -EINVAL, "set NATS_CREDS or NATS_NKEY, not both");
	if (!has_creds && !has_nkey)
		return 0;

	const int error = read_key(&seed, found, problem);

	if (error)
		return error;
	return has_creds ? apply_creds(options, found, problem) : apply_nkey(options, found, problem);
}

static int apply_certificates(natsOptions *options, struct problem *problem)
{
	static const char *const files[] = { "NATS_CA", "NATS_CERT", "NATS_KEY" };
	const char *authority = variable("NATS_CA");
	const char *certificate = variable("NATS_CERT");
	const char *key = variable("NATS_KEY");
	char start[SECRET_SIZE];

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		const int error = read_start(files[i], start, sizeof(start), problem);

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
