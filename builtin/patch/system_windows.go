package patch

import (
	"os"
	"os/exec"
	"syscall"
)

// stamp differs once a file has been written or replaced.
type stamp struct{ size, modified int64 }

func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// Windows can't flush a folder.
func syncFolder(*os.File) error { return nil }

// detach keeps the terminal's Ctrl-C from a command, so that a commit can finish.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
