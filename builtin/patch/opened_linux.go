package patch

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// unopened runs work, and lists the named files of a folder that no program opened meanwhile.
func unopened(dir string, names []string, work func()) ([]string, error) {
	if len(names) == 0 {
		work()
		return nil, nil
	}
	watcher, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("can't watch which files the checks read: %w; raise fs.inotify.max_user_instances", err)
	}
	defer unix.Close(watcher) //nolint:errcheck // It was only read.
	waiting := map[uint32]string{}
	for _, name := range names {
		watch, err := unix.InotifyAddWatch(watcher, filepath.Join(dir, name), unix.IN_OPEN|unix.IN_ONESHOT)
		if err != nil {
			return nil, fmt.Errorf("can't watch whether the checks read %q: %w; raise fs.inotify.max_user_watches", name, err)
		}
		waiting[uint32(watch)] = name //nolint:gosec // It is not negative.
	}
	work()
	// Each watch gives two events at most, and none of them has a name.
	events := make([]byte, (2*len(names)+1)*unix.SizeofInotifyEvent)
	size, _ := unix.Read(watcher, events)
	for event := range slices.Chunk(events[:max(size, 0)], unix.SizeofInotifyEvent) {
		delete(waiting, binary.NativeEndian.Uint32(event))
	}
	return slices.Sorted(maps.Values(waiting)), nil
}
