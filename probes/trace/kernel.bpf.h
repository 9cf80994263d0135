/* The few fields of the kernel's structures that we read. libbpf finds each in the running kernel by name,
 * and ignores what follows three underscores. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

enum { TASK_ASLEEP = 3, PF_EXITING = 4, PF_KTHREAD = 0x200000, TS_COMPAT = 2, TIF_32BIT = 1 << 22 };
enum { S_IFMT = 0170000, S_IFSOCK = 0140000, S_IFIFO = 0010000, AF_INET = 2, AF_INET6 = 10 };
enum { ERRNO_MAX = 4095, ERESTARTSYS = 512, ERESTART_RESTARTBLOCK = 516 };
enum { F_SETLKW = 7, F_OFD_SETLKW = 38, LOCK_UN = 8 };

struct pt_regs___x86 {
	unsigned long di, si, dx, orig_ax;
} RELOCATED;

struct pt_regs___arm64 {
	__u64 regs[31], orig_x0;
	__s32 syscallno;
} RELOCATED;

struct thread_info {
	unsigned long flags;
	__u32 status;
} RELOCATED;

struct upid {
	int nr;
	void *ns;
} RELOCATED;

struct pid {
	unsigned level;
	struct upid numbers[1];
} RELOCATED;

struct qstr {
	const unsigned char *name;
} RELOCATED;

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
} RELOCATED;

struct vfsmount {
	struct dentry *mnt_root;
} RELOCATED;

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
} RELOCATED;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
} RELOCATED;

struct inode {
	unsigned short i_mode;
} RELOCATED;

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
} RELOCATED;

struct fdtable {
	unsigned max_fds;
	struct file **fd;
} RELOCATED;

struct files_struct {
	struct fdtable *fdt;
} RELOCATED;

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__be32 skc_daddr;
	__be16 skc_dport;
	__u16 skc_num, skc_family;
	struct in6_addr skc_v6_daddr;
} RELOCATED;

struct sock;

struct socket {
	struct sock *sk;
} RELOCATED;

struct task_struct {
	struct thread_info thread_info;
	unsigned __state; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
	unsigned flags;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct files_struct *files;
	char comm[16];
} RELOCATED;

/* A tracepoint's arguments come as an array of 64-bit words. */
union argument {
	struct task_struct *task;
	const void *pointer;
	long number;
};

struct task_iteration {
	void *meta;
	struct task_struct *task;
};

static __always_inline bool is_x86(void)
{
	return bpf_core_field_exists(((struct pt_regs___x86 *)0)->orig_ax);
}

static __always_inline bool is_in_32_bit_call(const struct task_struct *task)
{
	return is_x86() ? task->thread_info.status & TS_COMPAT : task->thread_info.flags & TIF_32BIT;
}

struct registers {
	long call; /* negative outside one */
	union argument arguments[3];
};

static __always_inline struct registers registers_of(const void *saved)
{
	const struct pt_regs___x86 *x86 = saved;
	const struct pt_regs___arm64 *arm = saved;
	struct registers out;

	if (is_x86()) {
		out.call = (long)x86->orig_ax;
		out.arguments[0].number = (long)x86->di;
		out.arguments[1].number = (long)x86->si;
		out.arguments[2].number = (long)x86->dx;
	} else {
		out.call = arm->syscallno;
		out.arguments[0].number = (long)arm->orig_x0;
		out.arguments[1].number = (long)arm->regs[1];
		out.arguments[2].number = (long)arm->regs[2];
	}
	return out;
}
