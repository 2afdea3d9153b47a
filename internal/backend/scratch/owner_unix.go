//go:build unix

package scratch

import (
	"os"

	"golang.org/x/sys/unix"
)

func ownedByUser(path string) bool {
	var s unix.Stat_t
	return unix.Lstat(path, &s) == nil && int(s.Uid) == os.Geteuid()
}
