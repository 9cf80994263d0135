#include "cli/run/probe_choice.h"

#include "base/text.h"

#include <errno.h>

/* Between them, preload and proc would count a read() on a socket twice, as net.rx and as fs.read, so preload
 * comes first although it misses the calls that libc makes itself. The samples of cpu stand for cpu.busy,
 * and its wait.disk for io.wait. */
const struct probe_facts probe_facts[N_PROBES] = {
	[PROBE_OTLP] = { "otlp", "traces and logs", "libmicrohttpd-dev and libnghttp2-dev", { NULL } },
	[PROBE_TRACE] = { "trace",
	                  "system calls",
	                  "libbpf-dev and clang",
	                  { "fs.read", "fs.write", "fs.open", "fs.sync", "net.rx", "net.tx", "net.connect",
	                    "lock.wait", "proc.spawn", "sched.wait" } },
	[PROBE_PRELOAD] = { "preload",
	                    "library calls",
	                    NULL,
	                    { "fs.read", "fs.write", "fs.open", "fs.sync", "net.rx", "net.tx", "net.connect",
	                      "lock.wait" } },
	[PROBE_NET] = { "net",
	                "the whole host's packets",
	                "libpcap-dev",
	                { "net.rx", "net.tx", "net.connect" } },
	[PROBE_CPU] = { "cpu", "hot functions", "libdw-dev", { "cpu.busy", "io.wait" } },
	[PROBE_PROC] = { "proc",
	                 "kernel counters",
	                 NULL,
	                 { "cpu.busy", "fs.read", "fs.write", "io.wait", "proc.spawn", "sched.wait" } },
};

static bool add_named(unsigned *set, struct text name)
{
	if (text_is_word(name, "default")) {
		*set |= PROBES_DEFAULT;
		return true;
	}
	for (enum probe_id id = 0; id < N_PROBES; id++) {
		if (text_is_word(name, probe_facts[id].name)) {
			*set |= PROBE_BIT(id);
			return true;
		}
	}
	return text_is_word(name, "none");
}

int probe_choice_parse(unsigned *set, const char *list, struct problem *problem)
{
	static const char separators[] = ", \t";

	*set = 0;
	list += strspn(list, separators);
	do {
		const struct text name = { list, strcspn(list, separators) };

		if (!add_named(set, name))
			return problem_set(
				problem, -EINVAL,
				"unknown probe \"%.*s\"; choose among proc, cpu, trace, net, preload, "
				"otlp, default and none",
				(int)MIN(name.length, 100), name.bytes);
		list += name.length + strspn(list + name.length, separators);
	} while (*list);
	return 0;
}

static bool is_sent_by_a_better(const char *type, enum probe_id id, unsigned set)
{
	for (enum probe_id better = 0; better < id; better++)
		for (const char *const *its = probe_facts[better].shared_types; *its; its++)
			if (set & PROBE_BIT(better) && !strcmp(*its, type))
				return true;
	return false;
}

char *probe_choice_omissions(enum probe_id id, unsigned set, char list[PROBE_LIST_SIZE])
{
	char *end = stpcpy(list, "");

	for (const char *const *type = probe_facts[id].shared_types; *type; type++)
		if (is_sent_by_a_better(*type, id, set))
			end = stpcpy(stpcpy(end, *list ? "," : ""), *type);
	return list;
}

char *probe_choice_describe(unsigned set, char list[PROBE_LIST_SIZE])
{
	size_t used = 0;

	*list = '\0';
	for (enum probe_id id = N_PROBES; id--;)
		if (set & PROBE_BIT(id))
			used += (size_t)snprintf(list + used, PROBE_LIST_SIZE - used, "%s%s (%s)",
			                         used ? ", " : "", probe_facts[id].name,
			                         probe_facts[id].hears);
	return list;
}
