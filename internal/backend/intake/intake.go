// Package intake makes files of the bytes that reach a run, and leaves references in their place.
package intake

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/lang/schema"
)

// sniffBytes is how much of a file [http.DetectContentType] reads.
const sniffBytes = 512

// MediaType tells what bytes are from their start, and whether they can be a file.
func MediaType(content string) (mediaType string, isFile bool) {
	mediaType, _, _ = strings.Cut(http.DetectContentType([]byte(content[:min(len(content), sniffBytes)])), ";")
	return mediaType, slices.Contains(file.MediaTypes, mediaType)
}

// New makes a file. What its bytes are is all that counts, whatever a name or a header said.
func New(content string) (file.File, error) {
	switch mediaType, isFile := MediaType(content); {
	case len(content) > file.MaxBytes:
		return file.File{}, file.ErrTooLarge
	case content == "":
		return file.File{}, errors.New("it is empty")
	case !isFile:
		return file.File{}, fmt.Errorf("it begins as %s does, and a file must be a PDF, PNG, JPEG, GIF or WebP", mediaType)
	default:
		return file.Of(content, mediaType), nil
	}
}

// Read makes a file of all that r gives. size is how much that will be, or is negative if that is not known.
func Read(r io.Reader, size int64) (file.File, error) {
	if size > file.MaxBytes {
		return file.File{}, file.ErrTooLarge
	}
	var content Buffer
	content.Expect(size)
	if _, err := io.Copy(&content, io.LimitReader(r, file.MaxBytes+1)); err != nil {
		return file.File{}, err
	}
	return content.File()
}

// Buffer collects a file's bytes. Past the limit, writes still succeed and are discarded.
type Buffer struct {
	content strings.Builder
	over    bool
}

// Expect makes room for size bytes, if a file can have that many.
func (b *Buffer) Expect(size int64) {
	if size > 0 && size <= file.MaxBytes {
		b.content.Grow(int(size))
	}
}

func (b *Buffer) Write(p []byte) (int, error) {
	const largeBytes = 2 << 20
	size := b.content.Len() + len(p)
	if b.over = b.over || size > file.MaxBytes; b.over {
		b.content.Reset()
		return len(p), nil
	}
	if size > b.content.Cap() && size > largeBytes {
		// To grow step by step would leave several times the file's size to be collected.
		b.content.Grow(file.MaxBytes - b.content.Len())
	}
	return b.content.Write(p)
}

// File is [New] for what has been written.
func (b *Buffer) File() (file.File, error) {
	if b.over {
		return file.File{}, file.ErrTooLarge
	}
	return New(b.content.String())
}

// Open reads a regular file of a file system. Its errors don't repeat the name.
func Open(fsys fs.FS, name string) (_ file.File, err error) {
	defer func() {
		if named, ok := errors.AsType[*fs.PathError](err); ok {
			err = named.Err
		}
	}()
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return file.File{}, err
	} else if !info.Mode().IsRegular() { // To open a named pipe would block.
		return file.File{}, errors.New("it is not a regular file")
	}
	opened, err := fsys.Open(name)
	if err != nil {
		return file.File{}, err
	}
	defer opened.Close()
	return Read(opened, info.Size())
}

// Host opens any path of this host. It is for the names that a local user or a machine's author gives.
type Host struct{}

func (Host) Open(name string) (fs.File, error)     { return os.Open(name) }
func (Host) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// OpenPath is [Open] on the [Host].
func OpenPath(name string) (file.File, error) { return Open(Host{}, name) }

// Decode makes a file of base64 in either alphabet, or of a data URL that holds some.
func Decode(encoded string) (file.File, error) {
	if strings.HasPrefix(encoded, "data:") {
		_, encoded, _ = strings.Cut(encoded, ";base64,")
	}
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(encoded, "-_") {
		encoding = base64.RawURLEncoding
	}
	encoded = strings.TrimRight(encoded, "=\r\n")
	size := encoding.DecodedLen(len(encoded) - strings.Count(encoded, "\n") - strings.Count(encoded, "\r"))
	f, err := Read(base64.NewDecoder(encoding, strings.NewReader(encoded)), int64(size))
	if _, corrupt := errors.AsType[base64.CorruptInputError](err); corrupt || errors.Is(err, io.ErrUnexpectedEOF) {
		return f, errNotAFile
	}
	return f, err
}

var errNotAFile = errors.New("expected a file: its bytes in base64, or the reference that an upload gave. No path or URL is opened")

// Taken is a value whose files have been taken out.
type Taken struct {
	// Value has a reference in the place of each file.
	Value any
	// Files are those whose content was in the value. Named are the references that stood where the
	// schema has a file: whoever gave the value may or may not have those.
	Files, Named []file.File
}

// Take takes out the base64 that stands where a schema has a file, and each [file.File] wherever it stands.
func Take(of *schema.Schema, v any) (t Taken, err error) {
	t.Value, err = of.ReplaceFiles(v, func(given any) (any, error) {
		if encoded, isText := given.(string); isText {
			return Decode(encoded)
		} else if named, ok := file.Named(given); ok {
			t.Named = append(t.Named, named)
		} else if _, ok := given.(file.File); !ok {
			return nil, errNotAFile
		}
		return given, nil
	})
	if err != nil || !file.In(t.Value) {
		return t, err
	}
	t.Value, _ = file.Replace(t.Value, func(part any) (any, bool) {
		f, isFile := part.(file.File)
		if !isFile {
			return nil, false
		}
		t.Files = appendNew(t.Files, f)
		return f.Value(), true
	})
	return t, nil
}

func appendNew(files []file.File, f file.File) []file.File {
	if slices.ContainsFunc(files, func(known file.File) bool { return known.Digest == f.Digest }) {
		return files
	}
	return append(files, f)
}

// Check is [schema.Schema.Check] for a value whose files have yet to be taken out.
func Check(of *schema.Schema, v any) error {
	t, err := Take(of, v)
	if err != nil {
		return err
	}
	return of.Check(t.Value)
}

// OpenPaths puts a file in the place of each {path: NAME} that stands where a schema has a
// file. No name or link leads out of dir.
func OpenPaths(of *schema.Schema, v any, dir string) (any, error) {
	return of.ReplaceFiles(v, func(given any) (any, error) {
		object, _ := given.(map[string]any)
		name, isPath := object["path"].(string)
		if !isPath {
			return given, nil
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		if name = path.Clean(name); !fs.ValidPath(name) {
			return nil, fmt.Errorf("%q is not a path inside the folder %s", name, dir)
		}
		f, err := Open(root.FS(), name)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
		return f, nil
	})
}
