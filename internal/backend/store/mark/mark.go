// Package mark keeps a small file outside a store that says how far the store has got.
// A store that lacks what its mark names has been put back from a copy.
//
// A mark is written after its commit is on disk, and is not flushed. So a crash can
// leave it old, torn or empty, but never ahead of the store. Whatever removes records
// from a store must first raise its generation, or the removal will look like a restore.
package mark

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// readTries allows for reading the file while another process writes it.
const readTries = 3

// Mark names something that a store has committed. Every store has reached the zero Mark.
type Mark struct {
	// Generation is the store's, which rises when a restore is accepted. A mark of an
	// earlier generation no longer counts, and one of a later generation shows a restore.
	Generation int64
	// Run, unless empty, has a record with this Seq and Hash.
	Run  journal.RunID
	Seq  int64
	Hash []byte
}

// Of gives the mark of a record.
func Of(generation int64, r journal.Record) Mark { return Mark{generation, r.Run, r.Seq, r.Hash[:]} }

// A mark is one line, after its checksum. What follows it is left over from a longer one.
const lineFormat = "%d %q %d %x"

func (m Mark) line() []byte {
	text := fmt.Appendf(nil, lineFormat, m.Generation, m.Run, m.Seq, m.Hash)
	return fmt.Appendf(nil, "%08x %s\n", crc32.ChecksumIEEE(text), text)
}

func parse(data []byte) (m Mark, whole bool) {
	// The scan stops early on a mark that has no record. The checksum decides.
	_, _ = fmt.Sscanf(string(data), "%x "+lineFormat, new(uint32), &m.Generation, &m.Run, &m.Seq, &m.Hash)
	return m, bytes.HasPrefix(data, m.line())
}

// File is where a store's mark is kept. Goroutines and processes may share one.
type File struct {
	path string
	perm fs.FileMode

	mu   sync.Mutex
	open *os.File
	// last is the latest mark of this process, which serves if the file has none.
	last Mark
}

// Beside gives the mark file next to a path. Its name depends on the store's identity,
// so a new store at the same path neither reads nor replaces the old one's mark.
func Beside(path string, perm fs.FileMode, identity ...[]byte) *File {
	name := value.Sum("pawl/mark/1", identity...)
	return &File{path: fmt.Sprintf("%s-mark-%x", path, name[:6]), perm: perm}
}

// Path is the file's path.
func (f *File) Path() string { return f.path }

// Read gives the mark, and reports whether the file exists. Read it before the store,
// since the mark of a commit that came between the two would look like a restore.
func (f *File) Read() (m Mark, exists bool, err error) {
	for range readTries {
		var data []byte
		if data, err = os.ReadFile(f.path); err != nil {
			break
		}
		if m, whole := parse(data); whole {
			return m, true, nil
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if errors.Is(err, fs.ErrNotExist) {
		return f.last, false, nil
	}
	return f.last, true, err
}

// Write replaces the mark, and makes the file if its folder exists. It reports no
// failure, because its commit has been made, and an old mark only notices less.
func (f *File) Write(m Mark) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.last = m
	if f.open == nil {
		f.open, _ = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE, f.perm)
	}
	if f.open != nil {
		_, _ = f.open.WriteAt(m.line(), 0)
	}
}

// Reset makes the file exist and be empty, even after a loss of power.
func (f *File) Reset() error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, f.perm)
	if err != nil {
		return err
	}
	// Windows can't flush a folder.
	if err := errors.Join(file.Sync(), file.Close()); err != nil || runtime.GOOS == "windows" {
		return err
	}
	folder, err := os.Open(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Close closes the file and forgets this process's mark. A later Write opens it again.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open != nil {
		_ = f.open.Close()
	}
	f.open, f.last = nil, Mark{}
}
