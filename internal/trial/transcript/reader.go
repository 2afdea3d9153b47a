package transcript

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
)

// Line is one transcript of a file, or why there is none in its place.
type Line struct {
	// File is its path, if a folder is read.
	File string
	// Number counts from 1: lines, blank ones included, or else the file's JSON values. A
	// session or a trace has the number of its first record.
	Number     int
	Transcript *Transcript
	Err        error
}

// Reader gives the transcripts of a file or a folder, one at a time.
type Reader struct {
	// from is nil between files. name is its path within a folder, and rest are the files to come.
	from   *records
	file   io.Closer
	name   string
	rest   []string
	ready  []Line
	ending error

	// unused is the first record of the file, until any is found to be part of a conversation.
	unused   int
	used     bool
	sessions int // how many Codex sessions have begun
	gathered gatherer
	chains   responseChains
	repeats  repeats
}

// NewReader reads r, which may be gzipped.
func NewReader(r io.Reader) (*Reader, error) {
	from, err := newRecords(r)
	if err != nil {
		return nil, err
	}
	return &Reader{from: from}, nil
}

var jsonName = lazy.Regexp(`(?i)\.(json|jsonl|ndjson)(\.gz)?$`)

// Open reads a file, or the JSON files under a folder in the order of their paths. It lists
// the folder's other files, but for hidden ones. The caller closes the reader.
func Open(path string) (r *Reader, skipped []string, err error) {
	r = new(Reader)
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	} else if !info.IsDir() {
		return r, nil, r.open(path)
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && err == nil && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case jsonName().MatchString(name):
			r.rest = append(r.rest, filepath.Join(path, name))
		default:
			skipped = append(skipped, name)
		}
		return nil
	})
	if err == nil && len(r.rest) == 0 {
		err = errors.New("the folder has no .json, .jsonl or .ndjson file")
	}
	return r, skipped, err
}

func (r *Reader) open(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	r.file, r.unused, r.used = file, 0, false
	r.from, err = newRecords(file)
	if err != nil {
		r.Close()
	}
	return err
}

// Close closes the file that it has open, if any.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close() // It was only read.
	}
	r.from, r.file = nil, nil
}

// Next gives the next transcript. The error is [io.EOF] after the last, and any other says
// that the rest can't be read. In a folder, such a file is a bad line, and the others go on.
func (r *Reader) Next() (Line, error) {
	for len(r.ready) == 0 {
		switch {
		case r.from != nil:
			r.advance()
		case len(r.rest) > 0:
			r.name, r.rest = r.rest[0], r.rest[1:]
			if err := r.open(r.name); err != nil {
				r.refuse(1, err)
			}
		case len(r.gathered.open) > 0:
			r.ready = r.gathered.release(func(*gathering) bool { return true })
		case r.ending != nil:
			return Line{}, r.ending
		default:
			return Line{}, io.EOF
		}
	}
	line := r.ready[0]
	r.ready[0], r.ready = Line{}, r.ready[1:]
	if line.Transcript != nil {
		r.repeats.mark(line.Transcript)
	}
	return line, nil
}

func (r *Reader) refuse(number int, err error) {
	r.used = true
	r.ready = append(r.ready, Line{File: r.name, Number: number, Err: err})
}

// advance reads one record, or ends the file.
func (r *Reader) advance() {
	rec, err := r.from.next()
	if err == nil {
		if rec.err == nil {
			rec.err = r.read(rec)
		}
		if rec.err != nil {
			r.refuse(rec.number, rec.err)
		} else if r.unused == 0 {
			r.unused = rec.number
		}
		r.ready = append(r.ready, r.gathered.makeRoom()...)
		return
	}
	// A trace may go on in the next file, and a session does not.
	r.ready = r.gathered.release(func(g *gathering) bool { return g.key.trace == "" })
	switch {
	case errors.Is(err, io.EOF):
		if !r.used && r.unused > 0 {
			r.refuse(r.unused, errors.New("the file has no message and no call; "+formats))
		}
	case r.name != "":
		r.refuse(r.from.number, err)
	default:
		r.ending = err
	}
	r.Close()
}

// read hands a record to the reader of its format.
func (r *Reader) read(rec record) error {
	e, err := openEnvelope(rec.data)
	if err != nil {
		return err
	}
	var pieces []piece
	switch e.format() {
	case claudeCodeFormat:
		pieces, err = readClaudeCode(rec.data)
	case codexFormat:
		if textOf(e.Type) == "session_meta" {
			r.sessions++
		}
		pieces, err = readCodex(textOf(e.Type), e.Payload, r.sessions)
	case langSmithFormat:
		pieces, err = readLangSmith(rec.data, r.place(rec))
	case spanFormat:
		pieces, err = readSpans(rec.data)
	default:
		t, err := readConversation(e, rec.data, &r.chains)
		if err != nil {
			return err
		}
		r.used, r.ready = true, append(r.ready, Line{File: r.name, Number: rec.number, Transcript: t})
	}
	for _, p := range pieces {
		r.used = true
		err = errors.Join(err, r.gathered.add(p, r.name, rec.number, len(rec.data)/len(pieces)))
	}
	return err
}

// place names a record uniquely.
func (r *Reader) place(rec record) string { return r.name + ":" + strconv.Itoa(rec.number) }
