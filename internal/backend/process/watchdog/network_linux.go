package watchdog

import (
	"os"
	"syscall"
	"unsafe"
)

const (
	administerNetwork = 12 // CAP_NET_ADMIN
	// ordinaryIDs is how many user and group ids a system or a container usually has.
	ordinaryIDs = 1 << 16
)

// inNewNetwork gives the attributes of a process with a network namespace of its own.
// Only a privileged user can start one.
func inNewNetwork() *syscall.SysProcAttr {
	attributes := contain()
	attributes.Cloneflags = syscall.CLONE_NEWNET
	return attributes
}

// inNewUserAndNetwork adds a user namespace, in which any user may set up a network.
// The process keeps its ids.
func inNewUserAndNetwork() *syscall.SysProcAttr {
	attributes := inNewNetwork()
	attributes.Cloneflags |= syscall.CLONE_NEWUSER
	attributes.AmbientCaps = []uintptr{administerNetwork}
	user, group, count := os.Geteuid(), os.Getegid(), 1
	if user == 0 {
		// Root can use another user's files only if that user is mapped too.
		group, count = 0, ordinaryIDs
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: user, Size: count}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: group, HostID: group, Size: count}}
	return attributes
}

// raiseLoopback turns on the loopback interface, which is off in a new namespace.
func raiseLoopback() error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(socket) }()
	// This is struct ifreq.
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(socket), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return errno
	}
	return nil
}
