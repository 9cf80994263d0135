/* earshot doctor: what works on this host, and how to mend what does not. */
#include "cli/doctor/doctor.h"

#include "base/options.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/run/preloading.h"
#include "cli/run/probe_procs.h"
#include "config.h"
#include "lib/outlet.h"
#include "net/address_option.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LISTEN, OSC, N_OPTIONS };

static const struct option_spec specs[N_OPTIONS] = {
	[LISTEN] = { "listen", 0, "ADDR", "check this address for events (7440)" },
	[OSC] = { "osc", 0, "ADDR", "check this address for OSC (7441)" },
};

static const struct usage usage = {
	.name = "earshot doctor",
	.synopsis = "[OPTION]...",
	.about = "Check audio, ports and each probe's privileges, and say how to mend them.",
	.options = specs,
	.n_options = N_OPTIONS,
};

bool doctor_say(enum verdict verdict, const char *subject, const char *format, ...)
{
	static const char *const words[] = { "ok", "lacks", "FAULT" };
	struct problem finding;
	char shown[TEXT_ESCAPED_SIZE(sizeof(finding.text))];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding.text, sizeof(finding.text), format, arguments);
	va_end(arguments);
	printf("%-6s %-8s %s\n", words[verdict], subject,
	       text_escape(text_of(finding.text), shown, sizeof(shown)));
	fflush(stdout);
	return verdict != VERDICT_FAULT;
}

static bool check_variable(void)
{
	const char *server = getenv("EARSHOT_SERVER");
	struct endpoint endpoint;
	struct problem problem;

	if (!server || !*server)
		return true;
	if (outlet_find_server(&endpoint, server, &problem))
		return doctor_say(VERDICT_FAULT, "server", "$EARSHOT_SERVER: %s: correct or unset it",
		                  problem.text);
	if (endpoint_is_loopback(&endpoint) && endpoint_is_vacant(&endpoint))
		return doctor_say(
			VERDICT_FAULT, "server",
			"nothing listens at %s ($EARSHOT_SERVER): start \"earshot serve\" there, or unset it",
			server);
	return doctor_say(VERDICT_OK, "server", "events go to %s ($EARSHOT_SERVER)", server);
}

/* Only the probe knows all that it needs, so it is attached to us, and its refusal is the finding. */
static int try_probe(enum probe_id id, struct problem *problem)
{
	const struct probe_procs_spec spec = { .pid = getpid(),
		                               .server = "-",
		                               .messages = memfd_create("messages", MFD_CLOEXEC) };
	struct probe_procs procs;

	if (spec.messages < 0)
		return problem_set(problem, -errno, "cannot try it: %s", strerror(errno));
	probe_procs_start(&procs, PROBE_BIT(id), &spec);

	/* What a probe that attached says as it ends is no finding. */
	const size_t n_said = procs.attached ? (size_t)lseek(spec.messages, 0, SEEK_CUR) : SIZE_MAX;

	probe_procs_stop(&procs);

	const ssize_t size = pread(spec.messages, problem->text, MIN(n_said, sizeof(problem->text) - 1), 0);

	close(spec.messages);
	problem->text[MAX(size, 0)] = '\0';
	problem->text[strcspn(problem->text, "\n")] = '\0';
	if (procs.attached)
		return 0;
	return size > 0 ? -EPERM : problem_set(problem, -EIO, "it did not attach: run it alone to see why");
}

static bool check_probe(enum probe_id id)
{
	const struct probe_facts *facts = &probe_facts[id];
	const bool is_default = (PROBES_DEFAULT & PROBE_BIT(id)) != 0;
	char path[PATH_MAX];
	struct problem problem = { "" };

	if (id == PROBE_PRELOAD ? preloading_find(path, &problem)
	                        : probe_procs_find(id, path, &problem) || try_probe(id, &problem))
		return doctor_say(is_default ? VERDICT_FAULT : VERDICT_LACK, facts->name, "%s", problem.text);
	return doctor_say(VERDICT_OK, facts->name, "hears %s%s%s%s%s", facts->hears,
	                  is_default ? "" : ", with --probes ", is_default ? "" : facts->name,
	                  *problem.text ? "; " : "", problem.text);
}

int doctor_main(int argc, char **argv)
{
	static const uint16_t ports[N_OPTIONS] = { [LISTEN] = EVENTS_PORT, [OSC] = OSC_PORT };
	struct address addresses[N_OPTIONS] = { [LISTEN].port = EVENTS_PORT, [OSC].port = OSC_PORT };
	struct options options;
	bool is_well = true;

	options_init(&options, &usage, argc, argv);
	for (int index; (index = options_next(&options)) != OPTIONS_END;)
		addresses[index] = options_address(&options, ports[index]);
	options_limit_operands(&options, 0);
	subprocess_reserve_standard_descriptors();
#ifdef HAVE_SERVER
	is_well &= doctor_check_audio();
	is_well &= doctor_check_ports(&addresses[LISTEN], &addresses[OSC]);
#else
	(void)addresses;
	doctor_say(VERDICT_LACK, "audio",
	           "built without the server, so it needs no ports: listen from elsewhere with \"earshot run "
	           "--via\"");
#endif
	is_well &= check_variable();
	for (enum probe_id id = N_PROBES; id--;)
		is_well &= check_probe(id);
	return is_well ? EXIT_DONE : EXIT_FAILED;
}
