package watchdog

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// Executable is a path to the running binary, even once its file is replaced.
func Executable() (string, error) { return "/proc/self/exe", nil }

// contain makes the watchdog adopt orphaned descendants, and gives the attributes
// for the program. The death signal follows the starting thread, which during
// init is the main one.
func contain() *syscall.SysProcAttr {
	const setChildSubreaper = 36 // PR_SET_CHILD_SUBREAPER
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// adopted lists the watchdog's children.
func adopted() []int {
	self := strconv.Itoa(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	var children []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// "PID (NAME) STATE PARENT …", where NAME may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 1 && string(fields[1]) == self {
			children = append(children, pid)
		}
	}
	return children
}
