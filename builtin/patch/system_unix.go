//go:build unix

package patch

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// stamp differs once a file has been written or replaced. A program can set a
// file's modification time back, but not its change time.
type stamp struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

func stampOf(path string) stamp {
	var s unix.Stat_t
	if unix.Lstat(path, &s) != nil {
		return stamp{}
	}
	return stamp{s.Ino, s.Size, s.Ctim}
}

func syncFolder(dir *os.File) error { return dir.Sync() }

// detach keeps the terminal's Ctrl-C from a command, so that a commit can finish.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
