//go:build unix

package screening

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// changeTime says when a file last changed. Unlike the time of modification, this is
// not kept by a copy, and can't be set back.
func changeTime(file *os.File) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return time.Unix(stat.Ctim.Unix()), err
}
