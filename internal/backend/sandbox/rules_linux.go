//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"sync"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// These are the versions of Landlock that added each feature.
const (
	withTruncate    = 3 // Linux 6.2: without it, any file could be emptied
	withDeviceIoctl = 5
	withScopes      = 6
	withUnixSockets = 9
)

const (
	readRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	// fileRights are those that a rule on a file, not a folder, may hold.
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile |
		ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	deviceRights = ll.AccessFSMakeChar | ll.AccessFSMakeBlock | ll.AccessFSIoctlDev
)

var devices = []grant{
	{"/dev/null", write}, {"/dev/zero", write}, {"/dev/full", write}, {"/dev/random", read}, {"/dev/urandom", read},
}

var landlockVersion = sync.OnceValues(func() (int, error) {
	version, err := ll.LandlockGetABIVersion()
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return 0, errors.New("the kernel has Landlock turned off (see its lsm= parameter)")
	case err != nil:
		return 0, fmt.Errorf("the kernel lacks Landlock, or a container forbids it (%w)", err)
	case version < withTruncate:
		return 0, fmt.Errorf("the kernel has version %d of Landlock, and %d (Linux 6.2) is needed", version, withTruncate)
	}
	if _, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("the kernel lacks seccomp (%w)", err)
	}
	return version, nil
})

// Rules gives the rules for the files as they now stand.
func (p Policy) Rules() (*Rules, error) {
	version, err := landlockVersion()
	if err != nil {
		return nil, Available()
	}
	grants, err := p.grants()
	if err != nil {
		return nil, err
	}
	handled := handledBy(version)
	fd, err := ll.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return nil, fmt.Errorf("making its sandbox: %w", err)
	}
	ruleset := os.NewFile(uintptr(fd), "landlock")
	rights := [...]uint64{list: ll.AccessFSReadDir, read: readRights, write: handled.HandledAccessFS &^ deviceRights}
	for _, g := range append(grants, devices...) {
		if err := allow(fd, g.path, rights[g.access]); err != nil {
			return nil, errors.Join(fmt.Errorf("allowing %s in its sandbox: %w", g.path, err), ruleset.Close())
		}
	}
	unixSockets := version >= withUnixSockets
	return &Rules{Landlock: ruleset, Seccomp: filter(unixSockets, nil), LoopbackSeccomp: filter(unixSockets, loopbackSockets)}, nil
}

// handledBy gives the kinds of access that Landlock is to deny. The network is not among
// them, as its rules go by port and so can't tell loopback from the outside.
func handledBy(version int) ll.RulesetAttr {
	attr := ll.RulesetAttr{HandledAccessFS: ll.AccessFSTruncate<<1 - 1}
	if version >= withDeviceIoctl {
		attr.HandledAccessFS |= ll.AccessFSIoctlDev
	}
	if version >= withScopes {
		attr.Scoped = ll.ScopeAbstractUnixSocket | ll.ScopeSignal
	}
	if version >= withUnixSockets {
		attr.HandledAccessFS |= ll.AccessFSResolveUnix
	}
	return attr
}

func allow(ruleset int, path string, rights uint64) error {
	// O_PATH opens nothing, so closing it drops none of SQLite's locks.
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, how)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return nil // It has gone, or is beyond the user's own reach.
	} else if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	if rights == 0 {
		return nil
	}
	return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}, 0)
}

// isDeleted reports whether an open file has no name left.
func isDeleted(file *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) == nil && stat.Nlink == 0
}
