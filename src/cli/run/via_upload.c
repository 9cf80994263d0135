#include "cli/run/via_upload.h"

#include "base/report.h"
#include "cli/common/programs.h"
#include "cli/run/message.h"
#include "cli/run/remote.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define BUNDLES "static"
#define NODE_HOOK "earshot-node.cjs"

/* A shell, and BusyBox's head, may read ahead, so nothing is sent until it is asked for. The script is one
 * command that never returns, so what follows it is never taken for commands. Its variables have a prefix,
 * and its umask a subshell, since the user's command inherits both. Only a trial shows that a folder has room
 * and is not mounted noexec. */
static const char script[] =
	"{ earshot_say() { printf '\\177" MESSAGE_REPLY_WORDS "%s\\n' \"$*\"; }\n"
	"if command -v earshot >/dev/null; then earshot_say has; exec earshot run --" REMOTE_OPTION "; fi\n"
	"for earshot_x in uname mktemp head wc chmod mkdir rm; do\n"
	"  command -v $earshot_x >/dev/null || { earshot_say needs $earshot_x; exit 1; }\n"
	"done\n"
	"earshot_say is \"$(uname -s)\" \"$(uname -m)\"\n"
	"read -r earshot_size earshot_files || exit 1\n"
	"earshot_dir=\n"
	"trap '[ -z \"$earshot_dir\" ] || rm -rf \"$earshot_dir\"' EXIT\n"
	"trap 'exit 1' HUP INT QUIT PIPE TERM\n"
	"for earshot_x in \"${TMPDIR-}\" /tmp /var/tmp \"${XDG_RUNTIME_DIR-}\" /dev/shm \"${HOME-}\"; do\n"
	"  [ -d \"$earshot_x\" ] || continue\n"
	"  earshot_dir=$(mktemp -d \"$earshot_x/earshot.XXXXXX\" 2>/dev/null) || continue\n"
	"  (t=$earshot_dir/trial; head -c \"$earshot_size\" /dev/zero >\"$t\" && echo : >\"$t\" &&\n"
	"    chmod 700 \"$t\" && \"$t\" && rm \"$t\") 2>/dev/null && break\n"
	"  rm -rf \"$earshot_dir\"; earshot_dir=\n"
	"done\n"
	"[ -n \"$earshot_dir\" ] || { earshot_say nowhere; exit 1; }\n"
	"(umask 077; cd \"$earshot_dir\" >/dev/null && mkdir .libs && for f in $earshot_files; do\n"
	"  earshot_say next; head -c \"${f#*:}\" >\"${f%:*}\" &&\n"
	"    [ $(wc -c <\"${f%:*}\") -eq \"${f#*:}\" ] && chmod 700 \"${f%:*}\" || exit 1\n"
	"done) || { earshot_say short 2>/dev/null; exit 1; }\n"
	"\"$earshot_dir/earshot\" run --" REMOTE_OPTION "; exit; }\n";

static int send_text(struct queue *input, struct text text, struct problem *problem)
{
	return queue_add(input, text) ? problem_set(problem, -ENOMEM, "out of memory") : 0;
}

bool via_upload_is_possible(void)
{
	char path[PATH_MAX];
	struct problem problem;

	return !programs_find_library(BUNDLES, path, &problem);
}

int via_upload_start(struct queue *input, struct problem *problem)
{
	return send_text(input, text_of(script), problem);
}

/* The far earshot says what it misses. */
static bool add_file(struct via_upload *upload, const char *name)
{
	struct via_file *file = &upload->files[upload->n_files];
	struct problem problem;
	struct stat facts;

	if (programs_find_library(name, file->path, &problem) || stat(file->path, &facts))
		return false;
	file->size = (size_t)facts.st_size;
	upload->n_files++;
	return true;
}

static bool add_program(struct via_upload *upload, const char *machine, const char *probe)
{
	char name[128];

	snprintf(name, sizeof(name), BUNDLES "/%s/earshot%s%s", machine, *probe ? "-" : "", probe);
	return add_file(upload, name);
}

