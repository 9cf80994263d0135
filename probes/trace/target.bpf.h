/* What a descriptor stands for. Asked in the kernel, since it may be closed before the probe could look. */
#pragma once

#include "probes/trace/kernel.bpf.h"
#include "probes/trace/shared.h"

enum { MOUNTS_CROSSED_MAX = 4 };

static __always_inline const struct file *file_of(const struct task_struct *task, unsigned fd)
{
	const struct fdtable *table = task->files->fdt;
	const void *file = NULL;

	if (fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static __always_inline unsigned format_of(const struct file *file)
{
	return BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
}

static __always_inline void describe_socket(struct trace_target *target, const struct socket *socket)
{
	const struct sock_common *common = (const void *)BPF_CORE_READ(socket, sk);

	target->kind = TRACE_SOCKET;
	target->socket.family = BPF_CORE_READ(common, skc_family);
	target->socket.own_port = BPF_CORE_READ(common, skc_num);
	target->socket.peer_port = BPF_CORE_READ(common, skc_dport);
	if (target->socket.family == AF_INET)
		bpf_core_read(target->socket.peer, sizeof(__be32), &common->skc_daddr);
	else if (bpf_core_field_exists(common->skc_v6_daddr))
		bpf_core_read(target->socket.peer, sizeof(target->socket.peer), &common->skc_v6_daddr);
}

/* Climbs to the root of the file's mount namespace. */
static __always_inline void describe_path(struct trace_target *target, const struct file *file)
{
	const struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
	const char *inner = (const char *)BPF_CORE_READ(file, f_path.mnt);
	const struct mount *mount = (const void *)(inner - bpf_core_field_offset(struct mount, mnt));
	unsigned n = 0;

	target->kind = TRACE_FILE;
	target->file.is_whole = false;
	for (unsigned step = 0; step <= TRACE_PARTS_MAX + MOUNTS_CROSSED_MAX; step++) {
		if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			const struct mount *outer = BPF_CORE_READ(mount, mnt_parent);

			if (outer == mount) {
				target->file.is_whole = true;
				break;
			}
			entry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = outer;
			continue;
		}
		if (n == TRACE_PARTS_MAX)
			break;

		const struct dentry *parent = BPF_CORE_READ(entry, d_parent);

		bpf_probe_read_kernel_str(target->file.parts[n++], TRACE_PART_SIZE,
		                          BPF_CORE_READ(entry, d_name.name));
		if (parent == entry) /* in no directory, like an eventfd */
			break;
		entry = parent;
	}
	target->file.n_parts = n;
}

static __always_inline void describe_file(struct trace_target *target, const struct file *file)
{
	const unsigned format = format_of(file);

	if (format == S_IFSOCK) {
		describe_socket(target, BPF_CORE_READ(file, private_data));
		return;
	}
	describe_path(target, file);
	if (format == S_IFIFO && !target->file.parts[0][0])
		target->kind = TRACE_PIPE;
}
