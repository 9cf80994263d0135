#include "probes/trace/note.h"

#include "base/macros.h"
#include "probes/trace/calls.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum { TARGET_SIZE = TRACE_PATH_SIZE + sizeof("..."), EPHEMERAL_PORT_MIN = 32768 };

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

/* Of the two ports, the lower is taken for the service's. */
static void write_service(char out[TARGET_SIZE], struct trace_target target)
{
	const uint16_t own_port = target.socket.own_port, peer_port = ntohs(target.socket.peer_port);

	if (MIN(own_port, peer_port) >= EPHEMERAL_PORT_MIN &&
	    inet_ntop(target.socket.family, target.socket.peer, out, TARGET_SIZE))
		return;
	if (own_port >= EPHEMERAL_PORT_MIN)
		target.socket.own_port = 0;
	else if (own_port && own_port < peer_port)
		target.socket.peer_port = 0;
	write_socket(out, &target);
}

char *note_write_detail(char out[NOTE_SIZE], enum trace_type type, const struct trace_tick *tick,
                        const struct trace_target *target)
{
	*out = '\0';
	if (!target && type != TRACE_ERROR)
		return out;

	/* The kernel cannot change a copy while we measure and write it. */
	const struct trace_target copy = target ? *target : (struct trace_target){ .kind = TRACE_UNKNOWN };

	if (type == TRACE_ERROR && calls_name(tick->call))
		snprintf(out, NOTE_SIZE, "%s: %s", calls_name(tick->call), strerror(tick->error));
	else if (copy.kind == TRACE_SOCKET && type != TRACE_NET_CONNECT)
		write_service(out, copy);
	else
		write_target(out, &copy);
	return out;
}
