package room

import (
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
)

// systemLimit is the least of the limits on the process and on its control group, or zero.
func systemLimit() (least int64) {
	note := func(limit uint64) {
		if limit > 0 && limit < math.MaxInt64/2 && (least == 0 || int64(limit) < least) {
			least = int64(limit)
		}
	}
	var data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &data) == nil {
		note(data.Cur)
	}
	own, _ := os.ReadFile("/proc/self/cgroup") // Without it, the root's limit is read.
	_, group, _ := strings.Cut(string(own), "0::")
	for _, file := range []string{path.Join(strings.TrimSpace(group), "memory.max"), "memory/memory.limit_in_bytes"} {
		written, _ := os.ReadFile(path.Join("/sys/fs/cgroup", file))
		limit, _ := strconv.ParseUint(strings.TrimSpace(string(written)), 10, 64) // It may say "max".
		note(limit)
	}
	return least
}
