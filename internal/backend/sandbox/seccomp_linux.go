//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// These are offsets in struct seccomp_data. Only the low half of an argument is read.
const (
	callNumber     = 0
	architecture   = 4
	firstArgument  = 16
	secondArgument = 24
	thirdArgument  = 32
)

const (
	allowed = unix.SECCOMP_RET_ALLOW
	denied  = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	absent  = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)

	x32Calls   = 0x40000000 // amd64's second set of call numbers starts here
	socketKind = 0xf        // the part of a socket's type that is not flags
)

// socket is a kind of socket that a program may make. Protocol 0 is the family's usual one.
type socket struct{ family, protocol uint32 }

// loopbackSockets can't reach beyond their network namespace. Programs list their
// interfaces through netlink.
var loopbackSockets = []socket{
	{unix.AF_INET, 0}, {unix.AF_INET, unix.IPPROTO_TCP}, {unix.AF_INET, unix.IPPROTO_UDP},
	{unix.AF_INET6, 0}, {unix.AF_INET6, unix.IPPROTO_TCP}, {unix.AF_INET6, unix.IPPROTO_UDP},
	{unix.AF_NETLINK, unix.NETLINK_ROUTE},
}

// filter denies what Landlock leaves open, and every network socket that is not listed.
// Unix sockets are allowed where Landlock can keep them inside the sandbox. Elsewhere
// only connected pairs are.
func filter(unixSockets bool, network []socket) []byte {
	native := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		native = unix.AUDIT_ARCH_AARCH64
	}
	program := []unix.SockFilter{
		load(architecture), jump(unix.BPF_JEQ, native, 1, 0), answer(unix.SECCOMP_RET_KILL_PROCESS),
		load(callNumber), jump(unix.BPF_JGE, x32Calls, 0, 1), answer(absent),
	}
	on := func(call uint32, steps ...unix.SockFilter) {
		program = append(append(program, jump(unix.BPF_JEQ, call, 0, uint8(len(steps)))), steps...)
	}
	onlyIfFirstIs := func(want uint32) []unix.SockFilter {
		return []unix.SockFilter{load(firstArgument), jump(unix.BPF_JEQ, want, 0, 1), answer(allowed), answer(denied)}
	}
	var allowListed []unix.SockFilter
	for _, s := range network {
		allowListed = append(allowListed,
			load(firstArgument), jump(unix.BPF_JEQ, s.family, 0, 3),
			load(thirdArgument), jump(unix.BPF_JEQ, s.protocol, 0, 1), answer(allowed))
	}
	if unixSockets {
		on(unix.SYS_SOCKET, append(allowListed, onlyIfFirstIs(unix.AF_UNIX)...)...)
		on(unix.SYS_SOCKETPAIR, onlyIfFirstIs(unix.AF_UNIX)...)
	} else {
		on(unix.SYS_SOCKET, append(allowListed, answer(denied))...)
		// One of a pair of datagram sockets can still send to any address.
		on(unix.SYS_SOCKETPAIR, append([]unix.SockFilter{
			load(secondArgument), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: socketKind},
			jump(unix.BPF_JEQ, unix.SOCK_STREAM, 2, 0), jump(unix.BPF_JEQ, unix.SOCK_SEQPACKET, 1, 0), answer(denied),
		}, onlyIfFirstIs(unix.AF_UNIX)...)...)
	}
	// A limit set on another process, such as the watchdog, can end it.
	on(unix.SYS_PRLIMIT64, onlyIfFirstIs(0)...)
	// io_uring makes sockets unseen by this filter, and keyrings hold the user's secrets.
	for _, call := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		on(call, answer(absent))
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, append(program, answer(allowed))) // Its size is fixed.
	return encoded
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, operand uint32, skipIfSo, skipIfNot uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: operand, Jt: skipIfSo, Jf: skipIfNot}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}