static size_t total_size(const struct via_upload *upload)
{
	size_t size = 0;

	for (size_t i = 0; i < upload->n_files; i++)
		size += upload->files[i].size;
	return size;
}

/* One line: the room needed, then NAME:SIZE for each file. */
static int send_list(const struct via_upload *upload, struct queue *input, struct problem *problem)
{
	char word[128];

	snprintf(word, sizeof(word), "%zu", total_size(upload) + upload->n_files * 65536);

	int error = send_text(input, text_of(word), problem);

	for (size_t i = 0; !error && i < upload->n_files; i++) {
		const char *name = strrchr(upload->files[i].path, '/') + 1;

		/* That is where an earshot that is not installed looks for its libraries. */
		snprintf(word, sizeof(word), " %s%.64s:%zu", strcmp(name, NODE_HOOK) ? "" : ".libs/", name,
		         upload->files[i].size);
		error = send_text(input, text_of(word), problem);
	}
	return error ? error : send_text(input, text_of("\n"), problem);
}

static int offer(struct via_upload *upload, const char *system, const char *machine, struct queue *input,
                 struct problem *problem)
{
	if (strcmp(system, "Linux") != 0)
		return problem_set(problem, -ENOTSUP, "the probes need Linux, and that host runs %s", system);
	if (!add_program(upload, machine, ""))
		return problem_set(
			problem, -ENOEXEC,
			"earshot was not found there, and there are no static programs here for its "
			"processor, %s: install Earshot there, or see earshot-run(1)",
			machine);
	for (enum probe_id id = 0; id < N_PROBES; id++)
		if (upload->probes & PROBE_BIT(id))
			add_program(upload, machine, probe_facts[id].name);
	if (upload->needs_log)
		add_program(upload, machine, "log");
	if (upload->probes & PROBE_BIT(PROBE_CPU))
		add_file(upload, NODE_HOOK);
	report("there is no earshot there: sending the static probes (%.1f MB), for this run only",
	       (double)total_size(upload) / 1e6);
	return send_list(upload, input, problem);
}

static int send_file(const struct via_file *file, struct queue *input, struct problem *problem)
{
	FILE *stream = fopen(file->path, "re");
	char piece[16384];
	size_t sent = 0;
	int error = 0;

	if (!stream)
		return problem_set(problem, -errno, "cannot read %s: %s", file->path, strerror(errno));
	while (!error && !feof(stream) && !ferror(stream)) {
		const size_t size = fread(piece, 1, sizeof(piece), stream);

		error = send_text(input, (struct text){ piece, size }, problem);
		sent += size;
	}
	fclose(stream);
	if (!error && sent != file->size)
		return problem_set(problem, -EIO, "%s changed, or cannot be read whole", file->path);
	return error;
}

int via_upload_answer(struct via_upload *upload, const char *reply, struct queue *input,
                      struct problem *problem)
{
	char word[32], machine[32];

	upload->has_shell = true;
	if (strchr(reply, '\r'))
		return problem_set(problem, -EPROTO, "the link goes through a terminal: leave out -t");
	if (!strcmp(reply, "has"))
		return 0;
	if (!upload->n_files && sscanf(reply, "is %31[A-Za-z0-9_.-] %31[A-Za-z0-9_]", word, machine) == 2)
		return offer(upload, word, machine, input, problem);
	if (!strcmp(reply, "next") && upload->n_sent < upload->n_files)
		return send_file(&upload->files[upload->n_sent++], input, problem);
	if (sscanf(reply, "needs %31[a-z]", word) == 1)
		return problem_set(problem, -ENOENT,
		                   "earshot was not found there, nor \"%s\", which is needed to bring it",
		                   word);
	if (!strcmp(reply, "nowhere"))
		return problem_set(
			problem, -EROFS,
			"no folder there can hold and run the probes (all are read-only, noexec or "
			"full): add \"env TMPDIR=FOLDER\" to the command");
	if (!strcmp(reply, "short"))
		return problem_set(problem, -EIO, "the probes did not arrive whole");
	return problem_set(problem, -EPROTO, "the far shell spoke out of turn");
}
