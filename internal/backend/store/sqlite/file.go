package sqlite

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	driver "modernc.org/sqlite"
)

// storeFile is the file that a path leads to.
type storeFile struct {
	// path is absolute and free of links, so that every process puts the files
	// that lie beside the store in the same place.
	path string
	perm fs.FileMode
}

// locate finds the file at path, and makes an empty one if there is none.
func locate(path string) (storeFile, error) {
	info, err := ensure(path)
	switch {
	case err != nil:
		return storeFile{}, err
	case info.IsDir():
		return storeFile{}, errors.New("it is a folder; name a file inside it")
	case !info.Mode().IsRegular(), info.Size() == 1: // SQLite takes one byte for none, and writes over it
		return storeFile{}, errForeign
	}
	resolved, err := resolve(path)
	return storeFile{resolved, info.Mode().Perm()}, err
}

// creating keeps one goroutine from locking a new file while another still has
// it open, since closing it would drop those locks.
var creating sync.Mutex

func ensure(path string) (fs.FileInfo, error) {
	creating.Lock()
	defer creating.Unlock()
	if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	folder, _ := filepath.Split(path)
	if err := os.MkdirAll(cmp.Or(folder, "."), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	return info, errors.Join(err, f.Close())
}

func resolve(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(path, "..") {
		if path, err = filepath.Abs(path); err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(path)
	}
	// ".." leaves the working folder itself, not the link that led to it.
	here, err := resolve(".")
	return filepath.Join(here, path), err
}

// durable is the settings of a connection that writes. Without fullfsync, macOS
// leaves a commit in the drive's cache.
var durable = []string{
	"journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "secure_delete(1)",
	fmt.Sprintf("journal_size_limit(%d)", maxIdleLogBytes),
}

// SQLite's own builds commit with fdatasync where the system has it, and the driver
// leaves that to be asked for. It is as durable, and spares writing the file's times.
func init() { _, _ = driver.Fdatasync(true) }

// maxIdleLogBytes is what the write-ahead log shrinks to after a large commit.
const maxIdleLogBytes = 16 << 20

// connect gives a pool whose connections wait that long for a lock.
func (f storeFile) connect(wait time.Duration, pragmas ...string) (*sql.DB, error) {
	query := url.Values{
		"mode":    {"rw"},
		"_txlock": {"immediate"},
		"_pragma": append([]string{fmt.Sprintf("busy_timeout(%d)", wait.Milliseconds())}, pragmas...),
	}
	return sql.Open("sqlite", "file:"+url.PathEscape(f.path)+"?"+query.Encode())
}
