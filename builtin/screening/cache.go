package screening

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/builtin/screening/internal/sdn"
)

const (
	maxCachedLists = 8
	// timeResolution is the coarsest tick of a file system's clock. A file that changed
	// less than this long ago could change again and keep its time.
	timeResolution = 2 * time.Second
)

// listFiles names the files of one list under a machine's folder.
type listFiles struct {
	dir, entries, aliases string
	// comments is empty if the list has no such file.
	comments string
}

func (f listFiles) names() []string {
	if f.comments == "" {
		return []string{f.entries, f.aliases}
	}
	return []string{f.entries, f.aliases, f.comments}
}

// listCache keeps the lists that were used most recently, each for as long as its files
// are unchanged. It is safe for concurrent use.
type listCache struct {
	now func() time.Time
	mu  sync.Mutex
	// lists has the most recently used list last.
	lists []cachedList
}

type cachedList struct {
	files listFiles
	list  *sdn.List
	// versions is nil if a file was too new for its version to show the next change.
	versions []fileVersion
	digests  [3][sha256.Size]byte
}

// fileVersion tells the contents of a file apart without reading them.
type fileVersion struct {
	info    fs.FileInfo
	changed time.Time
}

// load gives the list as its files now are. It never falls back on an older one.
func (c *listCache) load(files listFiles) (*sdn.List, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := cachedList{files: files}
	if i := slices.IndexFunc(c.lists, func(l cachedList) bool { return l.files == files }); i >= 0 {
		cached = c.lists[i]
		c.lists = slices.Delete(c.lists, i, i+1)
	}
	if err := cached.refresh(c.now()); err != nil {
		return nil, err
	}
	if len(c.lists) == maxCachedLists {
		c.lists = slices.Delete(c.lists, 0, 1)
	}
	c.lists = append(c.lists, cached)
	return cached.list, nil
}

// refresh reads the files if their versions have changed, and parses them if their text has.
// It takes the versions first, so that a change during the read shows the next time.
func (l *cachedList) refresh(now time.Time) error {
	versions, err := l.files.versions()
	if err != nil || slices.EqualFunc(versions, l.versions, fileVersion.equal) {
		return err
	}
	var files [3]sdn.File
	var digests [3][sha256.Size]byte
	for i, name := range l.files.names() {
		data, err := readFile(l.files.dir, name)
		if err != nil {
			return err
		}
		files[i], digests[i] = sdn.File{Name: name, Text: data}, sha256.Sum256(data)
	}
	if digests != l.digests {
		l.list, err = sdn.Read(files[0], files[1], files[2])
	}
	l.versions, l.digests = versions, digests
	if slices.ContainsFunc(versions, func(v fileVersion) bool { return now.Sub(v.changed) < timeResolution }) {
		l.versions = nil
	}
	return err
}

func (f listFiles) versions() ([]fileVersion, error) {
	var versions []fileVersion
	for _, name := range f.names() {
		version, err := versionOf(f.dir, name)
		if err != nil {
			return nil, err
		}
		versions = append(versions, version)
	}
	return versions, nil
}

func versionOf(dir, name string) (fileVersion, error) {
	file, err := openFile(dir, name)
	if err != nil {
		return fileVersion{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return fileVersion{}, err
	}
	changed, err := changeTime(file)
	return fileVersion{info, changed}, err
}

func (v fileVersion) equal(other fileVersion) bool {
	return os.SameFile(v.info, other.info) && v.info.Size() == other.info.Size() && v.changed.Equal(other.changed)
}
