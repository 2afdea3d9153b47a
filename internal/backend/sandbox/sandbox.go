// Package sandbox says what a program may touch, and turns that into rules for the
// Linux kernel: Landlock for files and other processes, and seccomp for sockets.
// It restricts nothing itself; package process applies the rules to one program.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
)

// Variable turns the sandbox off. It counts only in pawl's own environment.
const Variable = "PAWL_NO_SANDBOX"

// Policy lists all that a program may do with files. Paths are absolute, cover what
// lies under them, and are followed through symbolic links. Devices such as /dev/null
// are always allowed. The program's only network is a loopback interface of its own.
type Policy struct {
	// Read may be read and executed. A path that does not exist is left out.
	Read []string
	// Write may be changed too. Each must exist, and can't overlap Hide.
	Write []string
	// Hide stays unreadable under a Read path, even if it is made later. A final *
	// stands for the rest of a name.
	Hide []string
	// Omit is left out of the Read paths above it. Unlike what is hidden, it can be
	// read where Read names it, or a path inside it.
	Omit []string
	// MachineDir, if set, is a folder whose hidden files, keys, stores and backups
	// are omitted too, but for those under a Read path that lies inside it.
	MachineDir string
}

// Rules are a policy in the kernel's terms.
type Rules struct {
	// Landlock is a ruleset, which the caller closes.
	Landlock *os.File
	// Seccomp is a filter, as an array of struct sock_filter, that allows no network socket.
	Seccomp []byte
	// LoopbackSeccomp allows TCP and UDP, so it is safe only in a new network namespace.
	LoopbackSeccomp []byte
}

// Available says why no policy can be enforced here, and how to opt out.
func Available() error {
	if _, err := landlockVersion(); err != nil {
		return fmt.Errorf("there is no sandbox here: %w; to run without one, with all your own rights, set %s=1", err, Variable)
	}
	return nil
}

// Disabled reports whether the user has opted out.
func Disabled(getenv func(string) string) bool { return getenv(Variable) == "1" }

// Private gives the [Policy.Hide] for a store and for other files, such as its signing
// key. It includes the files that are made beside each of them.
func Private(store string, others ...string) []string {
	var hide []string
	for _, path := range append([]string{store, store + ".key"}, others...) {
		if absolute, err := filepath.Abs(path); err == nil {
			hide = append(hide, absolute, Resolve(absolute)+"-*")
		}
	}
	return hide
}

// Cache names a folder of the user's that lasts between runs. It may not exist yet.
func Cache(store string) string {
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "pawl")
	}
	dir, _ := filepath.Abs(store + ".cache")
	return dir
}
