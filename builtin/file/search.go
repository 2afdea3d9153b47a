package file

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/text"
)

type searchArgs struct {
	scope
	Text string `json:"text" jsonschema:"Words to find within one line. It is not a pattern."`
	Path string `json:"path,omitempty" jsonschema:"The file or folder to search. Leave it out to search everything."`
}

type searchResult struct {
	// Found is by text, then by path.
	Found map[string]map[string]*findings `json:"found"`
}

type findings struct {
	Matches []match `json:"matches"`
	More    bool    `json:"more"`
	// Skipped counts links, and whatever could not be read as text.
	Skipped int `json:"skipped"`
}

type match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Offset is where Text starts, for file.read.
	Offset int    `json:"offset"`
	Text   string `json:"text"`
}

func search(ctx context.Context, root *os.Root, args searchArgs) (none searchResult, err error) {
	top, err := clean(args.Path)
	if err != nil {
		return none, err
	} else if args.Text == "" || strings.ContainsAny(args.Text, "\r\n") || utf8.RuneCountInString(args.Text) > maxQueryChars {
		return none, fmt.Errorf("text must be one line of 1 to %d characters", maxQueryChars)
	}
	query := appendFolded(nil, args.Text)
	found, files, size := &findings{Matches: []match{}}, 0, int64(0)
	err = fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && name == top:
			return pathError(name, err)
		case name != top && isHidden(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case name != top && isHidden(entry.Name()):
			return nil
		}
		if name != top {
			files++
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() <= maxFileBytes {
			size += info.Size()
		}
		if files > maxSearchFiles || size > maxSearchBytes {
			found.More = true
		} else if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			found.Skipped++
		} else if !entry.IsDir() {
			if content, err := load(root, name); err == nil {
				found.scan(name, content, query)
			} else if name == top {
				return err
			} else {
				found.Skipped++
			}
		}
		if found.More {
			return fs.SkipAll
		}
		return nil
	})
	if err != nil {
		return none, err
	}
	return searchResult{map[string]map[string]*findings{args.Text: {top: found}}}, nil
}

// scan adds a file's lines that match, each cut down to what is around its first match.
func (f *findings) scan(name, content string, query []byte) {
	var folded []byte
	number, offset := 0, 0
	for line := range strings.Lines(content) {
		number++
		folded = appendFolded(folded[:0], line)
		if i := bytes.Index(folded, query); i >= 0 {
			if len(f.Matches) == maxMatches {
				f.More = true
				return
			}
			// Folding keeps the count of characters, but not that of bytes.
			start := advance(line, 0, utf8.RuneCount(folded[:i]))
			end := advance(line, start, utf8.RuneCount(query))
			for n := 0; n < contextChars && start > 0; n++ {
				start = runeStart(line, start-1)
			}
			after := text.Clip(strings.TrimSuffix(line[end:], "\n"), contextChars)
			f.Matches = append(f.Matches, match{name, number, offset + start, line[start:end] + after})
		}
		offset += len(line)
	}
}

// appendFolded writes each character as the least of its cases. A regular expression
// that ignores case can take the text's length times the query's.
func appendFolded(to []byte, s string) []byte {
	to = slices.Grow(to, len(s))
	for _, r := range s {
		if 'a' <= r && r <= 'z' {
			r -= 'a' - 'A'
		} else if r >= utf8.RuneSelf {
			// SimpleFold goes up through the cases, and then round to the least.
			next := unicode.SimpleFold(r)
			for next > r {
				next = unicode.SimpleFold(next)
			}
			r = next
		}
		to = utf8.AppendRune(to, r)
	}
	return to
}

// advance gives the offset that is n characters on from i.
func advance(s string, i, n int) int {
	for range n {
		_, size := utf8.DecodeRuneInString(s[i:])
		i += size
	}
	return i
}
