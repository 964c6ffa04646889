package sandbox

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Requests that x/sys does not name.
const (
	fioSetOwn       = 0x8901
	fsIocFsSetXattr = 0x401c5820
)

// applySeccomp denies the calling thread the system calls that would get around the other means.
func applySeccomp(c confinement) error {
	var f filter
	switch runtime.GOARCH {
	case "amd64":
		f.require(unix.AUDIT_ARCH_X86_64)
	case "arm64":
		f.require(unix.AUDIT_ARCH_AARCH64)
	default:
		return errors.New("it is written only for amd64 and arm64")
	}
	// io_uring opens sockets without a system call, and the kernel's keyrings hold credentials.
	f.deny(unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY)

	// Other families, such as vsock, lead out of a network namespace.
	var families []uint32
	if c.Mounts {
		families = []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	}
	if c.Mounts && c.Landlock >= landlockSockets {
		families = append(families, unix.AF_UNIX)
	} else {
		// A pair of datagram sockets could send to any path.
		f.allowOnly(unix.SYS_SOCKETPAIR, argument{1, 0xf}, unix.SOCK_STREAM, unix.SOCK_SEQPACKET)
	}
	f.allowOnly(unix.SYS_SOCKET, whole(0), families...)
	if !c.Mounts {
		f.standInForNamespaces(c.Landlock)
	}
	f.add(unix.BPF_RET, unix.SECCOMP_RET_ALLOW, 0, 0)
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

// standInForNamespaces denies what neither Landlock nor a missing namespace can.
func (f *filter) standInForNamespaces(landlock int) {
	// Landlock does not govern a file's mode, owner, times or attributes.
	f.deny(legacyMetadataCalls...)
	f.deny(unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT,
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT, unix.SYS_FILE_SETATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT)
	f.allowOnly(unix.SYS_UTIMENSAT, whole(2), 0) // touch needs "now" for a new file
	f.denyOnly(unix.SYS_IOCTL, whole(1), unix.FS_IOC_SETFLAGS, fsIocFsSetXattr, unix.TIOCSTI, fioSetOwn, unix.SIOCSPGRP)

	// Other processes' shared memory, queues, limits and priorities.
	f.deny(unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
	f.allowOnly(unix.SYS_PRLIMIT64, whole(0), 0)
	f.allowOnly(unix.SYS_SETPRIORITY, whole(1), 0)

	if landlock < landlockSignals { // a command can then signal only its own process group
		f.allowOnly(unix.SYS_KILL, whole(0), 0)
		f.deny(unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PIDFD_SEND_SIGNAL)
		f.denyOnly(unix.SYS_FCNTL, whole(1), unix.F_SETOWN, unix.F_SETOWN_EX)
	}
}

// filter is a classic BPF program over struct seccomp_data. Between its parts,
// the accumulator holds the number of the system call.
type filter []unix.SockFilter

const (
	load   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
	ifSame = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	refuse = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
)

// argument is some of the low 32 bits of a system call's argument.
type argument struct{ index, mask uint32 }

func whole(index uint32) argument { return argument{index, 1<<32 - 1} }

// add appends an instruction. A jump skips ifTrue or ifFalse instructions.
func (f *filter) add(code uint16, value uint32, ifTrue, ifFalse int) {
	*f = append(*f, unix.SockFilter{Code: code, K: value, Jt: uint8(ifTrue), Jf: uint8(ifFalse)})
}

// require kills a program that uses another set of system calls, whose numbers mean other things.
func (f *filter) require(architecture uint32) {
	const x32 = 1 << 30
	f.add(load, 4, 0, 0)
	f.add(ifSame, architecture, 0, 2)
	f.add(load, 0, 0, 0)
	f.add(unix.BPF_JMP|unix.BPF_JGE|unix.BPF_K, x32, 0, 1)
	f.add(unix.BPF_RET, unix.SECCOMP_RET_KILL_PROCESS, 0, 0)
}

func (f *filter) deny(calls ...uint32) {
	for _, call := range calls {
		f.add(ifSame, call, 0, 1)
		f.add(unix.BPF_RET, refuse, 0, 0)
	}
}

func (f *filter) allowOnly(call uint32, arg argument, values ...uint32) {
	f.decide(call, arg, values, unix.SECCOMP_RET_ALLOW, refuse)
}

func (f *filter) denyOnly(call uint32, arg argument, values ...uint32) {
	f.decide(call, arg, values, refuse, unix.SECCOMP_RET_ALLOW)
}

// decide gives a call one verdict if its argument is among values, and otherwise the other.
func (f *filter) decide(call uint32, arg argument, values []uint32, among, otherwise uint32) {
	f.add(ifSame, call, 0, len(values)+4)
	f.add(load, 16+8*arg.index, 0, 0)
	f.add(unix.BPF_ALU|unix.BPF_AND|unix.BPF_K, arg.mask, 0, 0)
	for i, value := range values {
		f.add(ifSame, value, len(values)-i, 0)
	}
	f.add(unix.BPF_RET, otherwise, 0, 0)
	f.add(unix.BPF_RET, among, 0, 0)
}
