package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// printSetup writes what a reader needs to judge the figures.
func (b *bench) printSetup(ctx context.Context, w io.Writer) error {
	var system unix.Sysinfo_t
	var kernel unix.Utsname
	if err := cmp.Or(unix.Sysinfo(&system), unix.Uname(&kernel)); err != nil {
		return err
	}
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // not every kind of processor is named there
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); model != nil {
		processor = string(model[1])
	}
	commit, _ := exec.CommandContext(ctx, "git", "describe", "--always", "--dirty").Output()
	own := fmt.Sprintf("pawl at %s, built with %s", cmp.Or(strings.TrimSpace(string(commit)), "an unknown commit"), runtime.Version())

	fmt.Fprintf(w, "- Figures: the median, with the least and the most in brackets. Rounds: %d.\n", b.repeats)
	fmt.Fprintf(w, "- Hardware: %d cores of %s, %.1f GB of memory, %s on Linux %s.\n", runtime.NumCPU(), processor,
		float64(system.Totalram)*float64(system.Unit)/1e9, b.disk, unix.ByteSliceToString(kernel.Release[:]))
	fmt.Fprintf(w, "- Versions: %s.\n", strings.Join(append([]string{own}, b.versions...), "; "))
	if len(b.chosen) > 0 && !b.quick {
		fmt.Fprintf(w, "- Fastest settings: %s.\n", strings.Join(b.chosen, "; "))
	}
	_, err := fmt.Fprintf(w, "- Date: %s.\n", time.Now().UTC().Format(time.DateOnly))
	return err
}

// fileSystem names the kind that holds a folder.
func fileSystem(dir string) (string, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return "", fmt.Errorf("%s: %w", dir, err)
	}
	names := map[int64]string{
		unix.EXT4_SUPER_MAGIC: "ext4", unix.XFS_SUPER_MAGIC: "XFS", unix.BTRFS_SUPER_MAGIC: "Btrfs",
		unix.OVERLAYFS_SUPER_MAGIC: "overlayfs", unix.TMPFS_MAGIC: "tmpfs", unix.RAMFS_MAGIC: "ramfs",
	}
	return cmp.Or(names[stat.Type], fmt.Sprintf("file system %#x", stat.Type)), nil
}

func syncFileSystem(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Syncfs(int(folder.Fd()))
}
