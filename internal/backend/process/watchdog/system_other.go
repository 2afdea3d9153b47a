//go:build unix && !linux

package watchdog

import (
	"os"
	"syscall"
)

// Executable is a path to the running binary.
func Executable() (string, error) { return os.Executable() }

// contain gives the attributes for the program.
func contain() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// adopted lists nothing: here orphans go to the system.
func adopted() []int { return nil }

// startConfined fails: only Linux has a sandbox.
func startConfined(Job) Report { return Report{Stage: Failed, Errno: syscall.ENOSYS, Unconfined: true} }
