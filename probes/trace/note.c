#include "probes/trace/note.h"

#include "base/macros.h"
#include "probes/trace/calls.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum { TARGET_SIZE = TRACE_PATH_SIZE + sizeof("...") };

static void write_file(char out[TARGET_SIZE], const struct trace_target *target)
{
	const size_t n_parts = MIN(target->file.n_parts, TRACE_PARTS_MAX);
	size_t n_kept = 0, length = 0;

	for (; n_kept < n_parts; n_kept++) {
		length += 1 + strnlen(target->file.parts[n_kept], TRACE_PART_SIZE);
		if (length > TRACE_PATH_SIZE)
			break;
	}
	if (n_kept < n_parts || (!target->file.is_whole && n_parts > 1))
		out = stpcpy(out, "...");
	else if (!n_parts)
		out = stpcpy(out, "/");
	while (n_kept--)
		out += sprintf(out, "%s%.*s", target->file.is_whole || n_parts > 1 ? "/" : "",
		               TRACE_PART_SIZE, target->file.parts[n_kept]);
}

static void write_socket(char out[TARGET_SIZE], const struct trace_target *target)
{
	const int family = target->socket.family;
	char peer[INET6_ADDRSTRLEN];

	if (!inet_ntop(family, target->socket.peer, peer, sizeof(peer)))
		snprintf(out, TARGET_SIZE, "%s", family == AF_UNIX ? "unix socket" : "socket");
	else if (target->socket.peer_port)
		snprintf(out, TARGET_SIZE, family == AF_INET ? "%s:%u" : "[%s]:%u", peer,
		         ntohs(target->socket.peer_port));
	else if (target->socket.own_port)
		snprintf(out, TARGET_SIZE, "port %u", target->socket.own_port);
	else
		snprintf(out, TARGET_SIZE, "socket");
}

static void write_target(char out[TARGET_SIZE], const struct trace_target *target)
{
	*out = '\0';
	if (target->kind == TRACE_PATH)
		snprintf(out, TARGET_SIZE, "%.*s%s", TRACE_PATH_SIZE, target->path,
		         strnlen(target->path, TRACE_PATH_SIZE) >= TRACE_PATH_SIZE - 1 ? "..." : "");
	else if (target->kind == TRACE_FILE)
		write_file(out, target);
	else if (target->kind == TRACE_SOCKET)
		write_socket(out, target);
	else if (target->kind == TRACE_PIPE)
		snprintf(out, TARGET_SIZE, "pipe");
}

static void write_duration(char *out, size_t size, double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; ns >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
		ns /= 1000;
	snprintf(out, size, ns < 999.5 ? "%.3g %s" : "%.0f %s", ns, units[unit]);
}

char *note_write(char out[NOTE_SIZE], const struct trace_peak *peak)
{
	const char *name = peak->call < 0 ? "waiting for a CPU" : calls_name(peak->call);
	const char *error = peak->error ? strerror((int)peak->error) : "";
	char unnamed[32], target[TARGET_SIZE], duration[32], whole[2 * NOTE_SIZE];

	snprintf(unnamed, sizeof(unnamed), "system call %d", peak->call);
	write_target(target, &peak->target);
	write_duration(duration, sizeof(duration), (double)peak->duration_ns);
	snprintf(whole, sizeof(whole), "%s%s%s%s%s, %s%s, %.*s[%u]", name ? name : unnamed,
	         *target ? " " : "", target, *error ? ": " : "", error, peak->is_old ? "over " : "", duration,
	         TRACE_NAME_SIZE, peak->program, peak->pid);
	*(char *)mempcpy(out, whole, strnlen(whole, NOTE_SIZE - 1)) = '\0';
	return out;
}
