package sandbox

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// headBytes is how much of a file is looked at to tell what it is.
	headBytes    = 4096
	sqliteHeader = "SQLite format 3\x00"
	zipHeader    = "PK\x03\x04"
	// A store has storeMark at storeMarkOffset, as its SQLite application id.
	storeMark       = "pawl"
	storeMarkOffset = 68
)

var (
	// sensitiveName matches hidden files, and the usual names of keys and backups.
	sensitiveName = regexp.MustCompile(`(?i)^\.|^backups?$|^backup[-_.]?\d|key.*\.der$|~$` +
		`|\.(env|key|p12|pfx|jks|keystore|kdbx|ppk|tfstate|bak|backup|old|orig|dump|tar|tgz)$` +
		`|(\.db|\.sqlite3?|\.sql|\.tar|backup.*)\.(gz|bz2|xz|zst|zip)$|backup.*\.sql$`)
	// privateKey matches a key in PEM's form, also inside a JSON string, and one of age's.
	privateKey = regexp.MustCompile(`PRIVATE KEY( BLOCK)?-----(\s|\\[rn])+([A-Za-z0-9+/]{20}|[A-Za-z-]+: )|AGE-SECRET-KEY-1[A-Z0-9]{20}`)
	// databaseDump matches the start of what pg_dump, pg_dumpall and SQLite's .dump write.
	databaseDump = regexp.MustCompile(`^(PGDMP|--\r?\n-- PostgreSQL database (cluster )?dump|PRAGMA foreign_keys=OFF;\r?\nBEGIN TRANSACTION;)`)
	// storeMember matches a store, its key or a file of secrets inside an archive.
	storeMember = regexp.MustCompile(`(^|/)(\.pawl/|\.env$)|\.db(\.key)?$`)
	// sideFile matches what SQLite keeps beside a database.
	sideFile = regexp.MustCompile(`-(wal|shm|journal)$`)

	// packageFolders hold installed packages, whose hidden files and sample keys are no secret.
	packageFolders = []string{"node_modules", "site-packages"}
	// kernelFolders hold files that a read could block on.
	kernelFolders = []string{"/proc", "/sys", "/dev"}
)

// sensitiveFiles lists the hidden files, keys, stores and backups under dir, with their hard links.
// It passes over installed packages, the paths in allowed, and what is hidden already.
func sensitiveFiles(dir string, allowed []string, hide hidden) []string {
	var others []string
	found := sortOut(dir, allowed, hide, &others)
	same := newHidden(found)
	for _, path := range others {
		if same.isSameFile(path) {
			found = append(found, path)
		}
	}
	return found
}

// sortOut lists what is sensitive by its name or its content, and adds every other file to others.
func sortOut(dir string, allowed []string, hide hidden, others *[]string) (found []string) {
	entries, _ := os.ReadDir(dir) // What can't be listed is not granted.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case slices.Contains(allowed, path) || slices.Contains(kernelFolders, path):
		case entry.IsDir() && (slices.Contains(packageFolders, entry.Name()) || IsPythonEnvironment(path)):
		case sensitiveName.MatchString(entry.Name()):
			// A link such as .env stands for the file that it leads to.
			if info, err := os.Stat(path); entry.IsDir() || err == nil && !info.IsDir() {
				found = append(found, path)
			}
		case entry.IsDir():
			found = append(found, sortOut(path, allowed, hide, others)...)
		case !entry.Type().IsRegular() || sideFile.MatchString(path) || hide.covers(path):
		case hasSensitiveContent(path):
			found = append(found, path)
			for _, other := range entries {
				if strings.HasPrefix(other.Name(), entry.Name()+"-") {
					found = append(found, filepath.Join(dir, other.Name()))
				}
			}
		default:
			*others = append(*others, path)
		}
	}
	return found
}

func hasSensitiveContent(path string) bool {
	head := readHead(path)
	if bytes.HasPrefix(head, []byte(zipHeader)) {
		return zipHoldsStore(path)
	} else if packed, err := gzip.NewReader(bytes.NewReader(head)); err == nil {
		head, _ = io.ReadAll(io.LimitReader(packed, headBytes)) // It breaks off, since it is only the start.
	}
	if bytes.HasPrefix(head, []byte(sqliteHeader)) {
		return len(head) > storeMarkOffset && bytes.HasPrefix(head[storeMarkOffset:], []byte(storeMark))
	}
	// The search for a fixed text spares most files the far slower pattern.
	return databaseDump.Match(head) ||
		(bytes.Contains(head, []byte("PRIVATE KEY")) || bytes.Contains(head, []byte("SECRET-KEY"))) && privateKey.Match(head)
}

// zipHoldsStore goes by names alone. Other hidden files do not count, as documents are zip files too.
func zipHoldsStore(path string) bool {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return false
	}
	defer archive.Close()
	return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return storeMember.MatchString(f.Name) })
}

// openDatabases are the SQLite files that readHead has opened. Closing a file drops
// every POSIX lock that this process has on it, which could corrupt a database that
// it is using. So each stays open until it has been deleted.
var openDatabases struct {
	sync.Mutex
	files []openFile
}

type openFile struct {
	*os.File
	info fs.FileInfo
}

// readHead gives the start of a file, or nothing if it can't be read.
func readHead(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		return nil
	}
	openDatabases.Lock()
	defer openDatabases.Unlock()
	head := make([]byte, min(info.Size(), headBytes))
	for _, file := range openDatabases.files {
		if os.SameFile(file.info, info) {
			n, _ := file.ReadAt(head, 0)
			return head[:n]
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	n, _ := file.ReadAt(head, 0)
	if !bytes.HasPrefix(head, []byte(sqliteHeader)) {
		_ = file.Close()
		return head[:n]
	}
	openDatabases.files = append(slices.DeleteFunc(openDatabases.files, closeIfDeleted), openFile{file, info})
	return head[:n]
}

func closeIfDeleted(file openFile) bool {
	if !isDeleted(file.File) {
		return false
	}
	_ = file.Close()
	return true
}
