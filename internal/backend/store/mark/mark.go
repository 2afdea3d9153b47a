// Package mark keeps a small file outside a store that says how far the store has got.
// A store that lacks what its mark names has been put back from a copy.
//
// A mark is written after its commit is on disk, and is not flushed. So a crash can
// leave it old, torn or empty, but never ahead of the store. Whatever removes records
// from a store must first raise its generation, or the removal will look like a restore.
package mark

import (
	"bytes"
	"encoding/binary"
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
	Hash value.Digest
}

// Of gives the mark of a record.
func Of(generation int64, r journal.Record) Mark { return Mark{generation, r.Run, r.Seq, r.Hash} }

// The file holds the generation, the sequence number, the hash, the length of the run's id,
// that id, and a CRC-32 of them all. Anything after that is left over from a longer mark.
const headBytes = 8 + 8 + len(value.Digest{}) + 4

func (m Mark) appendTo(data []byte) []byte {
	data = binary.BigEndian.AppendUint64(data, uint64(m.Generation))
	data = binary.BigEndian.AppendUint64(data, uint64(m.Seq))
	data = append(data, m.Hash[:]...)
	data = binary.BigEndian.AppendUint32(data, uint32(len(m.Run)))
	data = append(data, m.Run...)
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func parse(data []byte) (m Mark, whole bool) {
	if len(data) < headBytes {
		return m, false
	}
	m.Generation, m.Seq = int64(binary.BigEndian.Uint64(data)), int64(binary.BigEndian.Uint64(data[8:]))
	copy(m.Hash[:], data[16:])
	rest, idBytes := data[headBytes:], binary.BigEndian.Uint32(data[headBytes-4:])
	m.Run = journal.RunID(rest[:min(idBytes, uint32(len(rest)))])
	return m, bytes.HasPrefix(data, m.appendTo(nil))
}

// File is where a store's mark is kept. Goroutines and processes may share one.
type File struct {
	path string
	perm fs.FileMode

	mu     sync.Mutex
	open   *os.File
	buffer []byte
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
		f.buffer = m.appendTo(f.buffer[:0])
		_, _ = f.open.WriteAt(f.buffer, 0)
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
